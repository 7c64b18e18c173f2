//! A distribution over a position's legal moves as it is stored, and the figures that follow from it.

use std::fmt;

use plyglass_games::uci;
use serde::de::{Error, MapAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use shakmaty::uci::UciMove;

use super::MoveDistribution;

/// Smaller probabilities count as this one inside a logarithm, so that every figure is finite.
const MIN_PROBABILITY: f64 = 1e-30;
/// A probability may exceed 1 by the rounding error of an f32 softmax.
const MAX_PROBABILITY: f64 = 1.001;

/// −ln `probability`, in nats.
pub fn compute_log_loss(probability: f64) -> f64 {
    // Subtracting from zero avoids −0.
    0.0 - libm::log(probability.clamp(MIN_PROBABILITY, 1.0))
}

/// Each legal move's joint probability, in UCI order. In JSON it is an object keyed by UCI.
///
/// ```
/// use plyglass_eval::model::MoveProbabilities;
///
/// let moves: MoveProbabilities = serde_json::from_str(r#"{"d2d4": 0.25, "e2e4": 0.25}"#).unwrap();
/// assert_eq!(moves.find_rank(|played| played.to_string() == "e2e4"), Some(2));
/// assert_eq!(moves.compute_entropy(), 2f64.ln());
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct MoveProbabilities(Vec<(UciMove, f64)>);

/// Keeps seven significant digits, which is the precision of f32 logits and halves the length of the text.
impl From<&MoveDistribution> for MoveProbabilities {
    fn from(distribution: &MoveDistribution) -> Self {
        let round = |probability: f64| format!("{probability:.6e}").parse().expect("a formatted f64 parses");
        Self(distribution.iter().map(|(played, probability)| (uci(played), round(probability))).collect())
    }
}

impl MoveProbabilities {
    pub fn iter(&self) -> impl Iterator<Item = (UciMove, f64)> {
        self.0.iter().copied()
    }

    /// Returns `None` if `played` is not legal.
    pub fn find_probability(&self, played: UciMove) -> Option<f64> {
        self.iter().find(|&(other, _)| other == played).map(|(_, probability)| probability)
    }

    /// The mass on legal moves.
    pub fn compute_total(&self) -> f64 {
        self.iter().map(|(_, probability)| probability).sum()
    }

    /// The probabilities renormalized over the legal moves. They are uniform if every one is 0.
    pub fn iter_normalized(&self) -> impl Iterator<Item = (UciMove, f64)> {
        let total = self.compute_total();
        let uniform = 1.0 / self.0.len() as f64;
        self.iter().map(move |(played, probability)| (played, if total > 0.0 { probability / total } else { uniform }))
    }

    /// Likeliest first, and in UCI order among equals.
    pub fn rank_by_probability(&self) -> Vec<(UciMove, f64)> {
        let mut ranked = self.0.clone();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }

    /// The rank, from 1, of the likeliest move that `is_target` accepts. It is in the top k if its rank is at most k.
    pub fn find_rank(&self, is_target: impl Fn(UciMove) -> bool) -> Option<usize> {
        let targets = self.iter().enumerate().filter(|(_, (played, _))| is_target(*played));
        let (target_index, (_, target)) = targets.min_by(|(_, a), (_, b)| b.1.total_cmp(&a.1))?;
        let is_ahead =
            |&(index, (_, other)): &(usize, (UciMove, f64))| other > target || other == target && index < target_index;
        Some(1 + self.iter().enumerate().filter(is_ahead).count())
    }

    /// The renormalized probability of the likeliest move.
    pub fn compute_confidence(&self) -> f64 {
        self.iter_normalized().map(|(_, probability)| probability).fold(0.0, f64::max)
    }

    /// The entropy of the renormalized probabilities, in nats.
    pub fn compute_entropy(&self) -> f64 {
        self.iter_normalized().map(|(_, probability)| probability * compute_log_loss(probability)).sum()
    }

    /// KL(self ‖ other) of the renormalized probabilities, in nats. Returns `None` if the two have different moves.
    pub fn compute_kl_divergence(&self, other: &Self) -> Option<f64> {
        let has_same_moves = self.iter().map(|(played, _)| played).eq(other.iter().map(|(played, _)| played));
        let pairs = self.iter_normalized().zip(other.iter_normalized());
        let terms = pairs.map(|((_, p), (_, q))| p * (compute_log_loss(q) - compute_log_loss(p)));
        has_same_moves.then(|| terms.sum::<f64>().max(0.0))
    }
}

impl Serialize for MoveProbabilities {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

struct ProbabilitiesVisitor;

impl<'de> Visitor<'de> for ProbabilitiesVisitor {
    type Value = MoveProbabilities;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object that maps moves in UCI to probabilities from 0 to 1")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<MoveProbabilities, A::Error> {
        let mut entries = Vec::new();
        while let Some((played, probability)) = map.next_entry()? {
            if !(0.0..=MAX_PROBABILITY).contains(&probability) {
                return Err(A::Error::invalid_value(Unexpected::Float(probability), &self));
            }
            entries.push((played, probability));
        }
        entries.shrink_to_fit();
        Ok(MoveProbabilities(entries))
    }
}

impl<'de> Deserialize<'de> for MoveProbabilities {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ProbabilitiesVisitor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_probabilities([a, b, c]: [f64; 3]) -> serde_json::Result<MoveProbabilities> {
        serde_json::from_value(serde_json::json!({"a2a3": a, "b2b3": b, "c2c3": c}))
    }

    #[test]
    fn ties_rank_in_uci_order_and_the_best_accepted_move_counts() {
        let moves = parse_probabilities([0.2, 0.4, 0.2]).unwrap();
        let ranks = ["a2a3", "c2c3", "c2c3 a2a3", "c2c3 b2b3", "h2h3"]
            .map(|accepted| moves.find_rank(|played| accepted.contains(&played.to_string())));
        assert_eq!(ranks, [Some(2), Some(3), Some(2), Some(1), None]);
    }

    #[test]
    fn zero_probabilities_give_finite_figures() {
        let certain = parse_probabilities([1.0, 0.0, 0.0]).unwrap();
        let impossible = parse_probabilities([0.0; 3]).unwrap();
        assert_eq!(certain.compute_entropy(), 0.0);
        assert!((certain.compute_kl_divergence(&impossible).unwrap() - 3f64.ln()).abs() < 1e-12);
        assert!(impossible.compute_kl_divergence(&certain).unwrap().is_finite());
    }

    #[test]
    fn a_value_that_is_no_probability_is_refused() {
        assert!(parse_probabilities([0.5, -0.1, 0.1]).is_err() && parse_probabilities([2.0, 0.0, 0.0]).is_err());
    }
}
