//! Evaluating one part of a sweep or a suite.

use std::marker::PhantomData;

use plyglass_eval::tactics::Record;
use plyglass_runs::{CompositeTacticsSpec, Compute, Run, Spec, TacticsSpec};

use crate::{Host, HostError, PipelineError, Plan, RecordStore};

/// Where a run of several parts is kept while it is evaluated.
pub trait RunStore<S: Spec> {
    fn read_run<T>(&self, read: impl FnOnce(&Run<S>) -> T) -> T;
    fn add_run_records(&mut self, records: Vec<S::Record>) -> Result<(), HostError>;
    fn modify_spec(&mut self, update: impl FnOnce(&mut S));
}

/// Keeps the run in memory.
impl<S: Spec> RunStore<S> for Run<S> {
    fn read_run<T>(&self, read: impl FnOnce(&Self) -> T) -> T {
        read(self)
    }

    fn add_run_records(&mut self, records: Vec<S::Record>) -> Result<(), HostError> {
        self.extend(records);
        Ok(())
    }

    fn modify_spec(&mut self, update: impl FnOnce(&mut S)) {
        update(&mut self.spec);
    }
}

struct PartStore<'a, S, Store> {
    whole: &'a mut Store,
    part_index: usize,
    spec_type: PhantomData<S>,
}

impl<S: CompositeTacticsSpec, Store: RunStore<S>> RecordStore for PartStore<'_, S, Store> {
    fn add_records(&mut self, records: Vec<Record>) -> Result<(), HostError> {
        self.whole.add_run_records(records.into_iter().map(|record| S::wrap_record(self.part_index, record)).collect())
    }

    fn replace_compute(&mut self, compute: Compute) -> Result<(), HostError> {
        let part_index = self.part_index;
        self.whole
            .modify_spec(|spec| spec.get_part_mut(part_index).expect("the part is running").compute = Some(compute));
        Ok(())
    }
}

/// Adds the records that the part at `part_index` lacks. `create_plan` is called only if it lacks any.
pub(crate) async fn finish_part<H: Host, S: CompositeTacticsSpec>(
    host: &H,
    store: &mut impl RunStore<S>,
    part_index: usize,
    create_plan: impl AsyncFnOnce(&TacticsSpec) -> Result<Plan<H>, PipelineError>,
) -> Result<(), PipelineError> {
    let remaining = store.read_run(|run| run.list_remaining_of(part_index));
    if remaining.is_empty() {
        return Ok(());
    }
    let spec = store.read_run(|run| run.spec.get_part(part_index).expect("it has remaining units").into_owned());
    let plan = create_plan(&spec).await?;
    plan.finish(host, &spec, remaining, &mut PartStore { whole: store, part_index, spec_type: PhantomData }).await
}
