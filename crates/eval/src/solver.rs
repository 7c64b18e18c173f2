//! The interface between evaluations and whatever answers a position: a model, an engine, a server or the random mover.
//!
//! ```
//! use plyglass_eval::solver::{RandomMover, Solver};
//!
//! let mut solver = RandomMover::default();
//! let answer = pollster::block_on(solver.choose_move(&Default::default())).unwrap();
//! assert!(answer.uci.is_some());
//! ```

use plyglass_games::{Game, list_legal_moves, uci};
use shakmaty::uci::UciMove;
use thiserror::Error;

use crate::model::{Diagnostics, MovePrediction, Sampling, SeededRng};

/// A solver's answer to one position. The evaluation checks whether the move is legal.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// What the solver wrote.
    pub text: String,
    /// The move in `text`, if it has one.
    pub uci: Option<UciMove>,
    pub diagnostics: Option<Diagnostics>,
    /// How many nodes an engine reported.
    pub nodes: Option<u64>,
    /// A local model's legal moves with their probabilities, likeliest first. It is empty for other solvers.
    pub candidates: Vec<(UciMove, f64)>,
}

impl Answer {
    /// Takes the word after an engine's `bestmove`.
    pub fn from_engine(best_move: String, nodes: Option<u64>) -> Self {
        Self { uci: best_move.parse().ok(), text: best_move, nodes, ..Self::default() }
    }
}

impl From<UciMove> for Answer {
    fn from(played: UciMove) -> Self {
        Self { text: played.to_string(), uci: Some(played), ..Self::default() }
    }
}

impl From<MovePrediction> for Answer {
    fn from(prediction: MovePrediction) -> Self {
        Self {
            diagnostics: Some(prediction.diagnostics),
            candidates: prediction.candidates,
            ..prediction.chosen.into()
        }
    }
}

/// Why a solver gave no answer. Each variant holds the solver's own description of the cause.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum SolverError {
    #[error("{0}")]
    Timeout(String),
    #[error("{0}")]
    Failed(String),
}

#[expect(async_fn_in_trait, reason = "a browser's futures cannot be Send")]
pub trait Solver {
    /// The move to play in a game. Consecutive calls belong to one game.
    async fn choose_move(&mut self, game: &Game) -> Result<Answer, SolverError>;

    /// One sample for a puzzle, which must not depend on earlier calls. A solver that samples takes its random numbers
    /// from `rng`.
    async fn sample_move(&mut self, game: &Game, _: &Sampling, _rng: &mut SeededRng) -> Result<Answer, SolverError> {
        self.choose_move(game).await
    }
}

/// Plays each legal move with the same probability.
pub struct RandomMover(SeededRng);

impl RandomMover {
    /// `rng` decides the moves of a game.
    pub fn new(rng: SeededRng) -> Self {
        Self(rng)
    }
}

/// For puzzles, where each sample brings its own random numbers.
impl Default for RandomMover {
    fn default() -> Self {
        Self(SeededRng::new(0, "random mover", 0))
    }
}

fn sample_legal_move(game: &Game, rng: &mut SeededRng) -> Answer {
    let moves = list_legal_moves(game.position());
    uci(moves[rng.sample_index(moves.len())]).into()
}

impl Solver for RandomMover {
    async fn choose_move(&mut self, game: &Game) -> Result<Answer, SolverError> {
        Ok(sample_legal_move(game, &mut self.0))
    }

    async fn sample_move(&mut self, game: &Game, _: &Sampling, rng: &mut SeededRng) -> Result<Answer, SolverError> {
        Ok(sample_legal_move(game, rng))
    }
}
