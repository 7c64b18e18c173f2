//! Measuring a model's speed on each device, choosing the device of `auto` from it, and reporting it.
//!
//! ```
//! use plyglass_site_state::benchmark::{AdapterInfo, AutoChoice, DeviceSpeeds, Throughput};
//!
//! let adapter = AdapterInfo { name: "intel gen-12lp".into(), is_software: false, has_timestamp_queries: true };
//! let speeds = DeviceSpeeds::new(Throughput::Measured(700.0), Throughput::Measured(450.0));
//! assert!(!AutoChoice::decide(Some(&adapter), Some(speeds), false).uses_gpu());
//! ```

mod choice;
mod meter;
mod report;

pub use choice::{AdapterInfo, AutoChoice, DeviceSpeeds, RunSize};
pub use meter::{Throughput, ThroughputMeter};
pub use report::{BenchmarkReport, CpuResult, GpuResult};
