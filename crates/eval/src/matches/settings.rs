use plyglass_games::{Game, GameText};
use serde::{Deserialize, Serialize};
use shakmaty::Color;

use super::Sprt;
use crate::model::SeededRng;
use crate::settings_error::{MAX_SEED, SettingsError, check_range};
use crate::solver::RandomMover;

/// The preset's ten openings, and then the commonest in the public-domain games.
const BOOK: &str = include_str!("../../../../assets/openings.txt");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HelperUse {
    On,
    Off,
    /// Every game is played twice: with the helper, and without.
    Both,
}

/// Everything about a match that decides its games, but the players. The default is the preset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MatchSettings {
    /// Two for each opening, one with each colour.
    pub games: usize,
    pub seed: u64,
    /// A game that reaches this, its opening included, is unfinished.
    pub max_plies: usize,
    pub helper: HelperUse,
    pub opponent_helper: bool,
    /// Whether [`find_non_repeating_move`](super::find_non_repeating_move) applies to the model's moves.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub avoid_repetition: bool,
    /// Absent for the built-in book.
    pub openings: Option<Vec<GameText>>,
    pub sprt: Option<Sprt>,
}

impl Default for MatchSettings {
    fn default() -> Self {
        Self {
            games: 20,
            seed: 20_261_028,
            max_plies: 256,
            helper: HelperUse::On,
            opponent_helper: false,
            avoid_repetition: false,
            openings: None,
            sprt: None,
        }
    }
}

/// The conditions of one game.
pub struct Pairing {
    pub index: usize,
    pub opening: Game,
    pub model_colour: Color,
    pub helper: bool,
}

impl MatchSettings {
    pub fn check(&self) -> Result<(), SettingsError> {
        let opening_count = self.openings.as_ref().map_or(BOOK.lines().count(), Vec::len);
        if !(2..=2 * opening_count).contains(&self.games) {
            return Err(SettingsError::GameCount { actual: self.games, opening_count });
        }
        if !self.games.is_multiple_of(2) {
            return Err(SettingsError::OddGameCount(self.games));
        }
        check_range("seed", Some(self.seed), 0..=MAX_SEED)?;
        check_range("max plies", Some(self.max_plies), 2..=2000)?;
        for (number, opening) in (1..).zip(self.openings.iter().flatten()) {
            Game::try_from(opening.clone()).map_err(|cause| SettingsError::InvalidOpening { number, cause })?;
        }
        match self.sprt {
            Some(_) if self.helper == HelperUse::Both => Err(SettingsError::SprtWithBothHelperModes),
            Some(sprt) => sprt.check(),
            None => Ok(()),
        }
    }

    /// Refuses openings that a solver that `needs_history` could not be given.
    pub fn check_history_support(&self, needs_history: bool) -> Result<(), SettingsError> {
        let has_set_up_position = self.openings.iter().flatten().any(|opening| opening.start.is_some());
        if needs_history && has_set_up_position { Err(SettingsError::OpeningWithoutHistory) } else { Ok(()) }
    }

    /// The random mover for the game at `index`. The same game without the mate helper gets the same seed.
    pub fn create_random_mover(&self, index: usize) -> RandomMover {
        RandomMover::new(SeededRng::new(self.seed, "random mover", index % self.games))
    }

    /// How many games are played in all.
    pub fn total(&self) -> usize {
        if self.helper == HelperUse::Both { 2 * self.games } else { self.games }
    }

    /// The settings must have passed [`check`](Self::check).
    pub fn pairing(&self, index: usize) -> Pairing {
        let pair = index % self.games / 2;
        let opening = match &self.openings {
            Some(openings) => Game::try_from(openings[pair].clone()),
            None => Game::from_movetext(BOOK.lines().nth(pair).expect("checked")),
        };
        let helper = self.helper != HelperUse::Off && index < self.games;
        Pairing {
            index,
            opening: opening.expect("checked"),
            model_colour: Color::from_white(index.is_multiple_of(2)),
            helper,
        }
    }
}

#[test]
fn the_books_openings_are_legal_and_reach_different_positions() {
    let settings = MatchSettings { games: 1000, ..MatchSettings::default() };
    assert_eq!(settings.check(), Ok(()));
    let board = |pair: usize| shakmaty::Position::board(settings.pairing(2 * pair).opening.position()).to_string();
    assert_eq!((0..500).map(board).collect::<std::collections::HashSet<_>>().len(), 500);
}
