//! A model on any device, as the evaluations see it.

use std::sync::Arc;

use plyglass_eval::model::{ModelError, Predictor, Shape, TokenParent};
use plyglass_games::notation::Token;
use plyglass_interpret::{convert_inference_error, convert_parents};
use plyglass_models::architecture::ModelInfo;
use plyglass_models::{Cpu, InferenceError, Matrix, Model, Session};

#[derive(Clone)]
pub(crate) enum Weights {
    Cpu(Arc<Model<Cpu>>),
    #[cfg(feature = "gpu")]
    Gpu(Arc<Model<plyglass_models::Gpu>>),
}

pub enum LocalPredictor {
    Cpu(Session<Cpu>),
    #[cfg(feature = "gpu")]
    Gpu(Session<plyglass_models::Gpu>),
}

/// Runs `$body` on whichever device's variant `$value` is.
macro_rules! on_device {
    ($value:expr, $inner:ident => $body:expr) => {
        match $value {
            Self::Cpu($inner) => $body,
            #[cfg(feature = "gpu")]
            Self::Gpu($inner) => $body,
        }
    };
}

impl Weights {
    pub fn predictor(&self) -> LocalPredictor {
        match self {
            Self::Cpu(model) => LocalPredictor::Cpu(Session::new(model.clone())),
            #[cfg(feature = "gpu")]
            Self::Gpu(model) => LocalPredictor::Gpu(Session::new(model.clone())),
        }
    }

    pub fn batch_tokens(&self) -> usize {
        on_device!(self, model => model.batch_tokens())
    }
}

pub(crate) fn get_shape(model_info: ModelInfo) -> Shape {
    let causal = model_info.segments.is_none();
    Shape { causal, extends_prompts: causal && !model_info.is_prefix_lm, context: model_info.context }
}

fn into_rows(logits: Result<Matrix, InferenceError>) -> Result<Vec<Vec<f32>>, ModelError> {
    Ok(logits.map_err(convert_inference_error)?.rows().map(<[f32]>::to_vec).collect())
}

impl Predictor for LocalPredictor {
    fn shape(&self) -> Shape {
        on_device!(self, session => get_shape(session.model().model_info))
    }

    fn truncate(&mut self, count: usize) {
        on_device!(self, session => session.truncate(count));
    }

    async fn forward_causal(
        &mut self,
        tokens: &[Token],
        parents: &[TokenParent],
        logit_indices: &[u32],
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        let parents = convert_parents(parents);
        into_rows(on_device!(self, session => session.forward_causal(tokens, &parents, logit_indices).await))
    }

    async fn forward_bidirectional(
        &mut self,
        inputs: &[Vec<Token>],
        slots: usize,
        segments: Option<usize>,
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        into_rows(on_device!(self, session => session.forward_bidirectional(inputs, slots, segments).await))
    }
}
