//! Which device `auto` takes, and whether a run is long enough to measure for.

use std::fmt;

use plyglass_runs::RELEASE;
use serde::{Deserialize, Serialize};

use super::Throughput;

/// The order of magnitude of one CPU worker's speed, in parameters times tokens a second.
const CPU_WORKER_SPEED: f64 = 1e10;
/// About what it takes to measure both devices. No GPU could repay it on a run that the CPU finishes sooner.
const MEASUREMENT_SECONDS: f64 = 5.0;

/// What a browser tells of its WebGPU adapter.
#[derive(Clone, Debug, PartialEq)]
pub struct AdapterInfo {
    /// The vendor, the architecture, the device and the description, as far as the browser gives them.
    pub name: String,
    pub is_software: bool,
    /// cubecl cannot use a browser's adapter without them.
    pub has_timestamp_queries: bool,
}

/// One model's measurement on one adapter, as it is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeviceSpeeds {
    pub release: String,
    pub cpu: Throughput,
    pub gpu: Throughput,
}

impl DeviceSpeeds {
    pub fn new(cpu: Throughput, gpu: Throughput) -> Self {
        Self { release: RELEASE.into(), cpu, gpu }
    }

    /// A timeout that leaves the order open favours the GPU, which gains most on the slowest models.
    fn is_cpu_faster(&self) -> bool {
        matches!(self.cpu, Throughput::Measured(rate) if rate >= self.gpu.get_upper_bound())
    }
}

/// The reason for the device that `auto` takes.
#[derive(Clone, Debug, PartialEq)]
pub enum AutoChoice {
    NoAdapter,
    NoTimestampQueries,
    SoftwareAdapter,
    Measured(DeviceSpeeds),
    /// This release has no measurement. `was_cpu_faster` is the result of an earlier release's.
    Unmeasured {
        was_cpu_faster: bool,
    },
}

impl AutoChoice {
    /// `was_cpu_faster` is all that the releases without [`DeviceSpeeds`] stored.
    pub fn decide(adapter: Option<&AdapterInfo>, stored: Option<DeviceSpeeds>, was_cpu_faster: bool) -> Self {
        match (adapter, stored) {
            (None, _) => Self::NoAdapter,
            (Some(adapter), _) if !adapter.has_timestamp_queries => Self::NoTimestampQueries,
            (Some(adapter), _) if adapter.is_software => Self::SoftwareAdapter,
            (_, Some(speeds)) if speeds.release == RELEASE => Self::Measured(speeds),
            (_, Some(speeds)) => Self::Unmeasured { was_cpu_faster: speeds.is_cpu_faster() },
            (_, None) => Self::Unmeasured { was_cpu_faster },
        }
    }

    pub fn uses_gpu(&self) -> bool {
        match self {
            Self::NoAdapter | Self::NoTimestampQueries | Self::SoftwareAdapter => false,
            Self::Measured(speeds) => !speeds.is_cpu_faster(),
            Self::Unmeasured { was_cpu_faster } => !was_cpu_faster,
        }
    }

    /// Whether a model can be loaded on WebGPU at all.
    pub fn is_gpu_usable(&self) -> bool {
        !matches!(self, Self::NoAdapter | Self::NoTimestampQueries)
    }

    pub fn needs_measurement(&self) -> bool {
        matches!(self, Self::Unmeasured { .. })
    }
}

/// A sentence for the user.
impl fmt::Display for AutoChoice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let reason = match self {
            Self::NoAdapter => "this browser has no WebGPU",
            Self::NoTimestampQueries => {
                "this browser's WebGPU adapter lacks timestamp queries, which Plyglass needs to run or time kernels"
            }
            Self::SoftwareAdapter => "this browser's WebGPU runs in software, and not on a graphics card",
            Self::Measured(DeviceSpeeds { cpu, gpu, .. }) => {
                &format!("this model did {cpu} puzzles a second on the CPU and {gpu} on WebGPU")
            }
            Self::Unmeasured { .. } => {
                return formatter.write_str(
                    "Runs on “auto” have no measurement of this model yet. The first long one on puzzles makes it.",
                );
            }
        };
        write!(formatter, "Runs on “auto” use {}: {reason}.", if self.uses_gpu() { "WebGPU" } else { "the CPU" })
    }
}

/// What decides how long a run takes on the CPU.
#[derive(Clone, Copy, Debug)]
pub struct RunSize {
    pub parameter_count: usize,
    pub puzzle_count: usize,
    pub tokens_per_puzzle: usize,
    pub worker_count: usize,
}

impl RunSize {
    /// Whether the CPU would finish the run in about the time of a measurement.
    pub fn is_short(&self) -> bool {
        let work = self.parameter_count as f64 * self.puzzle_count as f64 * self.tokens_per_puzzle as f64;
        work / (CPU_WORKER_SPEED * self.worker_count as f64) < MEASUREMENT_SECONDS
    }
}

#[cfg(test)]
mod tests {
    use super::Throughput::{Below, Measured};
    use super::*;

    fn create_adapter() -> AdapterInfo {
        AdapterInfo { name: "nvidia ampere".into(), is_software: false, has_timestamp_queries: true }
    }

    #[test]
    fn the_cpu_is_chosen_only_if_it_is_known_to_be_faster() {
        let cases = [
            (Measured(700.0), Measured(450.0), false),
            (Measured(700.0), Measured(900.0), true),
            (Measured(5.0), Below(2.0), false),
            (Measured(1.0), Below(4.0), true),
            (Below(0.5), Measured(3.0), true),
            (Below(0.5), Below(0.2), true),
        ];
        for (cpu, gpu, expected) in cases {
            let choice = AutoChoice::decide(Some(&create_adapter()), Some(DeviceSpeeds::new(cpu, gpu)), true);
            assert_eq!(choice.uses_gpu(), expected, "{choice}");
            assert!(!choice.needs_measurement());
        }
    }

    #[test]
    fn a_software_or_unusable_adapter_is_never_chosen_or_measured() {
        let software = AdapterInfo { is_software: true, ..create_adapter() };
        let without_timestamps = AdapterInfo { has_timestamp_queries: false, ..create_adapter() };
        for (adapter, is_usable) in [(Some(&software), true), (Some(&without_timestamps), false), (None, false)] {
            for stored in [None, Some(DeviceSpeeds::new(Measured(1.0), Measured(100.0)))] {
                let choice = AutoChoice::decide(adapter, stored, false);
                assert!(!choice.uses_gpu() && !choice.needs_measurement(), "{choice}");
                assert_eq!(choice.is_gpu_usable(), is_usable);
            }
        }
    }

    #[test]
    fn an_earlier_release_s_result_holds_until_it_is_measured_again() {
        let outdated = DeviceSpeeds { release: "0.0.1".into(), cpu: Measured(9.0), gpu: Measured(1.0) };
        for (stored, was_cpu_faster, expected) in
            [(Some(outdated), false, false), (None, true, false), (None, false, true)]
        {
            let choice = AutoChoice::decide(Some(&create_adapter()), stored, was_cpu_faster);
            assert!(choice.needs_measurement());
            assert_eq!(choice.uses_gpu(), expected);
        }
    }

    #[test]
    fn a_run_is_short_by_its_cpu_time_and_not_by_its_puzzle_count() {
        let small_model =
            RunSize { parameter_count: 180_000, puzzle_count: 1500, tokens_per_puzzle: 64, worker_count: 2 };
        let large_model = RunSize { parameter_count: 20_000_000, tokens_per_puzzle: 240, ..small_model };
        assert!(small_model.is_short());
        assert!(!RunSize { puzzle_count: 100_000, ..small_model }.is_short());
        assert!(RunSize { puzzle_count: 10, ..large_model }.is_short());
        assert!(!RunSize { puzzle_count: 100, ..large_model }.is_short());
    }
}
