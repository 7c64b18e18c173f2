//! UCI engines in child processes: as solvers, and for grading moves and mining and labelling puzzles.

mod error;
mod grading;
mod labelling;
pub mod mining;
mod process;
mod solver;

pub use error::EngineError;
pub use labelling::label_positions;
pub use process::Engine;
pub use solver::{EngineConfig, EngineSolver};
