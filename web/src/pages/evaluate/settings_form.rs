//! A run's sampling settings. An empty field takes the published protocol's value.

use leptos::prelude::*;
use plyglass_eval::model::Sampling;
use plyglass_eval::tactics::{Decoding, Settings};

use crate::browser::form_memory::remember_field;
use crate::components::fields::{Checkbox, NumberField};
use crate::components::option_fields::DecodingField;

#[derive(Clone, Copy)]
pub struct SettingsForm {
    sample_count: RwSignal<Option<usize>>,
    /// Most engines repeat their move, so an engine gets one sample unless the user asks for more.
    is_engine: Signal<bool>,
    temperature: RwSignal<Option<f64>>,
    seed: RwSignal<Option<u64>>,
    new_token_count: RwSignal<Option<usize>>,
    top_k: RwSignal<Option<usize>>,
    top_p: RwSignal<Option<f64>>,
    max_prompt_tokens: RwSignal<Option<usize>>,
    segment_count: RwSignal<Option<usize>>,
    trace_token_count: RwSignal<Option<usize>>,
    decoding: RwSignal<Decoding>,
    is_full_generation: RwSignal<bool>,
}

impl SettingsForm {
    pub fn new(is_engine: Signal<bool>) -> Self {
        Self {
            is_engine,
            sample_count: remember_field("sample_count", None),
            temperature: remember_field("temperature", None),
            seed: remember_field("seed", None),
            new_token_count: remember_field("new_token_count", None),
            top_k: remember_field("top_k", None),
            top_p: remember_field("top_p", None),
            max_prompt_tokens: remember_field("max_prompt_tokens", None),
            segment_count: remember_field("segment_count", None),
            trace_token_count: remember_field("trace_token_count", None),
            decoding: remember_field("decoding", Decoding::Free),
            is_full_generation: remember_field("is_full_generation", false),
        }
    }

    fn get_default_sample_count(self) -> usize {
        if self.is_engine.get() { 1 } else { Settings::default().samples }
    }

    pub fn to_settings(self) -> Settings {
        let defaults = Settings::default();
        let samples = self.sample_count.get().unwrap_or(self.get_default_sample_count());
        if self.is_engine.get() {
            return Settings { samples, ..defaults };
        }
        Settings {
            samples,
            seed: self.seed.get().unwrap_or(defaults.seed),
            max_prompt_tokens: self.max_prompt_tokens.get().unwrap_or(defaults.max_prompt_tokens),
            decoding: self.decoding.get(),
            full_generation: self.is_full_generation.get(),
            trace_tokens: self.trace_token_count.get(),
            sampling: Sampling {
                temperature: self.temperature.get().unwrap_or(defaults.sampling.temperature),
                top_k: self.top_k.get(),
                top_p: self.top_p.get(),
                new_tokens: self.new_token_count.get().unwrap_or(defaults.sampling.new_tokens),
                segments: self.segment_count.get(),
            },
        }
    }
}

/// The settings that an engine has no use for.
#[component]
fn ModelSettingsFields(form: SettingsForm) -> impl IntoView {
    let Settings { seed, max_prompt_tokens, sampling, .. } = Settings::default();
    let trace_tokens = Settings::DEFAULT_TRACE_TOKENS;
    view! {
        <NumberField label="Temperature" value=form.temperature placeholder=sampling.temperature.to_string() />
        <NumberField label="Seed" value=form.seed placeholder=seed.to_string() />
        <NumberField label="New tokens" value=form.new_token_count placeholder=sampling.new_tokens.to_string() />
        <NumberField label="Top-k" value=form.top_k placeholder="off" />
        <NumberField label="Top-p" value=form.top_p placeholder="off" />
        <NumberField label="Max prompt tokens" value=form.max_prompt_tokens placeholder=max_prompt_tokens.to_string() />
        <NumberField label="HRM segments" value=form.segment_count placeholder="its own" />
        <NumberField label="Reasoning tokens" value=form.trace_token_count placeholder=trace_tokens.to_string() />
        <DecodingField value=form.decoding />
        <Checkbox label="Keep generating after the move" value=form.is_full_generation />
    }
}

#[component]
pub fn SettingsFields(form: SettingsForm) -> impl IntoView {
    let get_title = move || {
        if form.is_engine.get() {
            "Sampling"
        } else if form.to_settings().is_preset() {
            "Sampling: the published protocol"
        } else {
            "Sampling: your own settings"
        }
    };
    let sample_count_field = move || {
        let placeholder = form.get_default_sample_count().to_string();
        view! { <NumberField label="Samples" value=form.sample_count placeholder /> }
    };
    view! {
        <details>
            <summary>{get_title}</summary>
            <div class="row">
                {sample_count_field} <Show when=move || !form.is_engine.get()>
                    <ModelSettingsFields form />
                </Show>
            </div>
        </details>
    }
}
