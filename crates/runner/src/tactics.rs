//! A loaded model on puzzles.

use futures_util::{StreamExt, TryStreamExt, stream};
use plyglass_eval::model::{ModelError, SeededRng};
use plyglass_eval::reasoning::{MAX_BATCH_SAMPLES, TraceBatch, TraceRequest, evaluate_reasoning};
use plyglass_eval::tactics::{Record, Schedule, Settings, evaluate, evaluate_with_schedule};
use plyglass_games::{Game, Puzzle};
use plyglass_runs::ModelCard;
use shakmaty::Move;

use crate::{LocalModel, LocalPredictor};

/// About how many tokens a tree of legal moves adds to a prompt.
const TREE_TOKENS: usize = 24;

impl LocalModel {
    /// Evaluates validated puzzles, each with its index in the run.
    pub async fn evaluate(&self, puzzles: &[(usize, &Puzzle)], settings: &Settings) -> Result<Vec<Record>, ModelError> {
        let mut records = Vec::new();
        match &self.reasoning {
            None => records = self.evaluate_in_batches(puzzles, settings).await?,
            Some(protocol) => {
                for &(index, puzzle) in puzzles {
                    records
                        .push(evaluate_reasoning(|| self.create_predictor(), protocol, index, puzzle, settings).await?);
                }
            }
        }
        for record in &mut records {
            record.device = Some(self.card.compute.device.clone());
        }
        Ok(records)
    }

    /// About how many tokens one puzzle adds to its largest pass: that of the first turn, or that of all later turns.
    fn estimate_token_count(&self, puzzle: &Puzzle, settings: &Settings) -> usize {
        // Samples that leave the tree can outnumber a prompt's tokens.
        let sample_tokens = settings.samples * if settings.full_generation { settings.sampling.new_tokens } else { 1 };
        let first_turn_tokens = match self.card.needs_history() {
            true => puzzle.game.moves().len() * 7 / 2 + TREE_TOKENS.max(sample_tokens),
            false => self.card.estimate_puzzle_tokens(),
        };
        let extends_prompt = self.card.needs_history() && self.card.shape.extends_prompts;
        let later_turn_tokens = if extends_prompt { TREE_TOKENS } else { first_turn_tokens };
        let later_turn_count = puzzle.solution.len().saturating_sub(1) / 2;
        first_turn_tokens.max(later_turn_count * later_turn_tokens)
    }

    /// Removes from the start of `puzzles` as many as fit in one pass, and at least one unless it is empty.
    fn take_batch<'a>(
        &self,
        puzzles: &mut &'a [(usize, &'a Puzzle)],
        settings: &Settings,
    ) -> Option<&'a [(usize, &'a Puzzle)]> {
        let mut token_count = 0;
        let fitting = puzzles.iter().take_while(|(_, puzzle)| {
            token_count += self.estimate_token_count(puzzle, settings);
            token_count <= self.card.batch_tokens
        });
        puzzles.split_off(..fitting.count().max(1))
    }

    async fn evaluate_in_batches(
        &self,
        mut puzzles: &[(usize, &Puzzle)],
        settings: &Settings,
    ) -> Result<Vec<Record>, ModelError> {
        let batches = std::iter::from_fn(|| self.take_batch(&mut puzzles, settings));
        if self.card.compute.device_kind.is_gpu() {
            let evaluate_batch = async |batch| {
                evaluate_with_schedule(
                    &mut self.tree_decoder(settings.sampling),
                    batch,
                    settings,
                    Schedule::Speculative,
                )
                .await
            };
            return stream::iter(batches)
                .map(evaluate_batch)
                .buffered(ModelCard::GPU_BATCHES_IN_FLIGHT)
                .try_concat()
                .await;
        }
        let mut tree_decoder = self.tree_decoder(settings.sampling);
        let mut records = Vec::new();
        for batch in batches {
            records.append(&mut evaluate(&mut tree_decoder, batch, settings).await?);
        }
        Ok(records)
    }

    /// Begins the first samples that a run would draw for the puzzle `id`, for a caller that shows them as they grow.
    ///
    /// Returns `None` if the model does not reason. `solution` is empty for a position that is not a puzzle.
    pub fn start_traces(
        &self,
        id: &str,
        game: &Game,
        solution: &[Move],
        settings: &Settings,
    ) -> Result<Option<TraceBatch<LocalPredictor>>, ModelError> {
        let Some(protocol) = &self.reasoning else { return Ok(None) };
        let sample_indices = (0..settings.samples).take(MAX_BATCH_SAMPLES);
        let request = TraceRequest {
            game,
            prompt: self.tree_decoder(settings.sampling).fit_prompt(game)?.tokens,
            solution,
            sampling: settings.sampling,
            max_tokens: settings.get_max_trace_tokens(),
            rngs: sample_indices.map(|sample_index| SeededRng::new(settings.seed, id, sample_index)).collect(),
        };
        Ok(Some(TraceBatch::new(self.create_predictor(), protocol.clone(), request)))
    }
}
