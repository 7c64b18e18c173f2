//! What a link claims about a suite: a claim for each cell, and the tables as they are displayed.

use std::convert::Infallible;

use plyglass_eval::tactics::Average;
use serde::{Deserialize, Serialize};

use super::{FigureKey, InvalidClaim, LinkError, ResultLink, TacticsClaim, Verdict, check_spec};
use crate::{CellFigure, MetricTable, Run, Shard, SuiteCell, SuiteSpec};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SuiteClaim {
    pub suite: SuiteSpec<TacticsClaim>,
    /// One for each of the suite's metrics.
    pub tables: Vec<MetricTable>,
}

/// How a link's tables, with their significance marks, compare with a rerun's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableAgreement {
    Identical,
    /// Some puzzles were not rerun, and the paired tests need them all.
    NotRerun,
    /// They differ, and some cell was rerun on another device or in another release.
    OtherRounding,
    Differs,
}

impl Run<SuiteSpec> {
    fn compute_claimed_tables(&self) -> Vec<MetricTable> {
        self.spec.metrics.iter().map(|&metric| self.compute_table(metric).0.round()).collect()
    }

    pub fn to_link(&self) -> Result<ResultLink, LinkError> {
        if self.spec.shard != Shard::WHOLE {
            return Err(LinkError::Shard(self.spec.shard));
        }
        let suite = self.spec.try_map_cells(|cell_index, _| TacticsClaim::for_part(&self.part(cell_index)))?;
        Ok(ResultLink::Suite(SuiteClaim { suite, tables: self.compute_claimed_tables() }.into()))
    }
}

impl SuiteClaim {
    pub fn to_spec(&self) -> SuiteSpec {
        let Ok(spec) = self.suite.try_map_cells(|_, claim| Ok::<_, Infallible>(claim.spec.clone()));
        spec
    }

    pub fn iter_claims(&self) -> impl Iterator<Item = &TacticsClaim> {
        self.suite.cells.iter().filter_map(SuiteCell::get_run)
    }

    pub(super) fn check(&self) -> Result<(), LinkError> {
        check_spec(&self.to_spec(), &self.suite.header)?;
        let cell_count = self.suite.cells.len();
        let has_every_cell =
            |table: &MetricTable| table.figures.len() == cell_count && table.groups.len() == cell_count;
        let has_every_metric = self.tables.iter().map(|table| &table.metric).eq(&self.suite.metrics);
        if self.iter_claims().next().is_none() || !has_every_metric || !self.tables.iter().all(has_every_cell) {
            return Err(InvalidClaim::TableShape { cell_count }.into());
        }
        self.iter_claims().try_for_each(TacticsClaim::check)
    }

    /// Whether `table` has a figure for an empty cell, or another figure than a cell's own claim.
    fn contradicts_cells(&self, table: &MetricTable) -> bool {
        self.suite.cells.iter().zip(&table.figures).any(|(cell, figure)| {
            let Some(claim) = cell.get_run() else { return figure.is_some() };
            let claimed = claim.find_figure(FigureKey(Average::Micro, table.metric));
            claimed.is_some_and(|claimed| *figure != Some(CellFigure::Estimate(claimed.estimate())))
        })
    }

    pub fn is_edited(&self) -> bool {
        self.iter_claims().any(TacticsClaim::is_edited) || self.tables.iter().any(|table| self.contradicts_cells(table))
    }

    /// `rerun` has the records that gave `verdicts`, which are those of the cells.
    pub fn verify_tables(&self, rerun: &Run<SuiteSpec>, verdicts: &[Verdict]) -> TableAgreement {
        if !rerun.remaining().is_empty() {
            return TableAgreement::NotRerun;
        }
        let actual = rerun.compute_claimed_tables();
        if actual == self.tables {
            TableAgreement::Identical
        } else if verdicts.iter().any(Verdict::may_be_rounded) && actual.iter().zip(&self.tables).all(are_tables_close)
        {
            TableAgreement::OtherRounding
        } else {
            TableAgreement::Differs
        }
    }
}

/// Whether each claimed value is inside the rerun's interval, which rounding on another device does not leave.
fn are_tables_close((actual, claimed): (&MetricTable, &MetricTable)) -> bool {
    actual.figures.iter().zip(&claimed.figures).all(|figures| match figures {
        (Some(actual), Some(CellFigure::Estimate(claimed))) => actual.get_bounds().contains(&claimed.value),
        (Some(actual), Some(claimed)) => {
            let [actual, claimed] = [actual, claimed].map(|figure| figure.get_bounds());
            claimed.start() <= actual.end() && actual.start() <= claimed.end()
        }
        (actual, claimed) => actual == claimed,
    })
}
