//! Running evaluations in this tab. Each kind of evaluation implements `RunExecutor` in a file of its own.

pub mod background;
mod chat;
pub mod handle;
pub mod lifecycle;
pub mod matches;
pub mod served_runs;
mod suite;
pub mod tactics;
mod tournament;
pub mod whole_games;
