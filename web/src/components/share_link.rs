//! A link that is shown in full, and copied with one click.

use leptos::ev::FocusEvent;
use leptos::html::Input;
use leptos::prelude::*;
use web_sys::HtmlInputElement;

use super::copy_button::CopyButton;

#[component]
pub fn ShareLink(#[prop(into)] url: Signal<String>) -> impl IntoView {
    let input = NodeRef::<Input>::new();
    let focus_input = move || {
        if let Some(input) = input.get_untracked() {
            let _ = input.focus();
        }
    };
    let select_text = |event: FocusEvent| event_target::<HtmlInputElement>(&event).select();
    view! {
        <div class="share">
            <input node_ref=input readonly aria-label="Link" prop:value=url on:focus=select_text />
            <CopyButton label="Copy link" text=url select_text=focus_input />
        </div>
    }
}
