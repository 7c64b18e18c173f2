//! From logits to the probabilities of the next token.

use plyglass_games::notation::Token;
use plyglass_kernels::compute_softmax_numerators;
use serde::{Deserialize, Serialize};

use super::{ModelError, SeededRng};

/// How tokens are sampled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sampling {
    pub temperature: f64,
    pub top_k: Option<usize>,
    pub top_p: Option<f64>,
    /// The most tokens in an answer, and an HRM's number of slots.
    pub new_tokens: usize,
    /// How many segments an HRM runs, if not its `halt_max_steps`.
    pub segments: Option<usize>,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { temperature: 1.0, top_k: None, top_p: None, new_tokens: 20, segments: None }
    }
}

/// A board's moves from one square.
const BLOCK: usize = 64;

impl Sampling {
    /// Sets to −∞ each log-weight that top-k, and then top-p, excludes. The weights need not sum to 1.
    ///
    /// Among equal weights, the lower index is kept first.
    pub(super) fn truncate(&self, log_weights: &mut [f64]) {
        if !self.is_truncated() {
            return;
        }
        let mut order: Vec<usize> = (0..log_weights.len()).collect();
        order.sort_by(|&a, &b| log_weights[b].total_cmp(&log_weights[a]));
        let mut kept_count = order.len().min(self.top_k.unwrap_or(usize::MAX));
        if let (Some(top_p), Some(&best)) = (self.top_p, order.first()) {
            let get_weight = |&index: &usize| libm::exp(log_weights[index] - log_weights[best]);
            let threshold = top_p * order[..kept_count].iter().map(get_weight).sum::<f64>();
            let mut cumulative = 0.0;
            for (rank, index) in order[..kept_count].iter().enumerate() {
                cumulative += get_weight(index);
                if cumulative >= threshold {
                    kept_count = rank + 1;
                    break;
                }
            }
        }
        for &index in &order[kept_count..] {
            log_weights[index] = f64::NEG_INFINITY;
        }
    }

    fn is_truncated(&self) -> bool {
        self.top_k.is_some() || self.top_p.is_some()
    }
}

/// A model's distribution over the next token, at a temperature. Top-k and top-p affect [`sample`](Self::sample) only.
pub struct Distribution {
    logits: Vec<f32>,
    max_logit: f32,
    temperature: f64,
    /// The logarithm of the softmax's denominator.
    log_total: f64,
    /// The softmax's numerators, which are zero where top-k or top-p excludes a token.
    weights: Vec<f32>,
    /// The sum of each [`BLOCK`] weights, if a block is sampled first.
    block_weights: Option<Vec<f32>>,
}

/// Folds `values` in eight independent lanes, which the compiler vectorizes, and then folds the lanes.
fn fold_lanes(values: &[f32], initial: f32, fold: impl Fn(f32, f32) -> f32) -> f32 {
    let (vectors, rest) = values.as_chunks::<8>();
    let mut lanes = [initial; 8];
    for vector in vectors {
        for (lane, &value) in lanes.iter_mut().zip(vector) {
            *lane = fold(*lane, value);
        }
    }
    lanes.iter().chain(rest).copied().fold(initial, fold)
}

pub(super) fn find_maximum(values: &[f32]) -> f32 {
    fold_lanes(values, f32::NEG_INFINITY, |maximum, value| if maximum < value { value } else { maximum })
}

fn iter_block_sums(weights: &[f32]) -> impl Iterator<Item = f32> {
    weights.chunks(BLOCK).map(|block| fold_lanes(block, 0.0, |sum, weight| sum + weight))
}

impl Distribution {
    pub fn new(logits: &[f32], sampling: &Sampling) -> Result<Self, ModelError> {
        // Unlike `all`, a fold without an early exit is vectorized.
        if !logits.iter().fold(true, |is_finite, logit| is_finite & logit.is_finite()) {
            return Err(ModelError::NonFiniteLogits);
        }
        let max_logit = find_maximum(logits);
        let temperature = sampling.temperature;
        let weights = compute_softmax_numerators(logits, max_logit, (temperature.recip() as f32).min(f32::MAX));
        let log_total = libm::log(iter_block_sums(&weights).map(f64::from).sum());
        let mut distribution =
            Self { logits: logits.to_vec(), max_logit, temperature, log_total, weights, block_weights: None };
        if sampling.is_truncated() {
            distribution.exclude_tokens(sampling);
        }
        Ok(distribution)
    }

    fn exclude_tokens(&mut self, sampling: &Sampling) {
        let mut log_weights: Vec<_> = self.iter_log_probabilities().collect();
        sampling.truncate(&mut log_weights);
        for (weight, log_weight) in self.weights.iter_mut().zip(log_weights) {
            if log_weight == f64::NEG_INFINITY {
                *weight = 0.0;
            }
        }
    }

    fn iter_log_probabilities(&self) -> impl Iterator<Item = f64> {
        (0..self.logits.len() as Token).map(|token| self.log_probability(token))
    }

    /// Samples a block, and then a token in it. Gumbel noise for every move would cost as much as a board's forward pass.
    pub fn with_block_sampling(self) -> Self {
        let block_weights = Some(iter_block_sums(&self.weights).collect());
        Self { block_weights, ..self }
    }

    /// Every token with its probability, likeliest first.
    pub fn rank_by_probability(&self) -> Vec<(Token, f64)> {
        let mut ranked: Vec<_> = (0..).zip(self.iter_log_probabilities().map(libm::exp)).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }

    /// −∞ for a token that the tokenizer has and the model's output layer lacks.
    pub fn log_probability(&self, token: Token) -> f64 {
        let Some(&logit) = self.logits.get(token as usize) else { return f64::NEG_INFINITY };
        (f64::from(logit) - f64::from(self.max_logit)) / self.temperature - self.log_total
    }

    pub fn log_probability_of_any(&self, tokens: &[Token]) -> f64 {
        log_sum_exp(tokens.iter().map(|&token| self.log_probability(token)))
    }

    pub fn argmax(&self) -> Token {
        self.logits.iter().position(|&logit| logit == self.max_logit).unwrap_or_default() as Token
    }

    pub fn sample(&self, rng: &mut SeededRng) -> Token {
        let mut range = 0..self.weights.len();
        if let Some(weights) = &self.block_weights {
            let block = rng.sample_weights(weights, |block| libm::log(weights[block].into()));
            range.start = BLOCK * block.expect("some block has a nonzero probability");
            range.end = range.end.min(range.start + BLOCK);
        }
        let first = range.start;
        let index = rng.sample_weights(&self.weights[range], |index| self.log_probability((first + index) as Token));
        (first + index.expect("some token has a nonzero probability")) as Token
    }
}

/// ln Σ eˣ in f64, with no underflow. It is −∞ for no terms, and exact for one.
pub(super) fn log_sum_exp(logarithms: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = logarithms.clone().fold(f64::NEG_INFINITY, f64::max);
    if largest == f64::NEG_INFINITY {
        return largest;
    }
    largest + libm::log(logarithms.map(|value| libm::exp(value - largest)).sum())
}

pub(super) fn find_argmax(values: &[f64]) -> usize {
    (1..values.len()).fold(0, |best, index| if values[index] > values[best] { index } else { best })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compute_percentages(sampling: Sampling) -> Vec<f64> {
        let distribution = Distribution::new(&[0.1f32, 0.6, 0.3].map(f32::ln), &sampling).unwrap();
        (0..3).map(|token| (distribution.log_probability(token).exp() * 100.0).round()).collect()
    }

    #[test]
    fn only_the_temperature_changes_probabilities() {
        let plain = Sampling::default();
        assert_eq!(compute_percentages(plain), [10.0, 60.0, 30.0]);
        assert_eq!(compute_percentages(Sampling { temperature: 0.5, ..plain }), [2.0, 78.0, 20.0]);
        assert_eq!(compute_percentages(Sampling { top_k: Some(1), ..plain }), [10.0, 60.0, 30.0]);
        assert_eq!(compute_percentages(Sampling { top_p: Some(0.7), ..plain }), [10.0, 60.0, 30.0]);
    }

    #[test]
    fn top_p_applies_to_the_renormalized_top_k() {
        for (top_k, top_p, expected) in [
            (Some(1), None, [false, true, false]),
            (None, Some(0.65), [false, true, true]),
            (Some(2), Some(0.65), [false, true, false]),
            (Some(9), Some(1.0), [true, true, true]),
        ] {
            let mut log_weights = [0.001f64, 0.006, 0.003].map(f64::ln);
            Sampling { top_k, top_p, ..Sampling::default() }.truncate(&mut log_weights);
            assert_eq!(log_weights.map(f64::is_finite), expected, "top_k={top_k:?}, top_p={top_p:?}");
        }
    }

    #[test]
    fn blocks_are_sampled_in_proportion() {
        let mut logits = vec![-30.0; 4290];
        logits[3] = 0.1f32.ln();
        logits[60] = 0.6f32.ln();
        logits[4289] = 0.3f32.ln();
        for (top_k, expected) in [(None, [1, 6, 3]), (Some(2), [0, 7, 3])] {
            let distribution =
                Distribution::new(&logits, &Sampling { top_k, ..Sampling::default() }).unwrap().with_block_sampling();
            let mut rng = SeededRng::new(0, "", 0);
            let samples: Vec<_> = (0..10_000).map(|_| distribution.sample(&mut rng)).collect();
            let tenths =
                [3, 60, 4289].map(|token| (samples.iter().filter(|&&other| other == token).count() + 500) / 1000);
            assert_eq!(tenths, expected);
        }
    }

    #[test]
    fn nan_logits_are_an_error() {
        assert!(Distribution::new(&[f32::NAN, 1.0], &Sampling::default()).is_err());
    }
}
