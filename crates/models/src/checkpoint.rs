//! A checkpoint's config, and its tensors, which are read as they are needed.

use std::collections::BTreeSet;

use plyglass_kernels::Matrix;
use serde_json::Value;

use crate::architecture::{Config, TensorLayout};
use crate::config_fields::{Fields, resolve_fields};
use crate::stored::{Tensors, read_tensors};
use crate::tensor_names::{LM_HEAD, normalize_name, split_fused_layers, strip_common_prefix};
use crate::{FileSlice, LoadError};

/// A validated config, and the tensors that were saved with it.
pub struct Checkpoint<'a> {
    pub config: Config,
    /// The keys that `config` was parsed from, with defaults filled in.
    pub(crate) fields: Fields,
    /// By normalized name.
    pub(crate) tensors: Tensors<'a>,
    /// The weight files' names, for error messages.
    weight_files: String,
}

impl<'a> Checkpoint<'a> {
    /// `config_json` is the contents of `config.json`, and `weights` are the names and contents of safetensors files.
    pub fn open(config_json: Option<&[u8]>, weights: &[(&'a str, &'a [u8])]) -> Result<Self, LoadError> {
        let weights: Vec<_> = weights.iter().map(|&(file, bytes)| (file, FileSlice::InMemory(bytes))).collect();
        Self::open_files(config_json, &weights)
    }

    /// As [`Self::open`], for files that need not be in memory.
    pub fn open_files(config_json: Option<&[u8]>, weights: &[(&'a str, FileSlice<'a>)]) -> Result<Self, LoadError> {
        if weights.is_empty() {
            return Err(LoadError::MissingFile("model.safetensors"));
        }
        let mut tensors = Tensors::new();
        for &(file, bytes) in weights {
            for (name, tensor) in read_tensors(file, bytes)? {
                if let Some(first) = tensors.insert(normalize_name(&name).to_owned(), tensor) {
                    return Err(LoadError::Repeated { name, first: first.file.into(), second: file.into() });
                }
            }
        }
        tensors = strip_common_prefix(tensors);
        let mut fields = resolve_fields(config_json, &tensors)?;
        let config = parse_config(&mut fields, &mut tensors)?;
        if matches!(config, Config::HrmText(_)) {
            tensors = split_fused_layers(tensors);
        }
        let weight_files = weights.iter().map(|(file, _)| *file).collect::<Vec<_>>().join(", ");
        Ok(Self { config, fields, tensors, weight_files })
    }

    /// The number of values in the tensors that affect the logits.
    pub fn parameter_count(&self) -> usize {
        let counted = self.tensors.iter().filter(|(name, _)| !self.config.is_ignored(name));
        counted.map(|(_, tensor)| tensor.shape.iter().product::<usize>()).sum()
    }

    /// The tensor `name` in f32 and in the layout that its architecture computes with, which has the given `shape`.
    ///
    /// The last dimension becomes the columns.
    pub fn read_tensor(&self, name: &str, shape: &[usize]) -> Result<Matrix, LoadError> {
        let Some(tensor) = self.tensors.get(normalize_name(name)) else {
            return Err(LoadError::MissingTensor { file: self.weight_files.clone(), name: name.into() });
        };
        let layout = self.config.get_tensor_layout(normalize_name(name));
        let mut expected = shape.to_vec();
        if layout == TensorLayout::Transposed {
            expected.reverse();
        }
        if tensor.shape != expected {
            let actual = tensor.shape.clone();
            return Err(LoadError::Shape { file: tensor.file.into(), name: name.into(), expected, actual });
        }
        let stored = tensor.decode(name)?;
        let values = match layout {
            TensorLayout::Standard => stored,
            TensorLayout::Transposed => Matrix::new(shape[0], stored).transpose().values,
            TensorLayout::PermutedRows(order) => Matrix::new(stored.len() / shape[0], stored).gather(&order).values,
        };
        Ok(Matrix::new(shape[shape.len() - 1], values))
    }

    /// Refuses a tensor that is not in `used_names`: the config then describes another model than the weights do.
    pub(crate) fn check_all_used(&self, used_names: &BTreeSet<String>) -> Result<(), LoadError> {
        match self.tensors.iter().find(|(name, _)| !used_names.contains(*name) && !self.config.is_ignored(name)) {
            Some((name, tensor)) => Err(LoadError::UnusedTensor { file: tensor.file.into(), name: name.clone() }),
            None => Ok(()),
        }
    }
}

/// Parses the config, and resolves `tie_word_embeddings` against the tensors as transformers does.
///
/// A stored output layer that differs from the embedding is used as it is. One that is stored alone serves as both.
fn parse_config(fields: &mut Fields, tensors: &mut Tensors) -> Result<Config, LoadError> {
    let config = Config::parse(Value::Object(fields.clone()))?;
    let Some(output) = tensors.get(LM_HEAD).filter(|_| config.model_info().tie_word_embeddings).cloned() else {
        return Ok(config);
    };
    let embedding_name = config.get_embedding_name();
    let embedding = tensors.entry(embedding_name.into()).or_insert(output.clone());
    let is_equal = match embedding.dtype == output.dtype {
        true => embedding.bytes.has_same_bytes(output.bytes)?,
        false => embedding.decode(embedding_name)? == output.decode(LM_HEAD)?,
    };
    if is_equal {
        return Ok(config);
    }
    fields.insert("tie_word_embeddings".into(), false.into());
    Config::parse(Value::Object(fields.clone()))
}
