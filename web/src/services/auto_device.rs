//! The device that `auto` takes: the stored measurements, and the measurement that precedes a long run.

use plyglass_pipeline::{Device, EvalRequest, Plan};
use plyglass_runs::ArtifactRef;
use plyglass_site_state::benchmark::{AdapterInfo, AutoChoice, DeviceSpeeds, RunSize};
use plyglass_site_state::library::get_artifact_key;

use super::host::BrowserHost;
use super::throughput::{get_planned_model, measure_throughput, run_with_timeout};
use crate::browser::gpu::detect_gpu_adapter;
use crate::browser::preference::{self, Scope};
use crate::browser::system::get_time_seconds;
use crate::error::{AppError, InputError};

const WINDOW_SECONDS: f64 = 1.0;
/// For each device, without loading.
const TIMEOUT_SECONDS: f64 = 6.0;
/// Loading on WebGPU may take this long, and [`GPU_LOAD_TIMEOUT_FACTOR`] times the CPU's loading on top.
const GPU_LOAD_TIMEOUT_SECONDS: f64 = 15.0;
const GPU_LOAD_TIMEOUT_FACTOR: f64 = 3.0;

/// Rejects a browser in which no model can be loaded on WebGPU.
pub async fn check_gpu_adapter() -> Result<(), AppError> {
    let adapter = detect_gpu_adapter().await.ok_or(InputError::NoWebGpu)?;
    if adapter.has_timestamp_queries { Ok(()) } else { Err(InputError::NoTimestampQueries.into()) }
}

fn format_preference_name(adapter: &AdapterInfo, model: &ArtifactRef) -> String {
    format!("device-speeds.{}.{}", get_artifact_key(model), adapter.name)
}

/// Stores a measurement, and returns the choice that follows from it.
pub fn store_speeds(adapter: &AdapterInfo, model: &ArtifactRef, speeds: DeviceSpeeds) -> AutoChoice {
    preference::set(&format_preference_name(adapter, model), Scope::Browser, &speeds);
    AutoChoice::decide(Some(adapter), Some(speeds), false)
}

/// The choice that follows from what is stored.
pub fn get_auto_choice(adapter: Option<&AdapterInfo>, model: &ArtifactRef) -> AutoChoice {
    let stored = adapter.and_then(|adapter| preference::get(&format_preference_name(adapter, model), Scope::Browser));
    let legacy_name = format!("cpu-is-faster.{}", get_artifact_key(model));
    AutoChoice::decide(adapter, stored, preference::get(&legacy_name, Scope::Browser) == Some(true))
}

/// A new run on puzzles: of `model`, or of a sweep that starts with it.
pub struct NewRun<'a> {
    pub host: BrowserHost,
    pub model: &'a ArtifactRef,
    pub checkpoint_count: usize,
    pub puzzle_set: &'a ArtifactRef,
    pub request: EvalRequest,
    pub is_another_run_active: bool,
}

impl NewRun<'_> {
    pub async fn plan_on(&self, device: Device) -> Result<Plan<BrowserHost>, AppError> {
        let request = EvalRequest { device, ..self.request.clone() };
        Ok(Plan::new(&self.host, self.model, self.puzzle_set, &request).await?)
    }

    fn is_short(&self, cpu_plan: &Plan<BrowserHost>) -> bool {
        let model = get_planned_model(cpu_plan);
        let settings = &self.request.settings;
        let trace_tokens =
            if model.card.is_reasoning() { settings.samples * settings.get_max_trace_tokens() } else { 0 };
        let size = RunSize {
            parameter_count: model.card.parameters,
            puzzle_count: cpu_plan.spec.puzzle_count.saturating_mul(self.checkpoint_count),
            tokens_per_puzzle: model.card.estimate_puzzle_tokens() + trace_tokens,
            worker_count: model.get_max_workers(),
        };
        size.is_short()
    }

    /// Replaces `auto` with a device. A run that is not short measures both first, unless a measurement is stored.
    ///
    /// Also returns the model's plan on that device, if one was made on the way. `on_measure` precedes a measurement.
    pub async fn choose_device(&self, on_measure: impl Fn()) -> Result<(Device, Option<Plan<BrowserHost>>), AppError> {
        if self.request.device != Device::Auto {
            return Ok((self.request.device, None));
        }
        let adapter = detect_gpu_adapter().await;
        let choice = get_auto_choice(adapter.as_ref(), self.model);
        let Some(adapter) = adapter.filter(|_| choice.needs_measurement()) else {
            return Ok((if choice.uses_gpu() { Device::PreferGpu } else { Device::Cpu }, None));
        };
        let start_time = get_time_seconds();
        let cpu_plan = self.plan_on(Device::Cpu).await?;
        let load_timeout = GPU_LOAD_TIMEOUT_SECONDS + GPU_LOAD_TIMEOUT_FACTOR * (get_time_seconds() - start_time);
        if self.is_short(&cpu_plan) {
            return Ok((Device::Cpu, Some(cpu_plan)));
        }
        on_measure();
        // A failure is not stored, as its cause may be the network or a lack of memory. The run takes the other device.
        let Ok(cpu) = measure_throughput(self.host, &cpu_plan, WINDOW_SECONDS, TIMEOUT_SECONDS).await else {
            return Ok((Device::PreferGpu, None));
        };
        // This frees the model's memory, and stops the batches that are still queued.
        drop(cpu_plan);
        let measure_gpu = async {
            let plan = run_with_timeout(load_timeout, self.plan_on(Device::Gpu)).await??;
            let throughput = measure_throughput(self.host, &plan, WINDOW_SECONDS, TIMEOUT_SECONDS).await?;
            Ok::<_, AppError>((plan, throughput))
        };
        let Ok((gpu_plan, gpu)) = measure_gpu.await else { return Ok((Device::Cpu, None)) };
        let speeds = DeviceSpeeds::new(cpu, gpu);
        // Later runs follow a stored measurement, so it must be of the default precision on an idle machine.
        let choice = match self.request.precision.is_none() && !self.is_another_run_active {
            true => store_speeds(&adapter, self.model, speeds),
            false => AutoChoice::Measured(speeds),
        };
        Ok(if choice.uses_gpu() { (Device::PreferGpu, Some(gpu_plan)) } else { (Device::Cpu, None) })
    }
}
