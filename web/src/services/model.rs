//! A model in a worker.

use std::cell::RefCell;

use plyglass_eval::model::MovePrediction;
use plyglass_eval::solver::{Answer, Solver, SolverError};
use plyglass_eval::tactics::{Record, Settings};
use plyglass_games::{Game, PuzzleText};
use plyglass_pipeline::LoadedModel;
use plyglass_runs::{ArtifactRef, ModelCard, Precision};
use plyglass_worker::requests::{Evaluate, ModelRequest, PredictMove, Request};
use plyglass_worker::{NamedBlob, ViaJson};

use super::library::Library;
use super::model_workers::{ModelWorker, get_or_start_cpu_worker, start_full_worker};
use crate::browser::preference::{self, Scope};
use crate::browser::system::get_core_count;
use crate::error::{AppError, InputError};

pub struct Model {
    /// Has the hash of the files that were loaded.
    pub artifact: ArtifactRef,
    pub card: ModelCard,
    /// The board probe that was last fitted or loaded for these weights.
    pub probe_file: RefCell<Option<NamedBlob>>,
    worker: ModelWorker,
}

impl LoadedModel for Model {
    fn artifact(&self) -> &ArtifactRef {
        &self.artifact
    }

    fn card(&self) -> &ModelCard {
        &self.card
    }
}

impl Model {
    fn new(artifact: &ArtifactRef, worker: ModelWorker) -> Self {
        let card = worker.summary.card.clone();
        Self { artifact: artifact.with_hash(card.sha256.clone()), card, probe_file: RefCell::default(), worker }
    }

    pub(super) async fn load(
        library: Library,
        artifact: &ArtifactRef,
        precision: Option<Precision>,
        on_gpu: bool,
    ) -> Result<Self, AppError> {
        let worker = match on_gpu {
            true => start_full_worker(library, artifact, precision, true).await?,
            false => get_or_start_cpu_worker(library, artifact, precision).await?,
        };
        Ok(Self::new(artifact, worker))
    }

    /// In f32 on the CPU, in the build that can look inside a model.
    pub async fn load_for_interpretation(library: Library, artifact: &ArtifactRef) -> Result<Self, AppError> {
        Ok(Self::new(artifact, start_full_worker(library, artifact, Some(Precision::F32), false).await?))
    }

    pub fn has_failed(&self) -> bool {
        self.worker.worker.has_failed()
    }

    /// Whether the memory budget has room for only one worker, which all users of this model share.
    pub fn is_large(&self) -> bool {
        self.worker.is_large()
    }

    /// How many workers are worth running, within the memory budget.
    pub fn get_max_workers(&self) -> usize {
        // The KV cache of a reasoning model's samples can fill the budget alone.
        if self.card.compute.device_kind.is_gpu() || self.card.is_reasoning() {
            return 1;
        }
        let max_count = preference::get("workers", Scope::Browser).unwrap_or(get_core_count());
        max_count.min(self.worker.count_within_budget()).max(1)
    }

    pub async fn send<R: Request<Message = ModelRequest>>(&self, request: R) -> Result<R::Response, AppError> {
        Ok(self.worker.worker.send(request).await?)
    }

    /// Evaluates the `puzzles` at `indices` in one request.
    pub(super) async fn evaluate_batch(
        &self,
        puzzles: &[PuzzleText],
        indices: Vec<usize>,
        settings: Settings,
    ) -> Result<Vec<Record>, AppError> {
        let puzzles = indices.into_iter().map(|index| (index, puzzles[index].clone())).collect();
        Ok(self.send(Evaluate { puzzles: ViaJson(puzzles), settings }).await?.0)
    }

    /// Rejects a game that this model cannot read.
    pub fn check_game(&self, game: &Game) -> Result<(), InputError> {
        if self.card.needs_history() && !game.has_history() {
            return Err(InputError::NeedsHistory { model_name: self.artifact.name.clone() });
        }
        Ok(())
    }

    /// With a `seed`, the move is sampled.
    pub async fn predict_move(&self, game: &Game, seed: Option<u64>) -> Result<MovePrediction, AppError> {
        self.check_game(game)?;
        self.send(PredictMove { game: game.clone().into(), seed }).await
    }
}

/// A model as one side of a game.
pub struct ModelPlayer<'a> {
    pub model: &'a Model,
    /// With a seed, moves are sampled.
    pub seed: Option<u64>,
}

impl Solver for ModelPlayer<'_> {
    async fn choose_move(&mut self, game: &Game) -> Result<Answer, SolverError> {
        let prediction = self.model.predict_move(game, self.seed).await;
        prediction.map(Answer::from).map_err(|error| SolverError::Failed(error.to_string()))
    }
}
