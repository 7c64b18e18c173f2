//! The benchmark's steps: the CPU's throughput, WebGPU's, and WebGPU's profile.

use leptos::prelude::*;
use plyglass_eval::tactics::Settings;
use plyglass_pipeline::{Device, EvalRequest};
use plyglass_runs::{ArtifactRef, Selection};
use plyglass_site_state::benchmark::{AdapterInfo, BenchmarkReport, CpuResult, DeviceSpeeds, GpuResult, Throughput};
use plyglass_site_state::library::ArtifactKind;
use plyglass_worker::requests::ProfileGpu;

use crate::browser::gpu::detect_gpu_adapter;
use crate::error::{AppError, TimeoutError};
use crate::services::auto_device::{NewRun, get_auto_choice, store_speeds};
use crate::services::host::BrowserHost;
use crate::services::throughput::{get_planned_model, measure_throughput, run_with_timeout};
use crate::task::Task;

const WINDOW_SECONDS: f64 = 2.0;
const THROUGHPUT_TIMEOUT_SECONDS: f64 = 20.0;
/// For loading and for profiling, each. A software adapter takes minutes for one prompt of a large model.
const SOFTWARE_STEP_TIMEOUT_SECONDS: f64 = 30.0;
const HARDWARE_STEP_TIMEOUT_SECONDS: f64 = 120.0;

/// Passes the report to `on_report` after each step, and stores the speeds for `auto`.
pub async fn run_benchmark(
    host: BrowserHost,
    model: &ArtifactRef,
    task: Task,
    on_report: &dyn Fn(&BenchmarkReport),
) -> Result<(), AppError> {
    let puzzle_set = &ArtifactKind::Puzzles.get_default();
    let request = EvalRequest {
        selection: Selection::default(),
        settings: Settings::default(),
        precision: None,
        device: Device::Auto,
    };
    let mut run = NewRun { host, model, checkpoint_count: 1, puzzle_set, request, is_another_run_active: false };
    let adapter = detect_gpu_adapter().await;
    let mut report = measure_cpu(&run, adapter.clone(), task).await?;
    on_report(&report);
    if let Some(adapter) = &adapter
        && get_auto_choice(Some(adapter), model).is_gpu_usable()
    {
        run.request.precision = Some(report.cpu.compute.precision);
        let result = measure_gpu(&run, adapter, task, &mut report, on_report).await;
        report.gpu.failure = result.err().map(|error| error.to_string());
    }
    report.choice.get_or_insert_with(|| get_auto_choice(adapter.as_ref(), model));
    on_report(&report);
    Ok(())
}

async fn measure_cpu(run: &NewRun<'_>, adapter: Option<AdapterInfo>, task: Task) -> Result<BenchmarkReport, AppError> {
    let plan = run.plan_on(Device::Cpu).await?;
    task.report_progress("Timing the CPU…".into());
    let throughput = measure_throughput(run.host, &plan, WINDOW_SECONDS, THROUGHPUT_TIMEOUT_SECONDS).await?;
    let model = get_planned_model(&plan);
    Ok(BenchmarkReport {
        user_agent: window().navigator().user_agent().unwrap_or_default(),
        adapter,
        model: model.artifact.clone(),
        parameter_count: model.card.parameters,
        puzzle_set_name: run.puzzle_set.name.clone(),
        cpu: CpuResult { compute: model.card.compute.clone(), worker_count: model.get_max_workers(), throughput },
        gpu: GpuResult::default(),
        choice: None,
    })
}

async fn measure_gpu(
    run: &NewRun<'_>,
    adapter: &AdapterInfo,
    task: Task,
    report: &mut BenchmarkReport,
    on_report: &dyn Fn(&BenchmarkReport),
) -> Result<(), AppError> {
    let timeout = if adapter.is_software { SOFTWARE_STEP_TIMEOUT_SECONDS } else { HARDWARE_STEP_TIMEOUT_SECONDS };
    task.report_progress("Loading the model on WebGPU…".into());
    let plan = run_with_timeout(timeout, run.plan_on(Device::Gpu)).await??;

    task.report_progress("Timing WebGPU…".into());
    let throughput = measure_throughput(run.host, &plan, WINDOW_SECONDS, THROUGHPUT_TIMEOUT_SECONDS).await?;
    report.gpu.throughput = Some(throughput);
    report.choice = Some(store_speeds(adapter, run.model, DeviceSpeeds::new(report.cpu.throughput, throughput)));
    on_report(report);
    // The profile's batch would wait behind the unfinished ones.
    if matches!(throughput, Throughput::Below(_)) {
        return Err(TimeoutError { seconds: THROUGHPUT_TIMEOUT_SECONDS }.into());
    }

    task.report_progress("Timing each kernel…".into());
    let model = get_planned_model(&plan);
    let puzzles = plan.get_puzzles().iter().take(model.card.get_batch_size()).cloned().collect();
    let profile = model.send(ProfileGpu { puzzles, settings: plan.spec.settings });
    report.gpu.profile = run_with_timeout(timeout, profile).await??;
    Ok(())
}
