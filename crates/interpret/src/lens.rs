//! The logit lens: the move probabilities that the output layer reads from each stage's state.

use std::cell::OnceCell;

use plyglass_eval::model::{ModelError, Sampling};
use plyglass_games::Game;
use plyglass_models::{Capture, CaptureOptions, HeadIndex, StageKind};
use serde::{Deserialize, Serialize};
use shakmaty::uci::UciMove;

use crate::interpreter::{Interpreter, convert_inference_error};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LensStage {
    pub kind: StageKind,
    /// Every legal move with its joint probability, likeliest first.
    pub candidates: Vec<(UciMove, f64)>,
}

impl Interpreter {
    /// Ranks the moves by the logits of one stage. The stages of one position share `capture`, which the first fills.
    async fn rank_moves_at_stage(
        &self,
        game: &Game,
        sampling: Sampling,
        ablated_head: Option<HeadIndex>,
        stage_index: usize,
        capture: &OnceCell<Result<Capture, ModelError>>,
    ) -> Result<Vec<(UciMove, f64)>, ModelError> {
        let options = CaptureOptions { keeps_everything: false, ablated_head };
        let mut decoder = self.create_decoder(sampling, |input| {
            let capture = capture.get_or_init(|| self.model.capture(input, options).map_err(convert_inference_error));
            let state = &capture.as_ref().map_err(Clone::clone)?.states[stage_index];
            Ok(self.model.compute_logits(state).rows().map(<[f32]>::to_vec).collect())
        });
        let start = decoder.open(&decoder.fit_prompt(game)?.tokens);
        let query = decoder.add_move_query(start, game.position());
        decoder.compute().await?;
        Ok(decoder.get_move_distribution(&query).rank_by_probability())
    }

    /// The moves after each stage but the embedding, from one pass. The last stage is the model's own answer.
    pub async fn compute_lens(&self, game: &Game, sampling: Sampling) -> Result<Vec<LensStage>, ModelError> {
        let capture = &OnceCell::new();
        let mut lens = Vec::new();
        for (stage_index, stage) in self.model.config.list_stages(sampling.segments).iter().enumerate().skip(1) {
            let candidates = self.rank_moves_at_stage(game, sampling, None, stage_index, capture).await?;
            lens.push(LensStage { kind: stage.kind, candidates });
        }
        Ok(lens)
    }

    /// Every legal move with its joint probability, likeliest first, with the output of `ablated_head` set to zero.
    ///
    /// `ablated_head.head` must be below [`Self::get_head_count`].
    pub async fn rank_moves(
        &self,
        game: &Game,
        sampling: Sampling,
        ablated_head: Option<HeadIndex>,
    ) -> Result<Vec<(UciMove, f64)>, ModelError> {
        let stage_index = self.model.config.list_stages(sampling.segments).len() - 1;
        self.rank_moves_at_stage(game, sampling, ablated_head, stage_index, &OnceCell::new()).await
    }
}
