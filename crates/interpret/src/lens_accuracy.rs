//! The logit lens over many puzzles: how often each stage's best legal move is the solution.

use plyglass_eval::model::{ModelError, Sampling};
use plyglass_eval::statistics::{Estimate, Mean};
use plyglass_eval::tactics::Outcome;
use plyglass_games::Puzzle;
use plyglass_models::StageKind;
use serde::{Deserialize, Serialize};

use crate::Interpreter;

/// One puzzle at one stage.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StageScore {
    stage: StageKind,
    is_correct: bool,
    target_probability: f64,
}

impl Interpreter {
    pub async fn score_stages(&self, puzzle: &Puzzle, sampling: Sampling) -> Result<Vec<StageScore>, ModelError> {
        let mut scores = Vec::new();
        for stage in self.compute_lens(&puzzle.game, sampling).await? {
            let is_target = |answer| Outcome::of(puzzle, Some(answer)) == Outcome::Correct;
            let targets = stage.candidates.iter().filter(|&&(answer, _)| is_target(answer));
            scores.push(StageScore {
                stage: stage.kind,
                is_correct: stage.candidates.first().is_some_and(|&(best, _)| is_target(best)),
                target_probability: targets.map(|(_, probability)| probability).sum(),
            });
        }
        Ok(scores)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StageSummary {
    pub stage: StageKind,
    pub best_legal_move: Estimate,
    pub target_probability: Estimate,
    /// `best_legal_move` minus that of the model's own answer, paired by puzzle.
    pub gain: Estimate,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LensSummary {
    pub model: String,
    pub puzzles: String,
    pub puzzle_count: usize,
    /// An HRM's `halt_max_steps`.
    pub trained_segments: Option<usize>,
    /// The index in `stages` of the model's own answer: its last layer, or the end of its trained segments.
    pub answer_index: usize,
    pub stages: Vec<StageSummary>,
}

impl LensSummary {
    /// `scores` has the stages of each puzzle. Returns `None` if it is empty.
    pub fn new(
        model: String,
        puzzles: String,
        trained_segments: Option<usize>,
        scores: &[Vec<StageScore>],
    ) -> Option<Self> {
        let first = scores.first()?;
        let is_trained = |score: &StageScore| match score.stage {
            StageKind::HighStep { segment, .. } => trained_segments.is_none_or(|count| segment < count),
            StageKind::LowStep { .. } => false,
            StageKind::Embedding | StageKind::Layer { .. } => true,
        };
        let answer_index = first.iter().rposition(is_trained)?;
        let summarize_stage = |index: usize| {
            let [mut accuracy, mut probability, mut gain] = [Mean::default(); 3];
            for stages in scores {
                accuracy.add(stages[index].is_correct.into());
                probability.add(stages[index].target_probability);
                gain.add(f64::from(stages[index].is_correct) - f64::from(stages[answer_index].is_correct));
            }
            StageSummary {
                stage: first[index].stage,
                best_legal_move: accuracy.estimate_proportion(),
                target_probability: probability.estimate_proportion(),
                gain: gain.difference(),
            }
        };
        let stages = (0..first.len()).map(summarize_stage).collect();
        Some(Self { model, puzzles, puzzle_count: scores.len(), trained_segments, answer_index, stages })
    }

    /// Twice the trained count, which shows whether an HRM gains from more segments.
    pub fn get_default_segments(trained_segments: Option<usize>) -> Option<usize> {
        trained_segments.map(|count| (2 * count).min(64))
    }
}
