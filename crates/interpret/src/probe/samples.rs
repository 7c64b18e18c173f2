//! The hidden states at the positions of one game.

use std::sync::Arc;

use plyglass_eval::model::{ModelError, Sampling, fit_prompt};
use plyglass_games::Game;
use plyglass_games::notation::Token;
use plyglass_models::{CaptureInput, CaptureOptions, Cpu, Matrix, Model};
use shakmaty::{Position, Square};

use super::{BoardLabels, encode_piece};
use crate::interpreter::{Interpreter, convert_inference_error};

/// A model that cannot extend a prompt takes a pass for each position, so it gets one ply in this many. It is odd, so
/// that both sides are to move.
const SPARSE_PLY_STRIDE: usize = 7;
/// Later positions are too few to report on, and would take most of the time.
const MAX_PLY: usize = 120;

pub struct GameSamples {
    /// For each position, how many plies were played before it, and its squares.
    pub(super) positions: Vec<(usize, BoardLabels)>,
    /// For each stage, `[positions, hidden_size]`.
    pub(super) states: Vec<Matrix>,
}

impl Interpreter {
    /// The same architecture and notation, with seeded random weights.
    pub(super) fn create_untrained(&self) -> Self {
        Self { model: Arc::new(Model::create_untrained(Cpu, &self.model.config)), ..self.clone() }
    }

    /// For each stage, `[games, hidden_size]`: the state that the first token of the next move is predicted from.
    ///
    /// A game that continues the previous one shares its tokens in the pass.
    pub(super) async fn capture_answer_states(
        &self,
        games: &[Game],
        sampling: Sampling,
    ) -> Result<Vec<Matrix>, ModelError> {
        let mut states = Vec::new();
        let mut decoder = self.create_decoder(sampling, |input| {
            let row_stride = if let CaptureInput::Bidirectional { slots, .. } = input { slots } else { 1 };
            let capture = self.model.capture(input, CaptureOptions::default()).map_err(convert_inference_error)?;
            let rows: Vec<u32> = (0..capture.states[0].row_count() as u32).step_by(row_stride).collect();
            states = capture.states.iter().map(|state| state.gather(&rows)).collect();
            // No distribution is read, so the pass needs no logits.
            Ok(Vec::new())
        });
        let mut previous: Option<(Vec<Token>, _)> = None;
        for game in games {
            let prompt = decoder.fit_prompt(game)?.tokens;
            let cursor = match previous {
                Some((earlier, cursor)) => decoder.open_after(&earlier, cursor, &prompt),
                None => decoder.open(&prompt),
            };
            decoder.request_logits(cursor);
            previous = Some((prompt, cursor));
        }
        decoder.compute().await?;
        Ok(states)
    }

    /// Samples the positions after the first move of `game`, as far as the model's context holds the whole game.
    pub(super) async fn sample_game(&self, game: &Game) -> Result<GameSamples, ModelError> {
        let sampling = Sampling::default();
        let ply_count = game.moves().len();
        let stride = if self.shape.extends_prompts { 1 } else { SPARSE_PLY_STRIDE };
        let plies = (1 + ply_count % stride..=ply_count.min(MAX_PLY)).step_by(stride);
        let mut prefixes: Vec<_> = plies.map(|ply| game.truncated(ply)).collect();
        let fitting_count = prefixes.partition_point(|prefix| {
            let prompt = fit_prompt(&*self.notation, prefix, self.shape.context, sampling.new_tokens);
            prompt.is_ok_and(|prompt| prompt.dropped_plies == 0)
        });
        prefixes.truncate(fitting_count);
        let label_position = |prefix: &Game| {
            let board = prefix.position().board();
            (prefix.moves().len(), Square::ALL.map(|square| encode_piece(board.piece_at(square))))
        };
        let states = self.capture_answer_states(&prefixes, sampling).await?;
        Ok(GameSamples { positions: prefixes.iter().map(label_position).collect(), states })
    }
}
