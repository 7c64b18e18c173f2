//! The fields that the forms of a suite and a tournament share.

use std::num::NonZeroU32;

use leptos::prelude::*;
use plyglass_runs::{ArtifactRef, SolverSpec, bundled};
use plyglass_site_state::library::{ArtifactKind, get_artifact_key};

use super::fields::{Checkbox, NumberField, SelectField};
use super::pickers::UploadField;
use crate::browser::form_memory::remember_field;
use crate::services::engine::{EngineConfig, EngineKind};
use crate::state::use_app_state;

const DEFAULT_NODE_LIMIT: u32 = 1000;

/// A bundled artifact has no hash until it is loaded.
pub fn is_same_artifact(a: &ArtifactRef, b: &ArtifactRef) -> bool {
    a.name == b.name && get_artifact_key(a) == get_artifact_key(b)
}

/// A checkbox for each artifact of `kind`. One that is uploaded is ticked.
#[component]
pub fn ArtifactChecklist(
    title: &'static str,
    kind: ArtifactKind,
    selected: RwSignal<Vec<ArtifactRef>>,
) -> impl IntoView {
    let library = use_app_state().library;
    let set_selected = move |artifact: &ArtifactRef, is_selected: bool| {
        let mut selected = selected.write();
        selected.retain(|other| !is_same_artifact(other, artifact));
        selected.extend(is_selected.then(|| artifact.clone()));
    };
    let uploaded = RwSignal::new(kind.get_default());
    Effect::watch(move || uploaded.get(), move |artifact, _, _| set_selected(artifact, true), false);
    Effect::new(move || {
        if selected.read().iter().any(|artifact| library.is_missing(artifact)) {
            selected.write().retain(|artifact| !library.is_missing(artifact));
        }
    });
    let render_checkbox = move |artifact: ArtifactRef| {
        let name = artifact.name.clone();
        let artifact = StoredValue::new(artifact);
        let is_checked = move || selected.read().iter().any(|other| is_same_artifact(other, &artifact.read_value()));
        let toggle = move |event| set_selected(&artifact.read_value(), event_target_checked(&event));
        view! {
            <label class="switch">
                <input type="checkbox" prop:checked=is_checked on:change=toggle />
                {name}
            </label>
        }
    };
    let checkboxes = move || {
        let is_current = |artifact: &ArtifactRef| !artifact.bundled || !bundled::is_superseded(&artifact.name);
        library.list_artifacts(kind).into_iter().filter(is_current).map(render_checkbox).collect_view()
    };
    view! {
        <h2>{title}</h2>
        <div class="row" role="group" aria-label=title>
            {checkboxes}
        </div>
        <UploadField kind value=uploaded />
    }
}

#[derive(Clone, Copy)]
pub struct SolverListForm {
    pub models: RwSignal<Vec<ArtifactRef>>,
    has_sunfish: RwSignal<bool>,
    has_stockfish: RwSignal<bool>,
    node_limit: RwSignal<Option<NonZeroU32>>,
    has_random_mover: RwSignal<bool>,
}

impl SolverListForm {
    pub fn new() -> Self {
        let default_models = bundled::MODELS[..2].iter().map(|model| ArtifactRef::bundled(model.name));
        Self {
            models: remember_field("models", default_models.collect()),
            has_sunfish: remember_field("has_sunfish", false),
            has_stockfish: remember_field("has_stockfish", false),
            node_limit: remember_field("node_limit", None),
            has_random_mover: remember_field("has_random_mover", true),
        }
    }

    /// The engines and the random mover that are ticked.
    pub fn list_baselines(self) -> Vec<SolverSpec> {
        let node_limit = self.node_limit.get().map_or(DEFAULT_NODE_LIMIT, NonZeroU32::get);
        let engines = [(self.has_sunfish, EngineKind::Sunfish), (self.has_stockfish, EngineKind::Stockfish)];
        let ticked = engines.into_iter().filter(|(is_ticked, _)| is_ticked.get());
        ticked
            .map(|(_, kind)| EngineConfig { kind, node_limit }.to_spec())
            .chain(self.has_random_mover.get().then_some(SolverSpec::Random))
            .collect()
    }
}

#[component]
pub fn SolverListFields(form: SolverListForm) -> impl IntoView {
    view! {
        <ArtifactChecklist title="Models" kind=ArtifactKind::Model selected=form.models />
        <div class="row">
            <Checkbox label="The random mover" value=form.has_random_mover />
            <Checkbox label="The engine Sunfish" value=form.has_sunfish />
            <Checkbox label="The engine Stockfish" value=form.has_stockfish />
            <Show when=move || form.has_sunfish.get() || form.has_stockfish.get()>
                <NumberField label="Nodes a move" value=form.node_limit placeholder=DEFAULT_NODE_LIMIT.to_string() />
            </Show>
        </div>
    }
}

/// Chooses a saved run of the kind `evaluation` to add to. It is shown only if there is one.
#[component]
pub fn EarlierRunField(evaluation: &'static str, run_id: RwSignal<Option<String>>) -> impl IntoView {
    let runs = use_app_state().runs;
    let options = Memo::new(move |_| {
        let entries = runs.entries.get().into_iter().flatten().filter(|entry| entry.evaluation == evaluation);
        [(None, "nothing".to_owned())]
            .into_iter()
            .chain(entries.map(|entry| (Some(entry.id), entry.name)))
            .collect::<Vec<_>>()
    });
    Effect::new(move || {
        if !options.read().iter().any(|(id, _)| *id == run_id.get_untracked()) {
            run_id.set(None);
        }
    });
    let has_earlier_runs = move || options.read().len() > 1;
    view! {
        <Show when=has_earlier_runs>
            <SelectField label="Start from" value=run_id options=options.into() />
            <Show when=move || run_id.read().is_some()>
                <p class="quiet">"The new run has that run's settings and results, and computes only what you add."</p>
            </Show>
        </Show>
    }
}
