//! The checkpoints to sweep: the selected model's series, and any others that are ticked.

use leptos::prelude::*;
use plyglass_runs::{ArtifactRef, bundled};
use plyglass_site_state::library::ArtifactKind;

use crate::browser::form_memory::remember_field;
use crate::components::fields::{Checkbox, apply_checkbox};
use crate::services::library::Library;
use crate::state::use_app_state;

#[derive(Clone, Copy)]
pub struct SweepForm {
    library: Library,
    model: RwSignal<ArtifactRef>,
    is_sweep: RwSignal<bool>,
    extra_series: RwSignal<Vec<String>>,
}

impl SweepForm {
    pub fn new(model: RwSignal<ArtifactRef>) -> Self {
        Self {
            library: use_app_state().library,
            model,
            is_sweep: remember_field("is_sweep", false),
            extra_series: remember_field("extra_series", Vec::new()),
        }
    }

    /// One model from each series other than the selected model's.
    fn list_other_models(self) -> Vec<ArtifactRef> {
        let mut models = self.library.list_artifacts(ArtifactKind::Model);
        models.retain(|model| model.get_series() != self.model.read().get_series());
        models.retain(|model| !(model.bundled && bundled::is_superseded(&model.name)));
        models.dedup_by(|first, second| first.get_series() == second.get_series());
        models
    }

    /// Empty unless a sweep is asked for.
    pub fn list_checkpoints(self) -> Vec<ArtifactRef> {
        if !self.is_sweep.get() {
            return Vec::new();
        }
        let mut models = self.list_other_models();
        models.retain(|model| self.extra_series.read().iter().any(|series| series == model.get_series()));
        models.insert(0, self.model.get());
        models.iter().flat_map(|model| self.library.list_checkpoints(model)).collect()
    }
}

#[component]
fn SeriesCheckbox(series: String, extra_series: RwSignal<Vec<String>>) -> impl IntoView {
    let label = format!("and {series}");
    let is_checked = extra_series.read_untracked().contains(&series);
    let toggle_series = move |event| apply_checkbox(&event, &mut extra_series.write(), series.clone());
    view! {
        <label class="switch">
            <input type="checkbox" prop:checked=is_checked on:change=toggle_series />
            {label}
        </label>
    }
}

#[component]
pub fn SweepFields(form: SweepForm) -> impl IntoView {
    let SweepForm { is_sweep, extra_series, .. } = form;
    let checkboxes = move || {
        let series = form.list_other_models().into_iter().map(|model| model.get_series().to_owned());
        series.map(|series| view! { <SeriesCheckbox series extra_series /> }).collect_view()
    };
    view! {
        <div class="row">
            <Checkbox label="Sweep every checkpoint" value=is_sweep />
            <small>"for a training curve"</small>
        </div>
        <Show when=move || is_sweep.get()>
            <div class="row">{checkboxes}</div>
        </Show>
    }
}
