//! What a link claims about a tournament. It holds each game's result, and the ratings are derived from those.

use std::num::NonZeroUsize;

use plyglass_eval::matches::PairingOutcomes;
use serde::{Deserialize, Serialize};

use super::{InvalidClaim, LinkError, MatchClaim, Origin, ResultLink, Verdict, check_spec};
use crate::{CompositeSpec, Run, TournamentSpec};

/// The fields of a [`MatchClaim`] other than its spec.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct MatchResults {
    results: String,
    repeats: Vec<(usize, usize)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    replaced_count: Option<NonZeroUsize>,
    digest: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TournamentClaim {
    pub spec: TournamentSpec,
    matches: Vec<MatchResults>,
    #[serde(skip)]
    pub(super) origin: Origin,
}

impl Run<TournamentSpec> {
    pub fn to_link(&self) -> Result<ResultLink, LinkError> {
        if !self.remaining().is_empty() {
            return Err(LinkError::Unfinished);
        }
        let to_results = |match_index| {
            let MatchClaim { results, repeats, replaced_count, digest, .. } = MatchClaim::new(&self.part(match_index));
            MatchResults { results, repeats, replaced_count, digest }
        };
        let matches = (0..self.spec.count_parts()).map(to_results).collect();
        Ok(ResultLink::Tournament(
            TournamentClaim { spec: self.spec.clone(), matches, origin: Origin::default() }.into(),
        ))
    }
}

impl TournamentClaim {
    /// In the order of [`TournamentSpec::iter_pairings`].
    pub fn iter_match_claims(&self) -> impl Iterator<Item = MatchClaim> {
        self.spec.iter_parts().zip(self.matches.iter().cloned()).map(|((_, spec), claimed)| {
            let MatchResults { results, repeats, replaced_count, digest } = claimed;
            MatchClaim { spec: spec.into_owned(), results, repeats, replaced_count, digest, origin: self.origin }
        })
    }

    pub fn list_pairing_outcomes(&self) -> Vec<PairingOutcomes> {
        let pairings = self.spec.iter_pairings().zip(self.iter_match_claims());
        pairings.map(|(players, claim)| PairingOutcomes { players, outcomes: claim.list_outcomes() }).collect()
    }

    pub(super) fn check(&self) -> Result<(), LinkError> {
        check_spec(&self.spec, &self.spec.header)?;
        let expected = self.spec.count_parts();
        if self.matches.len() != expected {
            return Err(InvalidClaim::ResultCount { unit: "matches", expected, actual: self.matches.len() }.into());
        }
        self.iter_match_claims().try_for_each(|claim| claim.check_results())
    }

    /// A verdict for each match, from a `replay` in which every game was attempted.
    pub fn verify(&self, replay: &Run<TournamentSpec>) -> Vec<Verdict> {
        self.iter_match_claims()
            .enumerate()
            .map(|(match_index, claim)| claim.verify(&replay.part(match_index)))
            .collect()
    }

    pub fn is_edited(&self) -> bool {
        self.origin.is_edited
    }
}
