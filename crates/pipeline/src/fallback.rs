//! Finishing a run on the CPU after its device fails.

use plyglass_runs::Compute;

use crate::loading::check_hash;
use crate::{Device, Host, HostError, LoadedModel, PipelineError};

/// Calls `evaluate` with `model`, and after a device error with a new model on the CPU, unless a GPU was demanded.
pub(crate) async fn run_with_fallback<H: Host>(
    host: &H,
    model: &H::Model,
    source: &H::ModelSource,
    device: Device,
    mut evaluate: impl AsyncFnMut(&H::Model) -> Result<(), HostError>,
) -> Result<(), PipelineError> {
    let error = match evaluate(model).await {
        Err(error) if error.is_device_error && device != Device::Gpu => error,
        result => return Ok(result?),
    };
    let compute = &model.card().compute;
    if compute.device_kind.is_gpu() {
        host.report_fallback(&error);
    }
    let replacement = host.load_model(source, Some(compute.precision), false).await?;
    check_hash(model.artifact(), replacement.artifact())?;
    Ok(evaluate(&replacement).await?)
}

/// What replaces a spec's `stated` compute if `model` gives its first record on another device.
///
/// A spec names the device of its first record, and not one that failed before giving any.
pub(crate) fn find_replacement_compute(stated: Option<&Compute>, model: &impl LoadedModel) -> Option<Compute> {
    let actual = Compute { int8_drift: stated.and_then(|compute| compute.int8_drift), ..model.card().compute.clone() };
    (stated != Some(&actual)).then_some(actual)
}
