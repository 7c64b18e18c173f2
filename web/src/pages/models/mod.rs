//! The bundled models with their results, and the library of the user's own models and puzzles.

mod address_form;
mod config_form;
mod gallery;
mod leaderboard;
mod library_table;

use leptos::prelude::*;
use plyglass_remote::{Hub, PUBLISHED_MODELS, PUBLISHED_PUZZLES};
use plyglass_site_state::library::ArtifactKind;
use plyglass_site_state::route::Route;

use self::address_form::AddressForm;
use self::config_form::ModelConfigForm;
use self::gallery::{ModelActions, ModelGallery};
use self::leaderboard::Leaderboards;
use self::library_table::LibraryCard;
use crate::browser::preference;
use crate::components::fields::{SecretField, TextField};
use crate::components::model_preview::ModelPreview;
use crate::components::pickers::{ArtifactPicker, ArtifactSelect, UploadField, reset_when_removed};
use crate::services::remote::{HUB_PREFERENCE, resolve_hub_endpoint};
use crate::state::{AppState, use_app_state};

#[component]
fn OwnModelCard() -> impl IntoView {
    let AppState { downloads, library, .. } = use_app_state();
    let kind = ArtifactKind::Model;
    let model = RwSignal::new(kind.get_default());
    reset_when_removed(kind, model);
    let has_own_model = Memo::new(move |_| library.list_artifacts(kind).iter().any(|model| !model.bundled));
    view! {
        <section class="card stack" aria-label="Your own model">
            <h2>"Bring your own model"</h2>
            <div class="split">
                <div class="stack">
                    <UploadField kind value=model />
                    <p class="quiet">
                        "Its files stay in this browser. " <a href="docs/models.html">"Which models work?"</a>
                    </p>
                </div>
                <div class="stack">
                    <AddressForm
                        label="Model's Hub id or URL"
                        placeholder="owner/name"
                        suggestions=PUBLISHED_MODELS.into()
                        downloader=downloads.models
                        value=model
                    />
                </div>
            </div>
            <Show when=move || has_own_model.get()>
                <div class="row">
                    <ArtifactSelect label="Model" kind value=model />
                    {move || view! { <ModelActions model=model.get() /> }}
                </div>
                <ModelPreview model />
                <ModelConfigForm model />
            </Show>
            <HubSettings />
        </section>
    }
}

#[component]
fn PuzzleSetCard() -> impl IntoView {
    let downloader = use_app_state().downloads.puzzles;
    let puzzle_set = RwSignal::new(ArtifactKind::Puzzles.get_default());
    let suggestions = vec![(PUBLISHED_PUZZLES, "The tactics benchmark")];
    let download_histories = move |_| downloader.download_histories(puzzle_set.get());
    view! {
        <section class="card stack" aria-label="Puzzles">
            <h3>"Bring your own puzzles"</h3>
            <div class="split">
                <ArtifactPicker kind=ArtifactKind::Puzzles value=puzzle_set />
                <div class="stack">
                    <AddressForm
                        label="Puzzles' Hub id or URL"
                        placeholder="lichess.org/training/AbCdE"
                        suggestions
                        downloader
                        value=puzzle_set
                    />
                    <button class="plain" disabled=move || downloader.task.is_busy() on:click=download_histories>
                        "Get this set's games from Lichess"
                    </button>
                </div>
            </div>
        </section>
    }
}

#[component]
fn HubSettings() -> impl IntoView {
    let mirror = preference::create_shared_signal(HUB_PREFERENCE, String::new());
    view! {
        <details>
            <summary>"A private repository, or a mirror"</summary>
            <div class="row">
                <TextField label="Hub" value=mirror placeholder=Hub::ENDPOINT />
                {move || view! { <SecretField label="Token" endpoint=resolve_hub_endpoint(&mirror.read()) /> }}
            </div>
        </details>
    }
}

#[component]
pub fn ModelsPage() -> impl IntoView {
    view! {
        <div class="stack column wide">
            <h1>"Models"</h1>
            <OwnModelCard />
            <h2 class="section-title">"Bundled models"</h2>
            <ModelGallery />
            <Leaderboards />
            <h2 class="section-title">"Your files"</h2>
            <LibraryCard />
            <PuzzleSetCard />
            <p>
                <a href=Route::Benchmark.to_href()>"Measure this device"</a>
                " to see a model's speed on your CPU and your graphics card."
            </p>
            <details>
                <summary>"Older models, kept so that their links still verify"</summary>
                <ModelGallery is_superseded=true />
            </details>
        </div>
    }
}
