//! Evaluating the puzzles of a planned tactics run, with a fallback to the CPU.

use std::collections::BTreeSet;

use plyglass_eval::tactics::Record;
use plyglass_runs::{Spec, TacticsSpec};

use crate::fallback::{find_replacement_compute, run_with_fallback};
use crate::loading::check_hash;
use crate::plan::PlannedSolver;
use crate::{Host, HostError, PipelineError, Plan, RecordStore};

impl<H: Host> Plan<H> {
    /// Adds the records of `remaining` to `store`, if this plan continues the run whose spec is `stored`.
    pub async fn finish(
        &self,
        host: &H,
        stored: &TacticsSpec,
        remaining: Vec<usize>,
        store: &mut impl RecordStore,
    ) -> Result<(), PipelineError> {
        check_hash(&stored.model, &self.spec.model)?;
        check_hash(&stored.puzzles, &self.spec.puzzles)?;
        let conflicts = stored.find_resume_conflicts(&TacticsSpec { shard: stored.shard, ..self.spec.clone() });
        if !conflicts.is_empty() {
            return Err(PipelineError::NotResumable(conflicts));
        }
        let is_new_run = remaining.len() == stored.units().count();
        self.evaluate(host, stored, remaining, is_new_run, store).await
    }

    /// Evaluates the puzzles at `indices`. After a device error, the CPU finishes them unless a GPU was demanded.
    pub(crate) async fn evaluate(
        &self,
        host: &H,
        spec: &TacticsSpec,
        indices: Vec<usize>,
        is_new_run: bool,
        store: &mut impl RecordStore,
    ) -> Result<(), PipelineError> {
        let mut evaluation = Evaluation { spec, pending: indices.into_iter().collect(), is_new_run, store };
        let puzzles = self.get_puzzles();
        let (model, source, device) = match &self.solver {
            PlannedSolver::Model { model, source, device } => (model, source, *device),
            PlannedSolver::External(solver) => return Ok(evaluation.run_external(host, solver, puzzles).await?),
        };
        let evaluate_pending = async |model: &H::Model| evaluation.run_model(host, model, puzzles).await;
        run_with_fallback(host, model, source, device, evaluate_pending).await
    }
}

/// The state that outlives a failed device.
struct Evaluation<'a, S> {
    spec: &'a TacticsSpec,
    pending: BTreeSet<usize>,
    /// Whether the store has no record yet.
    is_new_run: bool,
    store: &'a mut S,
}

impl<S: RecordStore> Evaluation<'_, S> {
    fn add_records(&mut self, mut records: Vec<Record>) -> Result<(), HostError> {
        let provenance = self.spec.get_provenance();
        for record in &mut records {
            record.provenance = provenance.clone();
            self.pending.remove(&record.index);
        }
        self.store.add_records(records)
    }

    async fn run_model<H: Host>(&mut self, host: &H, model: &H::Model, puzzles: &[H::Puzzle]) -> Result<(), HostError> {
        let spec = self.spec;
        let indices = self.pending.iter().copied().collect();
        let on_records = |records| {
            if std::mem::take(&mut self.is_new_run)
                && let Some(compute) = find_replacement_compute(spec.compute.as_ref(), model)
            {
                self.store.replace_compute(compute)?;
            }
            self.add_records(records)
        };
        host.evaluate(model, puzzles, indices, spec.settings, on_records).await
    }

    async fn run_external<H: Host>(
        &mut self,
        host: &H,
        solver: &H::ExternalSolver,
        puzzles: &[H::Puzzle],
    ) -> Result<(), HostError> {
        let indices = self.pending.iter().copied().collect();
        let settings = self.spec.settings;
        host.evaluate_external(solver, puzzles, indices, settings, |record| self.add_records(vec![record])).await
    }
}
