//! Games and puzzles in, checkpoints out, on the same architecture code that evaluates them.

mod batches;
mod corpus;
#[cfg(feature = "trainer")]
mod optimizer;
#[cfg(feature = "trainer")]
mod parameters;
mod recipe;
#[cfg(feature = "trainer")]
mod saving;
#[cfg(feature = "trainer")]
mod tape;
#[cfg(feature = "trainer")]
mod trainer;

pub use batches::Batches;
pub use corpus::{Corpus, Positions};
pub use recipe::Recipe;
#[cfg(feature = "trainer")]
pub use saving::open_start;
#[cfg(feature = "trainer")]
pub use trainer::{Budget, LogLine, Plan, has_real_gpu, train};
