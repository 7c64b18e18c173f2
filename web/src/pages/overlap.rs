//! Which evaluation positions occur in a training corpus.

use leptos::html::H2;
use leptos::prelude::*;
use plyglass_games::Puzzle;
use plyglass_report::Document;
use plyglass_report::overlap::OverlapReport;
use plyglass_runs::{
    ArtifactRef, CorpusScan, OverlapSubject, PuzzleRequirements, Selection, Spec, TacticsSpec, WholeGameSpec,
    to_pretty_json,
};
use plyglass_site_state::formatting::format_byte_count;
use plyglass_site_state::library::ArtifactKind;
use plyglass_worker::NamedBlob;
use plyglass_worker::requests::ScanCorpus;

use crate::browser::files::save_file;
use crate::browser::worker::send_file_request;
use crate::components::document::DocumentView;
use crate::components::drop_zone::{DropZone, create_file_handler};
use crate::components::export_menu::{ExportMenu, MenuButton};
use crate::components::fields::{SelectField, handle_submit};
use crate::components::messages::TaskStatus;
use crate::components::pickers::ArtifactPicker;
use crate::error::{AppError, InputError};
use crate::execution::lifecycle::open_run;
use crate::services::library::grouping::select_set_files;
use crate::services::puzzles::read_puzzles;
use crate::state::{AppState, use_app_state};
use crate::task::Task;

/// The positions of the saved run `run_id`, or else those of `puzzle_set`.
async fn read_subject(
    app: AppState,
    run_id: Option<String>,
    puzzle_set: ArtifactRef,
) -> Result<OverlapSubject, AppError> {
    let Some(id) = run_id else {
        let list = read_puzzles(app.library, &puzzle_set, Selection::default(), PuzzleRequirements::default()).await?;
        let puzzles = list.puzzles.into_iter().map(|text| Puzzle::try_from(text).expect("the reader replayed it"));
        return Ok(OverlapSubject::from_puzzles(puzzle_set.name, puzzles));
    };
    Ok(if app.runs.read_evaluation(&id).await? == WholeGameSpec::EVALUATION {
        OverlapSubject::WholeGames(open_run(app, &id).await?.run.get_untracked().into())
    } else {
        OverlapSubject::Tactics(open_run(app, &id).await?.run.get_untracked().into())
    })
}

async fn find_overlap(subject: OverlapSubject, corpus: Vec<NamedBlob>, task: Task) -> Result<OverlapReport, AppError> {
    let positions = subject.list_positions()?;
    let file_count = corpus.len();
    let mut scan = CorpusScan::default();
    for (file_number, file) in (1..).zip(corpus) {
        task.report_progress(format!("Reading {}, file {file_number} of {file_count}…", file.name));
        let fens = positions.iter().map(|position| position.fen.clone()).collect();
        if let Some(later) = send_file_request(ScanCorpus { file, fens }).await? {
            scan.append(later);
        }
    }
    if scan.file_names.is_empty() {
        return Err(InputError::NoCorpus.into());
    }
    Ok(OverlapReport::new(&subject, positions, scan))
}

fn describe_corpus(files: &[NamedBlob]) -> String {
    if files.is_empty() {
        return "No files yet. They are read on this device, and are not stored.".into();
    }
    let name = ArtifactRef::files(files.iter().map(|file| &*file.name)).name;
    format!("{name}, {}", format_byte_count(files.iter().map(|file| file.blob.size()).sum()))
}

#[component]
fn OverlapResult(document: Document, json: String) -> impl IntoView {
    let heading = NodeRef::<H2>::new();
    heading.on_load(|heading| request_animation_frame(move || heading.scroll_into_view()));
    let task = Task::new();
    let title = document.title.clone();
    let document = Signal::stored(document);
    let save_json = move || save_file(&NamedBlob::new("overlap.json", json.as_bytes()));
    view! {
        <h2 node_ref=heading>{title}</h2>
        <div class="row">
            <ExportMenu document task>
                <MenuButton label="JSON" on_click=save_json />
            </ExportMenu>
            <TaskStatus task />
        </div>
        <DocumentView document />
    }
}

#[component]
pub fn OverlapPage() -> impl IntoView {
    let app = use_app_state();
    let task = Task::new();
    let run_id = RwSignal::new(None::<String>);
    let puzzle_set = RwSignal::new(ArtifactKind::Puzzles.get_default());
    let corpus = RwSignal::new(Vec::<NamedBlob>::new());
    let result = RwSignal::new(None);
    let subject_options = Signal::derive(move || {
        let mut entries = app.runs.entries.get().unwrap_or_default();
        entries.retain(|entry| [TacticsSpec::EVALUATION, WholeGameSpec::EVALUATION].contains(&&*entry.evaluation));
        let runs = entries.into_iter().map(|entry| (Some(entry.id), format!("The run “{}”", entry.name)));
        [(None, "A puzzle set, without scores".into())].into_iter().chain(runs).collect()
    });
    // A result never stays beside other inputs than its own.
    Effect::new(move || {
        run_id.track();
        puzzle_set.track();
        corpus.track();
        task.cancel();
        result.set(None);
    });
    Effect::new(move || {
        if run_id.read().as_ref().is_some_and(|id| app.runs.find_entry(id).is_none()) {
            run_id.set(None);
        }
    });
    let on_files = create_file_handler(move |files| async move {
        let added = select_set_files(&files);
        let is_same_file = |a: &NamedBlob, b: &NamedBlob| a.name == b.name && a.blob.size() == b.blob.size();
        corpus.write().retain(|file| !added.iter().any(|other| is_same_file(file, other)));
        corpus.write().extend(added);
        Ok(())
    });
    let start_search = move || {
        result.set(None);
        task.run("Reading the positions…", async move {
            let subject = read_subject(app, run_id.get_untracked(), puzzle_set.get_untracked()).await?;
            let report = find_overlap(subject, corpus.get_untracked(), task).await?;
            result.set(Some((report.create_document(), to_pretty_json(&report))));
            Ok(())
        });
    };
    view! {
        <div class="stack">
            <form class="stack column" on:submit=handle_submit(start_search)>
                <h1>"Overlap"</h1>
                <p>
                    "Find the evaluation positions that occur in your training data, and see the scores without them."
                </p>
                <div class="split">
                    <div class="card stack">
                        <SelectField label="Positions of" value=run_id options=subject_options />
                        <Show when=move || run_id.read().is_none()>
                            <ArtifactPicker kind=ArtifactKind::Puzzles value=puzzle_set />
                        </Show>
                    </div>
                    <div class="card stack">
                        <h2>"Training data"</h2>
                        <p class="quiet">{move || describe_corpus(&corpus.read())}</p>
                        <button
                            type="button"
                            class="plain"
                            hidden=move || corpus.read().is_empty()
                            on:click=move |_| corpus.set(Vec::new())
                        >
                            "Clear the files"
                        </button>
                        <DropZone
                            label="Training data"
                            hint="Drop games, puzzles or positions of any size, compressed or not"
                            on_files
                        />
                    </div>
                </div>
                <div class="row">
                    <button class="primary large" disabled=move || task.is_busy()>
                        "Find the overlap"
                    </button>
                    <Show when=move || task.is_busy()>
                        <button type="button" on:click=move |_| task.cancel()>
                            "Cancel"
                        </button>
                    </Show>
                    <TaskStatus task />
                </div>
            </form>
            {move || result.get().map(|(document, json)| view! { <OverlapResult document json /> })}
        </div>
    }
}
