//! A round robin: a match between each two players, as one run.

use std::borrow::Cow;

use plyglass_eval::matches::{GameOutcome, GameRecord, HelperUse, MatchSettings, PairingOutcomes};
use serde::{Deserialize, Serialize};

use crate::composite::{self, CompositeSpec, PART_STRIDE, PartRecord};
use crate::error::check_count;
use crate::{
    Differences, MatchSpec, RecordError, ResumeError, Run, SolverSpec, Spec, SpecError, SpecField, SpecHeader,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TournamentSpec {
    #[serde(flatten)]
    pub header: SpecHeader,
    pub players: Vec<SolverSpec>,
    /// Those of every match.
    pub settings: MatchSettings,
}

impl TournamentSpec {
    pub const MAX_PLAYERS: usize = 32;

    pub fn new(players: Vec<SolverSpec>, settings: MatchSettings) -> Self {
        Self { header: SpecHeader::of::<Self>(), players, settings }
    }

    /// A match's default settings, with the mate helper for both sides or for neither.
    pub fn create_settings(has_mate_helper: bool) -> MatchSettings {
        let helper = if has_mate_helper { HelperUse::On } else { HelperUse::Off };
        MatchSettings { helper, opponent_helper: has_mate_helper, ..MatchSettings::default() }
    }

    pub fn check_player_count(count: usize) -> Result<(), SpecError> {
        let max = Self::MAX_PLAYERS;
        if (2..=max).contains(&count) { Ok(()) } else { Err(SpecError::PlayerCount { max, actual: count }) }
    }

    /// Each match's players. Those of a later player come last, so adding a player keeps every match's index.
    pub fn iter_pairings(&self) -> impl Iterator<Item = [usize; 2]> + use<> {
        (0..self.players.len()).flat_map(|second| (0..second).map(move |first| [first, second]))
    }

    /// The index of the player that plays exactly as `solver` does.
    pub fn find_player(&self, solver: &SolverSpec) -> Option<usize> {
        self.players.iter().position(|player| player.get_identity() == solver.get_identity())
    }
}

impl Spec for TournamentSpec {
    type Record = PartRecord<GameRecord>;
    const EVALUATION: &'static str = "tournament";

    fn units(&self) -> impl Iterator<Item = usize> {
        composite::iter_units(self)
    }

    fn index(record: &Self::Record) -> usize {
        composite::get_unit_index::<Self>(record)
    }

    fn check(&self) -> Result<(), SpecError> {
        Self::check_player_count(self.players.len())?;
        check_count("games in each match", self.settings.games, PART_STRIDE)?;
        let MatchSettings { helper, opponent_helper, avoid_repetition, sprt, .. } = self.settings;
        if sprt.is_some() || avoid_repetition || helper != Self::create_settings(opponent_helper).helper {
            return Err(SpecError::AsymmetricTournament);
        }
        for (index, player) in self.players.iter().enumerate() {
            if let Some(earlier) = self.find_player(player).filter(|&earlier| earlier < index) {
                let names = [&self.players[earlier], player].map(|player| player.name().into());
                return Err(SpecError::DuplicatePlayer(names));
            }
        }
        Ok(self.settings.check()?)
    }

    fn check_record(&self, record: &Self::Record) -> Result<(), RecordError> {
        composite::check_record(self, record, "matches")
    }

    fn is_final(row: &Self::Record) -> bool {
        MatchSpec::is_final(&row.record)
    }

    fn find_differences(&self, other: &Self) -> Differences {
        let [own_players, other_players] = [self, other].map(|spec| spec.players.iter().map(SolverSpec::get_identity));
        Differences::from_comparisons([
            (SpecField::Players, own_players.eq(other_players)),
            (SpecField::Settings, self.settings == other.settings),
            (SpecField::Release, self.header == other.header),
        ])
    }

    /// The stored players keep their order, which decides their colours. New players follow them.
    fn resume(mut planned: Run<Self>, stored: Run<Self>) -> Result<Run<Self>, ResumeError> {
        let mut players = Vec::new();
        for player in &stored.spec.players {
            let index =
                planned.spec.find_player(player).ok_or_else(|| ResumeError::MissingPlayer(player.name().into()))?;
            players.push(planned.spec.players.remove(index));
        }
        let added_players = std::mem::replace(&mut planned.spec.players, players);
        stored.spec.find_differences(&planned.spec).into_resume_result()?;
        planned.spec.players.extend(added_players);
        planned.resume_from(stored);
        Ok(planned)
    }
}

impl CompositeSpec for TournamentSpec {
    type Part = MatchSpec;

    fn count_parts(&self) -> usize {
        self.iter_pairings().count()
    }

    fn get_part(&self, match_index: usize) -> Option<Cow<'_, MatchSpec>> {
        let [model, opponent] = self.iter_pairings().nth(match_index)?.map(|index| self.players[index].clone());
        let header = SpecHeader { evaluation: MatchSpec::EVALUATION.into(), ..self.header.clone() };
        Some(Cow::Owned(MatchSpec { header, model, opponent, settings: self.settings.clone() }))
    }

    fn wrap_record(part_index: usize, record: GameRecord) -> Self::Record {
        PartRecord { part_index, record }
    }

    fn split_record(row: &Self::Record) -> (usize, &GameRecord) {
        (row.part_index, &row.record)
    }
}

impl Run<TournamentSpec> {
    pub fn list_pairing_outcomes(&self) -> Vec<PairingOutcomes> {
        let to_pairing = |(match_index, players)| {
            let games: Vec<_> = self.get_records_of(match_index).collect();
            PairingOutcomes { players, outcomes: GameOutcome::list(&games) }
        };
        self.spec.iter_pairings().enumerate().map(to_pairing).collect()
    }
}
