use plyglass_games::ChessError;
use thiserror::Error;

/// Why one row cannot be used. A message follows the row's location, so "it" is the row.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum RowError {
    #[error("it has an unclosed quote")]
    UnclosedQuote,
    #[error("it has {actual} cells, expected {expected}: is a line break missing?")]
    CellCount { expected: usize, actual: usize },
    #[error("it has a second position: is a line break missing?")]
    SecondPosition,
    #[error("it is not JSON ({cause})")]
    InvalidJson { cause: String },
    #[error("it is not an object")]
    NotAnObject,
    #[error("it has no {field}")]
    MissingField { field: &'static str },
    #[error(transparent)]
    Chess(#[from] ChessError),
    #[error("in its game, {0}")]
    InvalidGame(ChessError),
    #[error("in its solution, {0}")]
    InvalidSolution(ChessError),
    #[error("it has neither a FEN nor a game")]
    NoPosition,
    #[error("it has no solution: add a Moves, solution or bm field")]
    NoSolution,
    #[error("it has no moves")]
    NoMoves,
    #[error("it starts from a set-up position, and this model reads the whole game: choose a board model")]
    NoHistory,
    #[error("it repeats {location}")]
    Repeats { location: String },
    #[error("its game never reaches its FEN")]
    FenNotInGame,
    #[error(
        "it is a plain game, with no set-up position: `plyglass mine` finds puzzles in games, and `eval --games` scores them"
    )]
    PlainGame,
    #[error("its Moves have an odd length, which no Lichess puzzle has: is it cut short?")]
    OddLichessLine,
    /// Only the user can decide it, and for the whole file.
    #[error("its first move may be the solver's or the opponent's")]
    AmbiguousFirstMove,
    #[error("its rating, \"{actual:.20}\", is not a number from 100 to 5000")]
    InvalidRating { actual: String },
    #[error("its objective, \"{actual:.20}\", is neither live nor kill")]
    InvalidObjective { actual: String },
    #[error("several problems are named \"{id:.40}\": rename their files")]
    AmbiguousProblemId { id: String },
    #[error("puzzle {id} comes twice: add a model or step column to tell the checkpoints apart")]
    DuplicateTrace { id: String },
}
