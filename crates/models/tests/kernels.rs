//! Every CPU and WGSL kernel, against burn's own operations on its CPU backend.

#![cfg(feature = "burn")]

mod support;

use std::array::from_fn;

use burn::tensor::Tensor;
use burn::tensor::activation::{gelu, sigmoid, tanh};
use plyglass_kernels::{AttentionSpan, Heads};
use plyglass_models::burn_backend::BurnBackend;
use plyglass_models::{Activation, Attention, Backend, Bits, Cpu, Device, Linear, Matrix, Norm};
use support::assert_close;

const TOLERANCE: f32 = 1e-4;
/// Rows and columns: the smallest matrix, and one that ends inside a tile.
const SHAPES: [(usize, usize); 2] = [(1, 16), (67, 80)];

/// Values from −1 to 1 with no pattern that a wrong index could follow.
fn create_matrix(row_count: usize, columns: usize, seed: usize) -> Matrix {
    let create_value = |index: usize| (((index + 31 * seed).pow(2) % 10_007) as f32).sin();
    Matrix::new(columns, (0..row_count * columns).map(create_value).collect())
}

fn scale_matrix(matrix: Matrix, factor: f32) -> Matrix {
    Matrix::new(matrix.columns, matrix.values.iter().map(|value| value * factor).collect())
}

fn read_tensor(tensor: Tensor<2>) -> Matrix {
    Matrix::new(tensor.dims()[1], tensor.try_into_vec_as().unwrap())
}

/// `x · activation(x)`.
fn apply_activation(x: Tensor<2>, activation: Activation) -> Tensor<2> {
    match activation {
        Activation::Sigmoid => x.clone() * sigmoid(x),
        Activation::GaussianCdf => gelu(x),
        Activation::GaussianCdfTanh => {
            let cubic = x.clone() + x.clone().square() * x.clone() * 0.044_715;
            x * (tanh(cubic * std::f32::consts::FRAC_2_PI.sqrt()) + 1.0) * 0.5
        }
    }
}

/// Chains every `project` method, so that each reads the result of a norm without a weight, which a GPU defers.
fn run_projections<B: Backend>(
    backend: &B,
    pack_weights: impl Fn(Matrix) -> B::Weights,
    layout: &B::Layout,
    has_bias_and_norm: bool,
) -> [B::Matrix; 5] {
    const WIDTH: usize = 80;
    const INTERMEDIATE_SIZE: usize = 48;
    let create_layer = |inputs, outputs| Linear::<B> {
        weights: pack_weights(scale_matrix(create_matrix(outputs, inputs, inputs), 0.2)),
        bias: has_bias_and_norm.then(|| backend.constant(create_matrix(1, outputs, 5))),
    };
    let norm_weight = backend.constant(create_matrix(1, WIDTH, 6));
    let get_norm = || has_bias_and_norm.then_some(Norm { weight: Some(&norm_weight), epsilon: 0.1 });
    let cos_sin = backend.constant(create_matrix(LENGTH, HEADS.size, 3));
    let attention = Attention { cos_sin: has_bias_and_norm.then_some(&cos_sin), ..Attention::new(HEADS, None) };

    let x = backend.rms_norm(&backend.constant(create_matrix(LENGTH, WIDTH, 0)), None, 0.2);
    let qkv_proj = create_layer(WIDTH, HEADS.projection_width());
    let attended = backend.project_and_attend(&x, get_norm(), &qkv_proj, &attention, layout, &mut Default::default());
    let state = backend.project_and_normalize(&attended, &create_layer(HEADS.query_width(), WIDTH), &x, 0.3);
    let hidden =
        backend.project_glu(&state, get_norm(), &create_layer(WIDTH, 2 * INTERMEDIATE_SIZE), Activation::Sigmoid);
    let projected = backend.project(&state, get_norm(), &create_layer(WIDTH, WIDTH), Some(&x));
    let sum = backend.add(&state, &x);
    [attended, state, hidden, projected, sum]
}

/// The optional parts of attention.
#[derive(Clone, Copy, Debug, Default)]
struct AttentionCase {
    is_causal: bool,
    has_norms_and_rope: bool,
    has_bias: bool,
    sliding_window: Option<u32>,
}

const HEADS: Heads = Heads { query: 4, key_value: 2, size: 24 };
const LENGTH: usize = 70;

impl AttentionCase {
    fn attend<B: Backend>(
        self,
        backend: &B,
        qkv: Matrix,
        layout: &B::Layout,
        logit_rows_only: bool,
        kv_cache: &mut B::KvCache,
    ) -> B::Matrix {
        let [query_weight, key_weight] = [1, 2].map(|seed| backend.constant(create_matrix(1, HEADS.size, seed)));
        let cos_sin = backend.constant(create_matrix(LENGTH, HEADS.size, 3));
        let bias = backend.constant(create_matrix(HEADS.query * LENGTH, LENGTH, 4));
        let attention = Attention {
            heads: HEADS,
            head_norms: self.has_norms_and_rope.then_some((&query_weight, &key_weight, 1e-6)),
            cos_sin: self.has_norms_and_rope.then_some(&cos_sin),
            bias: self.has_bias.then_some(&bias),
            sliding_window: self.sliding_window,
            logit_rows_only,
        };
        backend.attend(backend.constant(qkv), &attention, layout, kv_cache)
    }
}

/// A device, and the backend that it is compared with.
struct Comparison<D> {
    device: D,
    burn: BurnBackend,
}

impl<D: Device> Comparison<D> {
    fn new(device: D) -> Self {
        Self { device, burn: BurnBackend(burn::tensor::Device::flex()) }
    }

    fn create_pair(&self, matrix: Matrix) -> (D::Matrix, Tensor<2>) {
        (self.device.constant(matrix.clone()), self.burn.constant(matrix))
    }

    fn read_matrix(&self, matrix: D::Matrix) -> Matrix {
        pollster::block_on(self.device.read_matrix(matrix)).unwrap()
    }

    #[track_caller]
    fn assert_equal(&self, actual: D::Matrix, expected: Tensor<2>, case: &str) {
        let actual = self.read_matrix(actual);
        assert_eq!([actual.row_count(), actual.columns], expected.dims(), "{case}");
        assert_close(&actual.values, &read_tensor(expected).values, TOLERANCE, case);
    }

    fn check_gather_and_add(&self) {
        for (row_count, columns) in SHAPES {
            let (a, burn_a) = self.create_pair(create_matrix(row_count, columns, 0));
            let indices = [row_count as u32 - 1, 0, row_count as u32 / 2, 0];
            let actual = self.device.gather(&a, &self.device.create_indices(&indices));
            self.assert_equal(actual, burn_a.clone().select(0, self.burn.create_indices(&indices)), "gather");
            for b_row_count in [1, row_count] {
                let (b, burn_b) = self.create_pair(create_matrix(b_row_count, columns, 1));
                self.assert_equal(self.device.add(&a, &b), burn_a.clone() + burn_b, "add");
            }
        }
    }

    fn check_norms(&self) {
        for (row_count, columns) in SHAPES {
            let (x, burn_x) = self.create_pair(create_matrix(row_count, columns, 0));
            let (weight, burn_weight) = self.create_pair(create_matrix(1, columns, 1));
            self.assert_equal(self.device.subtract_mean(&x), self.burn.subtract_mean(&burn_x), "subtract_mean");
            self.assert_equal(self.device.rms_norm(&x, None, 0.1), self.burn.rms_norm(&burn_x, None, 0.1), "rms_norm");
            let expected = self.burn.rms_norm(&burn_x, Some(&burn_weight), 1e-6);
            self.assert_equal(self.device.rms_norm(&x, Some(&weight), 1e-6), expected, "rms_norm with a weight");
        }
    }

    fn check_activations(&self) {
        for activation in [Activation::Sigmoid, Activation::GaussianCdf, Activation::GaussianCdfTanh] {
            for (row_count, columns) in SHAPES {
                let (x, burn_x) = self.create_pair(scale_matrix(create_matrix(row_count, 2 * columns, 0), 6.0));
                let activated = apply_activation(burn_x.clone(), activation);
                self.assert_equal(
                    self.device.activate(&x, activation, &x),
                    activated.clone(),
                    &format!("{activation:?}"),
                );
                let expected = activated.narrow(1, 0, columns) * burn_x.narrow(1, columns, columns);
                self.assert_equal(self.device.glu(&x, activation), expected, &format!("glu with {activation:?}"));
            }
        }
    }

    fn check_float_linear(&self) {
        for ((row_count, inputs), outputs) in SHAPES.into_iter().zip([81, 144]) {
            let (x, burn_x) = self.create_pair(create_matrix(row_count, inputs, 0));
            let weights = create_matrix(outputs, inputs, 1);
            let packed = self.device.pack_weights(&weights, None);
            let expected = burn_x.matmul(self.burn.constant(weights).transpose());
            self.assert_equal(self.device.linear(&x, &packed, None), expected.clone(), "linear");
            if outputs % 16 == 0 {
                let (residual, burn_residual) = self.create_pair(create_matrix(row_count, outputs, 2));
                let actual = self.device.linear(&x, &packed, Some(&residual));
                self.assert_equal(actual, expected + burn_residual, "linear with a residual");
            }
        }
    }

    /// The relative error of the product with weights in `bits`, against burn's product with `reference_weights`.
    fn measure_quantized_error(&self, x: &Matrix, weights: &Matrix, bits: Bits, reference_weights: Matrix) -> f32 {
        let (x, burn_x) = self.create_pair(x.clone());
        let actual = self.read_matrix(self.device.linear(&x, &self.device.pack_weights(weights, Some(bits)), None));
        let expected = burn_x.matmul(self.burn.constant(reference_weights).transpose());
        let compute_norm = |tensor: Tensor<2>| tensor.square().sum().sqrt().try_into_scalar::<f32>().unwrap();
        compute_norm(self.burn.constant(actual) - expected.clone()) / compute_norm(expected)
    }

    fn check_projections(&self) {
        let create_span = |position| AttentionSpan { start: 0, end: position + 1, parent: 0, position };
        let spans: Vec<_> = (0..LENGTH as u32).map(create_span).collect();
        let layout = self.device.create_layout(&spans, 0, &[0]);
        let burn_layout = self.burn.create_pass(&[0; LENGTH], LENGTH, true).layout;
        for has_bias_and_norm in [false, true] {
            let pack_weights = |weights| self.device.pack_weights(&weights, None);
            let actual = run_projections(&self.device, pack_weights, &layout, has_bias_and_norm);
            let pack_weights = |weights| self.burn.constant(weights);
            let expected = run_projections(&self.burn, pack_weights, &burn_layout, has_bias_and_norm);
            for (index, (actual, expected)) in actual.into_iter().zip(expected).enumerate() {
                self.assert_equal(
                    actual,
                    expected,
                    &format!("result {index} with has_bias_and_norm={has_bias_and_norm}"),
                );
            }
        }
    }

    /// Two sequences in one pass.
    fn check_attention_in_sequences(&self) {
        let causal = AttentionCase { is_causal: true, ..AttentionCase::default() };
        for case in [
            AttentionCase::default(),
            AttentionCase { has_bias: true, ..AttentionCase::default() },
            AttentionCase { has_norms_and_rope: true, ..causal },
            AttentionCase { sliding_window: Some(1), ..causal },
            AttentionCase { sliding_window: Some(35), ..causal },
        ] {
            let qkv = create_matrix(2 * LENGTH, HEADS.projection_width(), 0);
            let burn_layout = self.burn.create_pass(&[0; 2 * LENGTH], LENGTH, case.is_causal).layout;
            let expected = case.attend(&self.burn, qkv.clone(), &burn_layout, false, &mut ());
            let spans: [_; 2 * LENGTH] = from_fn(|index| {
                let start = index / LENGTH * LENGTH;
                let end = if case.is_causal { index + 1 } else { start + LENGTH };
                AttentionSpan { start: start as u32, end: end as u32, parent: 0, position: (index - start) as u32 }
            });
            let logit_indices = [3, 69, 70, 139];
            let layout = self.device.create_layout(&spans, 0, &logit_indices);
            let attend =
                |rows_only| case.attend(&self.device, qkv.clone(), &layout, rows_only, &mut Default::default());
            self.assert_equal(attend(false), expected.clone(), &format!("{case:?}"));
            let expected_rows = expected.select(0, self.burn.create_indices(&logit_indices));
            self.assert_equal(attend(true), expected_rows, &format!("the logit rows of {case:?}"));
        }
    }

    /// Branches on one prompt, a token of each in every pass, which grows the KV cache. burn runs each as a sequence.
    fn check_attention_in_branches(&self) {
        const PROMPT_LENGTH: usize = 21;
        const BRANCH_COUNT: usize = 5;
        let get_token = |branch: usize, position: usize| match position.checked_sub(PROMPT_LENGTH) {
            Some(step) => (PROMPT_LENGTH + step * BRANCH_COUNT + branch) as u32,
            None => position as u32,
        };
        let sequences: [_; BRANCH_COUNT * LENGTH] = from_fn(|index| get_token(index / LENGTH, index % LENGTH));
        let qkv = create_matrix(get_token(0, LENGTH) as usize, HEADS.projection_width(), 0);
        let mut spans = vec![AttentionSpan { start: 0, end: 0, parent: 0, position: 0 }; qkv.row_count()];
        for (index, &token) in sequences.iter().enumerate() {
            let position = index % LENGTH;
            let end = PROMPT_LENGTH.min(position + 1) as u32;
            let parent = sequences[index.saturating_sub(1)];
            spans[token as usize] = AttentionSpan { start: 0, end, parent, position: position as u32 };
        }
        for sliding_window in [None, Some(9)] {
            let case = AttentionCase { is_causal: true, has_norms_and_rope: true, has_bias: false, sliding_window };
            let mut kv_cache = D::KvCache::default();
            let mut actual = Matrix::new(HEADS.query_width(), Vec::new());
            for end in (PROMPT_LENGTH..=spans.len()).step_by(BRANCH_COUNT) {
                let tokens: Vec<_> = (actual.row_count() as u32..end as u32).collect();
                let layout = self.device.create_layout(&spans[..end], actual.row_count(), &[0]);
                let attended = case.attend(&self.device, qkv.gather(&tokens), &layout, false, &mut kv_cache);
                actual.values.extend(self.read_matrix(attended).values);
            }
            let burn_layout = self.burn.create_pass(&sequences, LENGTH, true).layout;
            let expected = read_tensor(case.attend(&self.burn, qkv.gather(&sequences), &burn_layout, false, &mut ()));
            assert_close(&actual.gather(&sequences).values, &expected.values, TOLERANCE, &format!("{case:?}"));
        }
    }
}

/// Defines a test of each check that every device passes. `$device` is an `Option`.
macro_rules! define_tests {
    ($device:expr) => {
        define_tests! {
            $device;
            gather_and_add => check_gather_and_add,
            norms => check_norms,
            activations => check_activations,
            float_linear => check_float_linear,
            projections => check_projections,
            attention_in_sequences => check_attention_in_sequences,
            attention_in_branches => check_attention_in_branches
        }
    };
    ($device:expr; $($name:ident => $check:ident),*) => {$(
        #[test]
        fn $name() {
            let Some(device) = $device else { return };
            Comparison::new(device).$check();
        }
    )*};
}

mod cpu {
    use plyglass_kernels::training::{product, rms_norm_gradient, softmax, softmax_gradient, swiglu_gradient};

    use super::*;

    define_tests!(Some(Cpu));

    /// The CPU also quantizes the activations, so the limits are the errors of both quantizations.
    #[test]
    fn quantized_linear() {
        // These shapes take each width of the Hadamard transform, with and without i16 accumulation.
        for (row_count, inputs) in [(2, 128), (67, 128), (5, 192), (5, 96), (5, 80)] {
            let x = create_matrix(row_count, inputs, 0);
            let weights = create_matrix(81, inputs, 1);
            for (bits, limit) in [(Bits::Eight, 0.02), (Bits::Four, 0.12)] {
                let error = Comparison::new(Cpu).measure_quantized_error(&x, &weights, bits, weights.clone());
                assert!(error < limit, "{bits:?} with {row_count} × {inputs} inputs has the relative error {error}");
            }
        }
    }

    #[test]
    fn training_products() {
        let comparison = Comparison::new(Cpu);
        let (a, burn_a) = comparison.create_pair(create_matrix(32, 32, 0));
        let (b, burn_b) = comparison.create_pair(create_matrix(32, 112, 1));
        comparison.assert_equal(product::<false>(&a, &b), burn_a.clone().matmul(burn_b.clone()), "a · b");
        comparison.assert_equal(product::<true>(&a, &b), burn_a.transpose().matmul(burn_b), "aᵀ · b");
    }

    /// burn's gradient of `operation` at `x`, given the gradient of its result.
    fn compute_gradient(
        x: &Matrix,
        output_gradient: &Matrix,
        operation: impl Fn(&BurnBackend, Tensor<2>) -> Tensor<2>,
    ) -> Tensor<2> {
        let backend = BurnBackend(burn::tensor::Device::flex().autodiff());
        let x = backend.constant(x.clone()).require_grad();
        let loss = (operation(&backend, x.clone()) * backend.constant(output_gradient.clone())).sum();
        x.grad_remove(&mut loss.backward()).unwrap()
    }

    #[test]
    fn training_gradients() {
        let comparison = Comparison::new(Cpu);
        let (x, burn_x) = comparison.create_pair(create_matrix(5, 64, 0));
        let output_gradient = create_matrix(5, 64, 1);

        let burn_softmax = |x: Tensor<2>| burn::tensor::activation::softmax(x * 3.0, 1);
        let mut probabilities = x.clone();
        softmax(&mut probabilities, 3.0);
        let mut actual = output_gradient.clone();
        softmax_gradient(&mut actual, &probabilities, 3.0);
        comparison.assert_equal(probabilities, burn_softmax(burn_x), "softmax");
        comparison.assert_equal(
            actual,
            compute_gradient(&x, &output_gradient, |_, x| burn_softmax(x)),
            "softmax_gradient",
        );

        let weight = create_matrix(1, 64, 2);
        let mut actual = output_gradient.clone();
        let actual_for_weight = rms_norm_gradient(&mut actual, &x, Some(&weight.values), 1e-5);
        let expected = compute_gradient(&x, &output_gradient, |backend, x| {
            backend.rms_norm(&x, Some(&backend.constant(weight.clone())), 1e-5)
        });
        comparison.assert_equal(actual, expected, "rms_norm_gradient");
        let expected = compute_gradient(&weight, &output_gradient, |backend, weight| {
            backend.rms_norm(&backend.constant(x.clone()), Some(&weight), 1e-5)
        });
        comparison.assert_equal(actual_for_weight, expected, "rms_norm_gradient of the weight");

        let output_gradient = create_matrix(5, 32, 1);
        let expected = compute_gradient(&x, &output_gradient, |backend, x| backend.glu(&x, Activation::Sigmoid));
        comparison.assert_equal(swiglu_gradient(&output_gradient, &x), expected, "swiglu_gradient");
    }
}

#[cfg(feature = "gpu")]
mod gpu {
    use super::*;

    define_tests!(support::open_gpu());

    /// The GPU quantizes only the weights, so it matches burn's product with the dequantized weights.
    #[test]
    fn quantized_linear() {
        let Some(gpu) = support::open_gpu() else { return };
        let comparison = Comparison::new(gpu);
        let weights = create_matrix(81, 80, 1);
        for bits in [Bits::Eight, Bits::Four] {
            let dequantize = |row: &[f32]| {
                let quantized = plyglass_kernels::QuantizedRow::new(row, bits);
                (0..row.len()).map(move |index| f32::from(quantized.get_integer(index)) * quantized.scale)
            };
            let dequantized = Matrix::new(80, weights.rows().flat_map(dequantize).collect());
            let error = comparison.measure_quantized_error(&create_matrix(67, 80, 0), &weights, bits, dequantized);
            assert!(error < 1e-5, "{bits:?} has the relative error {error}");
        }
    }
}
