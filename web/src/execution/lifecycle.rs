//! Creating, opening, importing and resuming saved runs.

use std::any::Any;
use std::rc::Rc;

use leptos::prelude::*;
use plyglass_pipeline::PipelineError;
use plyglass_runs::{Run, SpecHeader};
use plyglass_site_state::route::Route;
use plyglass_worker::RunTexts;

use super::handle::{RunExecutor, RunHandle, encode_record};
use crate::browser::address::navigate;
use crate::browser::storage::schema::Store;
use crate::browser::system::{generate_seed, spawn_detached};
use crate::error::{AppError, SavedRunError};
use crate::services::runs::store::RunEntry;
use crate::state::AppState;

/// Evaluates `$body`, a `Result<_, AppError>`, with `$spec` as the spec type of the evaluation named `$evaluation`.
macro_rules! match_evaluation {
    ($evaluation:expr, $spec:ident => $body:expr) => {
        match_evaluation!(@among [TacticsSpec, SweepSpec, SuiteSpec, WholeGameSpec, MatchSpec, TournamentSpec, ChatSpec], $evaluation, $spec => $body)
    };
    (@among [$($kind:ident),*], $evaluation:expr, $spec:ident => $body:expr) => {
        match $evaluation {
            $(name if name == <plyglass_runs::$kind as plyglass_runs::Spec>::EVALUATION => {
                type $spec = plyglass_runs::$kind;
                $body
            })*
            name => Err($crate::error::SavedRunError::UnknownEvaluation(name).into()),
        }
    };
}
pub(crate) use match_evaluation;

/// Saves a run, new or imported, and returns its id.
pub async fn create_run<S: RunExecutor>(app: AppState, run: Run<S>) -> String {
    let id = format!("{:x}", generate_seed());
    let entry = RunEntry {
        id: id.clone(),
        name: run.spec.format_title(),
        evaluation: S::EVALUATION.into(),
        created: js_sys::Date::now(),
        progress: run.count_progress(),
        summary: S::format_summary(&run),
        is_damaged: false,
    };
    let headers = run.headers().into_iter().enumerate().map(|(index, (_, text))| (Store::Headers, index, text.into()));
    let values = headers.chain(run.records().map(encode_record::<S>)).collect();
    let handle = RunHandle::new(app, Some(id.clone()), run);
    spawn_detached(app.runs.insert(entry, values, Rc::new(handle))).await;
    id
}

/// Saves a run, starts it and opens its page.
pub async fn launch_run<S: RunExecutor>(app: AppState, run: Run<S>) -> Result<(), AppError> {
    run.spec.check().map_err(PipelineError::InvalidSpec)?;
    let id = create_run(app, run).await;
    open_run::<S>(app, &id).await?.resume();
    navigate(&Route::Run { id });
    Ok(())
}

/// Returns this tab's one handle for the run `id`, with its records in memory.
pub async fn open_run<S: RunExecutor>(app: AppState, id: &str) -> Result<RunHandle<S>, AppError> {
    if app.runs.get_open_run(id).is_none() {
        let run = app.runs.read_run::<S>(id).await?;
        // Another task may have opened the run during the read.
        if app.runs.get_open_run(id).is_none() {
            app.runs.register_open_run(id.into(), Rc::new(RunHandle::from_saved(app, id, run)));
        }
    }
    let open_run: Rc<dyn Any> = app.runs.get_open_run(id).expect("an open run is never unregistered");
    let handle: RunHandle<S> = *open_run.downcast_ref().ok_or(SavedRunError::OtherEvaluation)?;
    handle.ensure_loaded().await?;
    Ok(handle)
}

/// Saves the run in a directory's texts, and returns its id.
pub async fn import_run(app: AppState, [spec, manifest, records]: RunTexts) -> Result<String, AppError> {
    let evaluation = SpecHeader::read(&spec)?.evaluation;
    match_evaluation!(evaluation, S => Ok(create_run(app, Run::<S>::read(&spec, &manifest, &records)?).await))
}

async fn resume_run(app: AppState, id: &str) -> Result<(), AppError> {
    let evaluation = app.runs.read_evaluation(id).await?;
    match_evaluation!(evaluation, S => open_run::<S>(app, id).await.map(RunHandle::resume))
}

/// Resumes the runs that a reload of this tab interrupted.
pub(super) async fn resume_interrupted_runs(app: AppState) {
    app.runs.refresh().await;
    for id in app.runs.running_ids.get_untracked() {
        // The run's page reports why a run cannot be opened.
        if resume_run(app, &id).await.is_err() {
            app.runs.set_running(&id, false);
        }
    }
}
