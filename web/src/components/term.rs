//! A label that explains itself.

use leptos::prelude::*;
use plyglass_report::glossary::{explain_label, find_terms};

/// The attribute that holds a term's definition. Screen readers announce it, and `Tooltip` displays it.
pub const DEFINITION_ATTRIBUTE: &str = "aria-description";

/// Shows `text`, and on hover, focus or tap the definitions of the glossary's terms in it. Other text stays plain.
///
/// It is focusable, so it must not be inside a link, a button or a `summary`.
#[component]
pub fn Term(#[prop(into)] text: String) -> impl IntoView {
    match explain_label(&text) {
        Some(definition) => view! {
            <span class="term" tabindex="0" aria-description=definition>
                {text}
            </span>
        }
        .into_any(),
        None => text.into_any(),
    }
}

/// A sentence in which each of the glossary's terms is a [`Term`].
#[component]
pub fn TextWithTerms(#[prop(into)] text: String) -> impl IntoView {
    let mut parts = Vec::new();
    let mut start = 0;
    for (range, _) in find_terms(&text) {
        let term = text[range.clone()].to_owned();
        parts.push((text[start..range.start].to_owned(), view! { <Term text=term /> }));
        start = range.end;
    }
    (parts, text[start..].to_owned())
}
