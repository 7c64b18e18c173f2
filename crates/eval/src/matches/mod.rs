//! Games between a model and an opponent.

mod bradley_terry;
mod elo;
mod helper;
mod ratings;
mod record;
mod referee;
mod repetition;
mod settings;
mod standings;
mod summary;

pub use elo::{Elo, Pair, Sprt, SprtState};
pub use helper::{MateSearchResult, find_mate};
pub use ratings::{PairingOutcomes, Rating, Ratings};
pub use record::{GameRecord, GameResult, MoveMetadata};
pub use referee::{Assistance, play_game, play_move};
pub use repetition::{MIN_MATERIAL_LEAD, find_non_repeating_move};
pub use settings::{HelperUse, MatchSettings, Pairing};
pub use standings::{GameOutcome, Score, Standings};
pub use summary::MatchSummary;
