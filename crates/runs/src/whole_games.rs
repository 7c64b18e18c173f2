//! The spec and the summary of a run on whole games.

use std::collections::BTreeSet;

use plyglass_eval::Provenance;
use plyglass_eval::whole_games::{GameSummary, WholeGameRecord};
use plyglass_games::RatedGame;
use plyglass_games::notation::NotationChoice;
use serde::{Deserialize, Serialize};

use crate::error::{check_count, check_index, check_provenance};
use crate::{
    ArtifactRef, Compute, Differences, Manifest, RecordError, Run, Selection, Shard, ShardedSpec, SolverSpec, Spec,
    SpecError, SpecField, SpecHeader,
};

/// The games that a selection keeps, and the account of every game in the files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GameSet {
    pub games: Vec<RatedGame>,
    pub manifest: Manifest,
    /// One file's hash, or the hash of several files' hashes in order.
    pub sha256: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WholeGameSpec {
    #[serde(flatten)]
    pub header: SpecHeader,
    pub solver: SolverSpec,
    /// The model's notation, if it was detected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detected_notation: Option<NotationChoice>,
    pub games: ArtifactRef,
    /// Its ratings apply to both players of a game.
    pub selection: Selection,
    /// How many games were kept, in all shards together.
    pub game_count: usize,
    pub shard: Shard,
}

impl WholeGameSpec {
    /// The maximum number of games in a run.
    pub const MAX_GAMES: usize = 200_000;

    /// Present if the solver is a local model.
    pub fn get_compute(&self) -> Option<&Compute> {
        self.solver.model().map(|(_, compute)| compute)
    }

    /// Makes the spec name another device. It does nothing unless the solver is a local model.
    pub fn replace_compute(&mut self, replacement: Compute) {
        if let SolverSpec::Model { compute, .. } = &mut self.solver {
            *compute = replacement;
        }
    }

    /// The hash of the checkpoint, or of another solver's name and settings.
    pub(crate) fn hash_solver(&self) -> String {
        self.solver.model().map_or_else(|| self.solver.to_artifact().sha256, |(model, _)| model.sha256.clone())
    }

    /// Whether both keep the same games of the same files. A limit that was not reached does not matter.
    pub(crate) fn has_same_games(&self, other: &Self) -> bool {
        let without_limit = |spec: &Self| Selection { limit: None, ..spec.selection.clone() };
        self.games.sha256 == other.games.sha256
            && self.game_count == other.game_count
            && without_limit(self) == without_limit(other)
    }

    /// What each record of this run carries.
    pub fn get_provenance(&self) -> Provenance {
        let precision = self.get_compute().map(|compute| compute.precision);
        let selection = Selection { limit: Some(self.game_count), ..self.selection.clone() };
        self.header.create_provenance(&(self.hash_solver(), precision, &self.games.sha256, selection))
    }
}

impl Spec for WholeGameSpec {
    type Record = WholeGameRecord;
    const EVALUATION: &'static str = "games";

    fn units(&self) -> impl Iterator<Item = usize> {
        (0..self.game_count).filter(|&index| self.shard.contains(index))
    }

    fn index(record: &WholeGameRecord) -> usize {
        record.index
    }

    fn check(&self) -> Result<(), SpecError> {
        check_count("games", self.game_count, Self::MAX_GAMES)
    }

    fn check_record(&self, record: &WholeGameRecord) -> Result<(), RecordError> {
        check_provenance(&self.get_provenance(), &record.provenance)?;
        let index = record.index;
        check_index(index, self.game_count, "games")?;
        if !self.shard.contains(index) {
            return Err(RecordError::OtherShard { index, shard: self.shard });
        }
        if record.is_consistent() { Ok(()) } else { Err(RecordError::InconsistentPlies) }
    }

    fn find_differences(&self, other: &Self) -> Differences {
        let specs = [self, other];
        let [own, others] = specs.map(Self::get_compute);
        let [own_notation, other_notation] =
            specs.map(|spec| spec.detected_notation.as_ref().map(|choice| &choice.chosen.settings));
        Differences::from_comparisons([
            (SpecField::Model, self.hash_solver() == other.hash_solver()),
            (SpecField::Notation, own_notation == other_notation),
            (SpecField::Games, self.has_same_games(other)),
            (SpecField::Precision, own.map(|compute| compute.precision) == others.map(|compute| compute.precision)),
            (SpecField::Device, own.map(|compute| compute.device_kind) == others.map(|compute| compute.device_kind)),
            (SpecField::Release, self.header == other.header),
            (SpecField::Shard, self.shard == other.shard),
        ])
    }

    /// A run may move between the CPU and the GPU, as after a device loss, since each record names its device.
    fn find_resume_conflicts(&self, planned: &Self) -> Differences {
        let get_fallback = |spec: &Self| Some(spec.get_compute()?.device_kind.get_fallback());
        let mut conflicts = self.find_differences(planned);
        conflicts.0.retain(|&field| field != SpecField::Device || get_fallback(self) != get_fallback(planned));
        conflicts
    }
}

impl ShardedSpec for WholeGameSpec {
    fn get_shard(&self) -> Shard {
        self.shard
    }

    fn set_shard(&mut self, shard: Shard) {
        self.shard = shard;
    }
}

impl Run<WholeGameSpec> {
    pub fn summary(&self) -> GameSummary {
        self.records().collect()
    }

    pub fn devices(&self) -> BTreeSet<&str> {
        self.records().filter_map(|record| record.device.as_deref()).collect()
    }

    /// Whether some record came from another device than the one that the spec names.
    pub fn has_mixed_devices(&self) -> bool {
        self.spec.get_compute().is_some_and(|compute| self.devices().iter().any(|&device| device != compute.device))
    }
}
