//! A form for a FEN or a PGN.

use leptos::html::Details;
use leptos::prelude::*;
use plyglass_site_state::game_input::{GameInputError, PastedGame, parse_pasted_game};

use super::fields::{TextAreaField, handle_submit};
use super::messages::OptionalError;
use crate::browser::address::scroll_to_top;

#[component]
pub fn PasteForm(
    summary: &'static str,
    /// If it fails, the form keeps its text.
    on_game: Callback<PastedGame, Result<(), GameInputError>>,
    /// Whether the form is open, and has the page's primary button.
    #[prop(optional, into)]
    is_prominent: Signal<bool>,
) -> impl IntoView {
    let details = NodeRef::<Details>::new();
    let text = RwSignal::new(String::new());
    let error = RwSignal::new(None);
    let open_game = move || {
        error.set(parse_pasted_game(&text.get()).and_then(|pasted| on_game.run(pasted)).err());
        if error.read().is_none() {
            text.set(String::new());
            if let Some(details) = details.get() {
                details.set_open(false);
            }
            scroll_to_top();
        }
    };
    view! {
        <details open=is_prominent node_ref=details>
            <summary>{summary}</summary>
            <form class="stack" on:submit=handle_submit(open_game) on:input=move |_| error.set(None)>
                <TextAreaField
                    label="PGN or FEN"
                    value=text
                    row_count=4
                    placeholder="1. e4 e5 2. Nf3 (2. f4 exf4) Nc6"
                />
                // Above the button, the error appears where the user has just pressed.
                <OptionalError error />
                <button class:primary=is_prominent>"Open it"</button>
            </form>
        </details>
    }
}
