//! Starts the workers that hold models, within a memory budget, and reuses what earlier loads computed.

use std::collections::HashMap;
use std::rc::{Rc, Weak};

use futures::TryFutureExt;
use futures::future::try_join;
use futures::lock::Mutex;
use leptos::prelude::*;
use plyglass_runs::{ArtifactRef, ModelCard, Precision};
use plyglass_site_state::library::get_artifact_key;
use plyglass_worker::ModelSummary;
use plyglass_worker::requests::LoadModel;

use super::library::Library;
use crate::browser::worker::{Worker, WorkerKind};
use crate::error::AppError;

/// The limit for all of a run's workers together.
const MEMORY_BUDGET_BYTES: f64 = 600e6;
/// A worker's memory outside its module's, and what a pass adds.
const WORKER_OVERHEAD_BYTES: f64 = 40e6;

/// A worker with a model loaded. It is terminated with its last clone.
#[derive(Clone)]
pub struct ModelWorker {
    pub worker: Rc<Worker>,
    pub summary: ModelSummary,
}

impl ModelWorker {
    /// How many workers of this size fit the memory budget. At least one.
    pub fn count_within_budget(&self) -> usize {
        ((MEMORY_BUDGET_BYTES / (WORKER_OVERHEAD_BYTES + self.summary.memory_byte_count)) as usize).max(1)
    }

    /// Whether there is no memory for a second worker, so that all users of the model share this one.
    pub fn is_large(&self) -> bool {
        self.count_within_budget() == 1
    }
}

/// An earlier load of one model on the CPU.
#[derive(Clone)]
struct EarlierLoad {
    kind: WorkerKind,
    /// Has the notation, and the drift if any load measured it.
    card: ModelCard,
    is_large: bool,
}

#[derive(Default)]
struct State {
    /// By artifact key. A load holds the lock for as long as later loads should wait for its result.
    earlier_loads: HashMap<String, Rc<Mutex<Option<EarlierLoad>>>>,
    /// The CPU workers of large models. Each is shared for as long as anything else keeps it alive.
    large_workers: Vec<(Weak<Worker>, ModelSummary)>,
    /// Keeps the last of those alive, until another model loads.
    retained_worker: Option<Rc<Worker>>,
}

#[derive(Clone, Copy)]
pub struct ModelWorkers(StoredValue<State, LocalStorage>);

impl ModelWorkers {
    pub(super) fn new() -> Self {
        Self(StoredValue::new_local(State::default()))
    }

    fn get_earlier_load(self, artifact: &ArtifactRef) -> Rc<Mutex<Option<EarlierLoad>>> {
        self.0.write_value().earlier_loads.entry(get_artifact_key(artifact).into()).or_default().clone()
    }

    /// A large worker that has the weights that loading `earlier_card`'s model in `precision` would give.
    fn find_shared(self, earlier_card: &ModelCard, precision: Option<Precision>) -> Option<ModelWorker> {
        let mut card = earlier_card.clone();
        match precision {
            Some(precision) => {
                card.compute.precision = precision;
                card.compute.int8_drift = None;
            }
            None if card.compute.int8_drift.is_none() => return None,
            None => {}
        }
        let has_same_weights =
            |loaded: &ModelCard| loaded.sha256 == card.sha256 && loaded.compute.precision == card.compute.precision;
        let state = self.0.read_value();
        let mut candidates = state.large_workers.iter().filter(|(_, summary)| has_same_weights(&summary.card));
        candidates.find_map(|(worker, summary)| {
            let worker = worker.upgrade().filter(|worker| !worker.has_failed())?;
            Some(ModelWorker { worker, summary: ModelSummary { card: card.clone(), ..summary.clone() } })
        })
    }

    fn share(self, large: &ModelWorker) {
        let mut state = self.0.write_value();
        state.retained_worker = Some(large.worker.clone());
        state.large_workers.retain(|(worker, _)| worker.strong_count() > 0);
        state.large_workers.push((Rc::downgrade(&large.worker), large.summary.clone()));
    }
}

/// Returns `None` if the checkpoint or the device needs a larger build than `kind`.
async fn start_worker(
    kind: WorkerKind,
    library: Library,
    artifact: &ArtifactRef,
    precision: Option<Precision>,
    on_gpu: bool,
    earlier_card: Option<ModelCard>,
) -> Result<Option<ModelWorker>, AppError> {
    if !artifact.bundled {
        // This model may be large too. The retained worker is terminated unless it is in use.
        library.workers.0.write_value().retained_worker = None;
    }
    let (files, worker) = try_join(library.load_files(artifact), Worker::start(kind).err_into()).await?;
    let verified_sha256 = (!artifact.bundled).then(|| artifact.sha256.clone());
    let earlier_card = earlier_card.map(Box::new);
    let summary = worker.send(LoadModel { files, precision, on_gpu, verified_sha256, earlier_card }).await?;
    Ok(summary.map(|summary| ModelWorker { worker: Rc::new(worker), summary }))
}

/// Starts a worker of the full build, which is never shared.
pub(super) async fn start_full_worker(
    library: Library,
    artifact: &ArtifactRef,
    precision: Option<Precision>,
    on_gpu: bool,
) -> Result<ModelWorker, AppError> {
    let earlier_card = library.workers.get_earlier_load(artifact).lock().await.clone().map(|earlier| earlier.card);
    Ok(start_worker(WorkerKind::Full, library, artifact, precision, on_gpu, earlier_card)
        .await?
        .expect("the full build loads any checkpoint on any device"))
}

/// The small build is tried first, as it is quicker to fetch and to run.
pub(super) async fn get_or_start_cpu_worker(
    library: Library,
    artifact: &ArtifactRef,
    precision: Option<Precision>,
) -> Result<ModelWorker, AppError> {
    let workers = library.workers;
    let lock = workers.get_earlier_load(artifact);
    let guard = lock.lock().await;
    let earlier = guard.clone();
    if let Some(shared) = earlier.as_ref().and_then(|earlier| workers.find_shared(&earlier.card, precision)) {
        return Ok(shared);
    }
    // A small model's replicas load in parallel.
    let guard = earlier.as_ref().is_none_or(|earlier| earlier.is_large).then_some(guard);
    let mut kind = earlier.as_ref().map_or(WorkerKind::Cpu, |earlier| earlier.kind);
    let earlier_card = earlier.map(|earlier| earlier.card);
    let started = match start_worker(kind, library, artifact, precision, false, earlier_card.clone()).await? {
        Some(started) => started,
        None => {
            kind = WorkerKind::Formats;
            start_worker(kind, library, artifact, precision, false, None)
                .await?
                .expect("the formats build loads any checkpoint")
        }
    };
    let mut guard = match guard {
        Some(guard) => guard,
        None => lock.lock().await,
    };
    let card = earlier_card.filter(|card| card.compute.int8_drift.is_some());
    let card = card.unwrap_or_else(|| started.summary.card.clone());
    *guard = Some(EarlierLoad { kind, card, is_large: started.is_large() });
    if started.is_large() {
        workers.share(&started);
    }
    Ok(started)
}
