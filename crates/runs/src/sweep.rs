//! Many checkpoints on the same puzzles, as one run.

use std::borrow::Cow;
use std::collections::BTreeSet;

use plyglass_eval::tactics::{Record, Summary};
use serde::{Deserialize, Serialize};

use crate::composite::{self, CompositeSpec, CompositeTacticsSpec};
use crate::extension::{Conflicts, align_inputs};
use crate::{
    Compute, Differences, Precision, RecordError, ResumeError, Run, Spec, SpecError, SpecField, SpecHeader, TacticsSpec,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SweepSpec {
    #[serde(flatten)]
    pub header: SpecHeader,
    pub checkpoints: Vec<TacticsSpec>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SweepRecord {
    /// The index of its checkpoint in the spec.
    pub checkpoint_index: usize,
    #[serde(flatten)]
    pub record: Record,
}

impl SweepSpec {
    pub const MAX_CHECKPOINTS: usize = 500;

    pub fn check_checkpoint_count(count: usize) -> Result<(), SpecError> {
        let max = Self::MAX_CHECKPOINTS;
        if (1..=max).contains(&count) { Ok(()) } else { Err(SpecError::CheckpointCount { max, actual: count }) }
    }

    /// Whether some checkpoints are in int8 and others in f32, as when one that int8 distorts was added later.
    pub fn has_mixed_precisions(checkpoints: &[TacticsSpec]) -> bool {
        checkpoints.iter().any(|spec| get_precision(spec) != get_precision(&checkpoints[0]))
    }
}

fn get_precision(spec: &TacticsSpec) -> Option<Precision> {
    Some(spec.compute.as_ref()?.precision)
}

/// What `auto` chooses for this checkpoint alone. Returns `None` if its precision was not `auto`.
fn get_auto_precision(spec: &TacticsSpec) -> Option<Precision> {
    let drift = spec.compute.as_ref()?.int8_drift?;
    Some(if drift >= Compute::MAX_INT8_DRIFT { Precision::F32 } else { Precision::Int8 })
}

/// Keeps `auto` from changing the precision of the `stored` checkpoints. `same` is the one among them that `planned` is.
fn match_precision(planned: &TacticsSpec, same: Option<&TacticsSpec>, stored: &[TacticsSpec]) -> TacticsSpec {
    let mut spec = planned.clone();
    let is_auto = stored.iter().chain([planned]).all(|spec| get_auto_precision(spec).is_some());
    let precision = match same {
        Some(same) => get_precision(same),
        None if SweepSpec::has_mixed_precisions(stored) => get_auto_precision(planned),
        None => {
            get_precision(&stored[0]).filter(|&precision| precision == Precision::F32).or(get_auto_precision(planned))
        }
    };
    if is_auto && let Some((compute, precision)) = spec.compute.as_mut().zip(precision) {
        compute.precision = precision;
    }
    spec
}

/// The sweep with the checkpoints and records of both runs. A trainer may have deleted a stored checkpoint since.
fn extend_sweep(planned: Run<SweepSpec>, stored: Run<SweepSpec>) -> Result<Run<SweepSpec>, ResumeError> {
    let old = &stored.spec.checkpoints;
    let new = &planned.spec.checkpoints;
    let list_models = |specs: &[TacticsSpec]| specs.iter().map(|spec| spec.model.clone()).collect::<Vec<_>>();
    let mut inputs = align_inputs(&list_models(old), &list_models(new))?;
    let has_records = |index| stored.get_records_of(index).next().is_some();
    inputs.retain(|input| input.is_needed(has_records));
    inputs.sort_by_key(|input| input.select(old, new).model.get_sort_key());
    let mut conflicts = Conflicts::default();
    let mut checkpoints = Vec::new();
    let mut destinations = vec![0; old.len()];
    for input in inputs {
        let mut spec = match_precision(input.select(old, new), input.stored.map(|index| &old[index]), old);
        if let Some(index) = input.stored {
            spec = conflicts.continue_part(&old[index], has_records(index), spec);
            destinations[index] = checkpoints.len();
        } else {
            let is_own_field = |field: &SpecField| match field {
                SpecField::Model | SpecField::Notation => true,
                SpecField::Precision => get_auto_precision(&old[0]).and(get_auto_precision(&spec)).is_some(),
                _ => false,
            };
            conflicts.0.extend(old[0].find_resume_conflicts(&spec).0.into_iter().filter(|field| !is_own_field(field)));
        }
        checkpoints.push(spec);
    }
    conflicts.into_result()?;
    // The puzzles are the same, but their file may have another name.
    for spec in &mut checkpoints {
        spec.puzzles.clone_from(&new[0].puzzles);
        spec.selection.clone_from(&new[0].selection);
    }
    let spec = SweepSpec { header: planned.spec.header, checkpoints };
    spec.check()?;
    let mut extended = Run::new(spec, planned.manifest);
    extended.adopt_records(stored, |index| destinations[index]);
    Ok(extended)
}

impl Spec for SweepSpec {
    type Record = SweepRecord;
    const EVALUATION: &'static str = "sweep";

    fn units(&self) -> impl Iterator<Item = usize> {
        composite::iter_units(self)
    }

    fn index(row: &SweepRecord) -> usize {
        composite::get_unit_index::<Self>(row)
    }

    fn check(&self) -> Result<(), SpecError> {
        Self::check_checkpoint_count(self.checkpoints.len())?;
        // A sweep's conditions are shown once, so they must hold for every checkpoint.
        let has_own_precisions = self.checkpoints.iter().all(|spec| get_precision(spec) == get_auto_precision(spec));
        let get_conditions = |spec: &TacticsSpec| {
            let puzzles = (spec.puzzles.clone(), spec.selection.clone(), spec.puzzle_ids_hash.clone());
            (
                spec.header.clone(),
                puzzles,
                spec.settings,
                get_precision(spec).map(|precision| (!has_own_precisions).then_some(precision)),
            )
        };
        let expected = get_conditions(&self.checkpoints[0]);
        if let Some(spec) = self.checkpoints.iter().find(|spec| get_conditions(spec) != expected) {
            return Err(SpecError::MixedCheckpoints(spec.model.name.clone()));
        }
        let has_reasoning = |spec: &&TacticsSpec| spec.reasoning.is_some();
        if let Some(reasoning) = self.checkpoints.iter().find(has_reasoning)
            && let Some(direct) = self.checkpoints.iter().find(|spec| !has_reasoning(spec))
        {
            return Err(SpecError::MixedProtocols {
                reasoning: reasoning.model.name.clone(),
                direct: direct.model.name.clone(),
            });
        }
        self.checkpoints.iter().try_for_each(Spec::check)
    }

    fn check_record(&self, row: &SweepRecord) -> Result<(), RecordError> {
        composite::check_record(self, row, "checkpoints")
    }

    fn relocate_record(&self, row: &SweepRecord) -> Option<SweepRecord> {
        composite::relocate_record(self, row)
    }

    fn find_differences(&self, other: &Self) -> Differences {
        let parts = self.checkpoints.iter().zip(&other.checkpoints).flat_map(|(a, b)| a.find_differences(b).0);
        let count = (self.checkpoints.len() != other.checkpoints.len()).then_some(SpecField::Checkpoints);
        Differences(parts.chain(count).collect::<BTreeSet<_>>().into_iter().collect())
    }

    fn resume(planned: Run<Self>, stored: Run<Self>) -> Result<Run<Self>, ResumeError> {
        extend_sweep(planned, stored)
    }
}

impl CompositeSpec for SweepSpec {
    type Part = TacticsSpec;

    fn count_parts(&self) -> usize {
        self.checkpoints.len()
    }

    fn get_part(&self, checkpoint_index: usize) -> Option<Cow<'_, TacticsSpec>> {
        self.checkpoints.get(checkpoint_index).map(Cow::Borrowed)
    }

    fn wrap_record(checkpoint_index: usize, record: Record) -> SweepRecord {
        SweepRecord { checkpoint_index, record }
    }

    fn split_record(row: &SweepRecord) -> (usize, &Record) {
        (row.checkpoint_index, &row.record)
    }
}

impl CompositeTacticsSpec for SweepSpec {
    fn get_part_mut(&mut self, checkpoint_index: usize) -> Option<&mut TacticsSpec> {
        self.checkpoints.get_mut(checkpoint_index)
    }
}

impl Run<SweepSpec> {
    pub fn summaries(&self) -> Vec<Summary> {
        (0..self.spec.checkpoints.len()).map(|checkpoint| self.get_records_of(checkpoint).collect()).collect()
    }
}
