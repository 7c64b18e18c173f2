//! Games, puzzles and the notations that turn them into tokens. No tensors and no I/O.
//!
//! ```
//! use plyglass_games::{Game, uci};
//!
//! let game = Game::from_movetext("1. e4 e5 2. Nf3")?;
//! assert_eq!(uci(game.moves()[2]).to_string(), "g1f3");
//! # Ok::<(), plyglass_games::ChessError>(())
//! ```

mod bracket;
mod ending;
mod error;
mod game;
pub mod go;
mod moves;
pub mod notation;
pub mod pgn;
mod puzzle;
mod rated_game;

pub use bracket::Bracket;
pub use ending::Ending;
pub use error::ChessError;
pub use game::{Game, GameText, parse_fen};
pub use moves::{after, fen, list_legal_moves, parse_move, san, uci};
pub use puzzle::{Puzzle, PuzzleText};
pub use rated_game::RatedGame;
