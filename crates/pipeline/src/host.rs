//! What the pipeline needs from the program that it runs in.

use plyglass_eval::tactics::{Record, Settings};
use plyglass_eval::whole_games::GameScores;
use plyglass_games::{Bracket, Puzzle, PuzzleText, RatedGame, fen};
use plyglass_runs::{
    ArtifactRef, Compute, GameSet, Manifest, ModelCard, Precision, PuzzleRequirements, Selection, SolverSpec,
};

use crate::HostError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GpuSupport {
    Missing,
    /// A software adapter, or one that was measured to be slower than the CPU.
    Slow,
    Fast,
}

pub trait LoadedModel {
    /// Has the hash of the files that were actually loaded.
    fn artifact(&self) -> &ArtifactRef;
    fn card(&self) -> &ModelCard;
}

/// An engine, a server or the random mover. It gives moves, and no probabilities.
pub trait ExternalSolver {
    fn describe(&self) -> Result<SolverSpec, HostError>;
    /// Whether it reads the whole game, and not only the last position.
    fn needs_history(&self) -> bool;
}

/// A puzzle in the form that a host keeps: replayed in the CLI, and as text in the page.
pub trait StoredPuzzle {
    fn id(&self) -> &str;
    fn bracket(&self) -> Option<Bracket>;
    /// Whether it has the game from the standard position.
    fn has_history(&self) -> bool;
    /// The solver's position.
    fn compute_fen(&self) -> String;
}

impl StoredPuzzle for Puzzle {
    fn id(&self) -> &str {
        &self.id
    }

    fn bracket(&self) -> Option<Bracket> {
        self.bracket
    }

    fn has_history(&self) -> bool {
        self.game.has_history()
    }

    fn compute_fen(&self) -> String {
        fen(self.game.position())
    }
}

impl StoredPuzzle for PuzzleText {
    fn id(&self) -> &str {
        &self.id
    }

    fn bracket(&self) -> Option<Bracket> {
        self.bracket
    }

    fn has_history(&self) -> bool {
        self.game.start.is_none()
    }

    fn compute_fen(&self) -> String {
        Puzzle::try_from(self.clone()).expect("the reader replayed it").compute_fen()
    }
}

/// The puzzles that a selection keeps, and the account of every row.
pub struct PuzzleList<P> {
    /// Has the hash of the files that were actually read.
    pub artifact: ArtifactRef,
    pub puzzles: Vec<P>,
    pub manifest: Manifest,
}

/// Loads models, reads puzzles and runs batches.
#[expect(async_fn_in_trait, reason = "a browser's futures cannot be Send")]
pub trait Host {
    /// Where a checkpoint can be loaded from.
    type ModelSource: Clone;
    /// Where a puzzle set can be read from.
    type PuzzleSource: ?Sized;
    type Model: LoadedModel;
    type ExternalSolver: ExternalSolver;
    type Puzzle: StoredPuzzle;

    async fn find_gpu(&self, source: &Self::ModelSource) -> GpuSupport;

    /// Without a `precision`, it takes int8 unless that distorts the checkpoint, and measures the drift.
    async fn load_model(
        &self,
        source: &Self::ModelSource,
        precision: Option<Precision>,
        on_gpu: bool,
    ) -> Result<Self::Model, HostError>;

    /// Excludes each puzzle that does not meet `requirements`.
    async fn read_puzzles(
        &self,
        source: &Self::PuzzleSource,
        selection: &Selection,
        requirements: &PuzzleRequirements,
    ) -> Result<PuzzleList<Self::Puzzle>, HostError>;

    /// Evaluates the `puzzles` at `indices`, and passes their records to `on_records` in any order.
    async fn evaluate(
        &self,
        model: &Self::Model,
        puzzles: &[Self::Puzzle],
        indices: Vec<usize>,
        settings: Settings,
        on_records: impl FnMut(Vec<Record>) -> Result<(), HostError>,
    ) -> Result<(), HostError>;

    /// As [`evaluate`](Self::evaluate), with [`plyglass_eval::tactics::evaluate_with_solver`] for each puzzle.
    async fn evaluate_external(
        &self,
        solver: &Self::ExternalSolver,
        puzzles: &[Self::Puzzle],
        indices: Vec<usize>,
        settings: Settings,
        on_record: impl FnMut(Record) -> Result<(), HostError>,
    ) -> Result<(), HostError>;

    /// Tells the user that the CPU replaces a GPU that failed with `cause`.
    fn report_fallback(&self, cause: &HostError);
}

/// Reads whole games, and scores them.
#[expect(async_fn_in_trait, reason = "a browser's futures cannot be Send")]
pub trait GameHost: Host {
    /// Returns the name of the files and their games. With `needs_history`, games from a set-up position are excluded.
    async fn read_games(
        &self,
        source: &Self::PuzzleSource,
        selection: &Selection,
        needs_history: bool,
    ) -> Result<(ArtifactRef, GameSet), HostError>;

    /// Scores the `games` at `indices`, and passes each index and its scores to `on_scores`, in any order.
    async fn score_games(
        &self,
        model: &Self::Model,
        games: &[RatedGame],
        indices: Vec<usize>,
        on_scores: impl FnMut(usize, GameScores) -> Result<(), HostError>,
    ) -> Result<(), HostError>;

    /// As [`score_games`](Self::score_games), with [`plyglass_eval::whole_games::score_with_solver`] for each game.
    async fn score_games_externally(
        &self,
        solver: &Self::ExternalSolver,
        games: &[RatedGame],
        indices: Vec<usize>,
        on_scores: impl FnMut(usize, GameScores) -> Result<(), HostError>,
    ) -> Result<(), HostError>;
}

/// Where one run's records of the type `R` go.
pub trait RecordStore<R = Record> {
    fn add_records(&mut self, records: Vec<R>) -> Result<(), HostError>;

    /// Makes the spec name another device. It is called only while the run has no record.
    fn replace_compute(&mut self, compute: Compute) -> Result<(), HostError>;
}
