//! One checkpoint's weights in one precision at a time.

use plyglass_models::{Checkpoint, LoadError};
use plyglass_runs::Precision;

use crate::Hardware;
use crate::predictor::Weights;

/// Frees the weights that it holds before it loads others. A worker's memory never shrinks, so two precisions that
/// were in memory together would keep their sum allocated.
pub struct WeightsLoader<'a> {
    checkpoint: &'a Checkpoint<'a>,
    hardware: &'a Hardware,
    loaded: Option<(Precision, Weights)>,
}

impl<'a> WeightsLoader<'a> {
    pub fn new(checkpoint: &'a Checkpoint<'a>, hardware: &'a Hardware) -> Self {
        Self { checkpoint, hardware, loaded: None }
    }

    pub fn get_or_load(&mut self, precision: Precision) -> Result<&Weights, LoadError> {
        let retained = self.loaded.take().filter(|(loaded_precision, _)| *loaded_precision == precision);
        let weights = match retained {
            Some((_, weights)) => weights,
            None => self.hardware.load_on_device(self.checkpoint, precision)?,
        };
        Ok(&self.loaded.insert((precision, weights)).1)
    }

    /// The weights that detection runs on, whichever device the model is loaded on.
    pub fn load_f32_on_cpu(&mut self) -> Result<Weights, LoadError> {
        if matches!(self.hardware, Hardware::Cpu) {
            return self.get_or_load(Precision::F32).cloned();
        }
        Hardware::Cpu.load_on_device(self.checkpoint, Precision::F32)
    }
}
