//! A predictor that hands each pass to a function, which captures it.

use plyglass_eval::model::{ModelError, Predictor, Sampling, Shape, TokenParent, TreeDecoder};
use plyglass_games::notation::Token;
use plyglass_models::CaptureInput;

use crate::interpreter::{Interpreter, convert_parents};

type LogitsResult = Result<Vec<Vec<f32>>, ModelError>;

/// It keeps no KV cache, so it serves a decoder that computes once.
pub(crate) struct CapturePredictor<RunPass> {
    shape: Shape,
    run_pass: RunPass,
}

impl<RunPass: FnMut(CaptureInput) -> LogitsResult> Predictor for CapturePredictor<RunPass> {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn truncate(&mut self, _: usize) {}

    async fn forward_causal(
        &mut self,
        tokens: &[Token],
        parents: &[TokenParent],
        logit_indices: &[u32],
    ) -> LogitsResult {
        (self.run_pass)(CaptureInput::Causal { tokens, parents: &convert_parents(parents), logit_indices })
    }

    async fn forward_bidirectional(
        &mut self,
        inputs: &[Vec<Token>],
        slots: usize,
        segments: Option<usize>,
    ) -> LogitsResult {
        (self.run_pass)(CaptureInput::Bidirectional { inputs, slots, segments })
    }
}

impl Interpreter {
    /// A decoder whose one pass gets its logits from `run_pass`.
    pub(crate) fn create_decoder<RunPass: FnMut(CaptureInput) -> LogitsResult>(
        &self,
        sampling: Sampling,
        run_pass: RunPass,
    ) -> TreeDecoder<CapturePredictor<RunPass>> {
        TreeDecoder::new(CapturePredictor { shape: self.shape, run_pass }, self.notation.clone(), sampling)
    }
}
