//! Timing each dispatch with timestamp queries, and timing a plain matmul to compare a model with.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use cubecl::profile::{ProfileDuration, TimingMethod};
use plyglass_kernels::{Bits, Matrix};

use super::Gpu;
use crate::{Backend, Device, InferenceError, Model};

/// Each timed dispatch holds a mapped buffer until the profile is finished.
const MAX_TIMED_DISPATCHES: usize = 4096;
const MIN_MATMUL_SIZE: usize = 128;
const MAX_MATMUL_SIZE: usize = 4096;
/// The matmul's size doubles until one product takes this long.
const MIN_MATMUL_SECONDS: f64 = 0.03;
const MATMUL_REPEAT_COUNT: usize = 4;

/// The dispatches of one kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct KernelTotal {
    pub dispatch_count: usize,
    pub seconds: f64,
}

/// What ran on a GPU between [`Gpu::start_profile`] and [`Gpu::finish_profile`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    /// By kernel name.
    pub kernels: BTreeMap<&'static str, KernelTotal>,
    /// The dispatches whose end timestamp was not after their start. Each counts as zero seconds, which keeps a total
    /// unbiased where a browser rounds timestamps.
    pub unresolved_count: usize,
    /// Whether there were more dispatches than a profile holds. Every other field then covers only the first ones.
    pub is_truncated: bool,
    /// The floating-point operations of the linear layers: two for each multiply-add.
    pub flop_count: f64,
}

impl Profile {
    pub fn get_total_seconds(&self) -> f64 {
        self.kernels.values().map(|kernel| kernel.seconds).sum()
    }
}

/// The rate of a product of two square matrices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MatmulRate {
    pub size: usize,
    /// `None` if the timer did not resolve the product.
    pub flops_per_second: Option<f64>,
}

#[derive(Default)]
struct Recording {
    dispatches: Vec<(&'static str, ProfileDuration)>,
    is_truncated: bool,
    flop_count: f64,
    /// The first failure to time a dispatch.
    error: Option<String>,
}

impl Recording {
    fn is_full(&self) -> bool {
        self.dispatches.len() == MAX_TIMED_DISPATCHES
    }
}

/// The profile in progress, if there is one. Clones share it.
#[derive(Clone, Default)]
pub(super) struct Profiler(Arc<Mutex<Option<Recording>>>);

impl Profiler {
    fn lock(&self) -> MutexGuard<'_, Option<Recording>> {
        self.0.lock().expect("no thread panics while it holds the recording")
    }

    /// Counts the product of `[row_count, input_count]` and `[input_count, output_count]`, before it is dispatched.
    pub(super) fn count_matmul(&self, row_count: usize, input_count: usize, output_count: usize) {
        if let Some(recording) = self.lock().as_mut().filter(|recording| !recording.is_full()) {
            recording.flop_count += 2.0 * row_count as f64 * input_count as f64 * output_count as f64;
        }
    }
}

impl Gpu {
    pub fn has_timestamp_queries(&self) -> bool {
        self.client.properties().timing_method == TimingMethod::Device
    }

    /// Starts to time every dispatch of this GPU and its clones, each in a compute pass of its own.
    pub fn start_profile(&self) -> Result<(), InferenceError> {
        if !self.has_timestamp_queries() {
            return Err(InferenceError::Gpu("the adapter lacks the timestamp-query feature".into()));
        }
        *self.profiler.lock() = Some(Recording::default());
        Ok(())
    }

    /// Calls `dispatch`, and times it under `kernel_name` if a profile is in progress.
    pub(super) fn profile_dispatch(&self, kernel_name: &'static str, dispatch: impl FnOnce()) {
        let mut recording = self.profiler.lock();
        let Some(recording) = recording.as_mut() else { return dispatch() };
        if recording.is_full() {
            recording.is_truncated = true;
            return dispatch();
        }
        let window = self.client.profile_start();
        dispatch();
        match window.and_then(|window| self.client.profile_end(window)) {
            Ok(duration) => recording.dispatches.push((kernel_name, duration)),
            Err(error) => recording.error = recording.error.take().or(Some(error.to_string())),
        }
    }

    /// Stops timing, and waits for the timestamps. Without a profile in progress, the result is empty.
    pub async fn finish_profile(&self) -> Result<Profile, InferenceError> {
        let Recording { dispatches, is_truncated, flop_count, error } = self.profiler.lock().take().unwrap_or_default();
        if let Some(error) = error {
            return Err(InferenceError::Gpu(error));
        }
        let mut profile = Profile { is_truncated, flop_count, ..Profile::default() };
        for (kernel_name, duration) in dispatches {
            let kernel = profile.kernels.entry(kernel_name).or_default();
            kernel.dispatch_count += 1;
            match duration.resolve().await {
                Some(ticks) => kernel.seconds += ticks.duration().as_secs_f64(),
                None => profile.unresolved_count += 1,
            }
        }
        Ok(profile)
    }

    async fn profile_matmul(&self, size: usize, bits: Option<Bits>) -> Result<Profile, InferenceError> {
        let values = Matrix::new(size, (0..size * size).map(|index| (index % 251) as f32 / 125.0 - 1.0).collect());
        let weights = self.pack_weights(&values, bits);
        let input = self.constant(values);
        // The first product compiles the kernel.
        self.linear(&input, &weights, None);
        self.start_profile()?;
        for _ in 0..MATMUL_REPEAT_COUNT {
            self.linear(&input, &weights, None);
        }
        self.finish_profile().await
    }

    /// Times a linear layer alone, with weights of `bits`, on the largest square matrices that take a short time.
    pub async fn measure_matmul(&self, bits: Option<Bits>) -> Result<MatmulRate, InferenceError> {
        let mut size = MIN_MATMUL_SIZE;
        loop {
            let profile = self.profile_matmul(size, bits).await?;
            let seconds = profile.get_total_seconds();
            let is_unresolved = seconds == 0.0;
            if size == MAX_MATMUL_SIZE || seconds / MATMUL_REPEAT_COUNT as f64 > MIN_MATMUL_SECONDS {
                let flops_per_second = (!is_unresolved).then(|| profile.flop_count / seconds);
                return Ok(MatmulRate { size, flops_per_second });
            }
            size *= 2;
        }
    }
}

impl Model<Gpu> {
    pub fn get_gpu(&self) -> &Gpu {
        &self.device
    }
}
