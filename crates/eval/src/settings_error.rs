use std::fmt::Display;
use std::ops::RangeInclusive;

use plyglass_games::ChessError;
use thiserror::Error;

/// Why the settings of a tactics run or a match are refused.
#[derive(Clone, Debug, Error, PartialEq)]
pub enum SettingsError {
    #[error("{name} must be from {min} to {max}, not {actual}")]
    OutOfRange { name: &'static str, min: String, max: String, actual: String },
    #[error("temperature must be from 0.01 to 100, not {0} (for greedy decoding, set top-k to 1)")]
    Temperature(f64),
    #[error(
        "games must be from 2 to {}, not {actual}: there are {opening_count} openings, and a repeated one would \
         repeat its games",
        2 * opening_count
    )]
    GameCount { actual: usize, opening_count: usize },
    #[error("games must be even, as each opening is played with both colours; found {0}")]
    OddGameCount(usize),
    #[error("in opening {number}, {cause}")]
    InvalidOpening { number: usize, cause: ChessError },
    #[error("an opening starts from a set-up position, and a model here reads the whole game")]
    OpeningWithoutHistory,
    #[error("SPRT needs elo0 below elo1, both from -1000 to 1000; found elo0={elo0} and elo1={elo1}")]
    SprtBounds { elo0: f64, elo1: f64 },
    #[error("SPRT tests one side against another: set the helper on or off")]
    SprtWithBothHelperModes,
    #[error(
        "avoiding repetition needs move probabilities, which an engine, a server or the random mover does not give"
    )]
    AvoidRepetitionWithoutModel,
    #[error("{setting} does not apply to {solver}")]
    NotApplicable { setting: &'static str, solver: &'static str },
}

/// The largest integer that a JavaScript number holds exactly.
pub(crate) const MAX_SEED: u64 = (1 << 53) - 1;

/// Refuses a `value` outside `range`. An absent value passes.
pub(crate) fn check_range<T: PartialOrd + Display>(
    name: &'static str,
    value: Option<T>,
    range: RangeInclusive<T>,
) -> Result<(), SettingsError> {
    let Some(value) = value.filter(|value| !range.contains(value)) else { return Ok(()) };
    let [min, max, actual] = [range.start(), range.end(), &value].map(T::to_string);
    Err(SettingsError::OutOfRange { name, min, max, actual })
}
