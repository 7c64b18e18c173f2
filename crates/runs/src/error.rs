//! Why a spec, a record or a set of shards is refused.

use std::fmt;

use plyglass_eval::tactics::Metric;
use plyglass_eval::{Provenance, SettingsError};
use plyglass_games::ChessError;
use thiserror::Error;

use crate::Shard;

/// A part of a spec in which two runs can differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SpecField {
    Checkpoints,
    Endpoint,
    Games,
    Model,
    Models,
    Notation,
    Opponent,
    Players,
    Puzzles,
    Selection,
    Settings,
    Precision,
    Device,
    Release,
    Shard,
}

/// The fields in which two specs differ. It displays as a list with commas.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Differences(pub Vec<SpecField>);

impl Differences {
    /// Takes each field with whether it is equal in both specs.
    pub(crate) fn from_comparisons(comparisons: impl IntoIterator<Item = (SpecField, bool)>) -> Self {
        Self(comparisons.into_iter().filter(|&(_, is_equal)| !is_equal).map(|(field, _)| field).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn into_resume_result(self) -> Result<(), ResumeError> {
        if self.is_empty() { Ok(()) } else { Err(ResumeError::Differs(self)) }
    }
}

impl fmt::Display for Differences {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let format_field = |field: &SpecField| match field {
            SpecField::Selection => "the selection of puzzles (--limit, --sample-seed, ratings and theme)".into(),
            _ => format!("{field:?}").to_lowercase(),
        };
        let names: Vec<_> = self.0.iter().map(format_field).collect();
        formatter.write_str(&names.join(", "))
    }
}

/// A spec that no run could have.
#[derive(Clone, Debug, Error, PartialEq)]
pub enum SpecError {
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error("a run has from 1 to {max} {unit}, not {actual}")]
    Count { unit: &'static str, max: usize, actual: usize },
    #[error("a sweep has from 1 to {max} checkpoints, not {actual}")]
    CheckpointCount { max: usize, actual: usize },
    #[error("checkpoint {0} has other puzzles or settings than the first")]
    MixedCheckpoints(String),
    #[error(
        "{reasoning} reasons before it moves and {direct} does not: sweep them separately, or give both a notation.json \
         with \"reasoning\": true"
    )]
    MixedProtocols { reasoning: String, direct: String },
    #[error("a spec has either `compute` or `solver`, and this one has both")]
    TwoSolvers,
    #[error("an endpoint cannot hold a password or a query, as runs are shared: give the key separately")]
    EndpointWithSecret,
    #[error("{0} needs a token limit above 0, prices from 0, and a temperature from 0 to 2")]
    InvalidChatModel(String),
    #[error("{metric} needs k from 1 to {max_k}: choose another metric, or draw more samples")]
    MetricOutOfRange { metric: Metric, max_k: usize },
    #[error("expected {expected} cells, found {actual}")]
    PartCount { expected: usize, actual: usize },
    #[error("cell {part_index} has another solver, puzzle set or settings than its suite gives it")]
    InconsistentPart { part_index: usize },
    #[error("a tournament has from 2 to {max} players, not {actual}")]
    PlayerCount { max: usize, actual: usize },
    #[error("{} and {} are the same player: give it once", .0[0], .0[1])]
    DuplicatePlayer([String; 2]),
    #[error(
        "a tournament has no SPRT and no rule against repetition, and gives the mate helper to both sides or to neither"
    )]
    AsymmetricTournament,
}

impl SpecError {
    /// Refuses a pass@k that `sample_count` samples cannot give.
    pub fn check_metric(metric: Metric, sample_count: usize) -> Result<(), Self> {
        let (k, max_k) = match metric {
            Metric::Pass(k) | Metric::AnyMatePass(k) | Metric::WholeLinePass(k) => (k, sample_count),
            Metric::ExactPass(k) => (k, u32::MAX as usize),
            _ => return Ok(()),
        };
        if (1..=max_k).contains(&k) { Ok(()) } else { Err(Self::MetricOutOfRange { metric, max_k }) }
    }
}

/// Why a stored run cannot continue under a plan. Each message describes the stored run.
#[derive(Clone, Debug, Error, PartialEq)]
pub enum ResumeError {
    #[error("a run that differs in {0}")]
    Differs(Differences),
    #[error("a run that differs in the contents of {name} (expected sha256 {expected:.12}, found {actual:.12})")]
    InputChanged { name: String, expected: String, actual: String },
    #[error("a tournament with {0}, which is not among these players at its precision and settings")]
    MissingPlayer(String),
    #[error("a run that cannot be extended, as {0}")]
    InvalidSpec(#[from] SpecError),
}

/// Refuses a count of `unit` outside `1..=max`.
pub(crate) fn check_count(unit: &'static str, actual: usize, max: usize) -> Result<(), SpecError> {
    if (1..=max).contains(&actual) { Ok(()) } else { Err(SpecError::Count { unit, max, actual }) }
}

/// A record that its run could not have produced.
#[derive(Clone, Debug, Error, PartialEq)]
pub enum RecordError {
    #[error("it is a record of another run: expected {expected}, found {actual}")]
    OtherRun { expected: Provenance, actual: Provenance },
    #[error("it is a record of another run: expected {expected}, found {actual:.100}")]
    OtherChatModel { expected: String, actual: String },
    #[error("index {index} is outside a run of {count} {unit}")]
    IndexOutOfRange { index: usize, count: usize, unit: &'static str },
    #[error("part_index={part_index} is an empty cell")]
    EmptyPart { part_index: usize },
    #[error("index {index} is outside shard {shard}")]
    OtherShard { index: usize, shard: Shard },
    #[error("expected {expected} samples, found {actual}")]
    SampleCount { expected: usize, actual: usize },
    #[error("num_correct={num_correct} and num_legal={num_legal} contradict its outcomes")]
    InconsistentCounts { num_correct: usize, num_legal: usize },
    #[error("its plies contradict its game")]
    InconsistentPlies,
    #[error("game {number} has another opening, colour or helper than this match gives it")]
    OtherPairing { number: usize },
    #[error(transparent)]
    InvalidGame(#[from] ChessError),
    #[error("{0}")]
    InvalidQuestion(String),
}

pub(crate) fn check_index(index: usize, count: usize, unit: &'static str) -> Result<(), RecordError> {
    if index < count { Ok(()) } else { Err(RecordError::IndexOutOfRange { index, count, unit }) }
}

pub(crate) fn check_provenance(expected: &Provenance, actual: &Provenance) -> Result<(), RecordError> {
    if expected == actual {
        return Ok(());
    }
    Err(RecordError::OtherRun { expected: expected.clone(), actual: actual.clone() })
}
