//! A model on the CPU, with its notation.

use std::sync::Arc;

use plyglass_eval::model::{self as eval, ModelError, Shape};
use plyglass_games::notation::Notation;
use plyglass_models::{Cpu, InferenceError, Model, TokenParent};

/// Clones share their weights.
#[derive(Clone)]
pub struct Interpreter {
    pub(crate) model: Arc<Model<Cpu>>,
    pub(crate) shape: Shape,
    pub(crate) notation: Arc<dyn Notation>,
}

impl Interpreter {
    pub fn new(model: Arc<Model<Cpu>>, shape: Shape, notation: Arc<dyn Notation>) -> Self {
        Self { model, shape, notation }
    }

    /// The number of query heads in each block.
    pub fn get_head_count(&self) -> usize {
        self.model.config.get_block_shape().heads.query
    }
}

pub fn convert_inference_error(error: InferenceError) -> ModelError {
    ModelError::Inference(Arc::new(error))
}

pub fn convert_parents(parents: &[eval::TokenParent]) -> Vec<TokenParent> {
    let convert_parent = |parent: &eval::TokenParent| match *parent {
        eval::TokenParent::PromptStart => TokenParent::Start,
        eval::TokenParent::InPrompt => TokenParent::Next,
        eval::TokenParent::After(index) => TokenParent::Branch(index),
    };
    parents.iter().map(convert_parent).collect()
}
