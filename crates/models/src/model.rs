//! A checkpoint, quantized and loaded on a device.

use std::collections::BTreeSet;

use plyglass_kernels::{Bits, FloatWeights, Matrix};

use crate::architecture::{Config, ModelInfo, Network};
use crate::cpu::Weights;
use crate::tensor_source::TensorSource;
use crate::{Backend, Checkpoint, Cpu, Device, LoadError, ParameterLoader, Role};

/// A network's parameters on the device `D`. A [`crate::Session`] runs it.
pub struct Model<D: Device> {
    pub model_info: ModelInfo,
    pub config: Config,
    pub(crate) device: D,
    pub(crate) network: Network<D>,
    pub(crate) max_cached_tokens: usize,
    pub(crate) is_quantized: bool,
    /// The most outputs of any linear layer.
    max_width: usize,
}

impl<D: Device> Model<D> {
    /// With `bits`, each hidden layer is quantized as it is read, so that the whole model is never held in f32.
    pub fn load(device: D, checkpoint: &Checkpoint, bits: Option<Bits>) -> Result<Self, LoadError> {
        let ModelInfo { segments, pointer, .. } = checkpoint.config.model_info();
        // The mean row costs as much as about 12 others, which is too much beside the 64 of a board.
        let reads_sequences = segments.is_some() && pointer.is_none();
        let pack_hidden = |device: &D, weights: &Matrix| match bits {
            Some(bits) if reads_sequences => device.pack_sequence_weights(weights, bits),
            _ => device.pack_weights(weights, bits),
        };
        let model = Self::load_with(device, checkpoint, &pack_hidden)?;
        Ok(Self { is_quantized: bits.is_some(), ..model })
    }

    fn load_with(device: D, checkpoint: &Checkpoint, pack_hidden: PackHidden<D>) -> Result<Self, LoadError> {
        let mut used_names = BTreeSet::new();
        let source = TensorSource::Checkpoint { checkpoint, used_names: &mut used_names };
        let model = Self::build(device, &checkpoint.config, source, pack_hidden)?;
        checkpoint.check_all_used(&used_names)?;
        Ok(model)
    }

    /// A model in f32 with seeded random weights, as before training. `config` must be that of a model that loaded.
    pub fn create_untrained(device: D, config: &Config) -> Self {
        Self::build(device, config, TensorSource::create_random(), &|device, weights| {
            device.pack_weights(weights, None)
        })
        .expect("a random tensor has any shape")
    }

    fn build(device: D, config: &Config, source: TensorSource, pack_hidden: PackHidden<D>) -> Result<Self, LoadError> {
        let model_info = config.model_info();
        let has_tied_head = model_info.tie_word_embeddings && model_info.label_count.is_none();
        let packs_embedding = has_tied_head && matches!(source, TensorSource::Checkpoint { .. });
        let mut loader =
            Loader { device: &device, source, pack_hidden, packs_embedding, tied_head: None, max_width: 0 };
        let network = Network::load(&device, config, &mut loader)?;
        let max_width = loader.max_width;
        let max_cached_tokens = device.get_max_cached_tokens(config.get_block_shape().heads);
        Ok(Self {
            model_info,
            config: config.clone(),
            device,
            network,
            max_cached_tokens,
            is_quantized: false,
            max_width,
        })
    }

    /// The number of tokens to batch in one pass.
    pub fn batch_tokens(&self) -> usize {
        self.device.get_batch_tokens(self.max_width)
    }
}

impl Model<Cpu> {
    /// Rounds the weights to `bits` as the GPU backend does, and computes in f32. This is the reference for a GPU.
    pub fn load_rounded(device: Cpu, checkpoint: &Checkpoint, bits: Option<Bits>) -> Result<Self, LoadError> {
        let Some(bits) = bits else { return Self::load(device, checkpoint, None) };
        Self::load_with(device, checkpoint, &|_, weights| Weights::Float(FloatWeights::pack_rounded(weights, bits)))
    }
}

/// Packs the `[outputs, inputs]` weights of a linear layer other than the output layer.
type PackHidden<'a, D> = &'a dyn Fn(&D, &Matrix) -> <D as Backend>::Weights;

struct Loader<'a, 'b, D: Device> {
    device: &'a D,
    source: TensorSource<'b>,
    pack_hidden: PackHidden<'a, D>,
    /// Whether the first embedding is also the output layer. Packing it at once saves decoding a second copy.
    packs_embedding: bool,
    /// That embedding's name, and its packed weights.
    tied_head: Option<(String, D::Weights)>,
    max_width: usize,
}

impl<D: Device> Loader<'_, '_, D> {
    fn create_scaled(&self, mut matrix: Matrix, scale: f32) -> D::Matrix {
        for value in &mut matrix.values {
            *value *= scale;
        }
        self.device.constant(matrix)
    }
}

impl<D: Device> ParameterLoader<D> for Loader<'_, '_, D> {
    fn load_tensor(&mut self, name: &str, shape: &[usize], role: Role, scale: f32) -> Result<D::Matrix, LoadError> {
        let matrix = self.source.read_tensor(name, shape, role)?;
        if role == Role::Embedding && std::mem::take(&mut self.packs_embedding) {
            self.tied_head = Some((name.into(), self.device.pack_weights(&matrix, None)));
        }
        Ok(self.create_scaled(matrix, scale))
    }

    fn load_concatenated(
        &mut self,
        parts: &[(String, Vec<usize>)],
        columns: usize,
        role: Role,
        scale: f32,
    ) -> Result<D::Matrix, LoadError> {
        let mut values = Vec::new();
        for (name, shape) in parts {
            values.append(&mut self.source.read_tensor(name, shape, role)?.values);
        }
        values.resize(values.len().next_multiple_of(columns), 0.0);
        Ok(self.create_scaled(Matrix::new(columns, values), scale))
    }

    fn load_relative_bias(
        &mut self,
        name: &str,
        shape: [usize; 2],
        offsets: &[u32],
        columns: usize,
    ) -> Result<D::Matrix, LoadError> {
        let table = self.source.read_tensor(name, &shape, Role::Bias)?;
        let values = table.rows().flat_map(|row| offsets.iter().map(|&offset| row[offset as usize])).collect();
        Ok(self.device.constant(Matrix::new(columns, values)))
    }

    fn load_linear(&mut self, parts: &[(String, usize)], inputs: usize, role: Role) -> Result<D::Weights, LoadError> {
        self.max_width = self.max_width.max(parts.iter().map(|(_, outputs)| outputs).sum());
        if let Some((_, weights)) = self.tied_head.take_if(|(name, _)| *name == parts[0].0) {
            return Ok(weights);
        }
        let mut weights = Matrix::new(inputs, Vec::new());
        for (name, outputs) in parts {
            let mut part = self.source.read_tensor(name, &[*outputs, inputs], role)?;
            // An output layer has one part, which is too large to copy.
            match weights.values.is_empty() {
                true => weights = part,
                false => weights.values.append(&mut part.values),
            }
        }
        Ok(match role {
            Role::Output => self.device.pack_weights(&weights, None),
            _ => (self.pack_hidden)(self.device, &weights),
        })
    }
}
