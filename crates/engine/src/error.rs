use std::io;
use std::time::Duration;

use plyglass_games::ChessError;
use thiserror::Error;

#[derive(Debug, Error)]
pub enum EngineError {
    #[error("the engine's command is empty")]
    EmptyCommand,
    #[error("the engine's command cannot be split into words: {0}")]
    InvalidCommand(shell_words::ParseError),
    #[error("cannot start {program}: {cause}. Give a program on PATH, or its full path")]
    Spawn { program: String, cause: io::Error },
    #[error("{engine} has no option \"{option}\"")]
    UnknownOption { engine: String, option: String },
    #[error("the engine exited")]
    Exited,
    #[error("the engine gave no {expected} in {} s", timeout.as_secs_f64())]
    Timeout { expected: &'static str, timeout: Duration },
    #[error("the engine printed a line over the limit of {} KB", max_bytes >> 10)]
    LineTooLong { max_bytes: usize },
    #[error("cannot read the engine's output: {0}")]
    Read(io::Error),
    #[error("in the engine's answer: {0}")]
    InvalidMove(ChessError),
    #[error("the engine reported no score: grading needs one that prints \"info score\", such as Stockfish")]
    NoScore,
    #[error("the record is damaged: {0}")]
    InvalidRecord(ChessError),
}
