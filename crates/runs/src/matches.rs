//! The spec of a match, and what follows from its games.

use plyglass_eval::matches::{GameOutcome, GameRecord, MatchSettings, Pair};
use plyglass_eval::{Provenance, SettingsError};
use plyglass_games::Game;
use serde::{Deserialize, Serialize};

use crate::error::{check_index, check_provenance};
use crate::{Differences, Precision, RecordError, Run, SolverSpec, Spec, SpecError, SpecField, SpecHeader};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MatchSpec {
    #[serde(flatten)]
    pub header: SpecHeader,
    pub model: SolverSpec,
    pub opponent: SolverSpec,
    pub settings: MatchSettings,
}

impl MatchSpec {
    /// f32 unless another is asked for. One move that int8 rounds another way on another device changes its game.
    pub fn precision(asked: Option<Precision>) -> Option<Precision> {
        asked.or(Some(Precision::F32))
    }

    /// The model, and then its opponent.
    pub fn players(&self) -> [&SolverSpec; 2] {
        [&self.model, &self.opponent]
    }

    /// What each record of this match carries. A record's own moves tie it to its opening.
    pub fn get_provenance(&self) -> Provenance {
        let settings = MatchSettings { openings: None, ..self.settings };
        self.header.create_provenance(&(self.players().map(SolverSpec::get_identity), settings))
    }

    /// The pairs that a sequential test reads. Format 1 counted a repeated game as new evidence.
    pub fn list_sprt_pairs(&self, games: &[&GameRecord]) -> Vec<Pair> {
        let mut outcomes = GameOutcome::list(games);
        if self.header.format < 2 {
            outcomes.iter_mut().for_each(|outcome| outcome.repeats = None);
        }
        Pair::list(&outcomes)
    }

    pub fn is_preset(&self) -> bool {
        let is_record_opponent = self.opponent.is_sunfish() && self.opponent.limit() == Some(SolverSpec::SUNFISH_LIMIT);
        is_record_opponent && self.model.model().is_some() && self.settings == MatchSettings::default()
    }
}

impl Spec for MatchSpec {
    type Record = GameRecord;
    const EVALUATION: &'static str = "match";

    fn units(&self) -> impl Iterator<Item = usize> {
        0..self.settings.total()
    }

    fn index(record: &GameRecord) -> usize {
        record.index
    }

    fn check(&self) -> Result<(), SpecError> {
        if self.settings.avoid_repetition && self.model.model().is_none() {
            return Err(SettingsError::AvoidRepetitionWithoutModel.into());
        }
        Ok(self.settings.check()?)
    }

    fn check_record(&self, record: &GameRecord) -> Result<(), RecordError> {
        check_provenance(&self.get_provenance(), &record.provenance)?;
        let index = record.index;
        check_index(index, self.settings.total(), "games")?;
        let game = Game::try_from(record.game.clone())?;
        let pairing = self.settings.pairing(index);
        let has_opening = game.start() == pairing.opening.start() && game.moves().starts_with(pairing.opening.moves());
        if !has_opening || record.model_colour() != pairing.model_colour || record.helper != pairing.helper {
            return Err(RecordError::OtherPairing { number: index + 1 });
        }
        Ok(())
    }

    fn is_final(record: &GameRecord) -> bool {
        !record.result.is_failure()
    }

    fn find_differences(&self, other: &Self) -> Differences {
        Differences::from_comparisons([
            (SpecField::Model, self.model.get_identity() == other.model.get_identity()),
            (SpecField::Opponent, self.opponent.get_identity() == other.opponent.get_identity()),
            (SpecField::Settings, self.settings == other.settings),
            (SpecField::Release, self.header == other.header),
        ])
    }

    /// The sequential test reads pairs in order, so games that finish early in parallel cannot change where it stops.
    fn cutoff(run: &Run<Self>) -> Option<usize> {
        let sprt = run.spec.settings.sprt?;
        let is_in_prefix = |(index, game): &(usize, &GameRecord)| {
            game.index == *index && (Self::is_final(game) || run.spec.header.format < 2)
        };
        let prefix: Vec<_> = run.records().enumerate().take_while(is_in_prefix).map(|(_, game)| game).collect();
        let pairs = run.spec.list_sprt_pairs(&prefix[..prefix.len() / 2 * 2]);
        (1..=pairs.len()).find(|&count| sprt.state(&pairs[..count]).accepted.is_some()).map(|count| 2 * count)
    }
}

impl Run<MatchSpec> {
    /// The games that count, in order.
    pub fn games(&self) -> Vec<&GameRecord> {
        let cutoff = MatchSpec::cutoff(self).unwrap_or(usize::MAX);
        self.records().filter(|game| game.index < cutoff).collect()
    }

    /// The games under the main setting of the mate helper, and those replayed without it.
    pub fn split_games(&self) -> [Vec<&GameRecord>; 2] {
        let (main, unhelped) = self.games().into_iter().partition(|game| game.index < self.spec.settings.games);
        [main, unhelped]
    }

    pub(crate) fn list_outcomes(&self) -> [Vec<GameOutcome>; 2] {
        self.split_games().map(|games| GameOutcome::list(&games))
    }
}
