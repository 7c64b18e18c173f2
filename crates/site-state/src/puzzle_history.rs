//! The puzzles that the user has attempted, and the tally of the user against each model.

use std::collections::BTreeSet;

use plyglass_eval::statistics::PuzzleElo;
use plyglass_games::{Puzzle, PuzzleText, fen, uci};
use plyglass_runs::sha256;
use serde::{Deserialize, Serialize};

use crate::puzzle_attempt::AttemptOutcome;

const KEY_LENGTH: usize = 12;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct HistoryEntry {
    /// From [`compute_puzzle_key`].
    key: String,
    puzzle_id: String,
    rating: Option<u32>,
    rating_is_estimate: bool,
    outcome: AttemptOutcome,
    /// Each model's key, and whether that model solved the puzzle.
    models: Vec<(String, bool)>,
}

impl HistoryEntry {
    fn get_model_result(&self, model_key: &str) -> Option<bool> {
        self.models.iter().find(|(key, _)| key == model_key).map(|&(_, is_solved)| is_solved)
    }
}

/// Ids are not unique across files, so a puzzle is identified by its position and its first move.
fn compute_puzzle_key(puzzle: &Puzzle) -> String {
    sha256(format!("{}|{}", fen(puzzle.game.position()), uci(puzzle.target())))[..KEY_LENGTH].into()
}

/// One side of a [`Tally`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    pub solved_count: usize,
    /// `None` if no puzzle has a rating.
    pub elo: Option<PuzzleElo>,
}

/// The user's and one model's results on the puzzles that both attempted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tally {
    pub puzzle_count: usize,
    pub user: Score,
    pub model: Score,
    pub has_estimated_ratings: bool,
}

/// In the order of the attempts. Only the first result of the user, and of each model, is kept for a puzzle.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PuzzleHistory {
    entries: Vec<HistoryEntry>,
}

impl PuzzleHistory {
    fn find_index(&self, puzzle: &Puzzle) -> Option<usize> {
        let key = compute_puzzle_key(puzzle);
        self.entries.iter().position(|entry| entry.key == key)
    }

    pub fn get_outcome(&self, puzzle: &Puzzle) -> Option<AttemptOutcome> {
        self.find_index(puzzle).map(|index| self.entries[index].outcome)
    }

    pub fn contains_id(&self, puzzle_id: &str) -> bool {
        self.entries.iter().any(|entry| entry.puzzle_id == puzzle_id)
    }

    pub fn record_user_outcome(&mut self, puzzle: &Puzzle, outcome: AttemptOutcome) {
        if self.find_index(puzzle).is_none() {
            self.entries.push(HistoryEntry {
                key: compute_puzzle_key(puzzle),
                puzzle_id: puzzle.id.clone(),
                rating: puzzle.rating,
                rating_is_estimate: puzzle.rating_is_estimate,
                outcome,
                models: Vec::new(),
            });
        }
    }

    /// Does nothing unless the user has a scored attempt at `puzzle`.
    pub fn record_model_result(&mut self, puzzle: &Puzzle, model_key: &str, is_solved: bool) {
        let Some(index) = self.find_index(puzzle) else { return };
        let entry = &mut self.entries[index];
        if entry.outcome != AttemptOutcome::Revealed && entry.get_model_result(model_key).is_none() {
            entry.models.push((model_key.into(), is_solved));
        }
    }

    /// Clears the tally against one model. The puzzles in no other model's tally can then count again.
    pub fn reset_tally(&mut self, model_key: &str) {
        self.entries.retain_mut(|entry| {
            entry.models.retain(|(key, _)| key != model_key);
            !entry.models.is_empty()
        });
    }

    pub fn compute_tally(&self, model_key: &str) -> Tally {
        let entries: Vec<_> = self.entries.iter().filter(|entry| entry.get_model_result(model_key).is_some()).collect();
        let compute_score = |is_solved: &dyn Fn(&HistoryEntry) -> bool| Score {
            solved_count: entries.iter().filter(|entry| is_solved(entry)).count(),
            elo: PuzzleElo::fit(entries.iter().filter_map(|entry| Some((entry.rating?, is_solved(entry))))),
        };
        Tally {
            puzzle_count: entries.len(),
            user: compute_score(&|entry| entry.outcome == AttemptOutcome::Solved),
            model: compute_score(&|entry| entry.get_model_result(model_key) == Some(true)),
            has_estimated_ratings: entries.iter().any(|entry| entry.rating_is_estimate),
        }
    }

    /// The index of the first puzzle that was not attempted, searching from the one that was attempted last.
    pub fn find_resume_index(&self, puzzles: &[PuzzleText]) -> Option<usize> {
        let attempted_ids: BTreeSet<_> = self.entries.iter().map(|entry| &entry.puzzle_id).collect();
        let last_id = self.entries.last().map(|entry| &entry.puzzle_id);
        let last_index = puzzles.iter().position(|puzzle| Some(&puzzle.id) == last_id).unwrap_or(0);
        (last_index..puzzles.len()).chain(0..last_index).find(|&index| !attempted_ids.contains(&puzzles[index].id))
    }
}

#[cfg(test)]
mod tests {
    use AttemptOutcome::*;

    use super::*;
    use crate::fixtures::{BACK_RANK_FEN, create_puzzle};

    fn create_puzzles() -> [Puzzle; 4] {
        [("e1e2", 1200), ("e1e3", 1800), ("e1e4", 900), ("e1e5", 900)].map(|(solution, rating)| Puzzle {
            id: solution.into(),
            rating: Some(rating),
            ..create_puzzle(BACK_RANK_FEN, solution)
        })
    }

    fn get_counts(history: &PuzzleHistory, model_key: &str) -> [usize; 3] {
        let tally = history.compute_tally(model_key);
        [tally.puzzle_count, tally.user.solved_count, tally.model.solved_count]
    }

    #[test]
    fn a_puzzle_counts_once_and_not_after_it_was_revealed() {
        let puzzles = create_puzzles();
        let mut history = PuzzleHistory::default();
        for (index, outcome, is_solved_by_model) in
            [(0, Solved, true), (1, Missed, true), (1, Solved, false), (2, Revealed, true), (2, Solved, true)]
        {
            history.record_user_outcome(&puzzles[index], outcome);
            history.record_model_result(&puzzles[index], "a", is_solved_by_model);
        }
        history.record_model_result(&puzzles[3], "a", true);
        assert_eq!(get_counts(&history, "a"), [2, 1, 2]);
        let tally = history.compute_tally("a");
        // By symmetry, the likelihood of solving 1200 and missing 1800 is greatest halfway between them.
        assert_eq!(tally.user.elo.unwrap().get_estimate().unwrap().value.round(), 1500.0);
        assert!(matches!(tally.model.elo, Some(PuzzleElo::AtLeast(_))));
    }

    #[test]
    fn a_reset_keeps_the_other_models_tallies() {
        let puzzles = create_puzzles();
        let mut history = PuzzleHistory::default();
        for (index, model_key) in [(0, "a"), (0, "b"), (1, "a")] {
            history.record_user_outcome(&puzzles[index], Missed);
            history.record_model_result(&puzzles[index], model_key, true);
        }
        history.reset_tally("a");
        assert_eq!([get_counts(&history, "a"), get_counts(&history, "b")], [[0, 0, 0], [1, 0, 1]]);
        assert_eq!([history.get_outcome(&puzzles[0]), history.get_outcome(&puzzles[1])], [Some(Missed), None]);
    }

    #[test]
    fn a_visit_resumes_after_the_last_attempt() {
        let puzzles = create_puzzles();
        let texts = puzzles.each_ref().map(PuzzleText::from);
        let mut history = PuzzleHistory::default();
        for (index, expected) in [(2, Some(3)), (1, Some(3)), (3, Some(0)), (0, None)] {
            history.record_user_outcome(&puzzles[index], Solved);
            assert_eq!(history.find_resume_index(&texts), expected);
        }
    }
}
