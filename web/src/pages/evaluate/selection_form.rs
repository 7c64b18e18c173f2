//! Which of a set's puzzles a run takes.

use std::num::NonZeroUsize;

use leptos::prelude::*;
use plyglass_runs::{ArtifactRef, FirstMove, Selection};
use plyglass_site_state::formatting::trim_to_option;

use crate::browser::form_memory::remember_field;
use crate::components::fields::{NumberField, TextField};

#[derive(Clone, Copy)]
pub struct SelectionForm {
    pub limit: RwSignal<Option<NonZeroUsize>>,
    pub first_move: RwSignal<Option<FirstMove>>,
    min_rating: RwSignal<Option<u32>>,
    max_rating: RwSignal<Option<u32>>,
    theme: RwSignal<String>,
    sample_seed: RwSignal<Option<u32>>,
}

impl Default for SelectionForm {
    fn default() -> Self {
        Self {
            limit: remember_field("limit", None),
            first_move: RwSignal::new(None),
            min_rating: remember_field("min_rating", None),
            max_rating: remember_field("max_rating", None),
            theme: remember_field("theme", String::new()),
            sample_seed: remember_field("sample_seed", None),
        }
    }
}

impl SelectionForm {
    fn has_filters(self) -> bool {
        let numbers = [self.min_rating, self.max_rating, self.sample_seed];
        numbers.iter().any(|number| number.read().is_some()) || !self.theme.read().is_empty()
    }

    /// Ignores the fields that do not apply: the first move of a bundled `puzzle_set`, and a seed without a limit.
    pub fn to_selection(self, puzzle_set: &ArtifactRef) -> Selection {
        let limit = self.limit.get().map(NonZeroUsize::get);
        Selection {
            limit,
            sample_seed: self.sample_seed.get().filter(|_| limit.is_some()),
            min_rating: self.min_rating.get(),
            max_rating: self.max_rating.get(),
            theme: trim_to_option(&self.theme.read()),
            id: None,
            first_move: self.first_move.get().filter(|_| !puzzle_set.bundled),
        }
    }
}

#[component]
pub fn SelectionFields(form: SelectionForm) -> impl IntoView {
    view! {
        <details open=untrack(|| form.has_filters())>
            <summary>"Choose among the puzzles"</summary>
            <div class="row">
                <NumberField label="Lowest rating" value=form.min_rating placeholder="any" />
                <NumberField label="Highest rating" value=form.max_rating placeholder="any" />
                <TextField label="Theme" value=form.theme placeholder="any, or one such as fork" />
                <NumberField label="Sample by seed" value=form.sample_seed placeholder="the first" />
                <Show when=move || form.sample_seed.read().is_some() && form.limit.read().is_none()>
                    <p class="notice field-error" role="status">
                        "A seed draws a random sample only when there is a puzzle limit."
                    </p>
                </Show>
            </div>
        </details>
    }
}
