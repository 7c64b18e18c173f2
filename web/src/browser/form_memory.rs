//! The values of a page's form, kept for the next visit to that page.

use leptos::prelude::*;
use plyglass_site_state::route::Route;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::address::get_current_route;
use super::preference::{self, Scope};

type FormValues = Map<String, Value>;

fn get_preference_name(page: &Route) -> String {
    format!("form.{}", page.to_href().trim_start_matches("#/"))
}

fn read_form(page: &Route) -> FormValues {
    preference::get(&get_preference_name(page), Scope::Browser).unwrap_or_default()
}

/// Sets the value that the field `name` of `page` starts with.
pub fn save_field(page: &Route, name: &str, value: Value) {
    let mut values = read_form(page);
    values.insert(name.into(), value);
    preference::set(&get_preference_name(page), Scope::Browser, &values);
}

pub fn clear_form(page: &Route) {
    preference::set(&get_preference_name(page), Scope::Browser, &FormValues::new());
}

/// Returns the saved value, and saves each change of `get_value`. It is not generic, so that it is compiled once.
fn bind_field(name: &str, get_value: Box<dyn Fn() -> Value>) -> Option<Value> {
    let page = get_current_route();
    let saved = read_form(&page).remove(name);
    let name = name.to_owned();
    Effect::watch(get_value, move |value, _, _| save_field(&page, &name, value.clone()), false);
    saved
}

/// A signal for the field `name` of the current page's form. It starts with the value that it last had there.
pub fn remember_field<T>(name: &str, default: T) -> RwSignal<T>
where
    T: Serialize + DeserializeOwned + Send + Sync + 'static,
{
    let signal = RwSignal::new(default);
    let saved = bind_field(name, Box::new(move || json!(*signal.read())));
    if let Some(value) = saved.and_then(|saved| serde_json::from_str(&saved.to_string()).ok()) {
        signal.set(value);
    }
    signal
}
