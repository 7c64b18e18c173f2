//! Measuring candidate notations on known games.

use std::sync::Arc;

use plyglass_eval::model::{Cursor, ModelError, MoveDistribution, TreeDecoder};
use plyglass_games::Game;
use plyglass_games::notation::{Head, Notation, NotationKind, NotationSpec, Token};
use shakmaty::{Position, Role};

use crate::LocalPredictor;
use crate::checks::SAMPLING;
use crate::notation::NotationFiles;
use crate::predictor::Weights;

/// Common openings, whose words even a small word-level vocabulary has. White is to move in half of them.
const GAMES: [&str; 6] = [
    "e4 e5 Nf3 Nc6",
    "e4 e5 Nf3",
    "e4 e5 Nf3 Nc6 Bc4 Bc5 c3 Nf6 d3",
    "d4 Nf6 c4 e6",
    "d4 Nf6 c4 e6 Nf3 d5 Nc3",
    "d4 Nf6 c4 e6 Nf3 d5 Nc3 Be7 Bg5 O-O",
];
/// How many of [`GAMES`] every candidate is screened on.
const SCREENING_GAME_COUNT: usize = 2;
/// The least mass that a position contributes to a geometric mean.
const MASS_FLOOR: f64 = 1e-9;
/// A model has learned that a token does not occur if it gives it less than this fraction of a uniform probability.
const UNSEEN_TOKEN_FRACTION: f64 = 0.1;
/// The least fraction of the legal mass that counts as moving pieces.
const MIN_PIECE_FRACTION: f64 = 0.02;

#[derive(Clone)]
pub struct Candidate {
    /// The fields of the `notation.json` that states it.
    pub settings: NotationSpec,
    pub notation: Arc<dyn Notation>,
}

#[derive(Default, PartialEq, Eq, Hash)]
pub struct EncodedGame {
    prompt: Vec<Token>,
    /// The encodings of the legal moves.
    answers: Vec<Vec<Token>>,
}

/// A model's probabilities after one game in one notation.
#[derive(Clone)]
struct Measurement {
    settings: NotationSpec,
    game_index: usize,
    /// The probability on the first tokens of the legal moves.
    upper_bound: f64,
    reasoning_probability: f64,
    /// Absent if `upper_bound` was under the cutoff.
    moves: Option<MoveDistribution>,
}

fn compute_geometric_mean(masses: &[f64]) -> f64 {
    (masses.iter().map(|mass| mass.max(MASS_FLOOR).ln()).sum::<f64>() / masses.len() as f64).exp()
}

pub struct Probe {
    pub(super) decoder: TreeDecoder<LocalPredictor>,
    pub games: Vec<Game>,
    vocabulary_size: usize,
    logit_count: usize,
    reasoning_tokens: Vec<Token>,
    /// The highest probability on `reasoning_tokens` at the start of any answer so far.
    pub max_reasoning_probability: f64,
    /// Selection asks about a finalist's games several times, and each is a forward pass.
    measurements: Vec<Measurement>,
}

impl Probe {
    pub fn new(weights: &Weights, files: &NotationFiles) -> Self {
        Self {
            decoder: TreeDecoder::new(weights.predictor(), NotationKind::Lan.standard(), SAMPLING),
            games: GAMES.map(|movetext| Game::from_movetext(movetext).expect("the moves are legal")).into(),
            vocabulary_size: files.model_info.vocabulary,
            logit_count: files.model_info.label_count.unwrap_or(files.model_info.vocabulary),
            reasoning_tokens: files.protocol.list_unused_tokens().iter().map(|token| token.id).collect(),
            max_reasoning_probability: 0.0,
            measurements: Vec::new(),
        }
    }

    /// Whether the model has an embedding for each of `tokens`. A tokenizer can have more ids than its model.
    pub fn has_embeddings(&self, tokens: &[Token]) -> bool {
        tokens.iter().all(|&token| (token as usize) < self.vocabulary_size)
    }

    /// `None` if the model cannot read the prompt, or can write no legal move.
    fn encode_game(&mut self, candidate: &Candidate, game_index: usize) -> Option<EncodedGame> {
        self.decoder.notation = candidate.notation.clone();
        let game = &self.games[game_index];
        let prompt = self.decoder.fit_prompt(game).ok()?.tokens;
        let moves = game.position().legal_moves().into_iter();
        let encodings = moves.flat_map(|played| candidate.notation.list_move_encodings(game.position(), played));
        let answers: Vec<_> = encodings.map(|encoding| encoding.tokens).collect();
        let is_generated = candidate.notation.get_head() == Head::Vocabulary;
        let is_readable = self.has_embeddings(&prompt) && (!is_generated || self.has_embeddings(&answers.concat()));
        (is_readable && !answers.is_empty()).then_some(EncodedGame { prompt, answers })
    }

    /// The screening games' prompts and answers, or none if the vocabulary or the context rules `candidate` out.
    #[cfg(feature = "formats")]
    pub fn encode_screening_games(&mut self, candidate: &Candidate) -> Option<Vec<EncodedGame>> {
        (0..SCREENING_GAME_COUNT).map(|index| self.encode_game(candidate, index)).collect()
    }

    pub fn sum_probabilities(&self, cursor: Cursor, tokens: &[Token]) -> f64 {
        self.decoder.distribution(cursor).expect("it was requested").log_probability_of_any(tokens).exp()
    }

    /// Computes the legal moves' probabilities only if their first tokens have at least `cutoff`.
    ///
    /// Returns `None` if `candidate` cannot encode the game.
    async fn get_or_measure(
        &mut self,
        candidate: &Candidate,
        game_index: usize,
        cutoff: f64,
    ) -> Result<Option<Measurement>, ModelError> {
        let earlier = self.measurements.iter().find(|earlier| {
            let is_sufficient = earlier.moves.is_some() || earlier.upper_bound < cutoff;
            is_sufficient && earlier.game_index == game_index && earlier.settings == candidate.settings
        });
        if earlier.is_some() {
            return Ok(earlier.cloned());
        }
        let Some(EncodedGame { prompt, answers }) = self.encode_game(candidate, game_index) else { return Ok(None) };
        let mut first_tokens: Vec<_> = answers.iter().map(|tokens| tokens[0]).collect();
        first_tokens.sort_unstable();
        first_tokens.dedup();
        let start = self.decoder.reopen(&prompt);
        self.decoder.request_logits(start);
        if cutoff > 0.0 {
            self.decoder.compute().await?;
        }
        let mut moves = None;
        if cutoff == 0.0 || self.sum_probabilities(start, &first_tokens) >= cutoff {
            let query = self.decoder.add_move_query(start, self.games[game_index].position());
            self.decoder.compute().await?;
            moves = Some(self.decoder.get_move_distribution(&query));
        }
        let measurement = Measurement {
            settings: candidate.settings.clone(),
            game_index,
            upper_bound: self.sum_probabilities(start, &first_tokens),
            reasoning_probability: self.sum_probabilities(start, &self.reasoning_tokens),
            moves,
        };
        self.measurements.push(measurement.clone());
        Ok(Some(measurement))
    }

    /// The probability on legal moves after one game. If their first tokens have less than `cutoff`, it returns that
    /// upper bound instead.
    async fn measure_game(&mut self, candidate: &Candidate, game_index: usize, cutoff: f64) -> Result<f64, ModelError> {
        let Some(measurement) = self.get_or_measure(candidate, game_index, cutoff).await? else { return Ok(0.0) };
        let Measurement { upper_bound, reasoning_probability, moves, .. } = measurement;
        self.max_reasoning_probability = self.max_reasoning_probability.max(reasoning_probability);
        Ok(moves.filter(|_| upper_bound >= cutoff).map_or(upper_bound, |moves| moves.total()))
    }

    /// Each candidate's legal mass on the screening games.
    ///
    /// A candidate other than the first is pruned once it has less than `pruning_fraction` of the best mass on a game,
    /// and its result is then an estimate.
    pub async fn screen(&mut self, candidates: &[&Candidate], pruning_fraction: f64) -> Result<Vec<f64>, ModelError> {
        let mut masses = vec![Vec::new(); candidates.len()];
        let mut remaining: Vec<_> = (0..candidates.len()).collect();
        // In this order, consecutive prompts share most of their KV cache.
        for game_index in 0..SCREENING_GAME_COUNT {
            let mut best_mass: f64 = 0.0;
            for &index in &remaining {
                let mass = self.measure_game(candidates[index], game_index, best_mass * pruning_fraction).await?;
                best_mass = best_mass.max(mass);
                masses[index].push(mass);
            }
            remaining.retain(|&index| index == 0 || masses[index][game_index] >= best_mass * pruning_fraction);
        }
        Ok(masses.iter().map(|masses| compute_geometric_mean(masses)).collect())
    }

    /// Whether the model puts [`MIN_PIECE_FRACTION`] of its legal mass on pieces other than pawns, in some game.
    ///
    /// A pawn's move in SAN is also half of a move in UCI, which a weak UCI model often writes.
    pub async fn moves_pieces(&mut self, candidate: &Candidate) -> Result<bool, ModelError> {
        for game_index in 0..GAMES.len() {
            let measurement = self.get_or_measure(candidate, game_index, 0.0).await?;
            let Some(moves) = measurement.and_then(|measurement| measurement.moves) else { continue };
            let piece_moves = moves.iter().filter(|(played, _)| played.role() != Role::Pawn);
            if piece_moves.map(|entry| entry.1).sum::<f64>() >= MIN_PIECE_FRACTION * moves.total() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The geometric mean of the legal mass over the games that `candidate` can encode.
    ///
    /// An arithmetic mean would give half the score to a notation that is right only on Black's moves.
    pub async fn measure(&mut self, candidate: &Candidate) -> Result<f64, ModelError> {
        let mut masses = Vec::new();
        for game_index in 0..GAMES.len() {
            if self.encode_game(candidate, game_index).is_some() {
                masses.push(self.measure_game(candidate, game_index, 0.0).await?);
            }
        }
        Ok(if masses.is_empty() { 0.0 } else { compute_geometric_mean(&masses) })
    }

    /// The legal mass of a model whose logits are all equal.
    pub fn compute_uniform_mass(&mut self, candidate: &Candidate) -> f64 {
        let answers = self.encode_game(candidate, 0).unwrap_or_default().answers;
        answers.iter().map(|tokens| (self.logit_count as f64).powi(-(tokens.len() as i32))).sum()
    }

    /// Whether the model has learned that some token of `candidate`'s prompt does not occur where it stands.
    pub async fn has_unseen_token(&mut self, candidate: &Candidate) -> Result<bool, ModelError> {
        let predicts_prompt =
            self.decoder.get_shape().extends_prompts && candidate.notation.get_head() == Head::Vocabulary;
        let Some(EncodedGame { prompt, .. }) = self.encode_game(candidate, 0).filter(|_| predicts_prompt) else {
            return Ok(false);
        };
        let start = self.decoder.reopen(&prompt[..1]);
        let path = self.decoder.add_path(start, &prompt[1..]);
        self.decoder.compute().await?;
        let threshold = UNSEEN_TOKEN_FRACTION / self.logit_count as f64;
        Ok(path.into_iter().any(|(cursor, token)| self.sum_probabilities(cursor, &[token]) < threshold))
    }
}
