//! One forward pass on the CPU, with its hidden states and attention kept, and optionally a head removed.
//!
//! Every architecture reports its states through [`crate::Backend::observe_state`], and its attention through
//! [`crate::Backend::attend`]. A pass that is not captured pays one untaken branch for each.

use std::cell::RefCell;
use std::sync::Arc;

use plyglass_kernels::Matrix;
use serde::{Deserialize, Serialize};

use crate::recorder::Recorder;
use crate::{Block, Cpu, InferenceError, Model, Session, Stage, TokenParent};

/// The most values in one capture: 1 GiB of f32.
const MAX_VALUES: u64 = 1 << 28;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeadIndex {
    pub block: Block,
    pub head: usize,
}

/// The arguments of [`Session::forward_causal`] or [`Session::forward_bidirectional`], for an empty session.
#[derive(Clone, Copy)]
pub enum CaptureInput<'a> {
    Causal { tokens: &'a [u32], parents: &'a [TokenParent], logit_indices: &'a [u32] },
    Bidirectional { inputs: &'a [Vec<u32>], slots: usize, segments: Option<usize> },
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CaptureOptions {
    /// Whether to keep every row of each state, and the attention. The input must be one sequence without branches.
    ///
    /// Otherwise only the rows whose logits are requested are kept.
    pub keeps_everything: bool,
    /// A head whose output is set to zero each time that its block runs.
    pub ablated_head: Option<HeadIndex>,
}

pub struct Capture {
    pub stages: Vec<Stage>,
    /// For each stage, `[kept rows, hidden_size]`. The last is taken before the final norm.
    pub states: Vec<Matrix>,
    /// For each of the stages' blocks in turn, `[heads · tokens, tokens]`, with a row for each head and query.
    pub attention: Vec<Matrix>,
}

impl Model<Cpu> {
    pub fn capture(self: &Arc<Self>, input: CaptureInput, options: CaptureOptions) -> Result<Capture, InferenceError> {
        let mut session = Session::new(self.clone());
        let (tokens, logit_indices, segments) = match input {
            CaptureInput::Causal { tokens, parents, logit_indices } => {
                session.append_tokens(tokens, parents)?;
                (tokens.to_vec(), logit_indices.to_vec(), None)
            }
            CaptureInput::Bidirectional { inputs, slots, segments } => {
                let (tokens, logit_indices) = session.set_inputs(inputs, slots)?;
                (tokens, logit_indices, segments)
            }
        };
        let stages = self.config.list_stages(segments);
        let kept_rows = (!options.keeps_everything).then_some(logit_indices);
        self.check_capture_size(&stages, kept_rows.as_ref().map_or(tokens.len(), Vec::len), options)?;

        let head_size = self.config.get_block_shape().heads.size;
        let get_ablated_columns = |block: &Block| match options.ablated_head {
            Some(ablated) if ablated.block == *block => ablated.head * head_size..(ablated.head + 1) * head_size,
            _ => 0..0,
        };
        let ablated_columns: Vec<_> = stages.iter().flat_map(|stage| &stage.blocks).map(get_ablated_columns).collect();
        let every_row: Vec<u32> = (0..tokens.len() as u32).collect();
        let mut pass = session.create_pass(&tokens, 0, &every_row);
        pass.layout.recorder = Some(RefCell::new(Recorder {
            kept_rows,
            states: Vec::new(),
            attention: options.keeps_everything.then(Vec::new),
            ablated_columns: ablated_columns.into_iter(),
        }));
        self.network.compute_states(&Cpu, &pass, &mut Vec::new(), segments);
        let recorder = pass.layout.recorder.expect("it was set above").into_inner();
        Ok(Capture { stages, states: recorder.states, attention: recorder.attention.unwrap_or_default() })
    }

    fn check_capture_size(
        &self,
        stages: &[Stage],
        row_count: usize,
        options: CaptureOptions,
    ) -> Result<(), InferenceError> {
        let shape = self.config.get_block_shape();
        let row_count = row_count as u64;
        let mut value_count = (stages.len() * shape.hidden_size) as u64 * row_count;
        if options.keeps_everything {
            let call_count: usize = stages.iter().map(|stage| stage.blocks.len()).sum();
            value_count += (call_count * shape.heads.query) as u64 * row_count * row_count;
        }
        if value_count > MAX_VALUES {
            return Err(InferenceError::CaptureTooLarge { value_count, limit: MAX_VALUES });
        }
        Ok(())
    }

    /// The logit lens: the logits that the final norm and the output layer give for the rows of any stage's `state`.
    pub fn compute_logits(&self, state: &Matrix) -> Matrix {
        self.model_info.convert_outputs(self.network.compute_logits(&Cpu, state))
    }
}
