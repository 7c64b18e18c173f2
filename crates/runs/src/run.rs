//! A run of any evaluation, and the files that hold it.

use std::collections::BTreeMap;

use plyglass_eval::Provenance;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use thiserror::Error;

use crate::{Differences, Manifest, RELEASE, RecordError, ResumeError, SpecError, sha256};

pub const SPEC_FILE: &str = "evaluation_spec.json";
pub const MANIFEST_FILE: &str = "benchmark_manifest.json";
pub const RECORDS_FILE: &str = "traces.jsonl";

/// The version of the run directory that this release writes. Since 2, records name their run and their release.
const FORMAT: u32 = 2;

/// The fields that every spec begins with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpecHeader {
    pub format: u32,
    pub evaluation: String,
    pub release: String,
}

impl SpecHeader {
    pub fn of<S: Spec>() -> Self {
        Self { format: FORMAT, evaluation: S::EVALUATION.into(), release: RELEASE.into() }
    }

    /// What the records of a run carry. `identity` is everything that decides them, and must serialize stably.
    pub(crate) fn create_provenance(&self, identity: &impl Serialize) -> Provenance {
        if self.format < 2 {
            return Provenance::default();
        }
        let run_id = sha256(serde_json::to_string(identity).expect("keys are strings"))[..12].into();
        Provenance { run_id: Some(run_id), release: Some(self.release.clone()) }
    }

    pub fn read(spec: &str) -> Result<Self, RunError> {
        let header: Self = parse(SPEC_FILE, spec)?;
        if header.format > FORMAT { Err(RunError::Newer(header.release)) } else { Ok(header) }
    }
}

#[derive(Debug, Error)]
pub enum RunError {
    #[error("{location} is damaged: {cause}")]
    InvalidJson { location: String, cause: serde_json::Error },
    #[error("{SPEC_FILE} is damaged: {0}")]
    InvalidSpec(SpecError),
    #[error("line {line_number} of {RECORDS_FILE} is damaged: {cause}")]
    InvalidRecord { line_number: usize, cause: Box<RecordError> },
    #[error("this run was made by Plyglass {0}, in a newer format: update Plyglass to open it")]
    Newer(String),
    #[error("this is a {actual} run, not a {expected} run")]
    OtherEvaluation { expected: &'static str, actual: String },
}

fn parse<T: DeserializeOwned>(location: &str, text: &str) -> Result<T, RunError> {
    serde_json::from_str(text).map_err(|cause| RunError::InvalidJson { location: location.into(), cause })
}

/// As the JSON files of a run directory are written.
pub fn to_pretty_json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("keys are strings") + "\n"
}

/// One kind of evaluation: a list of independent units, each of which gives a record.
pub trait Spec: Clone + Serialize + DeserializeOwned {
    type Record: Clone + Serialize + DeserializeOwned;
    const EVALUATION: &'static str;

    /// The indices of the units to run.
    fn units(&self) -> impl Iterator<Item = usize>;
    fn index(record: &Self::Record) -> usize;
    /// Refuses values that no run could have, since specs also come from files and links.
    fn check(&self) -> Result<(), SpecError>;
    fn check_record(&self, record: &Self::Record) -> Result<(), RecordError>;
    /// What keeps the two specs' records from belonging to one run.
    fn find_differences(&self, other: &Self) -> Differences;
    /// What keeps a stored run with this spec from continuing under `planned`.
    fn find_resume_conflicts(&self, planned: &Self) -> Differences {
        self.find_differences(planned)
    }
    /// Continues `stored` under `planned`, and keeps every record. A run of several parts may gain parts.
    fn resume(mut planned: Run<Self>, stored: Run<Self>) -> Result<Run<Self>, ResumeError> {
        stored.spec.find_resume_conflicts(&planned.spec).into_resume_result()?;
        planned.resume_from(stored);
        Ok(planned)
    }
    /// Corrects the part index of a record that [`Self::check_record`] refuses, if it belongs to another part.
    ///
    /// Adding parts renumbers them. A crash can then leave the new spec beside the records with the old indices.
    fn relocate_record(&self, _: &Self::Record) -> Option<Self::Record> {
        None
    }
    /// Whether a record settles its unit. One that does not is replaced when the run is resumed.
    fn is_final(_: &Self::Record) -> bool {
        true
    }
    /// The first unit that is no longer needed, in a run that can stop early.
    fn cutoff(_: &Run<Self>) -> Option<usize> {
        None
    }
}

#[derive(Clone, Debug)]
pub struct Run<S: Spec> {
    pub spec: S,
    pub manifest: Manifest,
    records: BTreeMap<usize, S::Record>,
}

impl<S: Spec> Run<S> {
    pub fn new(spec: S, manifest: Manifest) -> Self {
        Self { spec, manifest, records: BTreeMap::new() }
    }

    /// Reads a run's three files. A last line that a crash cut short is dropped, and its unit is run again.
    pub fn read(spec: &str, manifest: &str, records: &str) -> Result<Self, RunError> {
        let actual = SpecHeader::read(spec)?.evaluation;
        if actual != S::EVALUATION {
            return Err(RunError::OtherEvaluation { expected: S::EVALUATION, actual });
        }
        let mut run = Self::new(parse(SPEC_FILE, spec)?, parse(MANIFEST_FILE, manifest)?);
        run.spec.check().map_err(RunError::InvalidSpec)?;
        for (line_number, line) in (1..).zip(records.split_inclusive('\n')).filter(|(_, line)| !line.trim().is_empty())
        {
            let location = format!("line {line_number} of {RECORDS_FILE}");
            let record = match parse(&location, line) {
                Err(_) if !line.ends_with('\n') => break,
                record => record?,
            };
            let record = match run.spec.check_record(&record) {
                Ok(()) => record,
                Err(cause) => {
                    let relocated = run.spec.relocate_record(&record);
                    relocated.ok_or(RunError::InvalidRecord { line_number, cause: cause.into() })?
                }
            };
            run.insert(record);
        }
        Ok(run)
    }

    /// Keeps a unit's first final record, so that nothing counts twice. Returns whether this one was kept.
    pub fn insert(&mut self, record: S::Record) -> bool {
        let index = S::index(&record);
        let is_kept = !self.is_settled(index);
        if is_kept {
            self.records.insert(index, record);
        }
        is_kept
    }

    /// Takes over the records and the costs of `stored`, and its cap unless this run was given one.
    pub(crate) fn resume_from(&mut self, stored: Self) {
        let Manifest { unanswered_cost, unanswered_cost_by_model, spending_cap, .. } = stored.manifest;
        self.manifest.set_unanswered_costs((unanswered_cost, unanswered_cost_by_model));
        self.manifest.spending_cap = self.manifest.spending_cap.or(spending_cap);
        // A stored record goes first, as it may have gained a grade.
        let planned = std::mem::replace(&mut self.records, stored.records);
        self.extend(planned.into_values());
    }

    pub(crate) fn into_records(self) -> impl Iterator<Item = S::Record> {
        self.records.into_values()
    }

    pub(crate) fn is_settled(&self, index: usize) -> bool {
        self.records.get(&index).is_some_and(S::is_final)
    }

    /// In the order of their units.
    pub fn records(&self) -> impl ExactSizeIterator<Item = &S::Record> + Clone {
        self.records.values()
    }

    pub(crate) fn records_in(&self, units: std::ops::Range<usize>) -> impl Iterator<Item = &S::Record> {
        self.records.range(units).map(|(_, record)| record)
    }

    pub fn record(&self, index: usize) -> Option<&S::Record> {
        self.records.get(&index)
    }

    pub fn record_mut(&mut self, index: usize) -> Option<&mut S::Record> {
        self.records.get_mut(&index)
    }

    fn iter_needed_units(&self) -> impl Iterator<Item = usize> {
        let cutoff = S::cutoff(self).unwrap_or(usize::MAX);
        self.spec.units().filter(move |&index| index < cutoff)
    }

    /// The units that have no final record yet.
    pub fn remaining(&self) -> Vec<usize> {
        self.iter_needed_units().filter(|&index| !self.is_settled(index)).collect()
    }

    /// How many units are settled, and how many are needed in all. Records past an early stop are in neither.
    pub fn count_progress(&self) -> (usize, usize) {
        let add_unit = |(done, total), index| (done + usize::from(self.is_settled(index)), total + 1);
        self.iter_needed_units().fold((0, 0), add_unit)
    }

    pub fn line(record: &S::Record) -> String {
        serde_json::to_string(record).expect("keys are strings") + "\n"
    }

    /// The spec and the manifest, by file name.
    pub fn headers(&self) -> [(&'static str, String); 2] {
        [(SPEC_FILE, to_pretty_json(&self.spec)), (MANIFEST_FILE, to_pretty_json(&self.manifest))]
    }

    /// The files that [`read`](Self::read) takes.
    pub fn stored_files(&self) -> [(&'static str, String); 3] {
        let [spec, manifest] = self.headers();
        [spec, manifest, (RECORDS_FILE, self.records().map(Self::line).collect())]
    }
}

impl<S: Spec> Extend<S::Record> for Run<S> {
    fn extend<I: IntoIterator<Item = S::Record>>(&mut self, records: I) {
        for record in records {
            self.insert(record);
        }
    }
}
