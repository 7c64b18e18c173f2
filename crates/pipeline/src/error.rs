use plyglass_eval::SettingsError;
use plyglass_eval::model::PromptError;
use plyglass_runs::{Differences, ResumeError, SpecError};
use thiserror::Error;

/// A failure inside a [`Host`](crate::Host) or a [`RecordStore`](crate::RecordStore).
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("{message}")]
pub struct HostError {
    pub message: String,
    /// Whether the device or the worker may be the cause, so that a fresh model on the CPU is worth trying.
    pub is_device_error: bool,
}

impl HostError {
    /// An error that another device would not prevent.
    pub fn new(cause: impl ToString) -> Self {
        Self { message: cause.to_string(), is_device_error: false }
    }
}

#[derive(Clone, Debug, Error, PartialEq)]
pub enum PipelineError {
    #[error(transparent)]
    Host(#[from] HostError),
    #[error(transparent)]
    InvalidSettings(#[from] SettingsError),
    #[error(transparent)]
    InvalidSpec(#[from] SpecError),
    #[error(transparent)]
    Prompt(#[from] PromptError),
    #[error("{name} has changed since this run was planned: expected sha256 {expected:.12}, found {actual:.12}")]
    InputChanged { name: String, expected: String, actual: String },
    #[error("this run cannot be resumed, as continuing it now would change its {0}: start a new run")]
    NotResumable(Differences),
    #[error("these samples came from another program, so there is no model to rerun: score its traces again instead")]
    NoModel,
    #[error("the checkpoint {0} is not available")]
    MissingCheckpoint(String),
    #[error("this sweep kept only the puzzles that all of its checkpoints can read, so checking any needs them all")]
    NeedsAllCheckpoints,
    #[error("{count} of the games failed, so the run is unfinished: resume it to play them again. First, {first}")]
    GamesFailed { count: usize, first: String },
    #[error("this cannot start from {0}")]
    NotExtensible(ResumeError),
    #[error("{0} is given twice")]
    DuplicateInput(String),
    #[error("it is unfinished, and needs {0} to be given again")]
    MissingInput(String),
    #[error("{} of the cells failed, so the suite is unfinished: resume it to run them again.\n{}", .0.len(), .0.join("\n"))]
    CellsFailed(Vec<String>),
}
