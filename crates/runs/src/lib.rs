//! A spec names everything that decides a result, and a run is a spec with its records.
//!
//! Summaries, resume, shards and links are all functions of those two, shared by the site and the CLI.

mod audit;
pub mod bundled;
mod card;
mod chat;
mod comparison;
mod composite;
mod error;
mod extension;
mod gpu_profile;
mod identity;
mod link;
mod manifest;
mod matches;
mod merge;
mod model_files;
mod overlap;
mod requirements;
mod run;
mod selection;
mod shard;
mod solver;
mod suite;
mod sweep;
mod tactics;
mod tournament;
mod whole_games;

pub use audit::{Audit, SampleCount};
pub use card::{ModelCard, Preview};
pub use chat::{
    ChatModel, ChatRecord, ChatSettings, ChatSpec, InvalidSpendingCap, ModelSummary, RequestKey, SpendingCap, Usage,
};
pub use comparison::{Comparison, PairedDifference, PairedFigures};
pub use composite::{CompositeSpec, CompositeTacticsSpec, InnerRecord, PartRecord};
pub use error::{Differences, RecordError, ResumeError, SpecError, SpecField};
pub use gpu_profile::{GpuProfile, KernelTime};
pub use identity::{ArtifactRef, Compute, DeviceKind, Precision, sanitize_file_name, sha256};
pub use link::{
    Agreement, Attribute, ChatClaim, ComparisonClaim, Figure, FigureKey, InvalidClaim, LinkError, MatchClaim,
    ModelClaim, ResultLink, SuiteClaim, TableAgreement, TacticsClaim, TournamentClaim, Unit, Unverified, Verdict,
    WholeGameClaim, decode_payload, encode_payload,
};
pub use manifest::{Exclusion, FileEntry, Manifest};
pub use matches::MatchSpec;
pub use merge::{MergeError, ShardedSpec};
pub use model_files::{BaseModel, FileContents, ModelFiles, NoCheckpointError};
pub use overlap::{CorpusScan, EvaluationPosition, OverlapError, OverlapScores, OverlapSubject, SplitScores};
pub use requirements::PuzzleRequirements;
pub use run::{MANIFEST_FILE, RECORDS_FILE, Run, RunError, SPEC_FILE, Spec, SpecHeader, to_pretty_json};
pub use selection::{FirstMove, Selection, TraceColumns};
pub use shard::{ParseShardError, Shard};
pub use solver::SolverSpec;
pub use suite::{CellComparison, CellFigure, EmptyReason, MetricTable, SuiteCell, SuiteSpec};
pub use sweep::{SweepRecord, SweepSpec};
pub use tactics::{SampleSource, TacticsSpec};
pub use tournament::TournamentSpec;
pub use whole_games::{GameSet, WholeGameSpec};

/// The release that records name.
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
