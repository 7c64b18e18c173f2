//! Go: its rules, life-and-death problems, and a solver for the enclosed ones.
//!
//! ```
//! use plyglass_games::go::Point;
//!
//! assert_eq!(Point { x: 8, y: 0 }.name(19), "J19");
//! ```

mod board;
mod generator;
mod mark;
mod point;
mod problem;
mod region;
mod sgf;
mod solver;

pub use board::{Board, Illegal};
pub use generator::candidate;
pub use mark::{Mark, MarkSymbol};
pub use point::Point;
pub use problem::{IllegalMove, Line, Objective, Problem, ProblemError, Stone};
pub use sgf::is_solution_comment;
pub use shakmaty::Color;
pub use solver::{MoveOutcome, Proof};
