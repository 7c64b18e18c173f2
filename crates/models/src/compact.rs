//! The `.plyglass` format: safetensors with int8 blocks, and the checkpoint's other files in its metadata.

use std::collections::HashMap;

use plyglass_kernels::{Bits, QuantizedRow};
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use crate::stored::{SCALES_SUFFIX, read_header, read_tensors};
use crate::{FileSlice, LoadError};

const METADATA_KEY: &str = "plyglass";
const VERSION: &str = "1";

/// The version, and the name and text of each metadata file.
///
/// This is one entry, because safetensors writes several entries in a random order, which would change the hash.
type Metadata = (String, Vec<(String, String)>);

/// Quantizes the safetensors files `weights`, and writes them with `metadata_files`, each a name and a text.
pub fn write(weights: &[(&str, FileSlice)], metadata_files: Vec<(String, String)>) -> Result<Vec<u8>, LoadError> {
    let mut tensors = Vec::new();
    for &(file, bytes) in weights {
        for (name, tensor) in read_tensors(file, bytes)? {
            let is_in_block = name.split('.').any(|part| part.parse::<usize>().is_ok()) && name.ends_with(".weight");
            let (&[row_count, columns], true) = (&tensor.shape[..], is_in_block) else {
                tensors.push((name, tensor.dtype, tensor.shape, tensor.bytes.read()?.into_owned()));
                continue;
            };
            let values = tensor.decode(&name)?;
            let rows: Vec<_> = values.chunks(columns).map(|row| QuantizedRow::new(row, Bits::Eight)).collect();
            let scales = rows.iter().flat_map(|row| row.scale.to_le_bytes()).collect();
            let codes = rows.iter().flat_map(|row| &row.codes).map(|&code| code as u8).collect();
            tensors.push((format!("{name}{SCALES_SUFFIX}"), Dtype::F32, vec![row_count], scales));
            tensors.push((name, Dtype::I8, tensor.shape, codes));
        }
    }
    let metadata: Metadata = (VERSION.into(), metadata_files);
    let metadata = HashMap::from([(METADATA_KEY.into(), serde_json::to_string(&metadata)?)]);
    let views = tensors
        .iter()
        .map(|(name, dtype, shape, bytes)| (name, TensorView::new(*dtype, shape.clone(), bytes).expect("sizes match")));
    Ok(safetensors::serialize(views, Some(metadata)).expect("names are distinct"))
}

/// The metadata files in `contents`, which [`write()`] wrote. `file` is for error messages.
pub fn read_metadata_files(file: &str, contents: FileSlice) -> Result<Vec<(String, String)>, LoadError> {
    let create_error = |cause: String| LoadError::Damaged { file: file.into(), cause };
    let (header, _) = read_header(file, contents)?;
    let text = header.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY));
    let text = text.ok_or_else(|| create_error(format!("its metadata has no key {METADATA_KEY}")))?;
    match serde_json::from_str::<Metadata>(text) {
        Ok((version, metadata_files)) if version == VERSION => Ok(metadata_files),
        _ => Err(LoadError::Newer(file.into())),
    }
}
