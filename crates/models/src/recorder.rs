//! What the CPU backend records, and changes, during a captured pass.

use std::ops::Range;
use std::vec;

use plyglass_kernels::Matrix;

pub(crate) struct Recorder {
    /// The rows to keep of each state, or `None` for all.
    pub kept_rows: Option<Vec<u32>>,
    pub states: Vec<Matrix>,
    /// `None` if the attention weights are not requested.
    pub attention: Option<Vec<Matrix>>,
    /// For each attention call that is still to come, the columns of its output to set to zero.
    pub ablated_columns: vec::IntoIter<Range<usize>>,
}

impl Recorder {
    pub fn record_state(&mut self, state: &Matrix) {
        self.states.push(self.kept_rows.as_ref().map_or_else(|| state.clone(), |rows| state.gather(rows)));
    }

    pub fn handle_attention(&mut self, compute_weights: impl FnOnce() -> Matrix, output: &mut Matrix) {
        if let Some(attention) = &mut self.attention {
            attention.push(compute_weights());
        }
        let columns = self.ablated_columns.next().expect("the stages list every attention call");
        for row in output.rows_mut() {
            row[columns.clone()].fill(0.0);
        }
    }
}
