//! Where a probe comes from: the site's own files, a dropped file, or a fit in this tab.

use leptos::prelude::*;
use plyglass_interpret::probe::ProbeSummary;
use plyglass_runs::{ArtifactRef, Selection, bundled};
use plyglass_worker::NamedBlob;
use plyglass_worker::interpret_requests::{AddProbeGame, FinishProbe, FitProbeStage, LoadProbe, StartProbe};
use plyglass_worker::requests::ReadGames;

use super::subject::{StoredSubject, Subject};
use crate::browser::files::{fetch_site_file, save_file};
use crate::browser::worker::send_file_request;
use crate::components::drop_zone::{DropZone, create_file_handler};
use crate::components::messages::TaskStatus;
use crate::error::AppError;
use crate::services::library::grouping::select_set_files;
use crate::task::Task;

const MAX_GAME_COUNT: usize = 200;

/// Returns the probe's file.
async fn fit_probe(subject: &Subject, files: Vec<NamedBlob>, task: Task) -> Result<NamedBlob, AppError> {
    let games = ArtifactRef::files(files.iter().map(|file| file.name.as_str())).name;
    let selection = Selection { limit: Some(MAX_GAME_COUNT), ..Selection::default() };
    let set = send_file_request(ReadGames { files, selection, needs_history: true }).await?;
    let stage_count = subject.send(StartProbe {}).await?;
    let game_count = set.games.len();
    for (index, rated) in set.games.into_iter().enumerate() {
        task.report_progress(format!("Reading game {} of {game_count}…", index + 1));
        subject.send(AddProbeGame { game: rated.game }).await?;
    }
    for index in 0..stage_count {
        task.report_progress(format!("Fitting layer {} of {stage_count}…", index + 1));
        subject.send(FitProbeStage {}).await?;
    }
    subject.send(FinishProbe { model: subject.model.artifact.name.clone(), games }).await
}

#[component]
pub fn ProbeSources(subject: StoredSubject, probe: RwSignal<Option<ProbeSummary>>) -> impl IntoView {
    let task = Task::new();
    let load_probe = async move |loaded: NamedBlob| {
        probe.set(Some(subject.get_value().send(LoadProbe { file: loaded.clone() }).await?));
        subject.read_value().model.probe_file.replace(Some(loaded));
        Ok(())
    };
    let stored_file = subject.read_value().model.probe_file.borrow().clone();
    let artifact = subject.read_value().model.artifact.clone();
    if let Some(stored_file) = stored_file {
        task.run("Loading the probe…", async move { load_probe(stored_file).await });
    } else if let Some(path) = bundled::find_probe_path(&artifact.name).filter(|_| artifact.bundled) {
        task.run("Loading the probe…", async move { load_probe(fetch_site_file(&path).await?).await });
    }
    let fit_on_bundled_games = move |_| {
        task.run("Reading the games…", async move {
            let games = fetch_site_file(bundled::GAMES[0].path).await?;
            load_probe(fit_probe(&subject.get_value(), vec![games], task).await?).await
        });
    };
    let on_files = create_file_handler(move |files: Vec<NamedBlob>| async move {
        let files = select_set_files(&files);
        task.run("Reading…", async move {
            match files.iter().find(|file| file.name.to_lowercase().ends_with(".safetensors")).cloned() {
                Some(dropped) => load_probe(dropped).await,
                None => load_probe(fit_probe(&subject.get_value(), files, task).await?).await,
            }
        });
        Ok(())
    });
    let save_probe = move |_| subject.read_value().model.probe_file.borrow().iter().for_each(save_file);
    view! {
        <div class="card stack">
            <h2>"The probe"</h2>
            <p class="quiet">
                {format!(
                    "A probe is a linear classifier that reads each square from a hidden state. Fit one here on up to {MAX_GAME_COUNT} games, which takes a minute or more, or load one from `plyglass probe`.",
                )}
            </p>
            <div class="row">
                <button class:primary=move || probe.read().is_none() on:click=fit_on_bundled_games>
                    "Fit a probe on master games"
                </button>
                <button hidden=move || probe.read().is_none() on:click=save_probe>
                    "Save the probe"
                </button>
            </div>
            <DropZone label="Games or a probe" hint="Or drop your own games, or a probe's .safetensors" on_files />
            <TaskStatus task />
        </div>
    }
}
