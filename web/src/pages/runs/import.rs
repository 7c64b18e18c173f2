//! Importing run directories, and scoring traces from another program.

use leptos::prelude::*;
use plyglass_runs::{Selection, TraceColumns};
use plyglass_site_state::library::ArtifactKind;
use plyglass_site_state::route::Route;
use plyglass_worker::RunTexts;
use plyglass_worker::requests::ScoreTraces;

use crate::browser::address::navigate;
use crate::browser::worker::send_file_request;
use crate::components::drop_zone::{DropZone, create_file_handler};
use crate::components::fields::TextField;
use crate::components::option_fields::FirstMoveField;
use crate::components::pickers::ArtifactPicker;
use crate::error::{AppError, InputError};
use crate::execution::lifecycle::import_run;
use crate::services::runs::directories::read_run_directories;
use crate::state::{AppState, use_app_state};

/// Saves each of `runs`, and opens its page if there is only one.
async fn import_runs(app: AppState, runs: Vec<RunTexts>) -> Result<(), AppError> {
    let mut ids = Vec::new();
    for texts in runs {
        ids.push(import_run(app, texts).await?);
    }
    match &ids[..] {
        [] => return Err(InputError::NoRun.into()),
        [id] => navigate(&Route::Run { id: id.clone() }),
        _ => {}
    }
    Ok(())
}

#[component]
pub fn ImportRunCard() -> impl IntoView {
    let app = use_app_state();
    let on_files =
        create_file_handler(move |files| async move { import_runs(app, read_run_directories(files).await?).await });
    view! {
        <section class="card stack">
            <DropZone label="Import a run" hint="Drop a run's zip, or a directory from the command line" on_files />
        </section>
    }
}

#[component]
pub fn ScoreTracesCard() -> impl IntoView {
    let app = use_app_state();
    let puzzle_set = RwSignal::new(ArtifactKind::Puzzles.get_default());
    let first_move = RwSignal::new(None);
    let id_column = RwSignal::new(String::new());
    let text_column = RwSignal::new(String::new());
    let on_files = create_file_handler(move |trace_files| async move {
        let columns = TraceColumns { id: Some(id_column.get_untracked()), text: Some(text_column.get_untracked()) };
        let selection = Selection { first_move: first_move.get_untracked(), ..Selection::default() };
        let puzzles = puzzle_set.get_untracked();
        let files = app.library.load_files(&puzzles).await?;
        let mut runs = Vec::new();
        for traces in trace_files {
            let request = ScoreTraces {
                traces,
                columns: columns.clone(),
                puzzles: puzzles.clone(),
                files: files.clone(),
                selection: selection.clone(),
            };
            runs.extend(send_file_request(request).await?);
        }
        import_runs(app, runs).await
    });
    view! {
        <details class="card">
            <summary>"Score answers that another program sampled"</summary>
            <div class="stack">
                <ArtifactPicker kind=ArtifactKind::Puzzles value=puzzle_set />
                <FirstMoveField puzzle_set value=first_move />
                <div class="row">
                    <TextField label="Id column" value=id_column placeholder="puzzle_id" />
                    <TextField label="Text column" value=text_column placeholder="generated_text" />
                </div>
                <DropZone label="Score traces" hint="Then drop the file of answers" on_files />
                <p class="quiet">
                    "Compare them with your own run of that checkpoint, to see whether their prompts and samples fit ours."
                </p>
            </div>
        </details>
    }
}
