//! A probe as safetensors: `weights.N` for each stage, `[2, 64, 13, hidden_size + 1]` in f16, and its summary.

use half::f16;
use plyglass_models::Matrix;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::classifier::{BoardClassifier, OUTPUT_COUNT};
use super::{CLASS_COUNT, Probe, ProbeError, ProbeSummary, StageProbe};
use crate::tensor_file::{METADATA_KEY, write_tensors};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Metadata {
    probe_version: u32,
    summary: ProbeSummary,
}

fn create_file_error(cause: impl ToString) -> ProbeError {
    ProbeError::InvalidFile(cause.to_string())
}

fn read_stage(tensors: &SafeTensors, index: usize) -> Result<StageProbe, ProbeError> {
    let name = format!("weights.{index}");
    let tensor = tensors.tensor(&name).map_err(create_file_error)?;
    let (&[2, 64, CLASS_COUNT, columns @ 1..=usize::MAX], Dtype::F16) = (tensor.shape(), tensor.dtype()) else {
        return Err(create_file_error(format!(
            "{name} must be f16 of shape [2, 64, 13, N]; found {:?}",
            tensor.shape()
        )));
    };
    let mut values = tensor.data().as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).to_f32());
    Ok(StageProbe(std::array::from_fn(|_| BoardClassifier {
        weights: Matrix::new(columns, values.by_ref().take(OUTPUT_COUNT * columns).collect()),
    })))
}

impl Probe {
    pub fn to_safetensors(&self) -> Vec<u8> {
        let mut tensors = Vec::new();
        for (index, StageProbe(classifiers)) in self.stages.iter().enumerate() {
            let shape = vec![2, 64, CLASS_COUNT, classifiers[0].weights.columns];
            let values = classifiers.iter().flat_map(|classifier| &classifier.weights.values);
            let bytes: Vec<u8> = values.flat_map(|&value| f16::from_f32(value).to_le_bytes()).collect();
            tensors.push((format!("weights.{index}"), Dtype::F16, shape, bytes));
        }
        write_tensors(&tensors, &Metadata { probe_version: VERSION, summary: self.summary.clone() })
    }

    pub fn from_safetensors(bytes: &[u8]) -> Result<Self, ProbeError> {
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(create_file_error)?;
        let text = header.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY));
        let text = text.ok_or_else(|| create_file_error(format!("its metadata has no key {METADATA_KEY}")))?;
        let Metadata { probe_version, summary } = serde_json::from_str(text).map_err(create_file_error)?;
        if probe_version != VERSION {
            return Err(create_file_error(format!("probe_version must be {VERSION}; found {probe_version}")));
        }
        if summary.stages.is_empty() {
            return Err(create_file_error("it has no stage"));
        }
        let tensors = SafeTensors::deserialize(bytes).map_err(create_file_error)?;
        let stages = (0..summary.stages.len()).map(|index| read_stage(&tensors, index)).collect::<Result<_, _>>()?;
        Ok(Self { summary, stages })
    }
}
