//! Loading a model for `capture`, `lens` and `probe`.

use anyhow::Result;
use plyglass_interpret::Interpreter;
use plyglass_runs::Precision;

use crate::host::Loaded;
use crate::options::{DeviceChoice, DeviceOptions, ModelSource};

/// The model runs on the CPU in f32, so that no rounding hides a small effect.
pub fn load_interpreter(source: &ModelSource) -> Result<(Loaded, Interpreter)> {
    let device = DeviceOptions { device: DeviceChoice::Cpu, threads: None };
    let loaded = device.load(&source.source()?, Some(Precision::F32))?;
    let interpreter = loaded.model.create_interpreter().expect("the model is on the CPU");
    Ok((loaded, interpreter))
}
