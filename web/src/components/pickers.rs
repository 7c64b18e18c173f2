//! Choosing a model or a puzzle set, and adding one to the library.

use leptos::prelude::*;
use plyglass_runs::{ArtifactRef, bundled};
use plyglass_site_state::library::{ArtifactKind, get_artifact_key};

use super::drop_zone::{DropZone, create_file_handler};
use super::fields::SelectField;
use super::term::TextWithTerms;
use crate::services::puzzles::check_go_problems;
use crate::state::use_app_state;

/// The options always include `value`, so that the select never shows another name for it.
#[component]
pub fn ArtifactSelect(label: &'static str, kind: ArtifactKind, value: RwSignal<ArtifactRef>) -> impl IntoView {
    let library = use_app_state().library;
    let is_superseded = |artifact: &ArtifactRef| artifact.bundled && bundled::is_superseded(&artifact.name);
    let options = Signal::derive(move || {
        let selected = value.get();
        let artifacts = library.list_artifacts(kind).into_iter();
        let mut options: Vec<_> = artifacts.map(|artifact| (artifact.clone(), artifact.name)).collect();
        let is_selected = |artifact: &ArtifactRef| {
            artifact.name == selected.name && get_artifact_key(artifact) == get_artifact_key(&selected)
        };
        if let Some((artifact, _)) = options.iter_mut().find(|(artifact, _)| is_selected(artifact)) {
            *artifact = selected;
        } else {
            let suffix = if library.is_missing(&selected) { " (not in this browser)" } else { "" };
            options.push((selected.clone(), selected.name + suffix));
        }
        let (superseded, current): (Vec<_>, Vec<_>) =
            options.into_iter().partition(|(artifact, _)| is_superseded(artifact));
        [current, superseded].concat()
    });
    let superseded_count = kind.list_bundled().iter().filter(|item| bundled::is_superseded(item.name)).count();
    let last_group = (superseded_count > 0).then_some(("Older, kept for their links", superseded_count));
    view! { <SelectField label value options last_group /> }
}

/// Adds files to the library, and sets `value` to the last artifact in them.
#[component]
pub fn UploadField(kind: ArtifactKind, value: RwSignal<ArtifactRef>) -> impl IntoView {
    let library = use_app_state().library;
    let (label, hint) = match kind {
        ArtifactKind::Model => ("Add a model", "Drop a checkpoint, a zip, or a directory of checkpoints"),
        ArtifactKind::Puzzles => ("Add puzzles", "Drop Parquet, CSV, JSON, PGN or EPD"),
        ArtifactKind::Games => ("Add games", "Drop PGN, compressed or not, or a table with a movetext column"),
        ArtifactKind::Problems => ("Add problems", "Drop SGF files, and a manifest.csv if you have one"),
    };
    let on_files = create_file_handler(move |files| async move {
        if kind == ArtifactKind::Problems {
            check_go_problems(&files).await?;
        }
        value.set(library.import_files(kind, files, None).await?.pop().expect("an import adds at least one artifact"));
        Ok(())
    });
    view! { <DropZone label hint on_files /> }
}

/// Resets `value` to the default once its artifact is removed, in any tab.
pub fn reset_when_removed(kind: ArtifactKind, value: RwSignal<ArtifactRef>) {
    let library = use_app_state().library;
    Effect::new(move || {
        if library.is_missing(&value.get()) {
            value.set(kind.get_default());
        }
    });
}

/// A select, a description of the selected artifact, and an upload field.
#[component]
pub fn ArtifactPicker(kind: ArtifactKind, value: RwSignal<ArtifactRef>) -> impl IntoView {
    reset_when_removed(kind, value);
    let get_description = move || {
        let selected = value.read();
        let bundled = bundled::find(kind.list_bundled(), &selected.name).filter(|_| selected.bundled);
        view! { <TextWithTerms text=bundled.map_or("Kept in this browser", |item| item.about) /> }
    };
    view! {
        <div class="stack">
            <ArtifactSelect label=kind.label() kind value />
            <p class="quiet">{get_description}</p>
            <UploadField kind value />
        </div>
    }
}
