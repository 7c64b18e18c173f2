//! How bad a run's wrong moves are, by an engine's evaluations.

use std::collections::BTreeMap;

use plyglass_games::{ChessError, Game, Puzzle};
use serde::{Deserialize, Serialize};
use shakmaty::Position;
use shakmaty::uci::UciMove;

use super::{Average, Outcome, PuzzleLayout, PuzzleWeights, Record};
use crate::engine_output::{EngineScore, MainLine};
use crate::statistics::{Estimate, Mean};

/// Lichess's slope of the logistic curve from centipawns to win probability.
const WIN_SLOPE: f64 = 0.003_682_08;
/// Lichess's thresholds, in win probability lost.
const INACCURACY_LOSS: f64 = 0.05;
const MISTAKE_LOSS: f64 = 0.10;
const BLUNDER_LOSS: f64 = 0.15;

/// The engine that graded a record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grader {
    /// The name that the engine reports.
    pub engine: String,
    /// What follows `go`, such as `nodes 20000`.
    pub go: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grade {
    #[serde(flatten)]
    pub grader: Grader,
    /// The solver's score after each of [`Record::list_moves_to_grade`], keyed by UCI.
    pub centipawns: BTreeMap<String, i32>,
}

impl Grade {
    /// Lichess clamps a score to this magnitude, and gives it to a mate.
    pub const MAX_CENTIPAWNS: i32 = 1000;

    /// The score in centipawns for the side that made the last move of `game`.
    ///
    /// `reply` is an engine's search of the last position, or `None` if the game is over.
    pub fn score_last_move(game: &Game, reply: Option<&MainLine>) -> i32 {
        match reply.map(|reply| reply.score) {
            Some(EngineScore::Centipawns(centipawns)) => -centipawns.clamp(-Self::MAX_CENTIPAWNS, Self::MAX_CENTIPAWNS),
            Some(EngineScore::Mate(1..)) => -Self::MAX_CENTIPAWNS,
            Some(EngineScore::Mate(_)) => Self::MAX_CENTIPAWNS,
            None if game.position().is_checkmate() => Self::MAX_CENTIPAWNS,
            None => 0,
        }
    }

    fn get_win_probability(&self, played: UciMove) -> Option<f64> {
        Some(compute_win_probability(*self.centipawns.get(&played.to_string())?))
    }
}

pub fn compute_win_probability(centipawns: i32) -> f64 {
    1.0 / (1.0 + libm::exp(-WIN_SLOPE * f64::from(centipawns)))
}

impl Record {
    /// Each of [`Self::list_moves_to_grade`] in UCI, with the puzzle's game after it.
    pub fn list_games_to_grade(&self) -> Result<Vec<(String, Game)>, ChessError> {
        let puzzle = Puzzle::try_from(self.puzzle.clone())?;
        let mut games = Vec::new();
        for text in self.list_moves_to_grade().iter().map(UciMove::to_string) {
            let mut game = puzzle.game.clone();
            game.play_text(&text)?;
            games.push((text, game));
        }
        Ok(games)
    }

    fn iter_wrong_samples(&self) -> impl Iterator<Item = UciMove> {
        let samples = self.predicted_uci.iter().zip(&self.outcomes);
        samples.filter_map(|(&played, &outcome)| played.filter(|_| outcome == Outcome::Wrong))
    }

    fn find_wrong_best_move(&self) -> Option<UciMove> {
        let probabilities = self.probabilities.as_ref()?;
        (probabilities.best_legal_outcome == Outcome::Wrong).then_some(probabilities.best_legal_uci)
    }

    /// The distinct wrong moves among the samples and the best legal move, and then the target. Empty if none is wrong.
    pub fn list_moves_to_grade(&self) -> Vec<UciMove> {
        let mut moves = Vec::new();
        for played in self.iter_wrong_samples().chain(self.find_wrong_best_move()) {
            if !moves.contains(&played) {
                moves.push(played);
            }
        }
        if !moves.is_empty() {
            moves.push(self.target_uci);
        }
        moves
    }

    /// The win probability after the target less that after `played`, and at least 0. `None` unless both are graded.
    pub fn compute_win_probability_lost(&self, played: UciMove) -> Option<f64> {
        let grade = self.grade.as_ref()?;
        Some((grade.get_win_probability(self.target_uci)? - grade.get_win_probability(played)?).max(0.0))
    }
}

/// Means over some wrong moves.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ErrorSeverity {
    pub moves: usize,
    pub win_probability_lost: Estimate,
    pub blunders: Estimate,
    pub mistakes: Estimate,
    pub inaccuracies: Estimate,
}

impl ErrorSeverity {
    /// Returns `None` if `list_moves` gives no graded move for any record.
    fn measure(records: &[&Record], weights: &PuzzleWeights, list_moves: fn(&Record) -> Vec<UciMove>) -> Option<Self> {
        let list_losses = |index: usize| {
            let moves = list_moves(records[index]).into_iter();
            Some(moves.filter_map(|played| records[index].compute_win_probability_lost(played)).collect::<Vec<_>>())
        };
        let clusters: Vec<_> = weights.collect_clusters(list_losses).iter().map(|losses| losses.concat()).collect();
        let estimate_mean = |get_value: fn(f64) -> f64| {
            let mut mean = Mean::default();
            for losses in &clusters {
                mean.add_cluster(losses.len() as f64, losses.iter().copied().map(get_value).sum());
            }
            mean.estimate_proportion()
        };
        let move_count = clusters.iter().map(Vec::len).sum();
        (move_count > 0).then(|| Self {
            moves: move_count,
            win_probability_lost: estimate_mean(|loss| loss),
            blunders: estimate_mean(|loss| (loss >= BLUNDER_LOSS).into()),
            mistakes: estimate_mean(|loss| (MISTAKE_LOSS..BLUNDER_LOSS).contains(&loss).into()),
            inaccuracies: estimate_mean(|loss| (INACCURACY_LOSS..MISTAKE_LOSS).contains(&loss).into()),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct GradingSummary {
    #[serde(flatten)]
    pub grader: Grader,
    /// How many puzzles `grader` has graded.
    pub puzzles: usize,
    /// Over the samples that are legal and wrong.
    pub wrong_samples: Option<ErrorSeverity>,
    pub wrong_best_legal_moves: Option<ErrorSeverity>,
}

impl GradingSummary {
    /// Covers the records that have the first grader among `records`. Returns `None` if none is graded.
    pub(super) fn new(records: &[&Record]) -> Option<Self> {
        let grader = records.iter().find_map(|record| record.get_grader())?;
        let graded: Vec<_> = records.iter().copied().filter(|record| record.get_grader() == Some(grader)).collect();
        let weights = PuzzleLayout::from_records(graded.iter().copied()).assign_weights(Average::Micro);
        let measure = |list_moves| ErrorSeverity::measure(&graded, &weights, list_moves);
        Some(Self {
            grader: grader.clone(),
            puzzles: graded.len(),
            wrong_samples: measure(|record| record.iter_wrong_samples().collect()),
            wrong_best_legal_moves: measure(|record| record.find_wrong_best_move().into_iter().collect()),
        })
    }
}

#[test]
fn only_legal_wrong_samples_are_graded_and_a_better_move_loses_nothing() {
    let puzzle = plyglass_games::PuzzleText { solution: "e2e4".into(), ..Default::default() }.try_into().unwrap();
    let samples = ["e2e4", "g2g4", "g2g4", "d2d4", "e2e5", "none"].map(|text| (text.parse().ok(), text.into()));
    let mut record = Record::judge(0, &puzzle, Vec::new(), samples.into());
    let moves: Vec<_> = record.list_moves_to_grade().iter().map(UciMove::to_string).collect();
    assert_eq!(moves, ["g2g4", "d2d4", "e2e4"]);
    assert_eq!(GradingSummary::new(&[&record]), None);

    let grader = Grader { engine: "a".into(), go: "depth 1".into() };
    record.grade = Some(Grade { grader, centipawns: moves.into_iter().zip([-300, 40, 0]).collect() });
    let severity = GradingSummary::new(&[&record]).unwrap().wrong_samples.unwrap();
    // Lichess gives 24.887% at −300 centipawns.
    assert!((severity.win_probability_lost.value - 2.0 * (0.5 - 0.248_87) / 3.0).abs() < 1e-5, "{severity:?}");
    assert_eq!((severity.moves, severity.blunders.value, severity.mistakes.value), (3, 2.0 / 3.0, 0.0));
}
