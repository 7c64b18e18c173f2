//! The logit lens over a sample of a puzzle set.

use leptos::prelude::*;
use plyglass_eval::tactics::Settings;
use plyglass_interpret::LensSummary;
use plyglass_pipeline::Host;
use plyglass_report::Document;
use plyglass_report::lens::create_document;
use plyglass_runs::{ArtifactRef, PuzzleRequirements, Selection};
use plyglass_site_state::library::ArtifactKind;
use plyglass_worker::interpret_requests::ScoreStages;

use super::subject::{StoredSubject, Subject};
use crate::components::document::DocumentView;
use crate::components::fields::{NumberField, handle_submit};
use crate::components::messages::TaskStatus;
use crate::components::pickers::ArtifactSelect;
use crate::error::AppError;
use crate::services::host::BrowserHost;
use crate::state::use_app_state;
use crate::task::Task;

const DEFAULT_PUZZLE_COUNT: usize = 200;

async fn measure_accuracy(
    subject: Subject,
    host: BrowserHost,
    puzzles: ArtifactRef,
    limit: usize,
    task: Task,
) -> Result<Option<Document>, AppError> {
    let card = &subject.model.card;
    let mut settings = Settings::default();
    settings.sampling.segments = subject.sampling.segments.or(LensSummary::get_default_segments(card.segments));
    let selection = Selection { limit: Some(limit), sample_seed: Some(0), ..Selection::default() };
    let list =
        host.read_puzzles(&puzzles, &selection, &PuzzleRequirements::for_models(vec![card.clone()], settings)).await?;
    let puzzle_count = list.puzzles.len();
    let mut scores = Vec::new();
    for puzzle in list.puzzles {
        task.report_progress(format!("{} of {puzzle_count} puzzles…", scores.len()));
        scores.push(subject.send(ScoreStages { puzzle, sampling: settings.sampling }).await?);
    }
    let summary = LensSummary::new(subject.model.artifact.name.clone(), puzzles.name, card.segments, &scores);
    Ok(summary.as_ref().map(create_document))
}

#[component]
pub fn LensAccuracy(subject: StoredSubject) -> impl IntoView {
    let host = BrowserHost::new(use_app_state().library);
    let puzzles = RwSignal::new(ArtifactKind::Puzzles.get_default());
    let limit = RwSignal::new(None::<std::num::NonZeroUsize>);
    let document = RwSignal::new(None);
    let task = Task::new();
    let start = move || {
        document.set(None);
        let limit = limit.get().map_or(DEFAULT_PUZZLE_COUNT, usize::from);
        let measuring = measure_accuracy(subject.get_value(), host, puzzles.get(), limit, task);
        task.run("Reading the puzzles…", async move {
            document.set(measuring.await?);
            Ok(())
        });
    };
    view! {
        <section class="explain-wide stack">
            <form class="card stack" on:submit=handle_submit(start)>
                <h2>"Over many puzzles"</h2>
                <p class="quiet">
                    "Accuracy after each layer, on a random sample. An HRM runs twice its trained segments unless you set them above, which shows whether it gains from more."
                </p>
                <div class="row">
                    <ArtifactSelect label="Puzzle set" kind=ArtifactKind::Puzzles value=puzzles />
                    <NumberField label="Puzzle limit" value=limit placeholder=DEFAULT_PUZZLE_COUNT.to_string() />
                    <button>"Measure"</button>
                </div>
                <TaskStatus task />
            </form>
            {move || document.get().map(|document| view! { <DocumentView document /> })}
        </section>
    }
}
