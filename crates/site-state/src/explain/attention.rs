//! Attention weights over tokens, as weights over moves and squares.

use plyglass_games::{Game, uci};
use plyglass_interpret::InputToken;
use shakmaty::Square;

#[derive(Clone, Debug, PartialEq)]
pub struct BoardAttention {
    /// From a1 to h8. A move's weight is split between its two squares.
    pub squares: [f64; 64],
    /// For each move of the game.
    pub plies: Vec<f64>,
    /// On tokens that are neither a move nor a square, such as the start token.
    pub elsewhere: f64,
}

impl BoardAttention {
    pub fn new(game: &Game, tokens: &[InputToken], weights: &[f32]) -> Self {
        let mut attention = Self { squares: [0.0; 64], plies: vec![0.0; game.moves().len()], elsewhere: 0.0 };
        for (token, &weight) in tokens.iter().zip(weights) {
            let weight = f64::from(weight);
            let mut squares = token.squares.clone();
            if let Some(ply) = token.ply {
                attention.plies[ply] += weight;
                let played = uci(game.moves()[ply]);
                squares.extend([played.from(), played.to()].into_iter().flatten().map(u8::from));
            }
            if squares.is_empty() {
                attention.elsewhere += weight;
            }
            for &square in &squares {
                attention.squares[usize::from(square)] += weight / squares.len() as f64;
            }
        }
        attention
    }

    /// Each square with its weight, highest first.
    pub fn rank_squares(&self) -> Vec<(Square, f64)> {
        let mut ranked: Vec<_> = Square::ALL.into_iter().zip(self.squares).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }
}

/// The token that describes `square`, or else the last token of the last move that reached or left it.
pub fn find_square_token(game: &Game, tokens: &[InputToken], square: Square) -> Option<usize> {
    let touches_square = |ply: usize| {
        let played = uci(game.moves()[ply]);
        [played.from(), played.to()].contains(&Some(square))
    };
    tokens.iter().rposition(|token| token.squares.contains(&square.into()) || token.ply.is_some_and(touches_square))
}

#[test]
fn every_weight_is_on_a_square_or_elsewhere() {
    let game = Game::from_movetext("e4 d5 exd5").unwrap();
    let tokens = [None, Some(0), Some(1), Some(2), Some(2)].map(|ply| InputToken { ply, ..InputToken::default() });
    let attention = BoardAttention::new(&game, &tokens, &[0.25, 0.25, 0.0, 0.25, 0.25]);
    assert_eq!(attention.plies, [0.25, 0.0, 0.5]);
    assert_eq!(attention.elsewhere, 0.25);
    assert_eq!(attention.rank_squares()[..3], [(Square::E4, 0.375), (Square::D5, 0.25), (Square::E2, 0.125)]);
    assert_eq!([Square::D7, Square::A1].map(|square| find_square_token(&game, &tokens, square)), [Some(2), None]);
}
