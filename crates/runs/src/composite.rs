//! Runs that consist of smaller runs: a sweep's checkpoints, a suite's cells and a tournament's matches.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::error::check_index;
use crate::{Manifest, RecordError, Run, Selection, Spec, TacticsSpec};

/// The unit `index` of the part `part_index` is the whole run's unit `part_index * PART_STRIDE + index`.
pub(crate) const PART_STRIDE: usize = Selection::MAX_PUZZLES;

/// The record type of the parts of `S`.
pub type InnerRecord<S> = <<S as CompositeSpec>::Part as Spec>::Record;

/// A record of one part of a suite or a tournament.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartRecord<R> {
    pub part_index: usize,
    #[serde(flatten)]
    pub record: R,
}

/// A run whose units are those of its parts.
pub trait CompositeSpec: Spec {
    type Part: Spec;

    fn count_parts(&self) -> usize;
    /// Returns `None` if `part_index` is out of range, or if that part does not run.
    fn get_part(&self, part_index: usize) -> Option<Cow<'_, Self::Part>>;
    fn wrap_record(part_index: usize, record: InnerRecord<Self>) -> Self::Record;
    /// Returns the record's part index, and its record in that part.
    fn split_record(record: &Self::Record) -> (usize, &InnerRecord<Self>);

    fn get_part_manifest<'a>(_: &Self::Part, whole: &'a Manifest) -> &'a Manifest {
        whole
    }

    /// Each part that runs, after its index.
    fn iter_parts(&self) -> impl Iterator<Item = (usize, Cow<'_, Self::Part>)> {
        (0..self.count_parts()).filter_map(|part_index| Some((part_index, self.get_part(part_index)?)))
    }
}

/// A run whose parts are tactics runs.
pub trait CompositeTacticsSpec: CompositeSpec<Part = TacticsSpec> {
    fn get_part_mut(&mut self, part_index: usize) -> Option<&mut TacticsSpec>;
}

/// Saturates, as an index from a file is only checked afterwards.
pub(crate) fn get_unit_index<S: CompositeSpec>(record: &S::Record) -> usize {
    let (part_index, inner) = S::split_record(record);
    part_index.saturating_mul(PART_STRIDE).saturating_add(S::Part::index(inner))
}

pub(crate) fn iter_units<S: CompositeSpec>(spec: &S) -> impl Iterator<Item = usize> {
    spec.iter_parts()
        .flat_map(|(part_index, part)| part.units().map(|index| part_index * PART_STRIDE + index).collect::<Vec<_>>())
}

/// `unit` is the plural noun for the parts.
pub(crate) fn check_record<S: CompositeSpec>(
    spec: &S,
    record: &S::Record,
    unit: &'static str,
) -> Result<(), RecordError> {
    let (part_index, inner) = S::split_record(record);
    check_index(part_index, spec.count_parts(), unit)?;
    spec.get_part(part_index).ok_or(RecordError::EmptyPart { part_index })?.check_record(inner)
}

/// Finds the part of a record by its run id. See [`Spec::relocate_record`].
pub(crate) fn relocate_record<S: CompositeTacticsSpec>(spec: &S, record: &S::Record) -> Option<S::Record> {
    let (_, inner) = S::split_record(record);
    inner.provenance.run_id.as_ref()?;
    let (part_index, _) = spec.iter_parts().find(|(_, part)| part.check_record(inner).is_ok())?;
    Some(S::wrap_record(part_index, inner.clone()))
}

impl<S: CompositeSpec> Run<S> {
    pub fn get_records_of(&self, part_index: usize) -> impl Iterator<Item = &InnerRecord<S>> {
        self.records_in(part_index * PART_STRIDE..(part_index + 1) * PART_STRIDE).map(|row| S::split_record(row).1)
    }

    pub fn get_part_record(&self, part_index: usize, index: usize) -> Option<&InnerRecord<S>> {
        self.record(part_index * PART_STRIDE + index).map(|row| S::split_record(row).1)
    }

    /// The part's own indices of its units that have no final record yet.
    pub fn list_remaining_of(&self, part_index: usize) -> Vec<usize> {
        let Some(part) = self.spec.get_part(part_index) else { return Vec::new() };
        part.units().filter(|index| !self.is_settled(part_index * PART_STRIDE + index)).collect()
    }

    /// One part's records, as a run of its own.
    ///
    /// # Panics
    ///
    /// If the spec has no part at `part_index`.
    pub fn part(&self, part_index: usize) -> Run<S::Part> {
        let spec = self.spec.get_part(part_index).expect("the part exists").into_owned();
        let manifest = S::get_part_manifest(&spec, &self.manifest).clone();
        let mut part = Run::new(spec, manifest);
        part.extend(self.get_records_of(part_index).cloned());
        part
    }

    pub fn parts(&self) -> Vec<Run<S::Part>> {
        self.spec.iter_parts().map(|(part_index, _)| self.part(part_index)).collect()
    }

    /// Adds the records of `other`. `get_part_index` maps its part indices to this run's.
    pub(crate) fn adopt_records(&mut self, other: Self, get_part_index: impl Fn(usize) -> usize) {
        for row in other.into_records() {
            let (part_index, record) = S::split_record(&row);
            self.insert(S::wrap_record(get_part_index(part_index), record.clone()));
        }
    }
}
