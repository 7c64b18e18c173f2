//! The traits between an architecture, the hardware that runs it, and the source of its parameters.

use plyglass_kernels::{Activation, AttentionSpan, Bits, Heads, Matrix};

use crate::{InferenceError, Linear, LoadError, Norm};

/// The operations that architectures are made of. A matrix of activations has a row for each token.
///
/// The `project` methods are sequences of the other operations. A backend overrides those that it can fuse.
pub trait Backend: Sized {
    type Matrix;
    /// A linear layer's `[outputs, inputs]` weights, packed for this backend's matrix product.
    type Weights;
    /// A list of row indices.
    type Indices;
    /// The keys that each token of a pass attends to.
    type Layout;
    /// One layer's keys and values from earlier passes.
    type KvCache: Default;

    /// Copies `values` to the backend. The result has no gradient.
    fn constant(&self, values: Matrix) -> Self::Matrix;
    /// The rows `indices` of `table`: from `[rows, width]` to `[indices, width]`.
    fn gather(&self, table: &Self::Matrix, indices: &Self::Indices) -> Self::Matrix;
    /// `a + b`, where `a` is `[tokens, width]`, and `b` is `[tokens, width]` or `[1, width]`.
    fn add(&self, a: &Self::Matrix, b: &Self::Matrix) -> Self::Matrix;
    /// `x / √(mean(x²) + epsilon) · weight` for each row, where `x` is `[tokens, width]` and `weight` is `[1, width]`.
    fn rms_norm(&self, x: &Self::Matrix, weight: Option<&Self::Matrix>, epsilon: f32) -> Self::Matrix;
    /// Subtracts from each row its mean. LayerNorm is this operation followed by [`Self::rms_norm`].
    fn subtract_mean(&self, x: &Self::Matrix) -> Self::Matrix;
    /// `activation(x) · factor`, elementwise. Both are `[tokens, width]`.
    fn activate(&self, x: &Self::Matrix, activation: Activation, factor: &Self::Matrix) -> Self::Matrix;
    /// `x · Wᵀ + residual`, from `[tokens, inputs]` to `[tokens, outputs]`.
    fn linear(&self, x: &Self::Matrix, weights: &Self::Weights, residual: Option<&Self::Matrix>) -> Self::Matrix;
    /// The gated linear unit `gate · activation(gate) · up`: SwiGLU with a sigmoid, and GeGLU with a Gaussian CDF.
    ///
    /// `gate_up` is `[tokens, 2 · width]`, with the gate first. The result is `[tokens, width]`.
    fn glu(&self, gate_up: &Self::Matrix, activation: Activation) -> Self::Matrix;
    /// Appends the pass's keys and values to `kv_cache`, and computes `softmax(q · kᵀ / √size + bias) · v`.
    ///
    /// `qkv` is `[tokens, heads.projection_width()]`: queries, then keys, then values. The result is
    /// `[tokens, heads.query_width()]`.
    fn attend(
        &self,
        qkv: Self::Matrix,
        attention: &Attention<Self>,
        layout: &Self::Layout,
        kv_cache: &mut Self::KvCache,
    ) -> Self::Matrix;
    /// Receives the `[tokens, hidden_size]` state after each [`crate::Stage`] of the pass that `layout` belongs to.
    fn observe_state(&self, _state: &Self::Matrix, _layout: &Self::Layout) {}

    /// `layer(norm(x)) + residual`, from `[tokens, inputs]` to `[tokens, outputs]`.
    fn project(
        &self,
        x: &Self::Matrix,
        norm: Option<Norm<Self>>,
        layer: &Linear<Self>,
        residual: Option<&Self::Matrix>,
    ) -> Self::Matrix {
        let normalized = norm.map(|norm| self.rms_norm(x, norm.weight, norm.epsilon));
        let product = self.linear(normalized.as_ref().unwrap_or(x), &layer.weights, residual);
        match &layer.bias {
            Some(bias) => self.add(&product, bias),
            None => product,
        }
    }

    /// `glu(gate_up(norm(x)))`, from `[tokens, inputs]` to `[tokens, outputs / 2]`.
    fn project_glu(
        &self,
        x: &Self::Matrix,
        norm: Option<Norm<Self>>,
        gate_up: &Linear<Self>,
        activation: Activation,
    ) -> Self::Matrix {
        self.glu(&self.project(x, norm, gate_up, None), activation)
    }

    /// `rms_norm(layer(x) + residual)`, where the norm has no weight.
    fn project_and_normalize(
        &self,
        x: &Self::Matrix,
        layer: &Linear<Self>,
        residual: &Self::Matrix,
        epsilon: f32,
    ) -> Self::Matrix {
        self.rms_norm(&self.project(x, None, layer, Some(residual)), None, epsilon)
    }

    /// [`Self::attend`] on `qkv_proj(norm(x))`.
    fn project_and_attend(
        &self,
        x: &Self::Matrix,
        norm: Option<Norm<Self>>,
        qkv_proj: &Linear<Self>,
        attention: &Attention<Self>,
        layout: &Self::Layout,
        kv_cache: &mut Self::KvCache,
    ) -> Self::Matrix {
        self.attend(self.project(x, norm, qkv_proj, None), attention, layout, kv_cache)
    }
}

/// The settings and parameters of one layer's attention.
pub struct Attention<'a, B: Backend> {
    pub heads: Heads,
    /// The RMSNorm weights `[1, heads.size]` of the queries and of the keys, and their epsilon.
    pub head_norms: Option<(&'a B::Matrix, &'a B::Matrix, f32)>,
    /// The rotary table `[positions, heads.size]`: half a row of cosines, then the sines.
    pub cos_sin: Option<&'a B::Matrix>,
    /// Added to the scores: `[heads.query · length, length]`, with a row for each head and query position.
    pub bias: Option<&'a B::Matrix>,
    /// A token attends only to this many most recent positions, including its own.
    pub sliding_window: Option<u32>,
    /// Whether the result has only the rows of [`Pass::logit_indices`].
    pub logit_rows_only: bool,
}

impl<B: Backend> Attention<'_, B> {
    /// Attention with no norm, positions, bias or window. Given `logit_indices`, it computes only those rows.
    pub fn new(heads: Heads, logit_indices: Option<&B::Indices>) -> Self {
        let logit_rows_only = logit_indices.is_some();
        Self { heads, head_norms: None, cos_sin: None, bias: None, sliding_window: None, logit_rows_only }
    }
}

/// The input of one forward pass.
pub struct Pass<B: Backend> {
    pub tokens: B::Indices,
    pub positions: B::Indices,
    /// The rows whose logits are requested, or `None` for all rows.
    pub logit_indices: Option<B::Indices>,
    pub layout: B::Layout,
}

/// The function of a parameter, which decides how it is quantized, initialized and optimized.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Embedding,
    NormWeight,
    Bias,
    /// A linear layer inside a block.
    Hidden,
    /// A linear layer whose result is added to the residual stream.
    Residual,
    /// The output layer. It stays in f32, because its quantization error would reach the logits directly.
    Output,
}

/// Loads parameters by their names in a checkpoint.
pub trait ParameterLoader<B: Backend> {
    /// The tensor `name` times `scale`. A vector `[width]` becomes `[1, width]`.
    fn load_tensor(&mut self, name: &str, shape: &[usize], role: Role, scale: f32) -> Result<B::Matrix, LoadError>;

    /// The values of `parts`, each a name and a shape, times `scale`, in rows of `columns`. Zeros pad the last row.
    fn load_concatenated(
        &mut self,
        parts: &[(String, Vec<usize>)],
        columns: usize,
        role: Role,
        scale: f32,
    ) -> Result<B::Matrix, LoadError>;

    /// Gathers the columns `offsets` from each row of the `[heads, offset_count]` tensor `name`, and reshapes the
    /// result to rows of `columns`.
    fn load_relative_bias(
        &mut self,
        name: &str,
        shape: [usize; 2],
        offsets: &[u32],
        columns: usize,
    ) -> Result<B::Matrix, LoadError>;

    /// One linear layer that concatenates the outputs of `parts`, each a tensor's name and its number of outputs.
    fn load_linear(&mut self, parts: &[(String, usize)], inputs: usize, role: Role) -> Result<B::Weights, LoadError>;
}

/// A backend that evaluates checkpoints.
#[expect(async_fn_in_trait, reason = "a browser's futures cannot be Send")]
pub trait Device: Backend + Clone {
    /// The number of tokens to batch in one pass, if no matrix of activations has more than `max_width` columns.
    fn get_batch_tokens(&self, max_width: usize) -> usize;
    /// The most tokens that one layer's KV cache can hold.
    fn get_max_cached_tokens(&self, heads: Heads) -> usize;
    /// Packs `weights`, of shape `[outputs, inputs]`, in f32 or quantized to `bits`.
    fn pack_weights(&self, weights: &Matrix, bits: Option<Bits>) -> Self::Weights;
    /// Quantizes a layer of a bidirectional model. A device that rounds by sequence takes one sequence in a pass.
    fn pack_sequence_weights(&self, weights: &Matrix, bits: Bits) -> Self::Weights {
        self.pack_weights(weights, Some(bits))
    }
    fn create_indices(&self, indices: &[u32]) -> Self::Indices;
    /// The layout of a pass that computes `spans[first_token..]`. `logit_indices` count from `first_token`.
    fn create_layout(&self, spans: &[AttentionSpan], first_token: usize, logit_indices: &[u32]) -> Self::Layout;
    /// Allows the pass of a quantized model to compute its attention in integers.
    fn quantize_attention(&self, _layout: &mut Self::Layout) {}
    /// Copies `matrix` to the host.
    async fn read_matrix(&self, matrix: Self::Matrix) -> Result<Matrix, InferenceError>;
}
