//! Timing a planned run's model, on the workers and in the batches that the run would use.

use std::cell::RefCell;
use std::pin::pin;

use futures::future::{Either, select};
use gloo::timers::future::TimeoutFuture;
use plyglass_pipeline::{HostError, Plan};
use plyglass_site_state::benchmark::{Throughput, ThroughputMeter};

use super::host::BrowserHost;
use super::model::Model;
use crate::browser::system::get_time_seconds;
use crate::error::{AppError, TimeoutError};

/// The plan's puzzles are repeated up to this count, which is meant to outlast a measurement.
const QUEUE_LENGTH: usize = 500_000;

/// Drops `work` if it takes longer than `seconds`.
pub async fn run_with_timeout<T>(seconds: f64, work: impl Future<Output = T>) -> Result<T, TimeoutError> {
    match select(pin!(work), TimeoutFuture::new((seconds * 1e3) as u32)).await {
        Either::Left((output, _)) => Ok(output),
        Either::Right(_) => Err(TimeoutError { seconds }),
    }
}

pub fn get_planned_model(plan: &Plan<BrowserHost>) -> &Model {
    plan.get_model().expect("only the plan of a local model is measured")
}

/// Evaluates puzzles until `window_seconds` after the warm-up, or until `timeout_seconds`, and discards their records.
pub async fn measure_throughput(
    host: BrowserHost,
    plan: &Plan<BrowserHost>,
    window_seconds: f64,
    timeout_seconds: f64,
) -> Result<Throughput, AppError> {
    let primary = get_planned_model(plan);
    let puzzles = plan.get_puzzles();
    let batch_size = primary.card.get_request_size();
    let meter = RefCell::new(ThroughputMeter::new(primary.get_max_workers(), batch_size, window_seconds));
    let start_time = get_time_seconds();
    let evaluate_batch = async |model: &Model, batch: Vec<usize>| {
        let records = model.evaluate_batch(puzzles, batch, plan.spec.settings).await?;
        let worker_id = std::ptr::from_ref(model).addr();
        meter.borrow_mut().add_batch(worker_id, get_time_seconds() - start_time, records.len());
        Ok(())
    };
    // An error is how a consumer of batches stops the workers.
    let stop_when_finished = |()| match meter.borrow().is_finished() {
        true => Err(HostError { message: "the measurement is finished".into(), is_device_error: false }),
        false => Ok(()),
    };
    let indices = (0..puzzles.len()).cycle().take(QUEUE_LENGTH).collect();
    let batches = host.run_batches(primary, indices, batch_size, evaluate_batch, stop_when_finished);
    match run_with_timeout(timeout_seconds, batches).await {
        Ok(Err(error)) if !meter.borrow().is_finished() => Err(error.into()),
        _ => Ok(meter.borrow().get_throughput(get_time_seconds() - start_time)),
    }
}
