//! Planning, resume, fallback and verification, written once for the CLI and the site.
//!
//! Everything here is async over a [`Host`], which loads models, reads puzzles and schedules batches on its own threads
//! or workers. This crate has no burn, DOM or threads, so its tests run on a fake host.

mod composite;
mod error;
mod evaluation;
mod fallback;
mod file_order;
mod host;
mod loading;
pub mod matches;
mod plan;
mod replanning;
mod server_solver;
mod suite;
mod sweep;
mod verification;
mod whole_games;

pub use composite::RunStore;
pub use error::{HostError, PipelineError};
pub use file_order::find_file_order;
pub use host::{ExternalSolver, GameHost, GpuSupport, Host, LoadedModel, PuzzleList, RecordStore, StoredPuzzle};
pub use loading::{Device, load_model};
pub use plan::{EvalRequest, Plan, check_external_settings};
pub use replanning::Replanner;
pub use server_solver::{ServerError, ServerSolver};
pub use suite::{SolverSource, SuiteInputs, SuiteRequest, plan_suite};
pub use sweep::{finish_sweep, plan_sweep};
pub use verification::{Scope, Verification};
pub use whole_games::{GameSolver, WholeGamePlan};
