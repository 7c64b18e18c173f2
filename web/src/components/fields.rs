//! Labelled inputs, each bound to a signal.

use std::fmt::Display;
use std::str::FromStr;

use leptos::ev::{Event, SubmitEvent};
use leptos::prelude::*;
use web_sys::{Element, HtmlInputElement};

use super::term::Term;
use crate::browser::preference;

const INVALID_NUMBER_MESSAGE: &str = "This is not a number that fits here. Write decimals with a point, as in 0.7.";

/// A handler for a form's `submit` event that calls `action` and stays on the page.
pub fn handle_submit(action: impl Fn() + 'static) -> impl Fn(SubmitEvent) {
    move |event| {
        event.prevent_default();
        action();
    }
}

/// A fixed list of options for [`SelectField`].
pub fn create_options<T: Send + Sync + 'static>(
    options: impl IntoIterator<Item = (T, impl Into<String>)>,
) -> Signal<Vec<(T, String)>> {
    Signal::stored(options.into_iter().map(|(value, text)| (value, text.into())).collect())
}

#[component]
fn FieldLabel(label: &'static str) -> impl IntoView {
    view! {
        <span>
            <Term text=label />
        </span>
    }
}

#[component]
pub fn SelectField<T>(
    label: &'static str,
    value: RwSignal<T>,
    /// Each value with its text.
    options: Signal<Vec<(T, String)>>,
    /// A heading, and how many of the last options are grouped under it.
    #[prop(default = None)]
    last_group: Option<(&'static str, usize)>,
) -> impl IntoView
where
    T: Clone + PartialEq + Send + Sync + 'static,
{
    let items = Signal::derive(move || {
        options.get().into_iter().map(|(option, text)| (text, option == *value.read())).collect::<Vec<_>>()
    });
    let on_select = Callback::new(move |index: usize| value.set(options.read()[index].0.clone()));
    view! { <IndexedSelect label items last_group on_select /> }
}

/// The part of [`SelectField`] that is not generic, so that it is compiled once.
#[component]
fn IndexedSelect(
    label: &'static str,
    /// Each option's text, and whether it is selected.
    items: Signal<Vec<(String, bool)>>,
    last_group: Option<(&'static str, usize)>,
    on_select: Callback<usize>,
) -> impl IntoView {
    let on_change = move |event| {
        if let Ok(index) = event_target_value(&event).parse() {
            on_select.run(index);
        }
    };
    let render_option = |(index, (text, is_selected)): (usize, (String, bool))| {
        view! {
            <option value=index prop:selected=is_selected>
                {text}
            </option>
        }
    };
    let options = move || {
        let mut options: Vec<_> = items.get().into_iter().enumerate().map(render_option).collect();
        let group = last_group.map(|(label, count)| {
            let grouped = options.split_off(options.len() - count);
            view! { <optgroup label=label>{grouped}</optgroup> }
        });
        (options, group)
    };
    view! {
        <label class="field">
            <FieldLabel label />
            <select aria-label=label on:change=on_change>
                {options}
            </select>
        </label>
    }
}

/// An empty field is `None`. Text that does not parse as a `T` is `None` too, and blocks its form.
#[component]
pub fn NumberField<T>(
    label: &'static str,
    value: RwSignal<Option<T>>,
    /// What `None` means.
    #[prop(into)]
    placeholder: String,
) -> impl IntoView
where
    T: FromStr + Display + Send + Sync + 'static,
{
    let initial_text = value.read_untracked().as_ref().map(T::to_string).unwrap_or_default();
    let on_input = Callback::new(move |text: String| {
        let number = text.parse().ok();
        let is_valid = number.is_some() || text.is_empty();
        value.set(number);
        is_valid
    });
    view! { <ValidatedInput label initial_text placeholder on_input /> }
}

/// The part of [`NumberField`] that is not generic, so that it is compiled once.
#[component]
fn ValidatedInput(
    label: &'static str,
    initial_text: String,
    placeholder: String,
    /// Returns whether the text is valid.
    on_input: Callback<String, bool>,
) -> impl IntoView {
    let is_invalid = RwSignal::new(false);
    let validate_input = move |event| {
        let input = event_target::<HtmlInputElement>(&event);
        is_invalid.set(!on_input.run(input.value().trim().replace('−', "-")));
        input.set_custom_validity(if is_invalid.get() { INVALID_NUMBER_MESSAGE } else { "" });
    };
    // The browser cannot report an invalid field inside a closed `details`.
    let open_details = |event: Event| {
        if let Ok(Some(details)) = event_target::<Element>(&event).closest("details") {
            let _ = details.set_attribute("open", "");
        }
    };
    view! {
        <label class="field narrow">
            <FieldLabel label />
            <input
                inputmode="decimal"
                value=initial_text
                placeholder=placeholder
                aria-invalid=move || is_invalid.get().to_string()
                on:input=validate_input
                on:invalid=open_details
            />
        </label>
        <Show when=move || is_invalid.get()>
            <p class="error field-error" role="alert">
                {format!("{label}: {INVALID_NUMBER_MESSAGE}")}
            </p>
        </Show>
    }
}

#[component]
pub fn TextField(label: &'static str, value: RwSignal<String>, placeholder: &'static str) -> impl IntoView {
    view! {
        <label class="field">
            <FieldLabel label />
            <input
                bind:value=value
                placeholder=placeholder
                autocomplete="off"
                autocapitalize="off"
                spellcheck="false"
            />
        </label>
    }
}

/// A field for several lines, which its form requires.
#[component]
pub fn TextAreaField(
    label: &'static str,
    value: RwSignal<String>,
    row_count: u32,
    #[prop(optional)] placeholder: Option<&'static str>,
) -> impl IntoView {
    view! {
        <label class="field">
            <FieldLabel label />
            <textarea rows=row_count required spellcheck="false" placeholder=placeholder bind:value=value />
        </label>
    }
}

/// The key for `endpoint`. Each endpoint has its own, so a key never follows an edited URL to another host.
#[component]
pub fn SecretField(label: &'static str, endpoint: String) -> impl IntoView {
    let initial_secret = preference::get_secret(&endpoint).unwrap_or_default();
    let save_secret = move |event| preference::set_secret(&endpoint, &event_target_value(&event));
    view! {
        <label class="field">
            <FieldLabel label />
            <input type="password" prop:value=initial_secret on:input=save_secret autocomplete="off" />
        </label>
    }
}

#[component]
pub fn Checkbox(label: &'static str, value: RwSignal<bool>) -> impl IntoView {
    view! {
        <label class="switch">
            <input type="checkbox" bind:checked=value />
            {label}
        </label>
    }
}

/// Adds `item` to `items` or removes it, as the checkbox of `event` says.
pub fn apply_checkbox<T: PartialEq>(event: &Event, items: &mut Vec<T>, item: T) {
    items.retain(|other| *other != item);
    if event_target_checked(event) {
        items.push(item);
    }
}
