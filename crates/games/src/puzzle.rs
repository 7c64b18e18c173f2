use serde::{Deserialize, Serialize};
use shakmaty::Move;

use crate::game::uci_list;
use crate::{Bracket, ChessError, Game, GameText, parse_move};

#[derive(Clone, Debug, PartialEq)]
pub struct Puzzle {
    pub id: String,
    /// Everything up to the solver's turn.
    pub game: Game,
    /// The solver's moves with the replies between them. Never empty.
    pub solution: Vec<Move>,
    /// Other first moves that the file accepts.
    pub alternatives: Vec<Move>,
    pub rating: Option<u32>,
    /// Whether the rating is a prediction, and not earned against people.
    pub rating_is_estimate: bool,
    pub bracket: Option<Bracket>,
    pub themes: Vec<String>,
    /// The id of the game that it came from.
    pub lichess_game: Option<String>,
}

impl Puzzle {
    pub fn target(&self) -> Move {
        self.solution[0]
    }

    pub fn accepted(&self) -> impl Iterator<Item = Move> {
        std::iter::once(self.target()).chain(self.alternatives.iter().copied())
    }
}

/// A [`Puzzle`] as it is stored and sent. Only turning it back replays its moves.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PuzzleText {
    #[serde(rename = "puzzle_id")]
    pub id: String,
    pub game: GameText,
    /// UCI, separated by spaces.
    pub solution: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub alternatives: String,
    pub rating: Option<u32>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rating_is_estimate: bool,
    pub bracket: Option<Bracket>,
    pub themes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lichess_game: Option<String>,
}

impl PuzzleText {
    /// Whether its id or one of its themes contains `search`, in any letter case.
    pub fn mentions(&self, search: &str) -> bool {
        let search = search.trim().to_lowercase();
        search.is_empty() || self.themes.iter().chain([&self.id]).any(|text| text.to_lowercase().contains(&search))
    }
}

impl From<&Puzzle> for PuzzleText {
    fn from(puzzle: &Puzzle) -> Self {
        Self {
            id: puzzle.id.clone(),
            game: puzzle.game.clone().into(),
            solution: uci_list(&puzzle.solution),
            alternatives: uci_list(&puzzle.alternatives),
            rating: puzzle.rating,
            rating_is_estimate: puzzle.rating_is_estimate,
            bracket: puzzle.bracket,
            themes: puzzle.themes.clone(),
            lichess_game: puzzle.lichess_game.clone(),
        }
    }
}

impl TryFrom<PuzzleText> for Puzzle {
    type Error = ChessError;

    fn try_from(text: PuzzleText) -> Result<Self, ChessError> {
        let game = Game::try_from(text.game)?;
        let mut line = game.clone();
        let solution: Vec<_> =
            text.solution.split_whitespace().map(|word| line.play_text(word)).collect::<Result<_, _>>()?;
        if solution.is_empty() {
            return Err(ChessError::NoSolution);
        }
        let alternatives = text
            .alternatives
            .split_whitespace()
            .map(|word| parse_move(game.position(), word))
            .collect::<Result<_, _>>()?;
        let PuzzleText { id, rating, rating_is_estimate, bracket, themes, lichess_game, .. } = text;
        Ok(Self { id, game, solution, alternatives, rating, rating_is_estimate, bracket, themes, lichess_game })
    }
}
