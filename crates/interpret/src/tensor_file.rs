//! Writing safetensors.

use std::collections::HashMap;

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde::Serialize;

pub const METADATA_KEY: &str = "plyglass";

/// Each tensor is a name, a type, a shape and its bytes. `metadata` is stored as JSON under [`METADATA_KEY`].
pub fn write_tensors<Bytes: AsRef<[u8]>>(
    tensors: &[(String, Dtype, Vec<usize>, Bytes)],
    metadata: &impl Serialize,
) -> Vec<u8> {
    let views = tensors.iter().map(|(name, dtype, shape, bytes)| {
        (name, TensorView::new(*dtype, shape.clone(), bytes.as_ref()).expect("sizes match"))
    });
    let metadata = HashMap::from([(METADATA_KEY.into(), serde_json::to_string(metadata).expect("keys are strings"))]);
    safetensors::serialize(views, Some(metadata)).expect("names are distinct")
}
