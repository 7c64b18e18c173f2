//! Tree decoding and puzzle evaluation against a fake causal predictor.

use plyglass_games::notation::{Lan, NotationKind, Token};
use plyglass_games::{Game, GameText, Puzzle, PuzzleText};
use pollster::block_on;

use super::*;
use crate::tactics::{Decoding, Outcome, Record, Schedule, Settings, evaluate, evaluate_with_schedule};

const VOCABULARY_SIZE: usize = 81;
const PREFERRED_LOGIT: f32 = 4.0;
/// White mates with `e1e8` or `b1b8`, and Black can first play `a7a6` or `a6a5`.
const TWO_MATES_FEN: &str = "6k1/p4ppp/8/8/8/8/8/1R2R1K1 w - - 0 1";

/// Gives [`PREFERRED_LOGIT`] to the next token of `script` while a sequence is its prefix, and 0 to every other token.
struct FakePredictor {
    script: Vec<Token>,
    context: usize,
    /// For each token given so far, the sequence that it ends.
    sequences: Vec<Vec<Token>>,
}

impl Predictor for FakePredictor {
    fn shape(&self) -> Shape {
        Shape { causal: true, extends_prompts: true, context: self.context }
    }

    fn truncate(&mut self, count: usize) {
        self.sequences.truncate(count);
    }

    async fn forward_causal(
        &mut self,
        tokens: &[Token],
        parents: &[TokenParent],
        logit_indices: &[u32],
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        let first = self.sequences.len();
        for (&token, parent) in tokens.iter().zip(parents) {
            let prefix: &[Token] = match *parent {
                TokenParent::PromptStart => &[],
                TokenParent::InPrompt => self.sequences.last().unwrap(),
                TokenParent::After(index) => &self.sequences[index as usize],
            };
            let sequence = [prefix, &[token]].concat();
            assert!(!self.sequences.contains(&sequence), "{sequence:?} was computed twice");
            self.sequences.push(sequence);
        }
        let compute_logits = |&index: &u32| {
            let mut logits = vec![0.0; VOCABULARY_SIZE];
            if let Some(&[next, ..]) = self.script.strip_prefix(&self.sequences[first + index as usize][..]) {
                logits[next as usize] = PREFERRED_LOGIT;
            }
            logits
        };
        Ok(logit_indices.iter().map(compute_logits).collect())
    }

    async fn forward_bidirectional(
        &mut self,
        _: &[Vec<Token>],
        _: usize,
        _: Option<usize>,
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        unreachable!("the predictor is causal")
    }
}

fn build_model(script: &str, context: usize) -> TreeDecoder<FakePredictor> {
    let predictor = FakePredictor { script: Lan::tokenize(&format!("<bos>{script}")), context, sequences: Vec::new() };
    TreeDecoder::new(predictor, NotationKind::Lan.standard(), Sampling::default())
}

fn create_puzzle(solution: &str) -> Puzzle {
    let game = GameText { start: Some(TWO_MATES_FEN.into()), moves: String::new() };
    Puzzle::try_from(PuzzleText { game, solution: solution.into(), ..PuzzleText::default() }).unwrap()
}

fn evaluate_puzzle(script: &str, solution: &str, settings: Settings) -> Record {
    let puzzle = create_puzzle(solution);
    block_on(evaluate(&mut build_model(script, 512), &[(0, &puzzle)], &settings)).unwrap().remove(0)
}

#[test]
fn a_move_probability_is_the_product_of_its_token_probabilities() {
    let mut model = build_model("Pe2e4 Pe7e5", 512);
    let weight = f64::from(PREFERRED_LOGIT).exp();
    let expected = (weight / (weight + 80.0)).powi(3);
    // The second game reuses the first one's prompt.
    for (movetext, best) in [("", "e2e4"), ("e4", "e7e5")] {
        let game = Game::from_movetext(movetext).unwrap();
        let prediction = block_on(model.predict_move(&game, None)).unwrap();
        assert_eq!(prediction.chosen.to_string(), best);
        assert_eq!(prediction.diagnostics.raw_greedy, Some(prediction.chosen));
        assert_eq!(prediction.candidates.len(), 20);
        assert!((prediction.candidates[0].1 - expected).abs() < 1e-6);
    }
}

#[test]
fn top_k_and_top_p_change_samples_only() {
    // The likeliest tokens write an illegal move, so truncating tokens would leave no legal one.
    let evaluate_with = |top_k, top_p, decoding| {
        let sampling = Sampling { top_k, top_p, ..Sampling::default() };
        evaluate_puzzle("Re1h8", "e1e8", Settings { sampling, decoding, ..Settings::default() })
    };
    let expected = evaluate_with(None, None, Decoding::Free).probabilities.unwrap();
    for (top_k, top_p) in [(Some(1), None), (None, Some(0.01))] {
        let free = evaluate_with(top_k, top_p, Decoding::Free);
        assert_eq!(free.probabilities.as_ref(), Some(&expected));
        assert_eq!(free.outcomes, [Outcome::Illegal; 16]);
        let legal = evaluate_with(top_k, top_p, Decoding::Legal);
        assert_eq!(legal.probabilities, evaluate_with(None, None, Decoding::Legal).probabilities);
        assert_eq!(legal.predicted_uci, [Some(expected.best_legal_uci); 16]);
    }
}

#[test]
fn the_success_probability_follows_the_decoding() {
    assert_eq!(Decoding::Free.compute_success_probability(0.125, 0.5), 0.125);
    assert_eq!(Decoding::Legal.compute_success_probability(0.125, 0.5), 0.25);
    assert_eq!(Decoding::Legal.compute_success_probability(0.0, 0.0), 0.0);
}

#[test]
fn whole_line_accepts_a_different_move_only_if_it_mates() {
    for (script, solution, expected) in [
        ("Re1e8", "e1e8", true),
        ("Rb1b8", "e1e8", true),
        ("Rb1b7", "e1e8", false),
        ("Rb1b8", "g1h1 a7a6 e1e8", true),
        ("Kg1h1 Pa7a6 Re1e8", "g1h1 a7a6 e1e8", true),
        ("Kg1h1 Pa7a6 Rb1b8", "g1h1 a7a6 e1e8", true),
        ("Kg1h1 Pa7a6 Rb1b7", "g1h1 a7a6 e1e8", false),
        ("Kg1h1 Pa7a6 Rb1b8", "g1h1 a7a6 h1g1 a6a5 e1e8", true),
        ("Kg1h1 Pa7a6 Kh1g1 Pa6a5 Rb1b8", "g1h1 a7a6 h1g1 a6a5 e1e8", true),
        ("Kg1h1 Pa7a6 Kh1g1 Pa6a5 Rb1b7", "g1h1 a7a6 h1g1 a6a5 e1e8", false),
    ] {
        let record = evaluate_puzzle(script, solution, Settings::default());
        assert_eq!(record.probabilities.unwrap().whole_line, expected, "{script} for {solution}");
    }
}

#[test]
fn the_speculative_schedule_gives_the_same_record() {
    let solution = "g1h1 a7a6 h1g1 a6a5 e1e8";
    let puzzle = create_puzzle(solution);
    // With full generation, greedy samples pass through the nodes of the line's later prompts.
    let greedy = Sampling { top_k: Some(1), ..Sampling::default() };
    for script in ["Kg1h1 Pa7a6 Kh1g1 Pa6a5 Re1e8", "Kg1h1 Pa7a6 Rb1b7", "Rb1b7"] {
        for settings in [
            Settings::default(),
            Settings { decoding: Decoding::Legal, ..Settings::default() },
            Settings { full_generation: true, sampling: greedy, ..Settings::default() },
        ] {
            let mut model = build_model(script, 512);
            let records =
                block_on(evaluate_with_schedule(&mut model, &[(0, &puzzle)], &settings, Schedule::Speculative));
            assert_eq!(records.unwrap(), [evaluate_puzzle(script, solution, settings)], "{script} with {settings:?}");
        }
    }
}

#[test]
fn a_prompt_never_loses_all_of_its_plies() {
    let game = Game::from_movetext("e4 e5 Nf3 Nc6").unwrap();
    let expected = Prompt { tokens: Lan::tokenize("<bos>Ng1f3 Nb8c6"), dropped_plies: 2 };
    assert_eq!(build_model("", 27).fit_prompt(&game), Ok(expected));
    for context in [8, 26] {
        let error = block_on(build_model("", context).predict_move(&game, None)).unwrap_err();
        let expected = PromptError::ContextTooShort { context, required: 27 };
        assert!(matches!(error, ModelError::Prompt(actual) if actual == expected));
    }
    assert_eq!(compute_min_context(&*NotationKind::Lan.standard(), 20), 34);
}
