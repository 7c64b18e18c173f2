//! Weights in the order that `product.wgsl` loads them.

use std::array::from_fn;
use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use plyglass_kernels::{Bits, Matrix, QuantizedRow};

use super::Gpu;
use super::launch::Buffer;

/// A workgroup computes this many rows and outputs.
pub const TILE: usize = 64;

/// A tile of weights covers this many inputs.
const DEPTH: usize = 16;

pub struct Weights {
    pub(super) parts: Vec<Part>,
    pub(super) outputs: usize,
    pub(super) bits: u32,
}

/// As many outputs as fit one binding.
pub(super) struct Part {
    /// The tiles of weights, and then each output's scale.
    pub tiles: Buffer,
    /// The index of the first `vec4` of scales.
    pub scale_offset: usize,
    pub outputs: Range<usize>,
}

/// The first input and the first output of each thread's 4 × 4 weights in a tile.
fn list_thread_offsets(first_input: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..64).map(move |thread| (first_input + thread / 16 * 4, thread % 16 * 4))
}

fn pack_word(byte: impl Fn(usize) -> i8) -> u32 {
    u32::from_le_bytes(from_fn(|index| byte(index) as u8))
}

impl Weights {
    pub fn pack(gpu: &Gpu, weights: &Matrix, bits: Option<Bits>) -> Self {
        let outputs = weights.row_count();
        let max_rows = gpu.get_rows_per_binding(weights.columns);
        let parts = (0..outputs)
            .step_by(max_rows)
            .map(|first| Part::pack(gpu, weights, first..outputs.min(first + max_rows), bits));
        Self { parts: parts.collect(), outputs, bits: bits.map_or(32, |bits| if bits == Bits::Eight { 8 } else { 4 }) }
    }

    /// Whether the outputs need several bindings, so that a kernel cannot pair any two of them.
    pub(super) fn is_split(&self) -> bool {
        self.parts.len() > 1
    }
}

impl Part {
    fn pack(gpu: &Gpu, weights: &Matrix, outputs: Range<usize>, bits: Option<Bits>) -> Self {
        let zeros = vec![0.0; weights.columns];
        let padded_outputs = outputs.len().next_multiple_of(TILE);
        let words_per_output = if bits.is_some() { weights.columns / 4 } else { weights.columns };
        let mut words = Vec::with_capacity(padded_outputs * (words_per_output + 1));
        let mut scales = Vec::with_capacity(padded_outputs);
        for first in outputs.clone().step_by(TILE) {
            let rows: [&[f32]; TILE] =
                from_fn(|row| if first + row < outputs.end { weights.row(first + row) } else { &zeros });
            let Some(bits) = bits else {
                scales.extend([1.0; TILE]);
                interleave_rows(&rows, &mut words);
                continue;
            };
            let rows = rows.map(|row| QuantizedRow::new(row, bits));
            // unpack4x8snorm divides by 127.
            scales.extend(rows.iter().map(|row| row.scale * 127.0));
            match bits {
                Bits::Eight => interleave_rows(&rows.each_ref().map(|row| &row.codes[..]), &mut words),
                Bits::Four => {
                    (0..weights.columns).step_by(DEPTH).for_each(|input| pack_nibbles(&rows, input, &mut words))
                }
            }
        }
        let scale_offset = words.len() / 4;
        words.extend_from_slice(cast_slice(&scales));
        Self { tiles: gpu.upload(words, 4), scale_offset, outputs }
    }
}

/// Appends the first four inputs of each of `rows`, then the next four of each, and so on.
fn interleave_rows<T: Pod>(rows: &[&[T]; TILE], words: &mut Vec<u32>) {
    let start = words.len();
    words.resize(start + TILE * size_of_val(rows[0]) / 4, 0);
    let values: &mut [T] = cast_slice_mut(&mut words[start..]);
    let rows = rows.map(|row| row.as_chunks::<4>().0);
    for (index, quads) in values.as_chunks_mut::<4>().0.as_chunks_mut::<TILE>().0.iter_mut().enumerate() {
        for (quad, row) in quads.iter_mut().zip(&rows) {
            *quad = row[index];
        }
    }
}

fn pack_nibbles(rows: &[QuantizedRow], first_input: usize, words: &mut Vec<u32>) {
    for (input, output) in list_thread_offsets(first_input) {
        words.extend(
            [input, input + 2]
                .map(|k| pack_word(|n| rows[output + n].codes[k] & 15 | rows[output + n].codes[k + 1] << 4)),
        );
    }
    words.extend(rows.chunks(4).map(|rows| pack_word(|n| rows[n].steps[first_input / DEPTH])));
}
