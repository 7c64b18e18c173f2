//! A result's link.

use leptos::prelude::*;
use plyglass_runs::LinkError;
use plyglass_site_state::formatting::format_sentence;

use super::share_link::ShareLink;

/// The link, or why a finished result has none.
#[component]
pub fn ResultUrl(#[prop(into)] url: Signal<Result<String, LinkError>>) -> impl IntoView {
    move || match url.get() {
        Ok(url) => view! { <ShareLink url /> }.into_any(),
        Err(LinkError::Unfinished) => ().into_any(),
        Err(error) => view! { <span class="quiet">{format_sentence(&error.to_string())}</span> }.into_any(),
    }
}
