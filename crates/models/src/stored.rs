//! The tensors of a safetensors file, each read when it is decoded.

use std::collections::BTreeMap;
use std::fmt::Display;

use half::f16;
use half::slice::HalfFloatSliceExt;
use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{Dtype, SafeTensorError};

use crate::{FileSlice, LoadError};

/// The suffix that turns an int8 tensor's name into the name of its f32 row scales.
pub const SCALES_SUFFIX: &str = ".row_scales";
/// A file starts with the size of its header, as a little-endian `u64`.
const HEADER_START: u64 = 8;
/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;
const LFS_SIGNATURE: &[u8] = b"version https://git-lfs";

pub type Tensors<'a> = BTreeMap<String, StoredTensor<'a>>;

#[derive(Clone)]
pub struct StoredTensor<'a> {
    /// The name of the file that holds the tensor, for error messages.
    pub file: &'a str,
    pub shape: Vec<usize>,
    pub dtype: Dtype,
    pub bytes: FileSlice<'a>,
    /// An f32 for each row of an int8 matrix. Empty for other types.
    scales: FileSlice<'a>,
}

fn decode_f32(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes))
}

/// Returns the validated header of the safetensors file `contents`, whose name is `file`, and the data after it.
///
/// `SafeTensors::read_metadata` makes the same checks, but needs the whole file in memory.
pub fn read_header<'a>(file: &str, contents: FileSlice<'a>) -> Result<(Metadata, FileSlice<'a>), LoadError> {
    let create_error = |cause: &dyn Display| LoadError::Damaged { file: file.into(), cause: cause.to_string() };
    let prefix = contents.slice(0, LFS_SIGNATURE.len() as u64).read()?;
    if prefix == LFS_SIGNATURE {
        return Err(LoadError::LfsPointer(file.into()));
    }
    let header_size = prefix.first_chunk().ok_or_else(|| create_error(&SafeTensorError::HeaderTooSmall))?;
    let header_size = u64::from_le_bytes(*header_size);
    if header_size > MAX_HEADER_BYTES {
        return Err(create_error(&SafeTensorError::HeaderTooLarge));
    }
    if HEADER_START + header_size > contents.size() {
        return Err(create_error(&SafeTensorError::InvalidHeaderLength));
    }
    let json = contents.slice(HEADER_START, header_size).read()?;
    let header: Metadata = serde_json::from_slice(&json).map_err(|cause| create_error(&cause))?;
    let data = contents.slice(HEADER_START + header_size, u64::MAX);
    if header.data_len() as u64 != data.size() {
        return Err(create_error(&SafeTensorError::MetadataIncompleteBuffer));
    }
    Ok((header, data))
}

/// Lists the tensors of the safetensors file `contents`, whose name is `file`.
pub fn read_tensors<'a>(file: &'a str, contents: FileSlice<'a>) -> Result<Tensors<'a>, LoadError> {
    let (header, data) = read_header(file, contents)?;
    let slice_data =
        |&TensorInfo { data_offsets: (start, end), .. }: &_| data.slice(start as u64, (end - start) as u64);
    let tensors =
        header.tensors().into_iter().filter(|(name, _)| !name.ends_with(SCALES_SUFFIX)).map(|(name, info)| {
            let scales = header.info(&format!("{name}{SCALES_SUFFIX}")).map_or(FileSlice::InMemory(&[]), slice_data);
            (name, StoredTensor { file, shape: info.shape.clone(), dtype: info.dtype, bytes: slice_data(info), scales })
        });
    Ok(tensors.collect())
}

impl<'a> StoredTensor<'a> {
    /// Splits a `[rows, columns]` matrix into `count` matrices of `[rows / count, columns]`.
    pub fn split_rows(&self, count: usize) -> Option<Vec<Self>> {
        let &[rows, columns] = &self.shape[..] else { return None };
        let create_part = |index: usize| {
            let slice = |bytes: FileSlice<'a>| {
                let size = bytes.size() / count as u64;
                bytes.slice(index as u64 * size, size)
            };
            Self { shape: vec![rows / count, columns], bytes: slice(self.bytes), scales: slice(self.scales), ..*self }
        };
        rows.is_multiple_of(count).then(|| (0..count).map(create_part).collect())
    }

    /// Decodes the bytes a chunk at a time, with `append_values`, so that they are never all in memory.
    fn decode_chunks(&self, append_values: impl Fn(&[u8], &mut Vec<f32>)) -> Result<Vec<f32>, LoadError> {
        let mut values = Vec::with_capacity(self.shape.iter().product());
        for chunk in self.bytes.read_chunks() {
            append_values(&chunk?, &mut values);
        }
        Ok(values)
    }

    /// The values in f32, in row-major order. `name` is for error messages.
    pub fn decode(&self, name: &str) -> Result<Vec<f32>, LoadError> {
        let file = self.file.into();
        let name = name.into();
        let values = match (self.dtype, &self.shape[..]) {
            (Dtype::F32, _) => self.decode_chunks(|bytes, values| values.extend(decode_f32(bytes)))?,
            (Dtype::F16, _) => self.decode_chunks(|bytes, values| {
                let halves: Vec<_> = bytes.as_chunks().0.iter().copied().map(f16::from_le_bytes).collect();
                values.append(&mut halves.to_f32_vec());
            })?,
            (Dtype::BF16, _) => self.decode_chunks(|bytes, values| {
                let widen = |&bytes| f32::from_bits(u32::from(u16::from_le_bytes(bytes)) << 16);
                values.extend(bytes.as_chunks().0.iter().map(widen));
            })?,
            (Dtype::I8, &[rows, columns @ 1..=usize::MAX]) if self.scales.size() == 4 * rows as u64 => {
                let mut values =
                    self.decode_chunks(|codes, values| values.extend(codes.iter().map(|&code| f32::from(code as i8))))?;
                for (row, scale) in values.chunks_mut(columns).zip(decode_f32(&self.scales.read()?)) {
                    for value in row {
                        *value *= scale;
                    }
                }
                values
            }
            (dtype, _) => return Err(LoadError::Dtype { file, name, dtype: dtype.to_string() }),
        };
        // Unlike `all`, a fold without an early exit is vectorized.
        match values.iter().fold(true, |is_finite, value| is_finite & value.is_finite()) {
            true => Ok(values),
            false => Err(LoadError::NotFinite { file, name }),
        }
    }
}
