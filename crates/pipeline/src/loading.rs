//! Choosing a device, and falling back to the CPU when a GPU fails at load.

use plyglass_runs::{ArtifactRef, Precision};

use crate::{GpuSupport, Host, PipelineError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Device {
    /// A GPU if it is faster than the CPU. The CPU takes over if it fails.
    Auto,
    Cpu,
    /// A GPU, whose failure is an error.
    Gpu,
    /// Any GPU, even a slow one. The CPU takes over if it fails.
    PreferGpu,
}

pub async fn load_model<H: Host>(
    host: &H,
    source: &H::ModelSource,
    precision: Option<Precision>,
    device: Device,
) -> Result<H::Model, PipelineError> {
    let on_gpu = match device {
        Device::Auto => host.find_gpu(source).await == GpuSupport::Fast,
        Device::Cpu => false,
        Device::Gpu => true,
        Device::PreferGpu => host.find_gpu(source).await != GpuSupport::Missing,
    };
    match host.load_model(source, precision, on_gpu).await {
        Err(error) if on_gpu && device != Device::Gpu && error.is_device_error => {
            host.report_fallback(&error);
            Ok(host.load_model(source, precision, false).await?)
        }
        loaded => Ok(loaded?),
    }
}

/// Refuses an input whose files are no longer those that a spec names.
pub(crate) fn check_hash(expected: &ArtifactRef, actual: &ArtifactRef) -> Result<(), PipelineError> {
    if expected.sha256 == actual.sha256 {
        return Ok(());
    }
    Err(PipelineError::InputChanged {
        name: expected.name.clone(),
        expected: expected.sha256.clone(),
        actual: actual.sha256.clone(),
    })
}
