//! A loaded model on whole games.

use std::sync::Arc;

use plyglass_eval::model::{ModelError, Sampling};
use plyglass_eval::whole_games::{GameScores, score_game, score_with_solver};
use plyglass_games::Game;

use crate::{LocalModel, ModelPlayer};

impl LocalModel {
    /// Scores each ply of `game`. A model that reasons samples a trace for each, and gives no probabilities.
    pub async fn score_game(&self, game: &Game) -> Result<GameScores, ModelError> {
        if self.reasoning.is_some() {
            let scores = score_with_solver(&mut ModelPlayer::new(self.clone()), game).await;
            return scores.map_err(|error| ModelError::Inference(Arc::new(error)));
        }
        score_game(&mut self.tree_decoder(Sampling::default()), game, self.card.batch_tokens).await
    }
}
