//! The evaluations: sampling, scoring and statistics. Models and other solvers come in through traits.
//!
//! ```
//! assert_eq!(plyglass_eval::statistics::pass_at_k(16, 3, 1), Some(0.1875));
//! ```

pub mod chat;
pub mod engine_output;
pub mod matches;
pub mod model;
mod provenance;
pub mod reasoning;
mod settings_error;
pub mod solver;
pub mod statistics;
pub mod tactics;
pub mod whole_games;

pub use provenance::Provenance;
pub use settings_error::SettingsError;
