//! The errors that a page can show. Each message is a sentence without its capital and its full stop.

use std::sync::Arc;

use plyglass_eval::solver::SolverError;
use plyglass_games::ChessError;
use plyglass_pipeline::{HostError, PipelineError, ServerError};
use plyglass_remote::chat::ChatError;
use plyglass_remote::lichess::LichessError;
use plyglass_remote::{AddressError, DownloadError, FetchError, UrlError};
use plyglass_report::verdict::{OTHER_GAMES_MESSAGE, OTHER_MODEL_MESSAGE, OTHER_PUZZLES_MESSAGE};
use plyglass_runs::{LinkError, OverlapError, RunError};
use plyglass_site_state::library::ArtifactKind;
use plyglass_worker::WorkerError;
use thiserror::Error;

use crate::browser::error::BrowserError;
use crate::browser::storage::schema::StorageError;

/// Signals and shared futures clone their errors.
#[derive(Clone, Debug, Error)]
pub enum AppError {
    #[error(transparent)]
    Browser(#[from] BrowserError),
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error(transparent)]
    Worker(#[from] WorkerError),
    #[error(transparent)]
    Library(#[from] LibraryError),
    #[error(transparent)]
    SavedRun(#[from] SavedRunError),
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Link(#[from] LinkError),
    #[error(transparent)]
    Overlap(#[from] OverlapError),
    #[error(transparent)]
    Pipeline(#[from] PipelineError),
    #[error(transparent)]
    RunFormat(Arc<RunError>),
    #[error(transparent)]
    Address(#[from] AddressError),
    #[error(transparent)]
    Url(#[from] UrlError),
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error(transparent)]
    Download(#[from] DownloadError),
    #[error(transparent)]
    Lichess(#[from] LichessError),
    #[error(transparent)]
    Chat(#[from] ChatError),
    #[error(transparent)]
    Solver(#[from] SolverError),
    #[error(transparent)]
    Server(Arc<ServerError>),
    #[error(transparent)]
    Timeout(#[from] TimeoutError),
}

#[derive(Clone, Debug, Error)]
#[error("it timed out after {seconds:.0} s")]
pub struct TimeoutError {
    pub seconds: f64,
}

impl From<RunError> for AppError {
    fn from(error: RunError) -> Self {
        Self::RunFormat(Arc::new(error))
    }
}

impl From<ServerError> for AppError {
    fn from(error: ServerError) -> Self {
        Self::Server(Arc::new(error))
    }
}

impl From<HostError> for AppError {
    fn from(error: HostError) -> Self {
        Self::Pipeline(error.into())
    }
}

impl From<AppError> for HostError {
    fn from(error: AppError) -> Self {
        let is_device_error = matches!(&error, AppError::Worker(cause) if cause.is_device_error());
        Self { message: error.to_string(), is_device_error }
    }
}

const ADD_FILES_REMEDY: &str = "add its files on the Models page";

fn describe_mismatch(kind: ArtifactKind) -> &'static str {
    match kind {
        ArtifactKind::Model => OTHER_MODEL_MESSAGE,
        ArtifactKind::Puzzles | ArtifactKind::Problems => OTHER_PUZZLES_MESSAGE,
        ArtifactKind::Games => OTHER_GAMES_MESSAGE,
    }
}

/// Why a model or a puzzle set is not available.
#[derive(Clone, Debug, Error)]
pub enum LibraryError {
    #[error("{name} is not in this browser: {ADD_FILES_REMEDY}")]
    Missing { name: String },
    #[error("the stored copy of {name} is damaged: {ADD_FILES_REMEDY}")]
    Damaged { name: String },
    #[error(
        "the stored copy of {name} is damaged (expected the hash {expected:.12}, found {actual:.12}): {ADD_FILES_REMEDY}"
    )]
    HashMismatch { name: String, expected: String, actual: String },
    #[error("{name} could not be read: {cause}")]
    Unreadable { name: String, cause: Box<AppError> },
    #[error("the site's copy of the puzzle set {name} is damaged")]
    BundledPuzzlesDamaged { name: String },
    #[error("this puzzle is from a file that is not in this browser: add that file")]
    PuzzleSetMissing,
    /// A link names files that have no public address.
    #[error("{name} is needed: add its files on this page")]
    NoAddress { name: String },
    /// The files have another hash than a link's.
    #[error("{}", describe_mismatch(*.0))]
    LinkMismatch(ArtifactKind),
}

/// Why a run cannot be opened or resumed.
#[derive(Clone, Debug, Error)]
pub enum SavedRunError {
    #[error("this run is not in this browser: runs travel as links or as exports")]
    NotFound,
    #[error("this run could not be read: {0}")]
    Unreadable(StorageError),
    #[error("this run's stored {description} {number} is damaged: expected a line of JSON")]
    DamagedValue { description: &'static str, number: usize },
    #[error("this run is damaged: expected 2 stored headers, found {actual}")]
    HeaderCount { actual: usize },
    #[error("a run of the kind \"{0}\" needs a newer Plyglass")]
    UnknownEvaluation(String),
    #[error("this is another kind of run")]
    OtherEvaluation,
    #[error("the problems changed since this run began, so it cannot go on: start a new run")]
    QuestionsChanged,
    #[error("this run is waiting for answers in another tab")]
    RequestsInOtherTab,
    #[error("this run has no stored spending cap: give one, and resume")]
    NoSpendingCap,
    #[error("{name} runs only on the command line")]
    UnsupportedPlayer { name: String },
}

/// Why the user's files, fields or link cannot be used.
#[derive(Clone, Debug, Error)]
pub enum InputError {
    #[error("there is no checkpoint here: {0}")]
    NoCheckpoint(plyglass_runs::NoCheckpointError),
    #[error("these files hold chess puzzles and no Go problem: give SGF files")]
    NoGoProblem,
    #[error("there is no such Go problem in this set")]
    UnknownGoProblem,
    #[error("this link's puzzle is invalid: {0}")]
    InvalidPuzzle(ChessError),
    #[error("this link's game is invalid: {0}")]
    InvalidGame(ChessError),
    #[error("the game is over here, so there is no move to explain")]
    GameOver,
    #[error("there is no run here: give a run's zip, or a directory with evaluation_spec.json")]
    NoRun,
    #[error("{path} is missing: give the whole run directory")]
    RunFileMissing { path: String },
    #[error("the zip holds no run")]
    NoHostedRun,
    #[error("the hosted traces are not those that this link was made from")]
    HostedRunMismatch,
    #[error("there is no training data yet: drop its files, or choose them")]
    NoCorpus,
    #[error("give one file of openings")]
    SeveralOpeningFiles,
    #[error("notation.json: {0}")]
    InvalidNotationJson(Arc<serde_json::Error>),
    #[error("tick at least one solver and one puzzle set")]
    EmptySuite,
    #[error("SPRT needs both Elo 0 and Elo 1")]
    IncompleteSprt,
    #[error("this endpoint lists no models: it may need a key, or type a model's name")]
    EmptyCatalogue,
    #[error("this browser has no WebGPU: choose the CPU")]
    NoWebGpu,
    #[error("this browser's WebGPU adapter lacks timestamp queries, which Plyglass needs: choose the CPU")]
    NoTimestampQueries,
    #[error("this model reasons before each move, which is too slow to chart a whole game")]
    ReasoningModelChart,
    #[error("{model_name} reads the whole game, and this is only a position: choose a board model")]
    NeedsHistory { model_name: String },
}
