//! What a link claims about a match. It holds each game's result, and every figure is derived from those.

use std::num::NonZeroUsize;

use plyglass_eval::matches::{GameOutcome, GameResult, HelperUse, Standings};
use serde::{Deserialize, Serialize};

use super::{Agreement, Attribute, InvalidClaim, LinkError, Origin, ResultLink, Unit, Unverified, Verdict, check_spec};
use crate::{MatchSpec, Run, SolverSpec, SpecHeader, sha256};

const RESULT_SYMBOLS: [(char, GameResult); 6] = [
    ('w', GameResult::Win),
    ('d', GameResult::Draw),
    ('l', GameResult::Loss),
    ('u', GameResult::Unfinished),
    ('f', GameResult::Failed),
    ('t', GameResult::Timeout),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MatchClaim {
    pub spec: MatchSpec,
    /// One symbol of [`RESULT_SYMBOLS`] for each game.
    pub(super) results: String,
    /// The index of each game that repeats an earlier one, and that game's index, in order.
    pub(super) repeats: Vec<(usize, usize)>,
    /// How many games replaced failed ones, if any did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced_count: Option<NonZeroUsize>,
    /// A hash of every game's moves.
    pub(super) digest: String,
    #[serde(skip)]
    pub(super) origin: Origin,
}

impl Run<MatchSpec> {
    pub fn to_link(&self) -> Result<ResultLink, LinkError> {
        if !self.remaining().is_empty() {
            return Err(LinkError::Unfinished);
        }
        Ok(ResultLink::Match(MatchClaim::new(self).into()))
    }
}

impl MatchClaim {
    pub(super) fn new(run: &Run<MatchSpec>) -> Self {
        let outcomes = run.list_outcomes().concat();
        let to_symbol = |outcome: &GameOutcome| RESULT_SYMBOLS.iter().find(|(_, result)| *result == outcome.result);
        Self {
            spec: run.spec.clone(),
            results: outcomes.iter().filter_map(to_symbol).map(|&(symbol, _)| symbol).collect(),
            repeats: outcomes.iter().filter_map(|outcome| Some((outcome.index, outcome.repeats?))).collect(),
            replaced_count: NonZeroUsize::new(run.games().iter().filter(|game| game.failed_attempts > 0).count()),
            digest: sha256(run.games().iter().map(|game| game.game.uci_command()).collect::<String>())[..32].into(),
            origin: Origin::default(),
        }
    }

    pub(super) fn list_outcomes(&self) -> Vec<GameOutcome> {
        let to_outcome = |(index, symbol)| {
            let &(_, result) = RESULT_SYMBOLS.iter().find(|(other, _)| *other == symbol)?;
            let repeats = self.repeats.binary_search_by_key(&index, |&(later, _)| later).ok();
            Some(GameOutcome { index, result, repeats: repeats.map(|position| self.repeats[position].1) })
        };
        self.results.chars().enumerate().map_while(to_outcome).collect()
    }

    pub(super) fn check(&self) -> Result<(), LinkError> {
        check_spec(&self.spec, &self.spec.header)?;
        self.check_results()
    }

    pub(super) fn check_results(&self) -> Result<(), LinkError> {
        let planned_count = self.spec.settings.total();
        let game_count = self.list_outcomes().len();
        let min_count = if self.spec.settings.sprt.is_some() { 2 } else { planned_count };
        if game_count != self.results.len() || !(min_count..=planned_count).contains(&game_count) {
            return Err(InvalidClaim::ResultCount {
                unit: "game results",
                expected: planned_count,
                actual: game_count,
            }
            .into());
        }
        Ok(())
    }

    pub fn is_edited(&self) -> bool {
        self.origin.is_edited
    }

    /// The claimed standings, and those without the mate helper if the games were played both ways.
    pub fn compute_standings(&self) -> (Standings, Option<Standings>) {
        let outcomes = self.list_outcomes();
        let (main, unhelped) = outcomes.split_at(self.spec.settings.games.min(outcomes.len()));
        (Standings::new(main), (self.spec.settings.helper == HelperUse::Both).then(|| Standings::new(unhelped)))
    }

    /// The spec that replays this claim between `players`. It keeps the claim's format, which decides where a
    /// sequential test stops.
    pub fn plan_replay(&self, [model, opponent]: [SolverSpec; 2]) -> MatchSpec {
        let header = SpecHeader { format: self.spec.header.format, ..SpecHeader::of::<MatchSpec>() };
        MatchSpec { header, model, opponent, settings: self.spec.settings.clone() }
    }

    /// The verdict if the link contradicts itself, or names other models than `planned` does.
    pub fn reject_before_replay(&self, planned: &MatchSpec) -> Option<Verdict> {
        let get_hashes = |spec: &MatchSpec| spec.players().map(|side| Some(side.model()?.0.sha256.clone()));
        let agreement = if self.is_edited() {
            Agreement::Edited
        } else if get_hashes(&self.spec) != get_hashes(planned) {
            Agreement::OtherModel
        } else {
            return None;
        };
        Some(Verdict::without_rerun(agreement, Unit::Games, self.results.len()))
    }

    /// Verifies the claim by a replay in which every game was attempted.
    pub fn verify(&self, replay: &Run<MatchSpec>) -> Verdict {
        if let Some(verdict) = self.reject_before_replay(&replay.spec) {
            return verdict;
        }
        let actual = Self::new(replay);
        // Whether a player crashes or hangs depends on the machine.
        let [claimed_results, actual_results] = [self, &actual].map(|claim| claim.results.replace('t', "f"));
        let same_count = claimed_results.chars().zip(actual_results.chars()).filter(|(a, b)| a == b).count();
        let has_same_repeats = self.repeats == actual.repeats;
        let agreement = if actual.digest != self.digest {
            Agreement::Differs
        } else if claimed_results == actual_results && (has_same_repeats || self.origin.is_version_1) {
            Agreement::Identical
        } else {
            Agreement::Edited
        };
        let mut verdict = Verdict {
            rerun_count: actual_results.len(),
            changed_count: actual_results.len() - same_count,
            ..Verdict::without_rerun(agreement, Unit::Games, self.results.len())
        };
        if !has_same_repeats {
            verdict.unverified.push(Unverified::EloInterval);
        }
        verdict.unverified.extend(self.replaced_count.map(|count| Unverified::ReplacedGames(count.get())));
        for (claimed, actual) in self.spec.players().into_iter().zip(replay.spec.players()) {
            match claimed.model().zip(actual.model()) {
                Some(((claimed_model, claimed_compute), (actual_model, actual_compute))) => {
                    verdict.compare_names(claimed_model, actual_model);
                    if claimed_compute != actual_compute || !claimed_compute.is_same_kind(actual_compute) {
                        verdict.mark_unconfirmed(Attribute::Device);
                    }
                }
                None if claimed != actual || matches!(claimed, SolverSpec::Server { .. }) => {
                    verdict.mark_unconfirmed(Attribute::EngineName)
                }
                None => {}
            }
        }
        verdict.compare_releases(&self.spec.header, &SpecHeader::of::<MatchSpec>());
        verdict
    }
}
