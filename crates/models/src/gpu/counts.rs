//! Counts of the commands and transfers that a GPU has been given.

use super::Gpu;

/// Totals over a [`Gpu`] and its clones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CommandCounts {
    pub dispatches: usize,
    pub readbacks: usize,
    pub readback_bytes: u64,
    pub uploads: usize,
    pub upload_bytes: u64,
}

impl Gpu {
    /// Returns the counts since the previous call, or since the GPU was opened.
    pub fn take_counts(&self) -> CommandCounts {
        self.update_counts(std::mem::take)
    }

    pub(super) fn update_counts<T>(&self, update: impl FnOnce(&mut CommandCounts) -> T) -> T {
        update(&mut self.counts.lock().expect("no update panics"))
    }
}
