//! The link from a model's answer to its explanation.

use leptos::prelude::*;
use plyglass_site_state::explain::ExplainLink;

/// It opens a new tab, so that the puzzle or the run stays as it is.
#[component]
pub fn WhyLink(link: ExplainLink) -> impl IntoView {
    view! {
        <a href=link.to_route().to_href() target="_blank">
            "Why this move?"
            <span aria-hidden="true">" ↗"</span>
        </a>
    }
}
