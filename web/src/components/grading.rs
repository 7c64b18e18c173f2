//! Grading a run's wrong moves with Stockfish. The grades last as long as the page.

use leptos::prelude::*;
use plyglass_eval::tactics::{Grade, Grader, Record, Summary};
use plyglass_report::Document;
use plyglass_report::tactics::list_grading_blocks;
use plyglass_runs::{Run, TacticsSpec};
use shakmaty::Position;

use super::document::DocumentView;
use super::messages::TaskStatus;
use crate::error::{AppError, InputError};
use crate::services::engine::{Engine, EngineConfig, EngineKind};
use crate::task::Task;

const STOCKFISH: EngineConfig = EngineConfig { kind: EngineKind::Stockfish, node_limit: 20_000 };

async fn grade_records(mut records: Vec<Record>, puzzle_count: usize, task: Task) -> Result<Document, AppError> {
    let mut engine = Engine::start(STOCKFISH).await?;
    let grader = Grader { engine: STOCKFISH.kind.get_name().into(), go: STOCKFISH.format_limit() };
    let record_count = records.len();
    for (index, record) in records.iter_mut().enumerate() {
        task.report_progress(format!("Graded {index} of {record_count} puzzles…"));
        let mut grade = Grade { grader: grader.clone(), centipawns: Default::default() };
        for (played, game) in record.list_games_to_grade().map_err(InputError::InvalidPuzzle)? {
            let reply = if game.position().is_game_over() { None } else { Some(engine.analyze(&game).await?) };
            grade.centipawns.insert(played, Grade::score_last_move(&game, reply.as_ref()));
        }
        record.grade = Some(grade);
    }
    let grading = records.iter().collect::<Summary>().grading;
    let blocks = grading.map(|grading| list_grading_blocks(&grading, puzzle_count)).unwrap_or_default();
    Ok(Document { title: "Graded errors".into(), blocks })
}

#[component]
pub fn Grading(run: Signal<Run<TacticsSpec>>) -> impl IntoView {
    let document = RwSignal::new(None);
    let task = Task::new();
    let start_grading = move |_| {
        let records = run.read().records().cloned().collect();
        let (_, puzzle_count) = run.read().count_progress();
        document.set(None);
        task.run("Starting Stockfish…", async move {
            document.set(Some(grade_records(records, puzzle_count, task).await?));
            Ok(())
        });
    };
    view! {
        <details class="card">
            <summary>"How bad are its wrong moves?"</summary>
            <p class="quiet">
                "Stockfish scores each wrong move so far, in win probability lost. The grades are not saved with the run: use `plyglass grade` for that."
            </p>
            <button disabled=move || task.is_busy() on:click=start_grading>
                "Grade with Stockfish"
            </button>
            <TaskStatus task />
        </details>
        {move || document.get().map(|document| view! { <DocumentView document /> })}
    }
}
