//! The two queries about a position: the probability of each legal move, and sampled answers.

use plyglass_games::notation::{MoveEncoding, Token};
use plyglass_games::{list_legal_moves, uci};
use shakmaty::uci::UciMove;
use shakmaty::{Chess, Move};

use super::distribution::{find_argmax, log_sum_exp};
use super::{Cursor, ModelError, Predictor, Sampling, SeededRng, TreeDecoder};

/// A position whose tree of legal moves follows its prompt.
pub struct MoveQuery {
    pub position: Chess,
    pub start: Cursor,
    /// Each legal move in UCI order, with those of its encodings that fit in an answer.
    moves: Vec<(Move, Vec<MoveTokenPath>)>,
}

struct MoveTokenPath {
    /// Each token with the cursor that predicts it.
    steps: Vec<(Cursor, Token)>,
    /// The cursor after the last token, where a terminator token must follow.
    terminator: Option<Cursor>,
}

/// Each legal move's joint probability.
#[derive(Clone)]
pub struct MoveDistribution {
    /// In UCI order.
    moves: Vec<Move>,
    logarithms: Vec<f64>,
}

impl MoveDistribution {
    pub fn iter(&self) -> impl Iterator<Item = (Move, f64)> {
        self.moves.iter().copied().zip(self.logarithms.iter().copied().map(libm::exp))
    }

    /// Likeliest first.
    pub fn rank_by_probability(&self) -> Vec<(UciMove, f64)> {
        let mut ranked: Vec<_> = self.iter().map(|(played, probability)| (uci(played), probability)).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }

    /// The mass on legal moves.
    pub fn total(&self) -> f64 {
        self.iter().map(|(_, probability)| probability).sum()
    }

    /// The likeliest legal move, and the first in UCI order among equals.
    pub fn best(&self) -> Option<Move> {
        self.moves.get(find_argmax(&self.logarithms)).copied()
    }

    /// The moves to draw from, after top-k and top-p are applied to the renormalized legal moves.
    pub fn truncate(&self, sampling: &Sampling) -> Self {
        let mut truncated = self.clone();
        sampling.truncate(&mut truncated.logarithms);
        truncated
    }

    /// A legal move, in proportion to its probability.
    pub fn sample(&self, rng: &mut SeededRng) -> Option<Move> {
        rng.sample(&self.logarithms).map(|index| self.moves[index])
    }
}

/// An answer being written.
pub struct PartialSequence<'a> {
    pub tokens: Vec<Token>,
    query: &'a MoveQuery,
    /// Where the next token comes from, until the answer is complete.
    cursor: Option<Cursor>,
    rng: Option<SeededRng>,
}

impl MoveQuery {
    /// Without `rng`, decoding is greedy.
    pub fn start_sequence(&self, rng: Option<SeededRng>) -> PartialSequence<'_> {
        PartialSequence { tokens: Vec::new(), query: self, cursor: Some(self.start), rng }
    }
}

impl<P: Predictor> TreeDecoder<P> {
    /// Requests the logits at every cursor that the legal moves' encodings pass through.
    pub fn add_move_query(&mut self, start: Cursor, position: &Chess) -> MoveQuery {
        self.request_logits(start);
        let max_length = self.answer_length();
        let moves = list_legal_moves(position).into_iter().map(|played| {
            let encodings = self.notation.list_move_encodings(position, played);
            let fitting = encodings.iter().filter(|encoding| encoding.tokens.len() <= max_length);
            (played, fitting.map(|encoding| self.add_move_path(start, encoding)).collect())
        });
        MoveQuery { position: position.clone(), start, moves: moves.collect() }
    }

    fn add_move_path(&mut self, start: Cursor, encoding: &MoveEncoding) -> MoveTokenPath {
        let steps = self.add_path(start, &encoding.tokens);
        let last_step = steps.last().filter(|_| encoding.needs_terminator);
        let terminator = last_step.map(|&(cursor, token)| self.step(cursor, token));
        if let Some(cursor) = terminator {
            self.request_logits(cursor);
        }
        MoveTokenPath { steps, terminator }
    }

    /// Each token with the cursor that predicts it. The logits at those cursors are requested.
    pub fn add_path(&mut self, start: Cursor, tokens: &[Token]) -> Vec<(Cursor, Token)> {
        let mut path: Vec<(Cursor, Token)> = Vec::with_capacity(tokens.len());
        for &token in tokens {
            let cursor = path.last().map_or(start, |&(cursor, previous)| self.step(cursor, previous));
            self.request_logits(cursor);
            path.push((cursor, token));
        }
        path
    }

    /// Call [`compute`](Self::compute) between [`add_move_query`](Self::add_move_query) and this.
    pub fn get_move_distribution(&self, query: &MoveQuery) -> MoveDistribution {
        let get_distribution = |cursor| self.distribution(cursor).expect("computed since it was requested");
        let compute_log_probability = |MoveTokenPath { steps, terminator }: &MoveTokenPath| {
            let joint: f64 = steps.iter().map(|&(cursor, token)| get_distribution(cursor).log_probability(token)).sum();
            let terminators = self.notation.get_terminator_tokens();
            joint + terminator.map_or(0.0, |cursor| get_distribution(cursor).log_probability_of_any(terminators))
        };
        let sum_paths = |(played, paths): &(Move, Vec<MoveTokenPath>)| {
            let logarithms: Vec<_> = paths.iter().map(compute_log_probability).collect();
            (*played, log_sum_exp(logarithms.into_iter()))
        };
        let (moves, logarithms) = query.moves.iter().map(sum_paths).unzip();
        MoveDistribution { moves, logarithms }
    }

    /// Generates every sequence to its end. Unless `full_generation`, a causal model stops once its move is final.
    ///
    /// Logits that were requested earlier are computed in its first pass, if it needs one.
    pub async fn complete(
        &mut self,
        sequences: &mut [PartialSequence<'_>],
        full_generation: bool,
    ) -> Result<(), ModelError> {
        loop {
            sequences.iter_mut().for_each(|sequence| self.advance(sequence, full_generation));
            if sequences.iter().all(|sequence| sequence.cursor.is_none()) {
                return Ok(());
            }
            self.compute().await?;
        }
    }

    /// Generates as far as the computed distributions allow.
    fn advance(&mut self, sequence: &mut PartialSequence, full_generation: bool) {
        while let Some(cursor) = sequence.cursor {
            let Some(distribution) = self.distribution(cursor) else { return self.request_logits(cursor) };
            let token = sequence.rng.as_mut().map_or_else(|| distribution.argmax(), |rng| distribution.sample(rng));
            sequence.tokens.push(token);
            let is_final =
                || !full_generation && self.notation.read(&sequence.query.position, &sequence.tokens).is_final;
            let stops = self.is_causal() && (Some(token) == self.notation.end() || is_final());
            sequence.cursor =
                (!stops && sequence.tokens.len() < self.answer_length()).then(|| self.step(cursor, token));
        }
    }
}
