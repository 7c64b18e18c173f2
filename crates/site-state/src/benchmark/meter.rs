//! Puzzles a second, from the times at which workers return batches.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A browser compiles WebAssembly a second time, optimized, while the first batches run.
const MIN_WARM_UP_SECONDS: f64 = 0.3;

/// In puzzles a second.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Throughput {
    Measured(f64),
    /// An upper bound, as no batch finished before the timeout.
    Below(f64),
}

impl Throughput {
    pub fn get_upper_bound(self) -> f64 {
        let (Self::Measured(rate) | Self::Below(rate)) = self;
        rate
    }
}

/// Formats a positive `value` with at least three significant digits, down to 1, and with two decimals below it.
pub(super) fn format_figure(value: f64) -> String {
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$}")
}

impl fmt::Display for Throughput {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let prefix = if matches!(self, Self::Below(_)) { "under " } else { "" };
        write!(formatter, "{prefix}{}", format_figure(self.get_upper_bound()))
    }
}

#[derive(Clone, Copy, Default)]
struct Progress {
    seconds: f64,
    puzzle_count: usize,
}

/// Times a window that opens once every worker has returned a batch, so that loading and compiling do not count.
pub struct ThroughputMeter {
    worker_count: usize,
    first_batch_size: usize,
    min_window_seconds: f64,
    started_workers: BTreeSet<usize>,
    window_start: Option<Progress>,
    latest: Progress,
}

impl ThroughputMeter {
    /// Each of the `worker_count` workers starts with a batch of `first_batch_size` puzzles.
    pub fn new(worker_count: usize, first_batch_size: usize, min_window_seconds: f64) -> Self {
        Self {
            worker_count,
            first_batch_size,
            min_window_seconds,
            started_workers: BTreeSet::new(),
            window_start: None,
            latest: Progress::default(),
        }
    }

    /// Records a batch that the worker `worker_id` returned `seconds` after the start.
    pub fn add_batch(&mut self, worker_id: usize, seconds: f64, puzzle_count: usize) {
        self.started_workers.insert(worker_id);
        self.latest = Progress { seconds, puzzle_count: self.latest.puzzle_count + puzzle_count };
        if self.started_workers.len() >= self.worker_count && seconds >= MIN_WARM_UP_SECONDS {
            self.window_start.get_or_insert(self.latest);
        }
    }

    /// The start of the window, once the window is long enough.
    fn get_full_window_start(&self) -> Option<Progress> {
        self.window_start.filter(|start| self.latest.seconds - start.seconds >= self.min_window_seconds)
    }

    pub fn is_finished(&self) -> bool {
        self.get_full_window_start().is_some()
    }

    /// The result after `elapsed_seconds`. If the meter has not finished, the warm-up counts too.
    pub fn get_throughput(&self, elapsed_seconds: f64) -> Throughput {
        if self.latest.puzzle_count == 0 {
            return Throughput::Below((self.worker_count * self.first_batch_size) as f64 / elapsed_seconds);
        }
        let start = self.get_full_window_start().unwrap_or_default();
        let puzzle_count = self.latest.puzzle_count - start.puzzle_count;
        Throughput::Measured(puzzle_count as f64 / (self.latest.seconds - start.seconds))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_opens_after_the_last_worker_has_loaded() {
        let mut meter = ThroughputMeter::new(2, 10, 1.0);
        for (worker_id, seconds) in [(0, 0.5), (0, 1.0), (0, 1.5), (0, 2.0), (1, 2.25), (0, 2.5), (1, 2.75), (0, 3.0)] {
            meter.add_batch(worker_id, seconds, 10);
            assert!(!meter.is_finished(), "{seconds}");
        }
        meter.add_batch(1, 3.25, 10);
        assert!(meter.is_finished());
        assert_eq!(meter.get_throughput(3.25), Throughput::Measured(40.0));
    }

    #[test]
    fn a_slow_first_batch_does_not_count() {
        let mut meter = ThroughputMeter::new(1, 100, 1.0);
        meter.add_batch(0, 5.0, 100);
        meter.add_batch(0, 6.0, 100);
        assert_eq!(meter.get_throughput(6.0), Throughput::Measured(100.0));
    }

    #[test]
    fn batches_that_arrive_together_before_a_timeout_give_their_average_since_the_start() {
        let mut meter = ThroughputMeter::new(1, 4, 1.0);
        meter.add_batch(0, 3.999, 4);
        meter.add_batch(0, 4.0, 4);
        assert_eq!(meter.get_throughput(6.0), Throughput::Measured(2.0));
    }

    #[test]
    fn a_timeout_without_a_batch_gives_an_upper_bound() {
        let throughput = ThroughputMeter::new(2, 3, 1.0).get_throughput(4.0);
        assert_eq!(throughput, Throughput::Below(1.5));
        assert_eq!(throughput.to_string(), "under 1.50");
    }
}
