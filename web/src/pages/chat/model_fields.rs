//! The models of a chat run, and their settings.

use leptos::prelude::*;
use plyglass_remote::chat::ModelOverrides;
use plyglass_runs::ChatModel;
use plyglass_site_state::formatting::trim_to_option;

use super::endpoint::CATALOGUE_LIST_ID;
use crate::browser::form_memory::remember_field;
use crate::components::fields::{NumberField, SelectField, TextField, create_options};

const REASONING_EFFORTS: [&str; 5] = ["none", "minimal", "low", "medium", "high"];

#[derive(Clone, Copy)]
pub struct OverridesForm {
    temperature: RwSignal<Option<f64>>,
    max_tokens: RwSignal<Option<u32>>,
    reasoning_effort: RwSignal<Option<String>>,
    provider: RwSignal<String>,
    prompt_price: RwSignal<Option<f64>>,
    completion_price: RwSignal<Option<f64>>,
}

impl OverridesForm {
    /// `prefix` tells this form's fields from those of the page's others.
    pub fn new(prefix: &str) -> Self {
        Self {
            temperature: remember_field(&format!("{prefix}.temperature"), None),
            max_tokens: remember_field(&format!("{prefix}.max_tokens"), None),
            reasoning_effort: remember_field(&format!("{prefix}.reasoning_effort"), None),
            provider: remember_field(&format!("{prefix}.provider"), String::new()),
            // A price that was typed for an earlier model would make the spending cap wrong.
            prompt_price: RwSignal::new(None),
            completion_price: RwSignal::new(None),
        }
    }

    pub fn to_overrides(self) -> ModelOverrides {
        let prompt_price = self.prompt_price.get();
        let completion_price = self.completion_price.get();
        ModelOverrides {
            temperature: self.temperature.get(),
            reasoning_effort: self.reasoning_effort.get(),
            max_tokens: self.max_tokens.get(),
            provider: trim_to_option(&self.provider.read()),
            // As on the command line, a single price applies to both.
            price: prompt_price.or(completion_price).zip(completion_price.or(prompt_price)).map(Into::into),
        }
    }
}

#[derive(Clone, Copy)]
pub struct ModelForm {
    pub name: RwSignal<String>,
    pub overrides: OverridesForm,
}

impl ModelForm {
    fn new(index: usize) -> Self {
        let prefix = format!("model_{index}");
        Self { name: remember_field(&format!("{prefix}.name"), String::new()), overrides: OverridesForm::new(&prefix) }
    }
}

/// As many rows as the form last had.
pub fn remember_models() -> RwSignal<Vec<ModelForm>> {
    let count = remember_field("model_count", 1);
    let models = RwSignal::new((0..count.get_untracked()).map(ModelForm::new).collect::<Vec<_>>());
    Effect::new(move || count.set(models.read().len()));
    models
}

/// Folded, unless a field has a value.
#[component]
pub fn OverrideFields(
    title: &'static str,
    form: OverridesForm,
    /// Replaces the placeholder of every field.
    #[prop(optional)]
    placeholder: Option<&'static str>,
) -> impl IntoView {
    let efforts = REASONING_EFFORTS.map(|effort| (Some(effort.to_owned()), effort));
    let effort_options = create_options([(None, placeholder.unwrap_or("its own"))].into_iter().chain(efforts));
    let max_tokens_placeholder = placeholder.map_or(ChatModel::DEFAULT_MAX_TOKENS.to_string(), String::from);
    let price_placeholder = placeholder.unwrap_or("as listed");
    view! {
        <details open=untrack(|| form.to_overrides() != ModelOverrides::default())>
            <summary>{title}</summary>
            <div class="row">
                <NumberField label="Temperature" value=form.temperature placeholder=placeholder.unwrap_or("its own") />
                <NumberField label="Max tokens" value=form.max_tokens placeholder=max_tokens_placeholder />
                <SelectField label="Reasoning effort" value=form.reasoning_effort options=effort_options />
                <TextField label="Provider" value=form.provider placeholder=placeholder.unwrap_or("any") />
                <NumberField label="$ a million in" value=form.prompt_price placeholder=price_placeholder />
                <NumberField label="$ a million out" value=form.completion_price placeholder=price_placeholder />
            </div>
        </details>
    }
}

#[component]
fn ModelFields(index: usize, form: ModelForm) -> impl IntoView {
    view! {
        <label class="field">
            <span>{format!("Model {}", index + 1)}</span>
            <input
                list=CATALOGUE_LIST_ID
                bind:value=form.name
                placeholder="its name on the server"
                autocomplete="off"
                spellcheck="false"
            />
        </label>
        <OverrideFields title="Its own settings" form=form.overrides placeholder="shared" />
    }
}

#[component]
pub fn ModelListFields(models: RwSignal<Vec<ModelForm>>) -> impl IntoView {
    // A new row's signals must belong to the list, and not to the event that added the row.
    let owner = Owner::current().expect("a mounted component has an owner");
    let add_model = move |_| {
        let model = owner.with(|| ModelForm::new(models.read_untracked().len()));
        models.write().push(model);
    };
    view! {
        <For
            each=move || models.get().into_iter().enumerate()
            key=|&(index, _)| index
            children=|(index, form)| view! { <ModelFields index form /> }
        />
        <button type="button" class="plain" on:click=add_model>
            "Add another model"
        </button>
    }
}
