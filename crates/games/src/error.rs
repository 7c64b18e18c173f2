use thiserror::Error;

/// Why text is not a position, a move or a game.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum ChessError {
    #[error("\"{fen}\" is not a chess position: {cause}")]
    Position { fen: String, cause: String },
    #[error("\"{0}\" is not a move")]
    Unreadable(String),
    #[error("{0} is illegal")]
    Illegal(String),
    #[error("{0} could be more than one move")]
    Ambiguous(String),
    #[error("at ply {ply}, {cause}")]
    AtPly { ply: usize, cause: Box<ChessError> },
    #[error("the game is longer than {0} plies")]
    TooLong(usize),
    #[error("a {0} is never closed")]
    Unclosed(&'static str),
    #[error("the variant {0} is not standard chess")]
    Variant(String),
    #[error("the tag {0} is malformed")]
    MalformedTag(String),
    #[error("there is more than one game")]
    MultipleGames,
    #[error("there is no solution")]
    NoSolution,
}

/// The start of a user's text, short enough for a message.
pub(crate) fn excerpt(text: &str) -> String {
    text.chars().take(100).collect()
}
