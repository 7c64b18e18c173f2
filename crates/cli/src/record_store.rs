//! Run directories as the pipeline's record stores.

use plyglass_eval::tactics::Record;
use plyglass_eval::whole_games::WholeGameRecord;
use plyglass_pipeline::{HostError, RecordStore, RunStore};
use plyglass_runs::{Compute, Run, Spec, TacticsSpec, WholeGameSpec};

use crate::host::to_host_error;
use crate::run_directory::SavedRun;

impl RecordStore for SavedRun<TacticsSpec> {
    fn add_records(&mut self, records: Vec<Record>) -> Result<(), HostError> {
        self.add_run_records(records)
    }

    fn replace_compute(&mut self, compute: Compute) -> Result<(), HostError> {
        self.run.spec.compute = Some(compute);
        Ok(())
    }
}

impl RecordStore<WholeGameRecord> for SavedRun<WholeGameSpec> {
    fn add_records(&mut self, records: Vec<WholeGameRecord>) -> Result<(), HostError> {
        records.into_iter().try_for_each(|record| self.add(record)).map_err(to_host_error)
    }

    fn replace_compute(&mut self, compute: Compute) -> Result<(), HostError> {
        self.run.spec.replace_compute(compute);
        Ok(())
    }
}

impl<S: Spec> RunStore<S> for SavedRun<S> {
    fn read_run<T>(&self, read: impl FnOnce(&Run<S>) -> T) -> T {
        read(&self.run)
    }

    fn add_run_records(&mut self, records: Vec<S::Record>) -> Result<(), HostError> {
        records.into_iter().try_for_each(|record| self.add(record)).map_err(to_host_error)
    }

    fn modify_spec(&mut self, update: impl FnOnce(&mut S)) {
        update(&mut self.run.spec);
    }
}
