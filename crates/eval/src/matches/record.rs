//! The result of one game.

use std::borrow::Cow;

use plyglass_games::{Ending, Game, GameText, fen};
use serde::{Deserialize, Serialize};
use shakmaty::Color;

use crate::Provenance;
use crate::model::Diagnostics;
use crate::tactics::strip_move_counters;

/// A game's result for the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GameResult {
    Win,
    Draw,
    Loss,
    /// It reached the cap on plies.
    Unfinished,
    /// A player crashed or moved illegally.
    Failed,
    /// A player hung.
    Timeout,
}

impl GameResult {
    /// `None` for a game outside the score.
    pub fn points(self) -> Option<f64> {
        match self {
            Self::Win => Some(1.0),
            Self::Draw => Some(0.5),
            Self::Loss => Some(0.0),
            Self::Unfinished | Self::Failed | Self::Timeout => None,
        }
    }

    /// Whether a player crashed, hung or moved illegally. Resuming the match plays such a game again.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Timeout)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Win => "win",
            Self::Draw => "draw",
            Self::Loss => "loss",
            Self::Unfinished => "unfinished",
            Self::Failed => "failed",
            Self::Timeout => "timeout",
        }
    }
}

/// How one move was chosen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MoveMetadata {
    pub by_model: bool,
    /// The mate helper moved, and the player was not asked.
    pub overridden: bool,
    /// The player's own choice would have repeated a position, and was replaced.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub avoided_repetition: bool,
    pub tactical_unknown: bool,
    pub seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagnostics: Option<Diagnostics>,
    /// As an engine reported them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes: Option<u64>,
}

impl MoveMetadata {
    /// The help that the move had, if any.
    pub fn describe_assistance(&self) -> Option<String> {
        if self.overridden {
            return Some("played by the mate helper".into());
        }
        let diagnostics = self.diagnostics.as_ref()?;
        let greedy = diagnostics.raw_greedy.map_or("no move".into(), |raw| format!("{raw}, which is illegal"));
        let illegal = (!diagnostics.raw_greedy_legal).then(|| format!("the raw greedy answer was {greedy}"));
        let dropped = (diagnostics.dropped_plies > 0)
            .then(|| format!("the first {} plies did not fit the context", diagnostics.dropped_plies));
        let replaced = self.avoided_repetition.then(|| "played instead of a repetition".to_owned());
        replaced.into_iter().chain(illegal).chain(dropped).reduce(|first, second| format!("{first}; {second}"))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GameRecord {
    pub index: usize,
    pub model_is_white: bool,
    pub helper: bool,
    pub game: GameText,
    pub opening_plies: usize,
    /// One for each move after the opening.
    #[serde(rename = "notes")]
    pub move_metadata: Vec<MoveMetadata>,
    pub result: GameResult,
    pub ending: Option<Ending>,
    pub failure: Option<String>,
    pub seconds: f64,
    /// The position at the end. Records of format 1 lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub final_fen: Option<String>,
    /// How many times this game failed before this attempt.
    #[serde(default)]
    pub failed_attempts: usize,
    #[serde(flatten)]
    pub provenance: Provenance,
}

impl GameRecord {
    /// The FEN at the end of the game, without its move counters.
    pub fn get_final_position(&self) -> String {
        let replay = || fen(Game::try_from(self.game.clone()).expect("checked when it was read").position());
        let final_fen = self.final_fen.as_deref().map_or_else(|| Cow::Owned(replay()), Cow::Borrowed);
        strip_move_counters(&final_fen).into()
    }

    pub fn model_colour(&self) -> Color {
        Color::from_white(self.model_is_white)
    }

    /// `ply` counts from 0.
    pub fn get_move_metadata(&self, ply: usize) -> Option<&MoveMetadata> {
        self.move_metadata.get(ply.checked_sub(self.opening_plies)?)
    }

    pub fn pgn_result(&self) -> &'static str {
        match self.result {
            GameResult::Draw => "1/2-1/2",
            GameResult::Win | GameResult::Loss if self.model_is_white == (self.result == GameResult::Win) => "1-0",
            GameResult::Win | GameResult::Loss => "0-1",
            _ => "*",
        }
    }

    pub fn termination(&self) -> String {
        self.ending.map(|ending| ending.to_string()).or(self.failure.clone()).unwrap_or("the cap on plies".into())
    }
}
