//! Merging a PEFT LoRA adapter into the weights of its base model.

use std::borrow::Cow;
use std::collections::BTreeMap;

use plyglass_kernels::Matrix;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};

use crate::architecture::TensorLayout;
use crate::lora_config::LoraConfig;
use crate::stored::{StoredTensor, Tensors, read_tensors};
use crate::tensor_names::{CLASSIFIER_HEAD, LM_HEAD, normalize_name};
use crate::{AdapterError, Checkpoint, FileSlice, LoadError};

/// A base model with an adapter applied, as the files of an ordinary checkpoint.
pub struct MergedCheckpoint {
    pub config_json: String,
    /// A safetensors file. The tensors that the adapter changed are in f32.
    pub weights: Vec<u8>,
}

/// The tensors of one module's low-rank update.
#[derive(Default)]
struct Update<'a> {
    /// The module's name as PEFT matches it against `rank_pattern` and `alpha_pattern`.
    module: String,
    is_embedding: bool,
    /// `[rank, inputs]`.
    a: Option<StoredTensor<'a>>,
    /// `[outputs, rank]`.
    b: Option<StoredTensor<'a>>,
    /// DoRA's norm of each output's weights, `[outputs]`.
    magnitude: Option<StoredTensor<'a>>,
}

/// An adapter's tensors, by the normalized name of the base's tensor that each applies to.
#[derive(Default)]
struct AdapterTensors<'a> {
    /// New values of the base's own parameters, which a tied parameter shares.
    overwritten: Tensors<'a>,
    /// The parameters of `modules_to_save`, which are copies and so are not tied.
    copied: Tensors<'a>,
    updates: BTreeMap<String, Update<'a>>,
}

impl<'a> AdapterTensors<'a> {
    fn insert(&mut self, name: &str, tensor: StoredTensor<'a>, config: &LoraConfig) -> Result<(), AdapterError> {
        let name = name.strip_prefix("base_model.model.").unwrap_or(name);
        let Some((module, suffix)) = name.split_once(".lora_") else {
            let (module, parameter) = name.rsplit_once('.').unwrap_or(("", name));
            let (module, is_copy) = match module.rsplit_once('.') {
                Some((module, "base_layer" | "original_module")) => (module, false),
                Some((module, "modules_to_save")) => (module, true),
                _ => (module, config.is_saved_module(module)),
            };
            let tensors = if is_copy { &mut self.copied } else { &mut self.overwritten };
            tensors.insert(normalize_name(&format!("{module}.{parameter}")).into(), tensor);
            return Ok(());
        };
        let update = self.updates.entry(normalize_name(&format!("{module}.weight")).into()).or_default();
        update.module = module.into();
        update.is_embedding |= suffix.starts_with("embedding_");
        match suffix {
            "A.weight" | "embedding_A" => update.a = Some(tensor),
            "B.weight" | "embedding_B" => update.b = Some(tensor),
            "magnitude_vector" | "magnitude_vector.weight" => update.magnitude = Some(tensor),
            _ => return Err(AdapterError::UnknownTensor(name.into())),
        }
        Ok(())
    }
}

/// Decodes `tensor`, which must have the shape `expected`. `module` is for error messages.
fn decode_matrix(tensor: &StoredTensor, module: &str, expected: &[usize]) -> Result<Matrix, LoadError> {
    if tensor.shape != expected || expected.contains(&0) {
        let actual = tensor.shape.clone();
        return Err(AdapterError::Shape { module: module.into(), expected: expected.into(), actual }.into());
    }
    Ok(Matrix::new(expected[expected.len() - 1], tensor.decode(module)?))
}

impl Update<'_> {
    /// `base + scale · B · A`, in the layout of `base`, which is `[inputs, outputs]` if `is_transposed`.
    fn apply(&self, base: &StoredTensor, is_transposed: bool, config: &LoraConfig) -> Result<Matrix, LoadError> {
        let module = &self.module;
        let (Some(a), Some(b), &[rows, columns]) = (&self.a, &self.b, &base.shape[..]) else {
            return Err(AdapterError::Incomplete(module.clone()).into());
        };
        if self.magnitude.is_some() != config.use_dora {
            return Err(AdapterError::Incomplete(module.clone()).into());
        }
        if config.use_dora && self.is_embedding {
            return Err(AdapterError::Unsupported { field: "use_dora", value: format!("true for {module}") }.into());
        }
        let mut weights = decode_matrix(base, module, &[rows, columns])?;
        if is_transposed {
            weights = weights.transpose();
        }
        let rank = config.get_rank(module);
        let scale = config.get_scale(module);
        let a = decode_matrix(a, module, &[rank, weights.columns])?;
        let b = decode_matrix(b, module, &[weights.row_count(), rank])?;
        for (row, coefficients) in weights.rows_mut().zip(b.rows()) {
            for (coefficient, direction) in coefficients.iter().zip(a.rows()) {
                for (weight, value) in row.iter_mut().zip(direction) {
                    *weight += scale * coefficient * value;
                }
            }
        }
        if let Some(magnitudes) = &self.magnitude {
            let magnitudes = decode_matrix(magnitudes, module, &[weights.row_count()])?;
            for (row, magnitude) in weights.rows_mut().zip(magnitudes.values) {
                let factor = magnitude / row.iter().map(|weight| weight * weight).sum::<f32>().sqrt();
                for weight in row {
                    *weight *= factor;
                }
            }
        }
        Ok(if is_transposed { weights.transpose() } else { weights })
    }
}

/// Applies an adapter to `base`, so that the result has the logits of PEFT's `PeftModel.from_pretrained`.
///
/// `adapter_config` is the text of `adapter_config.json`, and `adapter_weights` are the names and contents of the
/// adapter's safetensors files.
pub fn merge_adapter<'a>(
    base: Checkpoint<'a>,
    adapter_config: &str,
    adapter_weights: &[(&'a str, FileSlice<'a>)],
) -> Result<MergedCheckpoint, LoadError> {
    let lora_config = LoraConfig::parse(adapter_config)?;
    let mut adapter = AdapterTensors::default();
    for &(file, bytes) in adapter_weights {
        for (name, tensor) in read_tensors(file, bytes)? {
            adapter.insert(&name, tensor, &lora_config)?;
        }
    }
    let Checkpoint { config, mut fields, mut tensors, .. } = base;
    let embedding_name = config.get_embedding_name();

    // An adapter changes the embedding and the output layer separately, so a tied pair becomes two tensors. They are
    // tied again when the result is opened, if they are still equal.
    if config.model_info().tie_word_embeddings {
        let shared = adapter.overwritten.get(embedding_name).or(adapter.overwritten.get(LM_HEAD));
        if let Some(shared) = shared.or(tensors.get(embedding_name)).cloned() {
            tensors.insert(embedding_name.into(), shared.clone());
            tensors.insert(LM_HEAD.into(), shared);
        }
    }
    for (name, tensor) in adapter.overwritten.into_iter().chain(adapter.copied) {
        if !tensors.contains_key(&name) && name != CLASSIFIER_HEAD {
            return Err(AdapterError::UnknownModule(name).into());
        }
        tensors.insert(name, tensor);
    }
    if let Some(&vocab_size) = tensors.get(embedding_name).and_then(|embedding| embedding.shape.first()) {
        fields.insert("vocab_size".into(), vocab_size.into());
    }
    if let Some(&label_count) = tensors.get(CLASSIFIER_HEAD).and_then(|head| head.shape.first()) {
        tensors.remove(LM_HEAD);
        fields.insert("architectures".into(), json!(["AutoModelForSequenceClassification"]));
        fields.insert("num_labels".into(), label_count.into());
    }
    if let Some((_, update)) = adapter.updates.iter().find(|(name, _)| !tensors.contains_key(*name)) {
        return Err(AdapterError::UnknownModule(update.module.clone()).into());
    }

    let encode = |values: Vec<f32>| Cow::Owned(values.into_iter().flat_map(f32::to_le_bytes).collect());
    let mut merged = Vec::new();
    for (name, tensor) in &tensors {
        let (dtype, bytes) = match adapter.updates.get(name) {
            Some(update) => {
                let is_transposed = update.is_embedding || config.get_tensor_layout(name) == TensorLayout::Transposed;
                (Dtype::F32, encode(update.apply(tensor, is_transposed, &lora_config)?.values))
            }
            None if tensor.dtype == Dtype::I8 => (Dtype::F32, encode(tensor.decode(name)?)),
            None => (tensor.dtype, tensor.bytes.read()?),
        };
        merged.push((name, dtype, &tensor.shape, bytes));
    }
    let views = merged.iter().map(|(name, dtype, shape, bytes)| {
        (name.as_str(), TensorView::new(*dtype, shape.to_vec(), bytes).expect("sizes match"))
    });
    let weights = safetensors::serialize(views, None).expect("names are distinct");
    Ok(MergedCheckpoint { config_json: Value::Object(fields).to_string(), weights })
}
