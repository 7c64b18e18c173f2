//! The spec and the summary of a tactics run.

use std::collections::{BTreeSet, HashMap};

use plyglass_eval::Provenance;
use plyglass_eval::tactics::{Breakdowns, Outcome, Record, Settings, Summary};
use plyglass_games::notation::{NotationChoice, ReasoningMarkers};
use serde::{Deserialize, Serialize};

use crate::error::{check_count, check_index, check_provenance};
use crate::{
    ArtifactRef, Compute, DeviceKind, Differences, ModelCard, RecordError, Run, Selection, Shard, SolverSpec, Spec,
    SpecError, SpecField, SpecHeader,
};

const PRESET_REASONING_CONTEXT: usize = 3072;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TacticsSpec {
    #[serde(flatten)]
    pub header: SpecHeader,
    pub model: ArtifactRef,
    pub puzzles: ArtifactRef,
    pub selection: Selection,
    /// How many puzzles were kept, in all shards together.
    pub puzzle_count: usize,
    /// A hash of the kept puzzles' ids, which tells two lists of one length apart. Format 1 and scored traces lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub puzzle_ids_hash: Option<String>,
    pub settings: Settings,
    /// Present if the solver is a local model.
    pub compute: Option<Compute>,
    /// Present if the solver is an engine, a server or the random mover.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub solver: Option<SolverSpec>,
    /// What fills an HRM's slots.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slot_token: Option<u32>,
    /// The model's notation, if it was detected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detected_notation: Option<NotationChoice>,
    /// Present if the model reasons before it moves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<ReasoningMarkers>,
    /// The context of a model that reasons, if it is too short for the longest prompt and trace of the preset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub short_context: Option<usize>,
    pub shard: Shard,
}

/// Where a run's samples come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SampleSource<'a> {
    Model(&'a Compute),
    Solver(&'a SolverSpec),
    /// Another program generated them, so the run cannot be resumed or rerun.
    Imported,
}

impl TacticsSpec {
    pub fn get_sample_source(&self) -> SampleSource<'_> {
        match (&self.compute, &self.solver) {
            (Some(compute), _) => SampleSource::Model(compute),
            (None, Some(solver)) => SampleSource::Solver(solver),
            (None, None) => SampleSource::Imported,
        }
    }

    /// Whether the figures are those of a published protocol.
    pub fn is_preset(&self) -> bool {
        let has_preset_markers =
            self.reasoning.as_ref().is_none_or(|markers| *markers == ReasoningMarkers::create_preset());
        self.compute.is_some() && self.settings.is_preset() && has_preset_markers && self.short_context.is_none()
    }

    pub fn has_same_model(&self, other: &Self) -> bool {
        self.model.sha256 == other.model.sha256 && self.slot_token == other.slot_token && self.solver == other.solver
    }

    /// Compares the choices, and not the evidence for them.
    pub fn has_same_notation(&self, other: &Self) -> bool {
        let [own, others] =
            [self, other].map(|spec| spec.detected_notation.as_ref().map(|choice| &choice.chosen.settings));
        own == others && self.reasoning == other.reasoning && self.short_context == other.short_context
    }

    /// Whether both keep the same puzzles of the same files. A limit that was not reached does not matter.
    pub fn has_same_puzzles(&self, other: &Self) -> bool {
        let without_limit = |spec: &Self| Selection { limit: None, ..spec.selection.clone() };
        let ids_hashes = self.puzzle_ids_hash.as_ref().zip(other.puzzle_ids_hash.as_ref());
        self.puzzles.sha256 == other.puzzles.sha256
            && self.puzzle_count == other.puzzle_count
            && without_limit(self) == without_limit(other)
            && ids_hashes.is_none_or(|(own, others)| own == others)
    }

    /// What each record of this run carries. Scored traces carry nothing, as they are never resumed.
    pub fn get_provenance(&self) -> Provenance {
        let precision = match self.get_sample_source() {
            SampleSource::Model(compute) => Some(compute.precision),
            SampleSource::Solver(_) => None,
            SampleSource::Imported => return Provenance::default(),
        };
        let inputs = (&self.model.sha256, &self.puzzles.sha256, &self.puzzle_ids_hash);
        self.header.create_provenance(&(inputs, self.settings, precision))
    }

    fn get_device_kind(&self) -> Option<DeviceKind> {
        Some(self.compute.as_ref()?.device_kind)
    }

    /// `puzzles` has its hash, and `card` is absent unless the solver is a local model.
    pub fn new(
        model: ArtifactRef,
        card: Option<&ModelCard>,
        (puzzles, puzzle_count): (ArtifactRef, usize),
        selection: Selection,
        settings: Settings,
    ) -> Self {
        let compute = card.map(|card| card.compute.clone());
        let slot_token = card.and_then(|card| card.slot_token);
        Self {
            header: SpecHeader::of::<Self>(),
            model,
            puzzles,
            selection,
            puzzle_count,
            puzzle_ids_hash: None,
            settings,
            compute,
            solver: None,
            slot_token,
            detected_notation: card.and_then(|card| card.notation_choice.clone()),
            reasoning: card.and_then(|card| card.notation.get_reasoning_markers().cloned()),
            short_context: card
                .filter(|card| card.is_reasoning())
                .map(|card| card.shape.context)
                .filter(|&context| context < PRESET_REASONING_CONTEXT),
            shard: Shard::WHOLE,
        }
    }
}

impl Spec for TacticsSpec {
    type Record = Record;
    const EVALUATION: &'static str = "tactics";

    fn units(&self) -> impl Iterator<Item = usize> {
        (0..self.puzzle_count).filter(|&index| self.shard.contains(index))
    }

    fn index(record: &Record) -> usize {
        record.index
    }

    fn check(&self) -> Result<(), SpecError> {
        check_count("puzzles", self.puzzle_count, Selection::MAX_PUZZLES)?;
        if self.compute.is_some() && self.solver.is_some() {
            return Err(SpecError::TwoSolvers);
        }
        Ok(self.settings.check()?)
    }

    fn check_record(&self, record: &Record) -> Result<(), RecordError> {
        check_provenance(&self.get_provenance(), &record.provenance)?;
        let Record { index, num_correct, num_legal, .. } = *record;
        check_index(index, self.puzzle_count, "puzzles")?;
        if !self.shard.contains(index) {
            return Err(RecordError::OtherShard { index, shard: self.shard });
        }
        let expected = self.settings.samples;
        if let Some(actual) = record.iter_sample_counts().find(|&actual| actual != expected) {
            return Err(RecordError::SampleCount { expected, actual });
        }
        let legal_count = record.outcomes.iter().filter(|outcome| outcome.is_legal()).count();
        if num_correct != record.count(Outcome::Correct) || num_legal != legal_count {
            return Err(RecordError::InconsistentCounts { num_correct, num_legal });
        }
        Ok(())
    }

    fn find_differences(&self, other: &Self) -> Differences {
        let get_precision = |spec: &Self| Some(spec.compute.as_ref()?.precision);
        Differences::from_comparisons([
            (SpecField::Model, self.has_same_model(other)),
            (SpecField::Notation, self.has_same_notation(other)),
            (SpecField::Puzzles, self.has_same_puzzles(other)),
            (SpecField::Settings, self.settings == other.settings),
            (SpecField::Precision, get_precision(self) == get_precision(other)),
            (SpecField::Device, self.get_device_kind() == other.get_device_kind()),
            (SpecField::Release, self.header == other.header),
            (SpecField::Shard, self.shard == other.shard),
        ])
    }

    /// A run may move between the CPU and the GPU, as after a device loss, since each record names its device.
    fn find_resume_conflicts(&self, planned: &Self) -> Differences {
        let mut planned = planned.clone();
        if let Some((stored, compute)) = self.get_device_kind().zip(planned.compute.as_mut())
            && compute.device_kind.get_fallback() == stored.get_fallback()
        {
            compute.device_kind = stored;
        }
        self.find_differences(&planned)
    }
}

impl Run<TacticsSpec> {
    pub fn summary(&self) -> Summary {
        self.records().collect()
    }

    /// Each puzzle file's name, after the index at which its puzzles end. Empty if the manifest does not say.
    fn list_file_ends(&self) -> Vec<(usize, String)> {
        let mut end = 0usize;
        let mut name_counts = HashMap::<&str, usize>::new();
        let mut file_ends = Vec::new();
        for (file, &count) in self.manifest.files.iter().zip(&self.manifest.rows_kept_by_file) {
            end = end.saturating_add(count);
            let name_count = name_counts.entry(&file.name).or_default();
            *name_count += 1;
            let suffix = if *name_count > 1 { format!(" ({name_count})") } else { String::new() };
            file_ends.push((end, file.name.clone() + &suffix));
        }
        if end == self.spec.puzzle_count { file_ends } else { Vec::new() }
    }

    pub fn compute_breakdowns(&self) -> Breakdowns {
        let file_ends = self.list_file_ends();
        let find_file = |record: &Record| {
            let file_index = file_ends.partition_point(|&(end, _)| end <= record.index);
            Some(file_ends.get(file_index)?.1.clone())
        };
        Breakdowns::new(&self.records().collect::<Vec<_>>(), find_file)
    }

    pub fn devices(&self) -> BTreeSet<&str> {
        self.records().filter_map(|record| record.device.as_deref()).collect()
    }

    /// Whether some record came from another device than the one that the spec names.
    pub fn has_mixed_devices(&self) -> bool {
        let Some(compute) = &self.spec.compute else { return false };
        self.devices().iter().any(|&device| device != compute.device)
    }
}
