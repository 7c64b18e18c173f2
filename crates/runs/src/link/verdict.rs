//! The result of checking a link of any kind. It records what was checked, and what was not.

use super::FigureKey;
use crate::{ArtifactRef, SpecHeader};

/// How the part of a claim that was checked compares with the rerun.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agreement {
    /// Every unit was rerun, and gave the claimed result.
    Identical,
    /// Only some units were rerun, and those gave the claimed result.
    SpotCheckPassed,
    /// The devices or releases differ, and rounding explains every difference.
    WithinRounding,
    Differs,
    /// The link contradicts itself, so no run could have made it.
    Edited,
    OtherModel,
    OtherPuzzles,
}

/// What a claim's run consists of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Puzzles,
    Games,
    /// Recorded games, whose positions a solver is given.
    WholeGames,
    Answers,
}

/// A number in a link that was neither recomputed nor rerun.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unverified {
    Figure(FigureKey),
    /// Some of the figures by rating bracket.
    Brackets,
    /// Holds the drift that the rerun measured instead.
    Int8Drift(Option<f64>),
    DistinctPositions,
    /// A version-1 match link does not say which games repeat, and the replay found some that do.
    EloInterval,
    /// Version 1 counted repeated positions as independent, and the puzzles have some.
    RepeatedPositionIntervals,
    /// How many games replaced failed ones. A replay cannot tell how those would have ended.
    ReplacedGames(usize),
    /// The figures of a run on whole games.
    GameFigures,
    Cost,
}

/// A statement in a link that a rerun could not confirm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attribute {
    /// The name or the download URL of an input that is not bundled. Only its hash is compared.
    InputName,
    EngineName,
    /// The detected notation, or the evidence for it.
    Notation,
    Device,
    Release,
    /// Which chat model gave the answers, and under which settings.
    Authorship,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub agreement: Agreement,
    pub unit: Unit,
    /// How many units the claim covers.
    pub total_count: usize,
    /// How many units were rerun.
    pub rerun_count: usize,
    /// How many of those have another result than the link gives.
    pub changed_count: usize,
    /// After a whole rerun, the largest difference between a claimed figure or bound and the rerun's.
    pub max_figure_gap: Option<f64>,
    /// In a spot check, the figures that were recomputed from the link's own counts.
    pub recomputed: Vec<FigureKey>,
    pub unverified: Vec<Unverified>,
    pub unconfirmed: Vec<Attribute>,
}

impl Verdict {
    /// A verdict that was reached without rerunning anything.
    pub fn without_rerun(agreement: Agreement, unit: Unit, total_count: usize) -> Self {
        Self {
            agreement,
            unit,
            total_count,
            rerun_count: 0,
            changed_count: 0,
            max_figure_gap: None,
            recomputed: Vec::new(),
            unverified: Vec::new(),
            unconfirmed: Vec::new(),
        }
    }

    /// Whether the rerun's records may differ from the claimed ones by the rounding of another device or release.
    pub(super) fn may_be_rounded(&self) -> bool {
        let changes_rounding = |attribute: &Attribute| matches!(attribute, Attribute::Device | Attribute::Release);
        self.agreement == Agreement::WithinRounding || self.unconfirmed.iter().any(changes_rounding)
    }

    /// Whether nothing that was checked contradicts the claim.
    pub fn is_verified(&self) -> bool {
        matches!(self.agreement, Agreement::Identical | Agreement::SpotCheckPassed | Agreement::WithinRounding)
    }

    /// Whether the claim holds, and every figure was rerun.
    pub fn covers_every_figure(&self) -> bool {
        self.is_verified() && self.rerun_count == self.total_count && self.unverified.is_empty()
    }

    /// Whether every statement in the link was confirmed exactly.
    pub fn is_clean(&self) -> bool {
        self.agreement == Agreement::Identical && self.unverified.is_empty() && self.unconfirmed.is_empty()
    }

    pub(super) fn mark_unconfirmed(&mut self, attribute: Attribute) {
        if let Err(index) = self.unconfirmed.binary_search(&attribute) {
            self.unconfirmed.insert(index, attribute);
        }
    }

    /// Only a bundled input has a name that a rerun confirms.
    pub(super) fn compare_names(&mut self, claimed: &ArtifactRef, actual: &ArtifactRef) {
        if !claimed.bundled || claimed != actual {
            self.mark_unconfirmed(Attribute::InputName);
        }
    }

    pub(super) fn compare_releases(&mut self, claimed: &SpecHeader, actual: &SpecHeader) {
        if claimed != actual {
            self.mark_unconfirmed(Attribute::Release);
        }
    }
}
