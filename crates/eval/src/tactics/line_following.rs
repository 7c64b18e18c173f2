//! Playing a model's best legal moves against a solution's recorded replies.

use std::collections::VecDeque;

use plyglass_games::notation::Token;
use plyglass_games::{Puzzle, uci};

use super::{LineStatus, judge_line_move};
use crate::model::{Cursor, ModelError, MoveQuery, Predictor, TreeDecoder};

/// A solution whose first move the model found.
pub(super) struct Line<'a> {
    record_index: usize,
    puzzle: &'a Puzzle,
    prompt: Vec<Token>,
    start: Cursor,
    /// The queries of the model's next turns that have been added already.
    queries: VecDeque<MoveQuery>,
}

impl<'a> Line<'a> {
    /// The answer to `prompt`, which is that of the puzzle's first turn, begins at `start`.
    pub fn new(record_index: usize, puzzle: &'a Puzzle, prompt: Vec<Token>, start: Cursor) -> Self {
        Self { record_index, puzzle, prompt, start, queries: VecDeque::new() }
    }

    /// Adds the queries of all later turns, so that they are computed with the first pass of generation.
    pub fn add_all_queries<P: Predictor>(&mut self, model: &mut TreeDecoder<P>) -> Result<(), ModelError> {
        for ply in (2..self.puzzle.solution.len()).step_by(2) {
            let query = self.add_query(model, ply, true)?;
            self.queries.push_back(query);
        }
        Ok(())
    }

    fn add_query<P: Predictor>(
        &self,
        model: &mut TreeDecoder<P>,
        ply: usize,
        is_before_sampling: bool,
    ) -> Result<MoveQuery, ModelError> {
        let game = self.puzzle.game.continued(&self.puzzle.solution[..ply]);
        let prompt = model.fit_prompt(&game)?.tokens;
        // A sample may follow the solution, and a node's logits can only be requested before it is computed.
        if is_before_sampling
            && model.get_shape().extends_prompts
            && let Some(suffix) = prompt.strip_prefix(&self.prompt[..])
        {
            model.add_path(self.start, &suffix[..suffix.len().min(model.answer_length())]);
        }
        let start = model.open_after(&self.prompt, self.start, &prompt);
        Ok(model.add_move_query(start, game.position()))
    }
}

/// Returns the record indices of the lines that fail.
pub(super) async fn follow_lines<P: Predictor>(
    model: &mut TreeDecoder<P>,
    mut lines: Vec<Line<'_>>,
) -> Result<Vec<usize>, ModelError> {
    let mut failed = Vec::new();
    let mut ply = 2;
    while !lines.is_empty() {
        let mut turns = Vec::new();
        for mut line in lines.drain(..) {
            let query = line.queries.pop_front().map_or_else(|| line.add_query(model, ply, false), Ok)?;
            turns.push((line, query));
        }
        model.compute().await?;
        for (line, query) in turns {
            let best = model.get_move_distribution(&query).best().expect("the solution's move is legal");
            match judge_line_move(line.puzzle, ply, Some(uci(best))) {
                LineStatus::Solved => {}
                LineStatus::Failed => failed.push(line.record_index),
                LineStatus::Continues => lines.push(line),
            }
        }
        ply += 2;
    }
    Ok(failed)
}
