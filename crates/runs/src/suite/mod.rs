//! Any solvers on any puzzle sets, as one run.

mod resume;
mod table;

use std::borrow::Cow;

use plyglass_eval::model::Sampling;
use plyglass_eval::tactics::{Decoding, Metric, Record, Settings};
use serde::{Deserialize, Serialize};
pub use table::{CellComparison, CellFigure, MetricTable};

use crate::composite::{self, CompositeSpec, CompositeTacticsSpec, PartRecord};
use crate::error::check_count;
use crate::{
    ArtifactRef, Differences, Manifest, RecordError, ResumeError, Run, Selection, Shard, ShardedSpec, SolverSpec, Spec,
    SpecError, SpecField, SpecHeader, TacticsSpec,
};

/// Why a solver has no result on a set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EmptyReason {
    /// The solver reads the whole game, and the set has only positions.
    NeedsHistory,
    /// The solver and the set were added to the suite by separate commands.
    NotRequested,
    /// Holds the error that refused the solver's settings, or every puzzle of the set.
    Refused(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SuiteCell<T = TacticsSpec> {
    Run(T),
    Empty(EmptyReason),
}

impl<T> SuiteCell<T> {
    pub fn get_run(&self) -> Option<&T> {
        if let Self::Run(run) = self { Some(run) } else { None }
    }

    pub fn get_run_mut(&mut self) -> Option<&mut T> {
        if let Self::Run(run) = self { Some(run) } else { None }
    }
}

/// A link holds a suite whose cells are claims.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SuiteSpec<T = TacticsSpec> {
    #[serde(flatten)]
    pub header: SpecHeader,
    pub solvers: Vec<SolverSpec>,
    /// Whether the random mover is among `solvers` only as the default baseline.
    pub has_added_baseline: bool,
    pub sets: Vec<ArtifactRef>,
    pub selection: Selection,
    /// Each solver takes those of them that apply to it.
    pub settings: Settings,
    pub shard: Shard,
    /// One table is reported for each. They decide no record.
    pub metrics: Vec<Metric>,
    /// For each solver in turn, a cell for each set.
    pub cells: Vec<SuiteCell<T>>,
}

impl<T> SuiteSpec<T> {
    pub fn get_cell_index(&self, solver_index: usize, set_index: usize) -> usize {
        solver_index * self.sets.len() + set_index
    }

    pub fn get_solver_index(&self, cell_index: usize) -> usize {
        cell_index / self.sets.len()
    }

    pub fn get_set_index(&self, cell_index: usize) -> usize {
        cell_index % self.sets.len()
    }

    /// The cells of one set that are not empty, each after its index.
    pub fn iter_column(&self, set_index: usize) -> impl Iterator<Item = (usize, &T)> {
        let cells = self.cells.iter().enumerate().skip(set_index).step_by(self.sets.len());
        cells.filter_map(|(cell_index, cell)| Some((cell_index, cell.get_run()?)))
    }

    /// The cells of one solver that are not empty.
    pub fn iter_row(&self, solver_index: usize) -> impl Iterator<Item = &T> {
        self.cells[self.get_cell_index(solver_index, 0)..][..self.sets.len()].iter().filter_map(SuiteCell::get_run)
    }

    /// Replaces the contents of each cell that is not empty. `convert` also takes the cell's index.
    pub(crate) fn try_map_cells<U, E>(&self, convert: impl Fn(usize, &T) -> Result<U, E>) -> Result<SuiteSpec<U>, E> {
        let convert_cell = |(cell_index, cell): (usize, &SuiteCell<T>)| match cell {
            SuiteCell::Run(run) => convert(cell_index, run).map(SuiteCell::Run),
            SuiteCell::Empty(reason) => Ok(SuiteCell::Empty(reason.clone())),
        };
        Ok(SuiteSpec {
            header: self.header.clone(),
            solvers: self.solvers.clone(),
            has_added_baseline: self.has_added_baseline,
            sets: self.sets.clone(),
            selection: self.selection.clone(),
            settings: self.settings,
            shard: self.shard,
            metrics: self.metrics.clone(),
            cells: self.cells.iter().enumerate().map(convert_cell).collect::<Result<_, _>>()?,
        })
    }
}

impl SuiteSpec {
    pub const MAX_SOLVERS: usize = 100;
    pub const MAX_CELLS: usize = 500;
    pub const MAX_METRICS: usize = 32;

    pub fn check_size(solver_count: usize, set_count: usize) -> Result<(), SpecError> {
        check_count("solvers", solver_count, Self::MAX_SOLVERS)?;
        check_count("pairs of a solver and a puzzle set", solver_count.saturating_mul(set_count), Self::MAX_CELLS)
    }

    pub fn check_metrics(metrics: &[Metric], settings: &Settings) -> Result<(), SpecError> {
        check_count("metrics", metrics.len(), Self::MAX_METRICS)?;
        metrics.iter().try_for_each(|&metric| SpecError::check_metric(metric, settings.samples))
    }

    /// Those of a suite's `settings` that apply to `solver`. An engine gets one sample, as most repeat their move.
    pub fn restrict_settings(settings: Settings, solver: &SolverSpec, is_reasoning: bool) -> Settings {
        match solver {
            SolverSpec::Model { .. } => {
                Settings { trace_tokens: settings.trace_tokens.filter(|_| is_reasoning), ..settings }
            }
            SolverSpec::Server { .. } => Settings {
                decoding: Decoding::Free,
                full_generation: false,
                trace_tokens: None,
                sampling: Sampling { segments: None, ..settings.sampling },
                ..settings
            },
            SolverSpec::Engine { .. } => Settings { samples: 1, seed: settings.seed, ..Settings::default() },
            SolverSpec::Random => Settings { samples: settings.samples, seed: settings.seed, ..Settings::default() },
        }
    }

    /// A suite's conditions are shown once, so they must hold for every cell.
    fn check_cell(&self, cell_index: usize, cell: &TacticsSpec) -> Result<(), SpecError> {
        let solver = &self.solvers[self.get_solver_index(cell_index)];
        let is_consistent = cell.model == solver.get_artifact()
            && cell.solver.as_ref() == Some(solver).filter(|solver| solver.model().is_none())
            && cell.compute.is_some() == solver.model().is_some()
            && cell.puzzles == self.sets[self.get_set_index(cell_index)]
            && cell.selection == self.selection
            && cell.settings == Self::restrict_settings(self.settings, solver, cell.reasoning.is_some())
            && cell.shard == self.shard
            && cell.header.release == self.header.release;
        if is_consistent { cell.check() } else { Err(SpecError::InconsistentPart { part_index: cell_index }) }
    }

    /// What every cell shares, whichever solvers and sets the two suites have.
    fn compare_conditions(&self, other: &Self) -> Differences {
        Differences::from_comparisons([
            (SpecField::Selection, self.selection == other.selection),
            (SpecField::Settings, self.settings == other.settings),
            (SpecField::Release, self.header == other.header),
            (SpecField::Shard, self.shard == other.shard),
        ])
    }
}

impl Manifest {
    /// Adds the manifest of a suite's `cell`, unless a cell with the same run id has added its own.
    pub fn add_part(&mut self, cell: &TacticsSpec, part: &Self) {
        let run_id = cell.get_provenance().run_id.unwrap_or_default();
        if self.parts.insert(run_id, part.clone()).is_some() {
            return;
        }
        self.rows_read += part.rows_read;
        self.rows_kept += part.rows_kept;
        self.rows_not_selected += part.rows_not_selected;
        for file in &part.files {
            if !self.files.contains(file) {
                self.files.push(file.clone());
            }
        }
    }
}

impl Spec for SuiteSpec {
    type Record = PartRecord<Record>;
    const EVALUATION: &'static str = "suite";

    fn units(&self) -> impl Iterator<Item = usize> {
        composite::iter_units(self)
    }

    fn index(record: &Self::Record) -> usize {
        composite::get_unit_index::<Self>(record)
    }

    fn check(&self) -> Result<(), SpecError> {
        Self::check_size(self.solvers.len(), self.sets.len())?;
        Self::check_metrics(&self.metrics, &self.settings)?;
        let expected = self.solvers.len() * self.sets.len();
        if self.cells.len() != expected {
            return Err(SpecError::PartCount { expected, actual: self.cells.len() });
        }
        self.iter_parts().try_for_each(|(cell_index, cell)| self.check_cell(cell_index, &cell))
    }

    fn check_record(&self, record: &Self::Record) -> Result<(), RecordError> {
        composite::check_record(self, record, "cells")
    }

    fn relocate_record(&self, record: &Self::Record) -> Option<Self::Record> {
        composite::relocate_record(self, record)
    }

    fn find_differences(&self, other: &Self) -> Differences {
        let list_solver_hashes =
            |spec: &Self| spec.solvers.iter().map(|solver| solver.get_artifact().sha256).collect::<Vec<_>>();
        let list_set_hashes = |spec: &Self| spec.sets.iter().map(|set| set.sha256.clone()).collect::<Vec<_>>();
        let mut fields = self.compare_conditions(other).0;
        if list_solver_hashes(self) != list_solver_hashes(other) {
            fields.push(SpecField::Models);
        } else if list_set_hashes(self) != list_set_hashes(other) {
            fields.push(SpecField::Puzzles);
        } else {
            for (own, others) in self.cells.iter().zip(&other.cells) {
                match (own.get_run(), others.get_run()) {
                    (Some(own), Some(others)) => fields.extend(own.find_differences(others).0),
                    (None, None) => {}
                    _ => fields.push(SpecField::Puzzles),
                }
            }
        }
        fields.sort();
        fields.dedup();
        Differences(fields)
    }

    fn resume(planned: Run<Self>, stored: Run<Self>) -> Result<Run<Self>, ResumeError> {
        resume::extend_suite(planned, stored)
    }
}

impl CompositeSpec for SuiteSpec {
    type Part = TacticsSpec;

    fn count_parts(&self) -> usize {
        self.cells.len()
    }

    fn get_part(&self, cell_index: usize) -> Option<Cow<'_, TacticsSpec>> {
        self.cells.get(cell_index)?.get_run().map(Cow::Borrowed)
    }

    fn wrap_record(part_index: usize, record: Record) -> Self::Record {
        PartRecord { part_index, record }
    }

    fn split_record(row: &Self::Record) -> (usize, &Record) {
        (row.part_index, &row.record)
    }

    fn get_part_manifest<'a>(cell: &TacticsSpec, whole: &'a Manifest) -> &'a Manifest {
        cell.get_provenance().run_id.and_then(|run_id| whole.parts.get(&run_id)).unwrap_or(whole)
    }
}

impl CompositeTacticsSpec for SuiteSpec {
    fn get_part_mut(&mut self, cell_index: usize) -> Option<&mut TacticsSpec> {
        self.cells.get_mut(cell_index)?.get_run_mut()
    }
}

impl ShardedSpec for SuiteSpec {
    fn get_shard(&self) -> Shard {
        self.shard
    }

    fn set_shard(&mut self, shard: Shard) {
        self.shard = shard;
        for cell in self.cells.iter_mut().filter_map(SuiteCell::get_run_mut) {
            cell.shard = shard;
        }
    }
}
