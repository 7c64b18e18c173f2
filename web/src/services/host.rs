//! The pipeline's host in the browser: models in workers, files in the library, and batches spread over the workers.

use std::cell::RefCell;
use std::collections::VecDeque;

use futures::future::{try_join, try_join_all};
use leptos::prelude::*;
use plyglass_eval::tactics::{Record, Settings};
use plyglass_games::PuzzleText;
use plyglass_pipeline::{GpuSupport, Host, HostError, PuzzleList};
use plyglass_runs::{ArtifactRef, Precision, PuzzleRequirements, Selection};

use super::auto_device::{check_gpu_adapter, get_auto_choice};
use super::external_solver::BrowserSolver;
use super::library::Library;
use super::model::Model;
use super::puzzles::read_puzzles;
use crate::browser::gpu::detect_gpu_adapter;
use crate::browser::system::get_time_seconds;
use crate::error::AppError;

/// A batch grows until it takes this long, as a message for every fast puzzle would keep the page busy.
const MIN_BATCH_SECONDS: f64 = 0.1;
/// A worker is started only if it would get this many puzzles or games.
const MIN_UNITS_PER_WORKER: usize = 8;

#[derive(Clone, Copy)]
pub struct BrowserHost {
    pub(super) library: Library,
    /// Receives the message about a fallback to the CPU.
    notice: Option<RwSignal<Option<String>>>,
}

impl BrowserHost {
    pub fn new(library: Library) -> Self {
        Self { library, notice: None }
    }

    pub fn with_notice(self, notice: RwSignal<Option<String>>) -> Self {
        Self { notice: Some(notice), ..self }
    }

    pub async fn load_on_cpu(&self, artifact: &ArtifactRef, precision: Option<Precision>) -> Result<Model, HostError> {
        self.load_model(artifact, precision, false).await
    }

    /// Spreads batches of `indices` over `primary` and its replicas, and passes each batch's output to `on_output`.
    pub(super) async fn run_batches<T>(
        &self,
        primary: &Model,
        indices: Vec<usize>,
        first_batch_size: usize,
        process_batch: impl AsyncFn(&Model, Vec<usize>) -> Result<T, AppError>,
        on_output: impl FnMut(T) -> Result<(), HostError>,
    ) -> Result<(), HostError> {
        let worker_count = primary.get_max_workers().min(indices.len().div_ceil(MIN_UNITS_PER_WORKER));
        let queue = RefCell::new(VecDeque::from(indices));
        let on_output = RefCell::new(on_output);
        let take_batch = |max_size: usize| {
            let mut queue = queue.borrow_mut();
            let size = max_size.min(queue.len().div_ceil(2 * worker_count));
            queue.drain(..size).collect::<Vec<_>>()
        };
        let drain_queue = async |model: &Model| {
            let mut batch_size = first_batch_size;
            while let batch = take_batch(batch_size)
                && !batch.is_empty()
            {
                let is_full_batch = batch.len() == batch_size;
                let start_time = get_time_seconds();
                let output = process_batch(model, batch).await?;
                if is_full_batch && get_time_seconds() - start_time < MIN_BATCH_SECONDS {
                    batch_size *= 2;
                }
                on_output.borrow_mut()(output)?;
            }
            Ok::<_, HostError>(())
        };
        let run_worker = async |worker_index| {
            let replica = match worker_index {
                0 => None,
                _ => Some(self.load_on_cpu(&primary.artifact, Some(primary.card.compute.precision)).await?),
            };
            let model = replica.as_ref().unwrap_or(primary);
            // With a second request queued, a worker is not idle while the page stores and renders.
            try_join(drain_queue(model), drain_queue(model)).await
        };
        try_join_all((0..worker_count).map(run_worker)).await.map(drop)
    }
}

impl Host for BrowserHost {
    type ModelSource = ArtifactRef;
    type PuzzleSource = ArtifactRef;
    type Model = Model;
    type ExternalSolver = BrowserSolver;
    type Puzzle = PuzzleText;

    async fn find_gpu(&self, artifact: &ArtifactRef) -> GpuSupport {
        match get_auto_choice(detect_gpu_adapter().await.as_ref(), artifact) {
            choice if choice.uses_gpu() => GpuSupport::Fast,
            choice if choice.is_gpu_usable() => GpuSupport::Slow,
            _ => GpuSupport::Missing,
        }
    }

    async fn load_model(
        &self,
        artifact: &ArtifactRef,
        precision: Option<Precision>,
        on_gpu: bool,
    ) -> Result<Model, HostError> {
        if on_gpu {
            check_gpu_adapter().await?;
        }
        Model::load(self.library, artifact, precision, on_gpu)
            .await
            .map_err(|error| HostError { message: format!("{}: {error}", artifact.name), ..error.into() })
    }

    async fn read_puzzles(
        &self,
        artifact: &ArtifactRef,
        selection: &Selection,
        requirements: &PuzzleRequirements,
    ) -> Result<PuzzleList<PuzzleText>, HostError> {
        let list = read_puzzles(self.library, artifact, selection.clone(), requirements.clone()).await?;
        let artifact = artifact.with_hash(list.sha256);
        Ok(PuzzleList { artifact, puzzles: list.puzzles, manifest: list.manifest })
    }

    async fn evaluate(
        &self,
        primary: &Model,
        puzzles: &[PuzzleText],
        indices: Vec<usize>,
        settings: Settings,
        on_records: impl FnMut(Vec<Record>) -> Result<(), HostError>,
    ) -> Result<(), HostError> {
        let evaluate_batch = async |model: &Model, batch| model.evaluate_batch(puzzles, batch, settings).await;
        self.run_batches(primary, indices, primary.card.get_request_size(), evaluate_batch, on_records).await
    }

    async fn evaluate_external(
        &self,
        solver: &BrowserSolver,
        puzzles: &[PuzzleText],
        indices: Vec<usize>,
        settings: Settings,
        on_record: impl FnMut(Record) -> Result<(), HostError>,
    ) -> Result<(), HostError> {
        solver.evaluate(indices.into_iter().map(|index| (index, puzzles[index].clone())), settings, on_record).await
    }

    fn report_fallback(&self, cause: &HostError) {
        if let Some(notice) = self.notice {
            notice.try_set(Some(format!("The GPU failed ({cause}), so the CPU took over.")));
        }
    }
}
