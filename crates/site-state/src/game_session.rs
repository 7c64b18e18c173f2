//! A game between the user and a model.

use std::collections::BTreeMap;

use plyglass_games::{Ending, Game, pgn};
use plyglass_runs::{ArtifactRef, encode_payload};
use serde::{Deserialize, Serialize};
use shakmaty::{Color, Move, Position};

use crate::analysis::Analysis;
use crate::game_level::OpponentSettings;
use crate::route::Route;

/// What a reload and a link both keep. It is stored as a link's payload, which has a version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GameSession {
    /// The model that makes the next move.
    model: ArtifactRef,
    game: Game,
    #[serde(rename = "visitor_is_white")]
    user_is_white: bool,
    /// The plies that were on the board before play began.
    opening_plies: usize,
    /// The help that the model had, by ply.
    help: BTreeMap<usize, String>,
    resigned: bool,
    /// Each replaced model's name, by the ply of its last move.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    earlier_models: BTreeMap<usize, String>,
    /// When play began, as PGN writes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    date: Option<String>,
    /// The model's settings, by the ply of its first move with them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    settings: BTreeMap<usize, OpponentSettings>,
}

/// A game's result for the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UserResult {
    Won,
    Drawn,
    Lost,
    Unfinished,
}

impl UserResult {
    pub fn label(self) -> &'static str {
        match self {
            Self::Won => "Won",
            Self::Drawn => "Drawn",
            Self::Lost => "Lost",
            Self::Unfinished => "Unfinished",
        }
    }
}

impl GameSession {
    pub fn new(model: ArtifactRef, game: Game, user_color: Color) -> Self {
        Self {
            model,
            opening_plies: game.moves().len(),
            game,
            user_is_white: user_color.is_white(),
            help: BTreeMap::new(),
            resigned: false,
            earlier_models: BTreeMap::new(),
            date: None,
            settings: BTreeMap::new(),
        }
    }

    pub fn to_route(&self) -> Route {
        Route::SharedGame { payload: encode_payload(self) }
    }

    /// The game on the analysis board, seen from the user's side.
    pub fn to_analysis_route(&self) -> Route {
        let mut analysis = Analysis::new(self.game.clone());
        analysis.set_orientation(self.user_color());
        analysis.to_route()
    }

    pub fn model(&self) -> &ArtifactRef {
        &self.model
    }

    pub fn game(&self) -> &Game {
        &self.game
    }

    pub fn user_color(&self) -> Color {
        Color::from_white(self.user_is_white)
    }

    pub fn get_help(&self, ply: usize) -> Option<&str> {
        self.help.get(&ply).map(String::as_str)
    }

    /// The winner if there is one, and how the game ended.
    fn get_outcome(&self) -> Option<(Option<Color>, String)> {
        let on_board = self
            .game
            .ending()
            .map(|ending| ((ending == Ending::Checkmate).then(|| !self.game.position().turn()), ending.to_string()));
        on_board.or(self.resigned.then(|| (Some(!self.user_color()), "resignation".into())))
    }

    pub fn get_user_result(&self) -> UserResult {
        match self.get_outcome() {
            None => UserResult::Unfinished,
            Some((None, _)) => UserResult::Drawn,
            Some((Some(winner), _)) if winner == self.user_color() => UserResult::Won,
            Some(_) => UserResult::Lost,
        }
    }

    pub fn is_over(&self) -> bool {
        self.get_outcome().is_some()
    }

    pub fn is_users_turn(&self) -> bool {
        self.game.position().turn() == self.user_color() && !self.is_over()
    }

    pub fn is_models_turn(&self) -> bool {
        self.game.position().turn() != self.user_color() && !self.is_over()
    }

    /// The plies that `color` has played since play began.
    fn list_plies(&self, color: Color) -> impl Iterator<Item = usize> + use<> {
        let first_parity = usize::from(self.game.start().turn() != color);
        (self.opening_plies..self.game.moves().len()).filter(move |ply| ply % 2 == first_parity)
    }

    pub fn has_user_moved(&self) -> bool {
        self.list_plies(self.user_color()).next().is_some()
    }

    pub fn can_take_back(&self) -> bool {
        self.resigned || self.has_user_moved()
    }

    /// The game as it was before play began.
    pub fn get_opening(&self) -> Game {
        self.game.truncated(self.opening_plies)
    }

    /// Plays a legal move for either side. `today` becomes the game's date if this is its first move.
    pub fn play(&mut self, played: Move, help: Option<String>, today: String) {
        let ply = self.game.moves().len();
        if ply == self.opening_plies {
            self.date = Some(today);
        }
        self.help.extend(help.map(|help| (ply, help)));
        self.game.play(played);
    }

    /// Records the settings that choose the model's next move.
    pub fn record_settings(&mut self, settings: OpponentSettings) {
        if self.settings.values().last() != Some(&settings) {
            self.settings.insert(self.game.moves().len(), settings);
        }
    }

    pub fn resign(&mut self) {
        self.resigned = true;
    }

    /// Undoes a resignation, or else the user's last move and the reply to it.
    pub fn take_back(&mut self) {
        if std::mem::take(&mut self.resigned) {
            return;
        }
        let Some(ply_count) = self.list_plies(self.user_color()).last() else { return };
        let last_model_ply = self.list_plies(!self.user_color()).filter(|&ply| ply < ply_count).last();
        let last_earlier_model = last_model_ply.and_then(|ply| Some((ply, self.find_earlier_model(ply)?.to_owned())));
        self.earlier_models.retain(|&ply, _| ply < ply_count);
        self.earlier_models.extend(last_earlier_model);
        self.settings.retain(|&ply, _| ply < ply_count);
        self.help.retain(|&ply, _| ply < ply_count);
        self.game = self.game.truncated(ply_count);
    }

    /// Makes `model` play the remaining moves. The moves so far keep their player.
    pub fn set_model(&mut self, model: ArtifactRef) {
        let replaced = std::mem::replace(&mut self.model, model);
        if let Some(ply) = self.list_plies(!self.user_color()).last() {
            self.earlier_models.entry(ply).or_insert(replaced.name);
        }
    }

    fn find_earlier_model(&self, ply: usize) -> Option<&str> {
        self.earlier_models.range(ply..).next().map(|(_, name)| &**name)
    }

    /// Each model in the order that it played, after the ply of its first move.
    fn list_models(&self) -> Vec<(usize, &str)> {
        let get_name = |ply| self.find_earlier_model(ply).unwrap_or(&self.model.name);
        let mut models: Vec<_> = self.list_plies(!self.user_color()).map(|ply| (ply, get_name(ply))).collect();
        models.dedup_by_key(|(_, name)| *name);
        models
    }

    /// The models that have moved, with their levels where those were recorded.
    pub fn format_opponent(&self) -> String {
        let mut names: Vec<_> = self.list_models().into_iter().map(|(_, name)| name).collect();
        if names.is_empty() {
            names.push(&self.model.name);
        }
        let mut levels: Vec<_> =
            self.settings.values().map(|settings| settings.level.get_number().to_string()).collect();
        levels.dedup();
        let levels = if levels.is_empty() { String::new() } else { format!(", level {}", levels.join(" then ")) };
        names.join(" then ") + &levels
    }

    /// The user's colour, the length and the date.
    pub fn format_details(&self) -> String {
        let move_count = (self.game.moves().len() - self.opening_plies.min(self.game.moves().len())).div_ceil(2);
        let parts = [
            Some(self.user_color().fold_wb("as White", "as Black").to_owned()),
            Some(format!("{move_count} {}", if move_count == 1 { "move" } else { "moves" })),
            self.date.as_ref().map(|date| date.replace('.', "-")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    /// A shared game may be someone else's, so its result never says "You".
    pub fn format_status(&self, is_shared: bool) -> String {
        match self.get_outcome() {
            Some((None, cause)) => format!("Drawn by {cause}."),
            Some((Some(winner), cause)) if winner != self.user_color() => format!("The model won by {cause}."),
            Some((Some(winner), cause)) if is_shared => {
                format!("{} beat the model by {cause}.", winner.fold_wb("White", "Black"))
            }
            Some((_, cause)) => format!("You won by {cause}."),
            None if self.is_users_turn() => "Your move.".into(),
            None => "The model's move.".into(),
        }
    }

    pub fn to_pgn(&self, site: &str) -> String {
        let models = self.list_models();
        // PGN separates the players of one side with colons.
        let names = models.iter().map(|&(_, name)| name).collect::<Vec<_>>().join(":");
        let opponent = if models.is_empty() { &self.model.name } else { &names };
        let (white, black) = self.user_color().fold_wb(("Visitor", &**opponent), (opponent, "Visitor"));
        let format_result = |winner: Option<Color>| winner.map_or("1/2-1/2", |winner| winner.fold_wb("1-0", "0-1"));
        let result = self.get_outcome().map_or("*", |(winner, _)| format_result(winner));
        let tags = [
            ("Event", "Plyglass game"),
            ("Site", site),
            ("Date", self.date.as_deref().unwrap_or("????.??.??")),
            ("Round", "-"),
            ("White", white),
            ("Black", black),
        ];
        pgn::write(&self.game, &tags, result, |ply| {
            let opening_end = (ply + 1 == self.opening_plies).then(|| "last of the given moves".to_owned());
            let model_change = models.iter().skip(1).find(|(first_ply, _)| *first_ply == ply);
            let model_change = model_change.map(|(_, name)| format!("{name} plays from here"));
            let settings = self.settings.get(&ply).map(ToString::to_string);
            let comments: Vec<_> =
                [opening_end, model_change, settings, self.help.get(&ply).cloned()].into_iter().flatten().collect();
            (!comments.is_empty()).then(|| comments.join("; "))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::find_move;

    fn create_session(opening: &str, user_color: Color) -> GameSession {
        GameSession::new(ArtifactRef::bundled("first"), Game::from_movetext(opening).unwrap(), user_color)
    }

    fn play_moves(session: &mut GameSession, moves: &[&str]) {
        for text in moves {
            session.play(find_move(session.game(), text), None, "2027.03.04".into());
        }
    }

    #[test]
    fn take_back_undoes_a_resignation_first_and_never_the_opening() {
        let mut session = create_session("1. e4 e5", Color::White);
        play_moves(&mut session, &["Nf3", "Nc6"]);
        session.resign();
        assert!(session.is_over());
        for expected_ply_count in [4, 2, 2] {
            session.take_back();
            assert_eq!(session.game().moves().len(), expected_ply_count);
        }
        assert!(session.is_users_turn() && !session.can_take_back());
    }

    #[test]
    fn a_shared_result_names_the_colour() {
        let mut session = create_session("1. f3 e5 2. g4", Color::Black);
        play_moves(&mut session, &["Qh4#"]);
        assert_eq!(session.format_status(false), "You won by checkmate.");
        assert_eq!(session.format_status(true), "Black beat the model by checkmate.");
    }

    #[test]
    fn the_pgn_names_each_model_that_moved() {
        let mut session = create_session("1. e4 e5", Color::White);
        play_moves(&mut session, &["Nf3", "Nc6"]);
        session.set_model(ArtifactRef::bundled("unused"));
        session.set_model(ArtifactRef::bundled("second"));
        play_moves(&mut session, &["Bb5", "a6"]);
        assert!(session.to_pgn("site").contains("[Black \"first:second\"]"));
        session.take_back();
        assert!(session.to_pgn("site").contains("[Black \"first\"]"));
    }

    #[test]
    fn each_change_of_settings_is_recorded_until_it_is_taken_back() {
        let mut session = create_session("", Color::White);
        let helped = OpponentSettings { level: crate::game_level::Level::MateHelper, avoids_repetition: true };
        for (settings, moves) in
            [(Default::default(), ["e4", "e5"]), (Default::default(), ["a3", "a6"]), (helped, ["h3", "h6"])]
        {
            play_moves(&mut session, &moves[..1]);
            session.record_settings(settings);
            play_moves(&mut session, &moves[1..]);
        }
        let expected = "1. e4 e5 {level 3: its best legal move} 2. a3 a6 3. h3 h6 \
            {level 4: its best legal move, with the mate helper, avoiding repetition} *";
        assert!(session.to_pgn("site").replace('\n', " ").contains(expected));
        assert_eq!(session.format_opponent(), "first, level 3 then 4");
        assert_eq!(session.format_details(), "as White · 3 moves · 2027-03-04");
        session.take_back();
        assert_eq!(session.format_opponent(), "first, level 3");
    }

    #[test]
    fn a_version_1_game_link_opens() {
        let links: serde_json::Value =
            serde_json::from_str(include_str!("../../../tests/stored/1/links.json")).unwrap();
        let session: GameSession = plyglass_runs::decode_payload(links["game"].as_str().unwrap()).unwrap();
        assert!(session.game().movetext().starts_with("1. e4"));
    }
}
