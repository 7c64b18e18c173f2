//! Move match, loss and legal mass on every position of recorded games.
//!
//! ```
//! use plyglass_eval::solver::RandomMover;
//! use plyglass_eval::whole_games::score_with_solver;
//!
//! let game = plyglass_games::Game::from_movetext("1. e4 e5 2. Nf3").unwrap();
//! let scores = pollster::block_on(score_with_solver(&mut RandomMover::default(), &game)).unwrap();
//! assert_eq!((scores.plies.len(), scores.plies[0].played_probability), (3, None));
//! ```

mod record;
mod scoring;
mod summary;

pub use record::{GameScores, PlyScore, SkipReason, WholeGameRecord};
pub use scoring::{create_random_mover, score_game, score_with_solver};
pub use summary::{GameFigures, GameSummary, PlyBand, RatingBand};
