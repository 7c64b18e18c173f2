//! The result of one puzzle.

use std::collections::BTreeMap;

use plyglass_games::notation::Token;
use plyglass_games::{Puzzle, PuzzleText, after, fen, uci};
use serde::{Deserialize, Serialize};
use shakmaty::Position;
use shakmaty::uci::UciMove;

use super::{Decoding, Grade, Grader, Settings};
use crate::Provenance;
use crate::model::MoveProbabilities;
use crate::statistics::pass_at_k;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Correct,
    /// Lichess accepts it, and the preset does not.
    AnotherMate,
    Wrong,
    Illegal,
    NoMove,
}

impl Outcome {
    pub const ALL: [Self; 5] = [Self::Correct, Self::AnotherMate, Self::Wrong, Self::Illegal, Self::NoMove];

    /// Samples are judged as text, so `e1h1` never castles.
    pub fn of(puzzle: &Puzzle, answer: Option<UciMove>) -> Self {
        let Some(answer) = answer else { return Self::NoMove };
        let position = puzzle.game.position();
        match answer.to_move(position).ok().filter(|&played| uci(played) == answer) {
            None => Self::Illegal,
            Some(played) if puzzle.accepted().any(|accepted| accepted == played) => Self::Correct,
            Some(played) if after(position, played).is_checkmate() => Self::AnotherMate,
            Some(_) => Self::Wrong,
        }
    }

    pub fn is_legal(self) -> bool {
        self <= Self::Wrong
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Correct => "correct",
            Self::AnotherMate => "another mate",
            Self::Wrong => "wrong",
            Self::Illegal => "illegal",
            Self::NoMove => "no move",
        }
    }
}

/// Figures from the model's probabilities, which have no sampling noise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probabilities {
    pub target_probability: f64,
    pub legal_probability: f64,
    pub best_legal_uci: UciMove,
    pub best_legal_outcome: Outcome,
    /// Whether the best legal move solved the puzzle by DeepMind's rule.
    pub whole_line: bool,
    /// How the samples were drawn, which decides the probability that one is correct.
    #[serde(default)]
    pub decoding: Decoding,
}

/// A row of `traces.jsonl`. It holds its puzzle, so a run can be read without the puzzle file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The puzzle's index among those kept.
    pub index: usize,
    #[serde(flatten)]
    pub puzzle: PuzzleText,
    pub fen: String,
    pub target_uci: UciMove,
    pub predicted_uci: Vec<Option<UciMove>>,
    pub generated_text: Vec<String>,
    pub outcomes: Vec<Outcome>,
    pub num_correct: usize,
    pub num_legal: usize,
    pub pass_at_k: BTreeMap<String, f64>,
    /// Absent for a solver that gives only samples, and for a model that reasons.
    #[serde(flatten)]
    pub probabilities: Option<Probabilities>,
    /// Present with `probabilities`, except in the records of releases that did not store it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub move_probabilities: Option<MoveProbabilities>,
    /// Whether each sample solved the whole line. Absent where a sample holds only the first move.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub whole_line_samples: Option<Vec<bool>>,
    /// For a model that reasons: how many tokens it generated in each sample.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace_tokens: Option<Vec<usize>>,
    /// For a model that reasons: whether each sample closed its reasoning and then gave a move.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub format_held: Option<Vec<bool>>,
    /// An engine's scores for its wrong moves, which are added after the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grade: Option<Grade>,
    pub prompt_tokens: usize,
    pub prompt_token_ids: Vec<Token>,
    /// The device that computed this record. A run that fell back to the CPU has two devices.
    pub device: Option<String>,
    #[serde(flatten)]
    pub provenance: Provenance,
}

impl Record {
    /// Judges samples, each a move as it was read and the text that it was read from.
    pub fn judge(index: usize, puzzle: &Puzzle, prompt: Vec<Token>, samples: Vec<(Option<UciMove>, String)>) -> Self {
        let (predicted_uci, generated_text): (Vec<_>, Vec<_>) = samples.into_iter().unzip();
        let outcomes: Vec<_> = predicted_uci.iter().map(|&answer| Outcome::of(puzzle, answer)).collect();
        let num_correct = outcomes.iter().filter(|&&outcome| outcome == Outcome::Correct).count();
        let pass = |k| Some((format!("pass@{k}"), pass_at_k(outcomes.len(), num_correct, k)?));
        Self {
            index,
            puzzle: puzzle.into(),
            fen: fen(puzzle.game.position()),
            target_uci: uci(puzzle.target()),
            predicted_uci,
            generated_text,
            num_correct,
            num_legal: outcomes.iter().filter(|outcome| outcome.is_legal()).count(),
            pass_at_k: Settings::list_reported_ks(outcomes.len()).filter_map(pass).collect(),
            outcomes,
            probabilities: None,
            move_probabilities: None,
            whole_line_samples: None,
            trace_tokens: None,
            format_held: None,
            grade: None,
            prompt_tokens: prompt.len(),
            prompt_token_ids: prompt,
            device: None,
            provenance: Provenance::default(),
        }
    }

    /// The length of each field that has an entry for every sample.
    pub fn iter_sample_counts(&self) -> impl Iterator<Item = usize> {
        let required = [self.outcomes.len(), self.predicted_uci.len(), self.generated_text.len()];
        let flags = [&self.whole_line_samples, &self.format_held].into_iter().flatten().map(Vec::len);
        required.into_iter().chain(flags).chain(self.trace_tokens.as_ref().map(Vec::len))
    }

    /// Whether `played` is the target, or another first move that the puzzle's file accepts.
    pub fn is_accepted(&self, played: UciMove) -> bool {
        played == self.target_uci
            || self.puzzle.alternatives.split_whitespace().any(|text| text.parse().ok() == Some(played))
    }

    /// The rank, from 1, of the likeliest accepted move among the legal moves.
    pub fn find_target_rank(&self) -> Option<usize> {
        self.move_probabilities.as_ref()?.find_rank(|played| self.is_accepted(played))
    }

    pub fn get_grader(&self) -> Option<&Grader> {
        Some(&self.grade.as_ref()?.grader)
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.outcomes.iter().filter(|&&other| other == outcome).count()
    }
}

#[test]
fn samples_are_judged_as_text() {
    use plyglass_games::GameText;
    for (fen, target, answer, expected) in [
        ("6k1/5ppp/p7/8/8/8/8/1R2R1K1 w - - 0 2", "e1e8", "e1e8", Outcome::Correct),
        ("6k1/5ppp/p7/8/8/8/8/1R2R1K1 w - - 0 2", "e1e8", "b1b8", Outcome::AnotherMate),
        ("4k3/8/8/8/8/8/8/4K2R w K - 0 1", "e1h1", "e1g1", Outcome::Correct),
        ("4k3/8/8/8/8/8/8/4K2R w K - 0 1", "e1g1", "e1h1", Outcome::Illegal),
        ("k7/8/8/8/8/8/K7/4R3 w - - 0 1", "e1g1", "e1h1", Outcome::Wrong),
        ("6nb/5Ppk/7p/7P/8/8/8/K7 w - - 0 1", "f7f8n", "f7f8", Outcome::Illegal),
    ] {
        let game = GameText { start: Some(fen.into()), moves: String::new() };
        let puzzle = PuzzleText { game, solution: target.into(), ..Default::default() }.try_into().unwrap();
        assert_eq!(Outcome::of(&puzzle, answer.parse().ok()), expected, "{answer} in {fen}");
    }
}
