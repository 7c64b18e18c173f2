//! Continuing a stored suite under a plan that may have more solvers or sets, or fewer.

use super::{EmptyReason, SuiteCell, SuiteSpec};
use crate::extension::{AlignedInput, Conflicts, align_inputs};
use crate::{ArtifactRef, CompositeSpec, ResumeError, Run, SolverSpec, Spec, TacticsSpec};

/// An engine keeps its name at another limit, so only a model's name identifies it.
fn list_solver_keys(spec: &SuiteSpec) -> Vec<ArtifactRef> {
    let get_key = |solver: &SolverSpec| {
        let artifact = solver.get_artifact();
        if solver.model().is_some() { artifact } else { ArtifactRef { name: artifact.sha256.clone(), ..artifact } }
    };
    spec.solvers.iter().map(get_key).collect()
}

/// The suite with the solvers, sets and records of both runs.
pub(super) fn extend_suite(planned: Run<SuiteSpec>, stored: Run<SuiteSpec>) -> Result<Run<SuiteSpec>, ResumeError> {
    stored.spec.compare_conditions(&planned.spec).into_resume_result()?;
    let has_records = |cell_index| stored.get_records_of(cell_index).next().is_some();
    let used_cells: Vec<_> = (0..stored.spec.cells.len()).filter(|&index| has_records(index)).collect();
    let mut solvers = align_inputs(&list_solver_keys(&stored.spec), &list_solver_keys(&planned.spec))?;
    solvers.retain(|input| {
        input.is_needed(|row| used_cells.iter().any(|&cell| stored.spec.get_solver_index(cell) == row))
    });
    let mut sets = align_inputs(&stored.spec.sets, &planned.spec.sets)?;
    sets.retain(|input| {
        input.is_needed(|column| used_cells.iter().any(|&cell| stored.spec.get_set_index(cell) == column))
    });
    let select_solver = |input: &AlignedInput| input.select(&stored.spec.solvers, &planned.spec.solvers).clone();
    let is_random_requested = |spec: &SuiteSpec| !spec.has_added_baseline && spec.solvers.contains(&SolverSpec::Random);
    let stored_metrics = stored.spec.metrics.iter().filter(|metric| !planned.spec.metrics.contains(metric));
    let mut spec = SuiteSpec {
        solvers: solvers.iter().map(select_solver).collect(),
        has_added_baseline: !is_random_requested(&stored.spec) && !is_random_requested(&planned.spec),
        sets: sets.iter().map(|input| input.select(&stored.spec.sets, &planned.spec.sets).clone()).collect(),
        cells: Vec::new(),
        metrics: planned.spec.metrics.iter().chain(stored_metrics).copied().collect(),
        ..planned.spec.clone()
    };
    spec.has_added_baseline &= spec.solvers.contains(&SolverSpec::Random);
    let mut manifest = planned.manifest.clone();
    let mut conflicts = Conflicts::default();
    let mut stored_destinations = vec![0; stored.spec.cells.len()];
    let mut planned_destinations = vec![0; planned.spec.cells.len()];
    for (solver, solver_spec) in solvers.iter().zip(&spec.solvers) {
        for (set, set_artifact) in sets.iter().zip(&spec.sets) {
            let stored_index =
                solver.stored.zip(set.stored).map(|(row, column)| stored.spec.get_cell_index(row, column));
            let planned_index =
                solver.planned.zip(set.planned).map(|(row, column)| planned.spec.get_cell_index(row, column));
            let stored_cell = stored_index.map(|index| &stored.spec.cells[index]);
            let planned_cell = planned_index.map(|index| &planned.spec.cells[index]);
            let has_records = stored_index.is_some_and(has_records);
            let cell = match (stored_cell, planned_cell) {
                (Some(SuiteCell::Run(old)), Some(SuiteCell::Run(new))) => {
                    SuiteCell::Run(conflicts.continue_part(old, has_records, new.clone()))
                }
                (Some(SuiteCell::Run(old)), _) if has_records => {
                    manifest.add_part(old, SuiteSpec::get_part_manifest(old, &stored.manifest));
                    let model = solver_spec.get_artifact();
                    SuiteCell::Run(TacticsSpec { model, puzzles: set_artifact.clone(), ..old.clone() })
                }
                (_, Some(cell)) | (Some(cell @ SuiteCell::Empty(_)), None) => cell.clone(),
                (_, None) => SuiteCell::Empty(EmptyReason::NotRequested),
            };
            if let Some(index) = stored_index {
                stored_destinations[index] = spec.cells.len();
            }
            if let Some(index) = planned_index {
                planned_destinations[index] = spec.cells.len();
            }
            spec.cells.push(cell);
        }
    }
    conflicts.into_result()?;
    spec.check()?;
    let mut extended = Run::new(spec, manifest);
    extended.adopt_records(planned, |index| planned_destinations[index]);
    extended.adopt_records(stored, |index| stored_destinations[index]);
    Ok(extended)
}
