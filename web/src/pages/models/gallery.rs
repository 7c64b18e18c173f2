//! A card for each bundled model.

use leptos::prelude::*;
use plyglass_report::leaderboard::describe_bundled_model;
use plyglass_runs::ArtifactRef;
use plyglass_runs::bundled::{self, Bundled};
use plyglass_site_state::library::{ArtifactKind, get_artifact_key};
use plyglass_site_state::route::{PuzzleRoute, Route};

use crate::browser::address::navigate;
use crate::components::term::TextWithTerms;
use crate::pages::evaluate::preselect_model;

/// Buttons that open Play, Puzzles and Evaluate with `model` selected.
#[component]
pub fn ModelActions(model: ArtifactRef) -> impl IntoView {
    let model_key = get_artifact_key(&model).to_owned();
    let play_href = Route::PlayModel { model_key: model_key.clone() }.to_href();
    let inspect_href = Route::Puzzles(PuzzleRoute { model_key: Some(model_key), ..PuzzleRoute::default() }).to_href();
    let evaluate_model = move |_| {
        preselect_model(&model);
        navigate(&Route::Evaluate);
    };
    view! {
        <div class="row model-actions">
            <a class="button" href=play_href>
                "Play"
            </a>
            <a class="button" href=inspect_href>
                "Inspect"
            </a>
            <button class="button" on:click=evaluate_model>
                "Evaluate"
            </button>
        </div>
    }
}

#[component]
fn BundledModelCard(model: Bundled) -> impl IntoView {
    let artifact = ArtifactRef::bundled(model.name);
    let is_default = artifact == ArtifactKind::Model.get_default();
    view! {
        <article class="card stack" aria-label=model.name>
            <h3>{model.name}<small>{is_default.then_some("default")}</small></h3>
            <p class="quiet">
                <TextWithTerms text=model.about />
            </p>
            <p>{describe_bundled_model(model.name)}</p>
            <ModelActions model=artifact />
        </article>
    }
}

/// The current models, or only those that newer ones have replaced.
#[component]
pub fn ModelGallery(#[prop(optional)] is_superseded: bool) -> impl IntoView {
    let models = bundled::MODELS.iter().filter(|model| bundled::is_superseded(model.name) == is_superseded);
    view! { <div class="gallery">{models.map(|&model| view! { <BundledModelCard model /> }).collect_view()}</div> }
}
