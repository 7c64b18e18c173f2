//! The backend made of `plyglass-kernels`. It uses one thread: callers run one for each core.

use std::cell::RefCell;

use plyglass_kernels::{
    self as kernels, AttentionInput, AttentionSpan, Bits, CenteredWeights, FloatWeights, Fusion, Heads, KvCache,
    Matrix, QuantizedWeights, RmsNorm,
};

use crate::recorder::Recorder;
use crate::{Activation, Attention, Backend, Device, InferenceError, Linear, Norm};

/// Runs a model on the calling thread.
#[derive(Clone, Copy, Debug)]
pub struct Cpu;

pub enum Weights {
    Float(FloatWeights),
    Quantized(QuantizedWeights),
    Centered(CenteredWeights),
}

impl Weights {
    fn multiply_fused(&self, x: &Matrix, fusion: Fusion) -> Matrix {
        match self {
            Self::Float(weights) => fusion.apply_separately(x, |x| weights.multiply(x)),
            Self::Quantized(weights) => weights.multiply_fused(x, fusion),
            Self::Centered(weights) => weights.multiply_fused(x, fusion),
        }
    }
}

pub struct Layout {
    spans: Vec<AttentionSpan>,
    first_token: usize,
    all_rows: Vec<u32>,
    logit_indices: Vec<u32>,
    is_quantized: bool,
    /// Present only in a pass that is captured.
    pub(crate) recorder: Option<RefCell<Recorder>>,
}

impl Backend for Cpu {
    type Matrix = Matrix;
    type Weights = Weights;
    type Indices = Vec<u32>;
    type Layout = Layout;
    type KvCache = KvCache;

    fn constant(&self, values: Matrix) -> Matrix {
        values
    }

    fn gather(&self, table: &Matrix, rows: &Vec<u32>) -> Matrix {
        table.gather(rows)
    }

    fn add(&self, a: &Matrix, b: &Matrix) -> Matrix {
        let mut sum = a.clone();
        kernels::add(&mut sum, b);
        sum
    }

    fn rms_norm(&self, x: &Matrix, weight: Option<&Matrix>, epsilon: f32) -> Matrix {
        kernels::rms_norm(x, weight.map(|weight| weight.row(0)), epsilon)
    }

    fn subtract_mean(&self, x: &Matrix) -> Matrix {
        kernels::subtract_mean(x)
    }

    fn activate(&self, x: &Matrix, activation: Activation, factor: &Matrix) -> Matrix {
        kernels::activate(x, activation, factor)
    }

    fn linear(&self, x: &Matrix, weights: &Weights, residual: Option<&Matrix>) -> Matrix {
        weights.multiply_fused(x, Fusion { residual, ..Fusion::default() })
    }

    fn glu(&self, gate_up: &Matrix, activation: Activation) -> Matrix {
        kernels::glu(gate_up, activation)
    }

    fn attend(&self, mut qkv: Matrix, attention: &Attention<Self>, layout: &Layout, kv_cache: &mut KvCache) -> Matrix {
        let Attention { heads, bias, sliding_window, .. } = *attention;
        let norms = attention.head_norms.map(|(query_weight, key_weight, epsilon)| {
            [query_weight, key_weight].map(|weight| RmsNorm { weight: Some(weight.row(0)), epsilon })
        });
        kernels::normalize_and_rotate(&mut qkv, &layout.spans[layout.first_token..], heads, norms, attention.cos_sin);
        let input = AttentionInput {
            projections: &qkv,
            spans: &layout.spans,
            query_rows: if attention.logit_rows_only { &layout.logit_indices } else { &layout.all_rows },
            heads,
            bias,
            sliding_window,
            is_quantized: layout.is_quantized,
        };
        let mut output = kernels::attend(&input, kv_cache);
        if let Some(recorder) = &layout.recorder {
            let compute_weights =
                || kernels::compute_attention_weights(&qkv, &layout.spans, heads, bias, sliding_window);
            recorder.borrow_mut().handle_attention(compute_weights, &mut output);
        }
        output
    }

    fn observe_state(&self, state: &Matrix, layout: &Layout) {
        if let Some(recorder) = &layout.recorder {
            recorder.borrow_mut().record_state(state);
        }
    }

    fn project(&self, x: &Matrix, norm: Option<Norm<Self>>, layer: &Linear<Self>, residual: Option<&Matrix>) -> Matrix {
        apply_layer(x, norm, layer, Fusion { residual, ..Fusion::default() })
    }

    fn project_glu(
        &self,
        x: &Matrix,
        norm: Option<Norm<Self>>,
        gate_up: &Linear<Self>,
        activation: Activation,
    ) -> Matrix {
        apply_layer(x, norm, gate_up, Fusion { glu: Some(activation), ..Fusion::default() })
    }

    fn project_and_normalize(&self, x: &Matrix, layer: &Linear<Self>, residual: &Matrix, epsilon: f32) -> Matrix {
        let mut sum = self.project(x, None, layer, Some(residual));
        kernels::rms_norm_in_place(&mut sum.values, sum.columns, None, epsilon);
        sum
    }
}

/// Adds `norm` and the bias of `layer` to `fusion`, and computes the layer with it.
fn apply_layer(x: &Matrix, norm: Option<Norm<Cpu>>, layer: &Linear<Cpu>, fusion: Fusion) -> Matrix {
    let norm = norm.map(|norm| RmsNorm { weight: norm.weight.map(|weight| weight.row(0)), epsilon: norm.epsilon });
    layer.weights.multiply_fused(x, Fusion { norm, bias: layer.bias.as_ref().map(|bias| bias.row(0)), ..fusion })
}

impl Device for Cpu {
    /// One sequence at a time: it stays in cache, and the order of its sums cannot depend on its neighbours.
    fn get_batch_tokens(&self, _: usize) -> usize {
        0
    }

    fn get_max_cached_tokens(&self, _: Heads) -> usize {
        usize::MAX
    }

    fn pack_weights(&self, weights: &Matrix, bits: Option<Bits>) -> Weights {
        match bits {
            Some(bits) => Weights::Quantized(QuantizedWeights::pack(weights, bits)),
            None => Weights::Float(FloatWeights::pack(weights)),
        }
    }

    fn pack_sequence_weights(&self, weights: &Matrix, bits: Bits) -> Weights {
        Weights::Centered(CenteredWeights::pack(weights, bits))
    }

    fn create_indices(&self, indices: &[u32]) -> Vec<u32> {
        indices.to_vec()
    }

    fn create_layout(&self, spans: &[AttentionSpan], first_token: usize, logit_indices: &[u32]) -> Layout {
        Layout {
            spans: spans.to_vec(),
            first_token,
            all_rows: (0..(spans.len() - first_token) as u32).collect(),
            logit_indices: logit_indices.to_vec(),
            is_quantized: false,
            recorder: None,
        }
    }

    fn quantize_attention(&self, layout: &mut Layout) {
        layout.is_quantized = true;
    }

    async fn read_matrix(&self, matrix: Matrix) -> Result<Matrix, InferenceError> {
        Ok(matrix)
    }
}
