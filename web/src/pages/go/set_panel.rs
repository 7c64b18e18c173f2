//! Choosing, generating, exporting and adding sets of Go problems.

use leptos::prelude::*;
use plyglass_games::go::Problem;
use plyglass_runs::ArtifactRef;
use plyglass_site_state::library::{ArtifactKind, get_artifact_key};
use plyglass_site_state::route::Route;
use plyglass_worker::NamedBlob;
use plyglass_worker::requests::GenerateProblems;

use super::label_form::LabelForm;
use super::problem_set::ProblemSet;
use crate::browser::address::navigate;
use crate::browser::files::save_file;
use crate::browser::system::generate_seed;
use crate::browser::worker::send_file_request;
use crate::components::figures::ExclusionList;
use crate::components::messages::TaskStatus;
use crate::components::pickers::{ArtifactSelect, UploadField};
use crate::state::use_app_state;
use crate::task::Task;

const GENERATED_PROBLEM_COUNT: usize = 20;
/// A generated set is named after its seed, so the seed is kept short.
const SEED_LIMIT: u64 = 1_000_000;

#[component]
pub fn ProblemSetPanel(problem_set: StoredValue<ProblemSet>) -> impl IntoView {
    let library = use_app_state().library;
    let task = Task::new();
    let manifest = problem_set.read_value().manifest.clone();
    let selected = RwSignal::new(problem_set.read_value().artifact.clone());
    let open_set = |artifact: &ArtifactRef, _: Option<&ArtifactRef>, _| {
        navigate(&Route::Go { set_key: Some(get_artifact_key(artifact).into()), problem_id: None });
    };
    Effect::watch(move || selected.get(), open_set, false);
    let generate_set = move |_| {
        task.run(&format!("Proving {GENERATED_PROBLEM_COUNT} new problems…"), async move {
            let request = GenerateProblems { seed: generate_seed() % SEED_LIMIT, count: GENERATED_PROBLEM_COUNT };
            let file = send_file_request(request).await?;
            selected.set(library.import_files(ArtifactKind::Problems, vec![file], None).await?.remove(0));
            Ok(())
        });
    };
    let save_sgf = move |_| {
        let text: String = problem_set.read_value().problems.iter().map(Problem::sgf).collect();
        save_file(&NamedBlob::new("problems.sgf", text.as_bytes()));
    };
    let position_text = problem_set.with_value(|set| format!("{} of {}", set.current_index + 1, set.problems.len()));
    let previous_href = problem_set.read_value().create_offset_route(-1).to_href();
    view! {
        <div class="card stack more">
            <ArtifactSelect label="Problem set" kind=ArtifactKind::Problems value=selected />
            <div class="card-title">
                <span class="quiet">{position_text}</span>
                <a href=previous_href>"Previous problem"</a>
            </div>
            <div class="button-row">
                <button on:click=generate_set>"Make a fresh set"</button>
                <button on:click=save_sgf>"Save as SGF"</button>
            </div>
            <TaskStatus task />
            <details>
                <summary>"Edit this problem's labels"</summary>
                <LabelForm problem_set />
            </details>
            <details>
                <summary>"Open your own problems"</summary>
                <UploadField kind=ArtifactKind::Problems value=selected />
            </details>
            <ExclusionList manifest />
        </div>
    }
}
