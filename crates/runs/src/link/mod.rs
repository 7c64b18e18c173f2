//! Result links: what each kind claims, how it is packed into a URL, and how a rerun verifies it.

mod chat;
mod comparison;
mod matches;
mod payload;
mod rounding;
mod suite;
mod tactics;
mod tournament;
mod v1;
mod verdict;
mod whole_games;

pub use chat::{ChatClaim, ModelClaim};
pub use comparison::ComparisonClaim;
pub use matches::MatchClaim;
pub use payload::{InvalidClaim, LinkError, decode_payload, encode_payload};
use plyglass_eval::statistics::{Estimate, to_permille};
use serde::{Deserialize, Serialize};
pub use suite::{SuiteClaim, TableAgreement};
pub use tactics::{Figure, FigureKey, TacticsClaim};
pub use tournament::TournamentClaim;
pub use verdict::{Agreement, Attribute, Unit, Unverified, Verdict};
pub use whole_games::WholeGameClaim;

use crate::{Spec, SpecHeader, SuiteCell, SweepSpec};

const TACTICS_ROUTE: &str = "result";
const SWEEP_ROUTE: &str = "sweep-result";
const WHOLE_GAMES_ROUTE: &str = "games-result";
const SUITE_ROUTE: &str = "suite-result";
const TOURNAMENT_ROUTE: &str = "tournament-result";
const MATCH_ROUTE: &str = "match-result";
const CHAT_ROUTE: &str = "chat-result";
const COMPARISON_ROUTE: &str = "comparison-result";

/// What a link claims about a finished run.
#[derive(Clone, Debug, PartialEq)]
pub enum ResultLink {
    Tactics(Box<TacticsClaim>),
    /// One claim for each checkpoint. Never empty.
    Sweep(Vec<TacticsClaim>),
    WholeGames(Box<WholeGameClaim>),
    Suite(Box<SuiteClaim>),
    Tournament(Box<TournamentClaim>),
    Match(Box<MatchClaim>),
    Chat(Box<ChatClaim>),
    Comparison(Box<ComparisonClaim>),
}

/// How a claim was read. It is never part of a link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Origin {
    /// Version 1 computed and rounded its intervals differently.
    is_version_1: bool,
    /// The link's checksum or its redundant text contradicts the rest of it.
    is_edited: bool,
}

/// An estimate in a link: its value and bounds, each in tenths of a percent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "[i32; 3]", from = "[i32; 3]")]
pub struct RoundedEstimate(pub Estimate);

impl RoundedEstimate {
    fn round(estimate: Estimate) -> Self {
        estimate.to_array().map(to_permille).into()
    }

    fn is_valid(self) -> bool {
        [0.0, self.0.low, self.0.value, self.0.high, 1.0].is_sorted()
    }
}

impl From<[i32; 3]> for RoundedEstimate {
    fn from(permille: [i32; 3]) -> Self {
        let [value, low, high] = permille.map(|part| f64::from(part) / 1000.0);
        Self(Estimate { value, low, high })
    }
}

impl From<RoundedEstimate> for [i32; 3] {
    fn from(estimate: RoundedEstimate) -> Self {
        estimate.0.to_array().map(to_permille)
    }
}

/// Refuses a spec that no run of the kind `S` could have.
fn check_spec<S: Spec>(spec: &S, header: &SpecHeader) -> Result<(), LinkError> {
    if header.evaluation != S::EVALUATION {
        return Err(InvalidClaim::OtherEvaluation { expected: S::EVALUATION, actual: header.evaluation.clone() }.into());
    }
    if header.format > SpecHeader::of::<S>().format {
        return Err(LinkError::Newer);
    }
    Ok(spec.check().map_err(InvalidClaim::Spec)?)
}

impl ResultLink {
    /// Takes a whole URL, or its fragment. A bare payload is read as a tactics link.
    pub fn parse(url: &str) -> Result<Self, LinkError> {
        let fragment = url.trim().split_once('#').map_or(url.trim(), |(_, fragment)| fragment);
        let fragment = fragment.trim_start_matches('/');
        let (route, packed) = fragment.split_once('/').unwrap_or((TACTICS_ROUTE, fragment));
        if ["game", "position", "puzzle", "shared-puzzle", "go", "run", "compare"].contains(&route) {
            return Err(LinkError::NoResult(route.into()));
        }
        let payload = payload::unpack(packed)?;
        let link = match (route, payload.is_version_1()) {
            (TACTICS_ROUTE, true) => Self::Tactics(v1::read_tactics(payload.parse()?).into()),
            (SWEEP_ROUTE, true) => Self::Sweep(payload.parse::<Vec<_>>()?.into_iter().map(v1::read_tactics).collect()),
            (MATCH_ROUTE, true) => Self::Match(v1::read_match(payload.parse()?)?.into()),
            (CHAT_ROUTE, true) => Self::Chat(v1::read_chat(payload.parse()?).into()),
            (TACTICS_ROUTE, false) => Self::read_with_checksum(&payload, Self::Tactics)?,
            (SWEEP_ROUTE, false) => Self::read_with_checksum(&payload, Self::Sweep)?,
            (WHOLE_GAMES_ROUTE, false) => Self::read_with_checksum(&payload, Self::WholeGames)?,
            (SUITE_ROUTE, false) => Self::read_with_checksum(&payload, Self::Suite)?,
            (TOURNAMENT_ROUTE, false) => Self::read_with_checksum(&payload, Self::Tournament)?,
            (MATCH_ROUTE, false) => Self::read_with_checksum(&payload, Self::Match)?,
            (CHAT_ROUTE, false) => Self::read_with_checksum(&payload, Self::Chat)?,
            (COMPARISON_ROUTE, false) => Self::read_with_checksum(&payload, Self::Comparison)?,
            _ => return Err(LinkError::Damaged),
        };
        link.check()?;
        Ok(link)
    }

    fn read_with_checksum<T: serde::de::DeserializeOwned>(
        payload: &payload::Payload,
        wrap: fn(T) -> Self,
    ) -> Result<Self, LinkError> {
        let (claim, has_valid_checksum) = payload.parse_with_checksum()?;
        let mut link = wrap(claim);
        let origin = Origin { is_version_1: false, is_edited: !has_valid_checksum };
        match &mut link {
            Self::Tactics(claim) => claim.origin = origin,
            Self::Sweep(claims) => claims.iter_mut().for_each(|claim| claim.origin = origin),
            Self::WholeGames(claim) => claim.origin = origin,
            Self::Suite(claim) => {
                claim.suite.cells.iter_mut().filter_map(SuiteCell::get_run_mut).for_each(|cell| cell.origin = origin);
            }
            Self::Tournament(claim) => claim.origin = origin,
            Self::Match(claim) => claim.origin = origin,
            Self::Chat(claim) => claim.origin = origin,
            Self::Comparison(claim) => claim.runs.iter_mut().for_each(|run| run.origin = origin),
        }
        Ok(link)
    }

    fn check(&self) -> Result<(), LinkError> {
        match self {
            Self::Tactics(claim) => claim.check(),
            Self::Sweep(claims) => {
                let checkpoints = claims.iter().map(|claim| claim.spec.clone()).collect();
                SweepSpec { header: SpecHeader::of::<SweepSpec>(), checkpoints }.check().map_err(InvalidClaim::Spec)?;
                claims.iter().try_for_each(TacticsClaim::check)
            }
            Self::WholeGames(claim) => claim.check(),
            Self::Suite(claim) => claim.check(),
            Self::Tournament(claim) => claim.check(),
            Self::Match(claim) => claim.check(),
            Self::Chat(claim) => claim.check(),
            Self::Comparison(claim) => claim.runs.iter().try_for_each(TacticsClaim::check),
        }
    }

    /// Whether the link contradicts itself, which takes no rerun to see.
    pub fn is_edited(&self) -> bool {
        match self {
            Self::Tactics(claim) => claim.is_edited(),
            Self::Sweep(claims) => claims.iter().any(TacticsClaim::is_edited),
            Self::WholeGames(claim) => claim.is_edited(),
            Self::Suite(claim) => claim.is_edited(),
            Self::Tournament(claim) => claim.is_edited(),
            Self::Match(claim) => claim.is_edited(),
            Self::Chat(claim) => claim.is_edited(),
            Self::Comparison(claim) => claim.is_edited(),
        }
    }

    /// `site` is the URL of a Plyglass site.
    pub fn to_url(&self, site: &str) -> Result<String, LinkError> {
        let (route, payload) = match self {
            Self::Tactics(claim) => (TACTICS_ROUTE, payload::encode_with_checksum(claim)),
            Self::Sweep(claims) => (SWEEP_ROUTE, payload::encode_with_checksum(claims)),
            Self::WholeGames(claim) => (WHOLE_GAMES_ROUTE, payload::encode_with_checksum(claim)),
            Self::Suite(claim) => (SUITE_ROUTE, payload::encode_with_checksum(claim)),
            Self::Tournament(claim) => (TOURNAMENT_ROUTE, payload::encode_with_checksum(claim)),
            Self::Match(claim) => (MATCH_ROUTE, payload::encode_with_checksum(claim)),
            Self::Chat(claim) => (CHAT_ROUTE, payload::encode_with_checksum(claim)),
            Self::Comparison(claim) => (COMPARISON_ROUTE, payload::encode_with_checksum(claim)),
        };
        if payload.len() > payload::MAX_PAYLOAD_LENGTH {
            return Err(LinkError::TooLargeToShare { length: payload.len() });
        }
        Ok(format!("{site}#/{route}/{payload}"))
    }
}
