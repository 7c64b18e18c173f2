//! The result of one game.

use plyglass_games::{Game, RatedGame, uci};
use serde::{Deserialize, Serialize};
use shakmaty::uci::UciMove;

use crate::Provenance;
use crate::model::{PromptError, compute_log_loss};

/// A solver's prediction for one ply of a game.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlyScore {
    /// Counts from 1.
    pub ply: usize,
    /// A model's best legal move, or another solver's answer if that is a move.
    pub predicted_uci: Option<UciMove>,
    /// Whether `predicted_uci` is the move that was played.
    pub is_match: bool,
    /// Absent for a solver that gives only moves, and for a model that reasons.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub played_probability: Option<f32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub legal_probability: Option<f32>,
}

impl PlyScore {
    /// A score without probabilities, for the move of `game` at `move_index`.
    pub fn new(game: &Game, move_index: usize, predicted_uci: Option<UciMove>) -> Self {
        let is_match = predicted_uci == Some(uci(game.moves()[move_index]));
        Self { ply: move_index + 1, predicted_uci, is_match, played_probability: None, legal_probability: None }
    }

    /// −ln of the played move's probability, in nats.
    pub fn compute_loss(&self) -> Option<f64> {
        Some(compute_log_loss(self.played_probability?.into()))
    }
}

/// Why a model has no prompt for a ply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SkipReason {
    /// The prompt and an answer do not fit the context. The rest of the game is skipped too.
    OverContext,
    /// The vocabulary lacks a word of the prompt. The rest of the game is skipped too.
    UnknownWord,
    /// The prompt has no token, as before the first move in a notation without a start token.
    EmptyPrompt,
}

impl From<&PromptError> for SkipReason {
    fn from(error: &PromptError) -> Self {
        match error {
            PromptError::ContextTooShort { .. } | PromptError::PositionTooLong { .. } => Self::OverContext,
            PromptError::UnknownWord(_) => Self::UnknownWord,
            PromptError::Empty => Self::EmptyPrompt,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GameScores {
    /// In order of play.
    pub plies: Vec<PlyScore>,
    /// The last reason why a ply is missing from `plies`, if one is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skip_reason: Option<SkipReason>,
}

impl GameScores {
    pub fn count_matches(&self) -> usize {
        self.plies.iter().filter(|score| score.is_match).count()
    }
}

/// A row of `traces.jsonl`. It holds its game, so a run can be read without the game file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WholeGameRecord {
    /// The game's index among those kept.
    pub index: usize,
    #[serde(flatten)]
    pub game: RatedGame,
    #[serde(flatten)]
    pub scores: GameScores,
    /// Absent unless the solver is a local model.
    pub device: Option<String>,
    #[serde(flatten)]
    pub provenance: Provenance,
}

impl WholeGameRecord {
    /// Whether the scores belong to distinct plies of the game, and agree with its moves.
    pub fn is_consistent(&self) -> bool {
        let moves: Vec<_> = self.game.game.moves.split_whitespace().collect();
        let is_probability = |value: f32| (0.0..=1.001).contains(&value);
        let is_valid = |score: &PlyScore| {
            let played = moves.get(score.ply.wrapping_sub(1)).and_then(|text| text.parse::<UciMove>().ok());
            played.is_some()
                && score.is_match == (score.predicted_uci == played)
                && score.played_probability.into_iter().chain(score.legal_probability).all(is_probability)
        };
        let GameScores { plies, skip_reason } = &self.scores;
        plies.iter().all(is_valid)
            && plies.is_sorted_by(|a, b| a.ply < b.ply)
            && skip_reason.is_some() == (plies.len() < moves.len())
    }
}
