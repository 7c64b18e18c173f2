//! The random numbers behind every draw, which depend only on the seed, the puzzle and the sample's index.

use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use sha2::{Digest, Sha256};

use super::distribution::find_maximum;

/// The bounds of a key are widened by this factor, which exceeds the rounding errors of f32.
const BOUND_MARGIN: f32 = 0.999;

pub struct SeededRng {
    stream: ChaCha20Rng,
    /// The buffers of one draw.
    words: Vec<[u8; 4]>,
    upper_bounds: Vec<f32>,
}

impl SeededRng {
    pub fn new(seed: u64, key: &str, sample: usize) -> Self {
        let stream = ChaCha20Rng::from_seed(Sha256::digest(format!("{seed}:{key}:{sample}")).into());
        Self { stream, words: Vec::new(), upper_bounds: Vec::new() }
    }

    /// The index with the largest log-weight plus Gumbel noise, which is a draw in proportion to the weights.
    ///
    /// Takes one word of the stream for each index. Gives `None` if every weight is zero.
    pub fn sample(&mut self, log_weights: &[f64]) -> Option<usize> {
        let largest = log_weights.iter().copied().fold(f64::MIN, f64::max);
        let weights: Vec<_> = log_weights.iter().map(|log_weight| libm::exp(log_weight - largest) as f32).collect();
        self.sample_weights(&weights, |index| log_weights[index])
    }

    /// As [`Self::sample`], given rounded `weights` that are in proportion to `exp(get_log_weight(index))`.
    ///
    /// With a uniform `u`, the sampled index has the largest key `weight / −ln u`. That is at most `weight / (1 − u)`, and at
    /// least `u` times as much, so most draws need no logarithm.
    pub(super) fn sample_weights(&mut self, weights: &[f32], get_log_weight: impl Fn(usize) -> f64) -> Option<usize> {
        self.words.resize(weights.len(), [0; 4]);
        self.stream.fill_bytes(self.words.as_flattened_mut());
        let compute_upper_bound = |(weight, &word): (&f32, _)| weight / compute_complement(u32::from_le_bytes(word));
        self.upper_bounds.clear();
        self.upper_bounds.extend(weights.iter().zip(&self.words).map(compute_upper_bound));

        let largest_bound = find_maximum(&self.upper_bounds);
        let max_bound_index = self.upper_bounds.iter().position(|&bound| bound == largest_bound && bound > 0.0)?;
        let get_word = |index: usize| u32::from_le_bytes(self.words[index]);
        let lower_bound = largest_bound * compute_complement(!get_word(max_bound_index)) * BOUND_MARGIN;
        if self.upper_bounds.iter().filter(|&&bound| bound > lower_bound).count() == 1 {
            return Some(max_bound_index);
        }
        let candidates = (0..weights.len()).filter(|&index| self.upper_bounds[index] > lower_bound);
        let scores = candidates.map(|index| (index, get_log_weight(index) + compute_gumbel_noise(get_word(index))));
        scores.min_by(|a, b| b.1.total_cmp(&a.1)).map(|(index, _)| index)
    }

    /// One of `0..count`, each as likely as the others.
    pub fn sample_index(&mut self, count: usize) -> usize {
        ((u128::from(self.stream.next_u64()) * count as u128) >> 64) as usize
    }
}

/// `1 − u`, where `u` is the uniform number that `word` stands for.
fn compute_complement(word: u32) -> f32 {
    (!word as f32 + 0.5) / 4_294_967_296.0
}

fn compute_gumbel_noise(word: u32) -> f64 {
    -libm::log(-libm::log((f64::from(word) + 0.5) / 4_294_967_296.0))
}

#[test]
fn skipping_tokens_by_their_bound_never_changes_a_sample() {
    let mut rng = SeededRng::new(1, "a", 0);
    let mut words = SeededRng::new(1, "a", 0);
    for round in 0..2000 {
        let weights: Vec<f64> = (0..81).map(|token| f64::from(token * round).sin() * f64::from(round % 9)).collect();
        let scores = weights.iter().map(|weight| weight + compute_gumbel_noise(words.stream.next_u32()));
        assert_eq!(rng.sample(&weights), scores.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index));
    }
    assert_eq!(rng.sample(&[f64::NEG_INFINITY; 3]), None);
}
