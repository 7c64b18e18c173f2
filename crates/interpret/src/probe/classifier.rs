//! Multinomial logistic regression for all 64 squares at once.

use half::f16;
use plyglass_kernels::{FloatWeights, LANES, Matrix, apply_softmax_to_columns};

use super::whitening::fit_whitening;
use super::{BoardLabels, CLASS_COUNT};

pub const OUTPUT_COUNT: usize = 64 * CLASS_COUNT;

const BATCH_SIZE: usize = 256;
const EPOCH_COUNT: usize = 8;
/// A small set takes more epochs, to reach this many steps.
const MIN_STEP_COUNT: usize = 300;
const LEARNING_RATE: f32 = 0.06;
/// The weight of ½‖W‖² beside the summed loss, as `1 / C` is in scikit-learn. It applies to whitened features.
/// It is above that default because the positions of one game are far from independent.
const L2_PENALTY: f32 = 10.0;
const ADAM_DECAYS: [f32; 2] = [0.9, 0.99];

#[derive(Clone)]
pub struct BoardClassifier {
    /// `[64 · CLASS_COUNT, hidden_size + 1]`, with the bias last.
    pub weights: Matrix,
}

/// `features` with a column of ones, and with rows of zeros up to a multiple of [`LANES`].
fn extend_features<'a>(features: impl Iterator<Item = &'a [f32]>, width: usize) -> Matrix {
    let mut values: Vec<f32> = features.flat_map(|row| row.iter().copied().chain([1.0])).collect();
    values.resize(values.len().next_multiple_of(LANES * (width + 1)), 0.0);
    Matrix::new(width + 1, values)
}

/// Examples, packed for the forward product and for the gradient's.
struct Batch {
    features: FloatWeights,
    transposed_features: FloatWeights,
    labels: Vec<BoardLabels>,
}

impl Batch {
    /// The gradient of the summed cross-entropy, in the shape of `weights`. A row of zeros adds nothing to it.
    fn compute_gradient(&self, weights: &Matrix) -> Matrix {
        let mut errors = self.features.multiply(weights);
        apply_softmax_to_columns(&mut errors, CLASS_COUNT);
        for (example, labels) in self.labels.iter().enumerate() {
            for (square, &class) in labels.iter().enumerate() {
                errors.values[(square * CLASS_COUNT + usize::from(class)) * errors.columns + example] -= 1.0;
            }
        }
        self.transposed_features.multiply(&errors)
    }
}

/// Each batch takes examples at a fixed stride, so that it spans many games.
fn create_batches(features: &Matrix, labels: &[BoardLabels], whitening: &Matrix) -> Vec<Batch> {
    let whitening = FloatWeights::pack(whitening);
    let batch_count = labels.len().div_ceil(BATCH_SIZE);
    let create_batch = |first: usize| {
        let rows = features.rows().skip(first).step_by(batch_count);
        let whitened = whitening.multiply(&extend_features(rows, features.columns));
        Batch {
            features: FloatWeights::pack(&whitened),
            transposed_features: FloatWeights::pack(&whitened.transpose()),
            labels: labels.iter().skip(first).step_by(batch_count).copied().collect(),
        }
    };
    (0..batch_count).map(create_batch).collect()
}

/// Minimizes the penalized loss with Adam, at a learning rate that falls linearly to zero.
fn optimize_weights(weights: &mut Matrix, batches: &[Batch]) {
    let [first_decay, second_decay] = ADAM_DECAYS;
    let step_count = (EPOCH_COUNT * batches.len()).max(MIN_STEP_COUNT);
    let mut penalties = vec![L2_PENALTY / batches.len() as f32; weights.columns];
    penalties[weights.columns - 1] = 0.0;
    let penalties = penalties.repeat(OUTPUT_COUNT);
    let mut means = vec![0.0; weights.values.len()];
    let mut squares = vec![0.0; weights.values.len()];
    for (step, batch) in (1..).zip(batches.iter().cycle().take(step_count)) {
        let gradients = batch.compute_gradient(weights).values;
        let bias_correction = (1.0 - second_decay.powi(step)).sqrt() / (1.0 - first_decay.powi(step));
        let rate = LEARNING_RATE * (1.0 - step as f32 / step_count as f32) * bias_correction;
        let moments = means.iter_mut().zip(&mut squares);
        for ((weight, (mean, square)), (gradient, penalty)) in
            weights.values.iter_mut().zip(moments).zip(gradients.iter().zip(&penalties))
        {
            let gradient = gradient + penalty * *weight;
            *mean += (1.0 - first_decay) * (gradient - *mean);
            *square += (1.0 - second_decay) * (gradient * gradient - *square);
            *weight -= rate * *mean / (square.sqrt() + 1e-3);
        }
    }
}

impl BoardClassifier {
    /// The classifier that ignores its `width` features, and gives each class its smoothed frequency in `labels`.
    pub fn from_frequencies(labels: &[BoardLabels], width: usize) -> Self {
        let mut counts = [0.1f32; OUTPUT_COUNT];
        for (square, &class) in labels.iter().flat_map(|labels| labels.iter().enumerate()) {
            counts[square * CLASS_COUNT + usize::from(class)] += 1.0;
        }
        let mut weights = Matrix::zeros(OUTPUT_COUNT, width + 1);
        for (row, count) in weights.rows_mut().zip(counts) {
            row[width] = count.ln();
        }
        Self { weights }
    }

    /// The weights are rounded to f16, as a probe's file holds them.
    pub fn fit(features: &Matrix, labels: &[BoardLabels]) -> Self {
        let mut classifier = Self::from_frequencies(labels, features.columns);
        if labels.is_empty() {
            return classifier;
        }
        let whitening = fit_whitening(features);
        optimize_weights(&mut classifier.weights, &create_batches(features, labels, &whitening));
        classifier.weights = FloatWeights::pack(&whitening.transpose()).multiply(&classifier.weights);
        for weight in &mut classifier.weights.values {
            *weight = f16::from_f32(*weight).clamp(f16::MIN, f16::MAX).to_f32();
        }
        classifier
    }

    /// For each row of `features` and each square, the likeliest class and its probability.
    pub fn predict(&self, features: &Matrix) -> Vec<[(u8, f32); 64]> {
        let extended = extend_features(features.rows(), features.columns);
        let mut probabilities = FloatWeights::pack(&extended).multiply(&self.weights);
        apply_softmax_to_columns(&mut probabilities, CLASS_COUNT);
        let find_likeliest = |example: usize, square: usize| {
            let classes =
                (0..CLASS_COUNT).map(|class| (class as u8, probabilities.row(square * CLASS_COUNT + class)[example]));
            classes.max_by(|a, b| a.1.total_cmp(&b.1)).expect("there are classes")
        };
        (0..features.row_count()).map(|example| std::array::from_fn(|square| find_likeliest(example, square))).collect()
    }
}
