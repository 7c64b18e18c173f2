use serde::{Deserialize, Serialize};
use shakmaty::Color;

use crate::GameText;

/// A game of a collection with its players' ratings, as it is stored and sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RatedGame {
    /// The game's id or URL in its file, or else a hash of its moves. It need not be unique.
    #[serde(rename = "game_id")]
    pub id: String,
    pub game: GameText,
    pub white_rating: Option<u32>,
    pub black_rating: Option<u32>,
}

impl RatedGame {
    pub fn count_plies(&self) -> usize {
        self.game.moves.split_whitespace().count()
    }

    /// The side that plays `ply`, which counts from 1.
    pub fn get_mover(&self, ply: usize) -> Color {
        let starts_with_black = self.game.start.as_ref().is_some_and(|fen| fen.split(' ').nth(1) == Some("b"));
        Color::from_white((ply % 2 == 1) != starts_with_black)
    }

    pub fn get_mover_rating(&self, ply: usize) -> Option<u32> {
        self.get_mover(ply).fold_wb(self.white_rating, self.black_rating)
    }
}

#[test]
fn the_first_mover_follows_from_the_start_position() {
    let mut game = RatedGame { white_rating: Some(1500), ..RatedGame::default() };
    assert_eq!([1, 2].map(|ply| game.get_mover_rating(ply)), [Some(1500), None]);
    game.game.start = Some("4k3/8/8/8/8/8/4P3/4K3 b - - 0 12".into());
    assert_eq!([1, 2].map(|ply| game.get_mover_rating(ply)), [None, Some(1500)]);
}
