//! The library, loaded models and saved runs.

pub mod auto_device;
pub mod downloads;
pub mod engine;
pub mod external_solver;
mod game_host;
pub mod host;
pub mod library;
pub mod model;
pub mod model_cache;
mod model_workers;
pub mod puzzles;
pub mod remote;
pub mod runs;
pub mod sign_in;
pub mod throughput;
