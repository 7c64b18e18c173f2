//! A chat run's questions and settings.

use std::num::NonZeroUsize;

use leptos::prelude::*;
use plyglass_remote::chat::ChatRequest;
use plyglass_runs::{ArtifactRef, ChatSettings, Selection, SpendingCap};
use plyglass_site_state::formatting::trim_to_option;
use plyglass_site_state::library::ArtifactKind;

use super::model_fields::{ModelForm, OverrideFields, OverridesForm, remember_models};
use crate::browser::form_memory::remember_field;
use crate::components::fields::{Checkbox, NumberField, SelectField, TextField, create_options};
use crate::components::pickers::ArtifactPicker;

#[derive(Clone, Copy)]
pub struct ChatForm {
    pub models: RwSignal<Vec<ModelForm>>,
    shared_overrides: OverridesForm,
    question_kind: RwSignal<ArtifactKind>,
    go_problems: RwSignal<ArtifactRef>,
    chess_puzzles: RwSignal<ArtifactRef>,
    theme: RwSignal<String>,
    limit: RwSignal<Option<NonZeroUsize>>,
    spending_cap: RwSignal<Option<SpendingCap>>,
    repeat_count: RwSignal<Option<usize>>,
    has_diagram: RwSignal<bool>,
    has_augmentations: RwSignal<bool>,
}

impl ChatForm {
    pub fn new() -> Self {
        Self {
            models: remember_models(),
            shared_overrides: OverridesForm::new("shared"),
            question_kind: remember_field("question_kind", ArtifactKind::Problems),
            go_problems: remember_field("go_problems", ArtifactKind::Problems.get_default()),
            chess_puzzles: remember_field("chess_puzzles", ArtifactKind::Puzzles.get_default()),
            theme: remember_field("theme", String::new()),
            limit: remember_field("limit", None),
            // Each run starts from the default cap.
            spending_cap: RwSignal::new(None),
            repeat_count: remember_field("repeat_count", None),
            has_diagram: remember_field("has_diagram", false),
            has_augmentations: remember_field("has_augmentations", false),
        }
    }

    /// The selected set of the selected game.
    pub fn get_question_set(self) -> RwSignal<ArtifactRef> {
        if self.question_kind.get() == ArtifactKind::Problems { self.go_problems } else { self.chess_puzzles }
    }

    pub fn to_request(self) -> ChatRequest {
        let shared_overrides = self.shared_overrides.to_overrides();
        let read_model = |model: ModelForm| {
            Some((trim_to_option(&model.name.read())?, model.overrides.to_overrides().or(&shared_overrides)))
        };
        ChatRequest {
            models: self.models.get().into_iter().filter_map(read_model).collect(),
            selection: Selection {
                limit: self.limit.get().map(NonZeroUsize::get),
                theme: trim_to_option(&self.theme.read()),
                ..Selection::default()
            },
            settings: ChatSettings {
                repeats: self.repeat_count.get().unwrap_or(1),
                diagram: self.has_diagram.get(),
                copies: self.has_augmentations.get(),
            },
            spending_cap: Some(self.spending_cap.get().unwrap_or_default()),
        }
    }
}

#[component]
pub fn QuestionFields(form: ChatForm) -> impl IntoView {
    let options = create_options([(ArtifactKind::Problems, "Go"), (ArtifactKind::Puzzles, "Chess")]);
    view! {
        <SelectField label="Game" value=form.question_kind options />
        {move || view! { <ArtifactPicker kind=form.question_kind.get() value=form.get_question_set() /> }}
        <div class="row">
            <TextField label="Subset or theme" value=form.theme placeholder="any, or one such as easy" />
            <NumberField label="Problem limit" value=form.limit placeholder="all" />
        </div>
    }
}

#[component]
pub fn ChatSettingsFields(form: ChatForm) -> impl IntoView {
    view! {
        <div class="row">
            <NumberField
                label="Spending cap, $"
                value=form.spending_cap
                placeholder=SpendingCap::default().to_string()
            />
        </div>
        <details open=untrack(|| form.to_request().settings != ChatSettings::default())>
            <summary>"How each problem is asked"</summary>
            <div class="stack">
                <div class="row">
                    <NumberField label="Repeats" value=form.repeat_count placeholder="1" />
                </div>
                <Checkbox label="Show a diagram" value=form.has_diagram />
                <Checkbox
                    label="Also ask Go problems rotated, and with the colours swapped"
                    value=form.has_augmentations
                />
            </div>
        </details>
        <OverrideFields title="Settings for every model" form=form.shared_overrides />
    }
}
