//! A button that copies a field's text to the clipboard.

use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen_futures::JsFuture;

/// If the clipboard refuses `text`, `select_text` is called, so that the user can copy it from its field.
#[component]
pub fn CopyButton(label: &'static str, text: Signal<String>, #[prop(into)] select_text: Callback<()>) -> impl IntoView {
    // The text that the button was last pressed for, and whether the clipboard took it.
    let outcome = RwSignal::new(None);
    let copy_text = move |_| {
        let text = text.get();
        // Pages served over plain HTTP from another host have no clipboard.
        let write = window().is_secure_context().then(|| window().navigator().clipboard().write_text(&text));
        spawn_local(async move {
            let is_copied = match write {
                Some(write) => JsFuture::from(write).await.is_ok(),
                None => false,
            };
            if !is_copied {
                select_text.try_run(());
            }
            outcome.try_set(Some((text, is_copied)));
        });
    };
    let get_button_text = move || match outcome.get().filter(|(pressed_text, _)| *pressed_text == text.get()) {
        Some((_, true)) => "Copied",
        Some((_, false)) => "Selected: copy it yourself",
        None => label,
    };
    view! {
        <button type="button" on:click=copy_text>
            {get_button_text}
        </button>
    }
}
