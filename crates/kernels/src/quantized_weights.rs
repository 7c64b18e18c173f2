//! A linear layer's weights as int8 or int4, in the order that the integer product reads them.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, dispatch, i8x32, i8x64, i16x32, prelude::*};

use crate::byte_dot::{GROUP_LENGTH, MAX_WEIGHT_NORM, RUN_LENGTH, RUN_WORDS, WeightRun};
use crate::hadamard::{HADAMARD_SIZE, apply_hadamard, pad_to_run_multiple};
use crate::lanes::{LANES, Lanes};
use crate::{Bits, Matrix, QuantizedRow};

/// A [`WeightRun`] at half size: its first four blocks are in the low nibbles, and the others in the high ones.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct NibbleRun {
    nibbles: [[i8; 64]; RUN_WORDS / 2],
    /// For each output, the steps of its two groups.
    steps: [[i8; 2]; LANES],
}

enum Codes {
    Bytes(Vec<WeightRun>),
    Nibbles(Vec<NibbleRun>),
}

/// A linear layer's weights as integers, in panels of 16 outputs.
pub struct QuantizedWeights {
    /// By panel, `run_count` runs.
    codes: Codes,
    pub(crate) scales: Vec<Lanes>,
    /// The sum of each output's integers, which multiplies the activations' offset.
    pub(crate) totals: Vec<Lanes>,
    pub(crate) outputs: usize,
    run_count: usize,
}

impl QuantizedWeights {
    /// Quantizes and packs `weights`, of shape `[outputs, inputs]`.
    pub fn pack(weights: &Matrix, bits: Bits) -> Self {
        let [packed] = Self::pack_terms(weights, bits);
        packed
    }

    /// Packs `weights` as a sum, in which each term quantizes the rounding error of those before it.
    pub(crate) fn pack_terms<const COUNT: usize>(weights: &Matrix, bits: Bits) -> [Self; COUNT] {
        let inputs = weights.columns;
        assert!(inputs.is_multiple_of(LANES), "inputs must be a multiple of {LANES}, found {inputs}");
        let run_count = inputs.div_ceil(RUN_LENGTH);
        let mut terms = std::array::from_fn(|_| Self::zeros(weights.row_count(), run_count, bits));
        let mut remainder = vec![0.0; run_count * RUN_LENGTH];
        dispatch!(Level::new(), simd => {
            for (output, row) in pad_to_run_multiple(weights).rows().enumerate() {
                apply_hadamard(simd, row, None, &mut remainder);
                for (index, term) in terms.iter_mut().enumerate() {
                    let row = QuantizedRow::with_max_group_norm(simd, &remainder, bits, MAX_WEIGHT_NORM);
                    if index + 1 < COUNT {
                        row.subtract_from(simd, &mut remainder);
                    }
                    term.totals[output / LANES].0[output % LANES] = row.sum_integers(simd) as f32;
                    term.set_row(output / LANES, output % LANES, &row);
                }
            }
        });
        terms
    }

    fn zeros(outputs: usize, run_count: usize, bits: Bits) -> Self {
        let panel_count = outputs.div_ceil(LANES);
        Self {
            codes: match bits {
                Bits::Eight => Codes::Bytes(vec![WeightRun::zeroed(); panel_count * run_count]),
                Bits::Four => Codes::Nibbles(vec![NibbleRun::zeroed(); panel_count * run_count]),
            },
            scales: vec![Lanes::default(); panel_count],
            totals: vec![Lanes::default(); panel_count],
            outputs,
            run_count,
        }
    }

    #[inline(always)]
    fn set_row(&mut self, panel: usize, lane: usize, row: &QuantizedRow) {
        self.scales[panel].0[lane] = row.scale / HADAMARD_SIZE;
        let first_run = panel * self.run_count;
        let get_word = |codes: &[i8; RUN_LENGTH], word: usize| [0, 1, 2, 3].map(|byte| codes[byte * RUN_WORDS + word]);
        let codes = row.codes.as_chunks().0;
        match &mut self.codes {
            Codes::Bytes(runs) => {
                for (run, codes) in runs[first_run..].iter_mut().zip(codes) {
                    for (word, block) in run.iter_mut().enumerate() {
                        block.0.as_chunks_mut().0[lane] = get_word(codes, word);
                    }
                }
            }
            Codes::Nibbles(runs) => {
                let steps = row.steps.as_chunks::<{ RUN_LENGTH / GROUP_LENGTH }>().0;
                for ((run, codes), steps) in runs[first_run..].iter_mut().zip(codes).zip(steps) {
                    run.steps[lane] = *steps;
                    for (word, nibbles) in run.nibbles.iter_mut().enumerate() {
                        let low = get_word(codes, word);
                        let high = get_word(codes, word + RUN_WORDS / 2);
                        nibbles.as_chunks_mut().0[lane] = [0, 1, 2, 3].map(|byte| low[byte] & 15 | high[byte] << 4);
                    }
                }
            }
        }
    }

    /// The int8 weights of the panel after `panel`, or nothing.
    #[inline(always)]
    pub(crate) fn get_next_panel(&self, panel: usize) -> &[WeightRun] {
        match &self.codes {
            Codes::Bytes(runs) => &runs[(panel + 1) * self.run_count..],
            Codes::Nibbles(_) => &[],
        }
    }

    /// The integers of the 16 outputs of `panel`. Those of int4 are unpacked into `buffer`.
    #[inline(always)]
    pub(crate) fn get_panel<'a, S: Simd>(
        &'a self,
        simd: S,
        panel: usize,
        buffer: &'a mut Vec<WeightRun>,
    ) -> &'a [WeightRun] {
        let range = panel * self.run_count..(panel + 1) * self.run_count;
        match &self.codes {
            Codes::Bytes(runs) => &runs[range],
            Codes::Nibbles(runs) => {
                buffer.resize(self.run_count, WeightRun::zeroed());
                for (run, blocks) in runs[range].iter().zip(buffer.iter_mut()) {
                    run.unpack(simd, blocks);
                }
                buffer
            }
        }
    }
}

impl NibbleRun {
    #[inline(always)]
    fn unpack<S: Simd>(&self, simd: S, blocks: &mut WeightRun) {
        // Each 16-bit lane has two weights of one group, and so one step.
        let (low, high) = i8x32::from_slice(simd, self.steps.as_flattened()).widen();
        let steps = low.combine(high);
        for (word, nibbles) in self.nibbles.iter().enumerate() {
            let nibbles: i16x32<S> = i8x64::load_array_ref(simd, nibbles).bitcast();
            for (block, shift) in [(word, 4), (word + RUN_WORDS / 2, 0)] {
                let even = ((nibbles << (shift + 8)) >> 12) * steps;
                let odd = ((nibbles << shift) >> 12) * steps;
                ((even & 255) | (odd << 8)).bitcast::<i8x64<S>>().store_array(&mut blocks[block].0);
            }
        }
    }
}
