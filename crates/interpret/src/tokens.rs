//! What each token of a model's input stands for on the board.

use plyglass_eval::model::Prompt;
use plyglass_games::Game;
use plyglass_games::notation::{Head, Notation};
use serde::{Deserialize, Serialize};
use shakmaty::{Board, Chess, Position, Square};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct InputToken {
    pub text: String,
    /// For a model that reads the game: the index of the move that this token is part of.
    pub ply: Option<usize>,
    /// For a model that reads the position: the squares that this token describes, as indices from a1 to h8.
    pub squares: Vec<u8>,
}

pub(crate) fn describe_prompt(notation: &dyn Notation, game: &Game, prompt: &Prompt) -> Vec<InputToken> {
    let position = game.position();
    if notation.get_head() == Head::Pointer {
        return describe_board_tokens(position);
    }
    let create_token =
        |&token| InputToken { text: notation.get_prompt_token_text(position, token), ..InputToken::default() };
    let mut tokens: Vec<_> = prompt.tokens.iter().map(create_token).collect();
    if notation.needs_history() {
        assign_plies(&mut tokens, notation, game, prompt);
    } else {
        assign_squares(&mut tokens, position.board());
    }
    tokens
}

/// A board notation mirrors the ranks when Black is to move.
fn describe_board_tokens(position: &Chess) -> Vec<InputToken> {
    let create_token = |square: Square| {
        let square = position.turn().fold_wb(square, square.flip_vertical());
        InputToken { text: square.to_string(), ply: None, squares: vec![square.into()] }
    };
    Square::ALL.map(create_token).into()
}

/// A move's tokens are those that its prompt shares with the whole prompt, and the previous move's does not.
fn assign_plies(tokens: &mut [InputToken], notation: &dyn Notation, game: &Game, prompt: &Prompt) {
    let count_shared_tokens = |ply_count| {
        let prefix = notation.prompt(&game.truncated(ply_count), prompt.dropped_plies);
        prefix.iter().zip(&prompt.tokens).take_while(|(a, b)| a == b).count()
    };
    let mut start = count_shared_tokens(prompt.dropped_plies);
    for ply in prompt.dropped_plies..game.moves().len() {
        let end = count_shared_tokens(ply + 1).max(start);
        for token in &mut tokens[start..end] {
            token.ply = Some(ply);
        }
        start = end;
    }
}

/// The squares from a8 to h1, as FEN lists them.
fn iter_fen_squares() -> impl Iterator<Item = Square> {
    Square::ALL.into_iter().map(Square::flip_vertical)
}

/// Finds the board in the prompt's text, as a FEN or as 64 characters, and gives each token its characters' squares.
fn assign_squares(tokens: &mut [InputToken], board: &Board) {
    let text: String = tokens.iter().map(|token| token.text.as_str()).collect();
    let expanded = iter_fen_squares().map(|square| board.piece_at(square).map_or('.', |piece| piece.char())).collect();
    let located = [board.to_string(), expanded].into_iter().find_map(|form| Some((text.find(&form)?, form)));
    let Some((offset, placement)) = located else { return };
    let token_indices: Vec<usize> =
        tokens.iter().enumerate().flat_map(|(index, token)| std::iter::repeat_n(index, token.text.len())).collect();
    let mut squares = iter_fen_squares().map(u8::from);
    for (character, &index) in placement.chars().zip(&token_indices[offset..]) {
        let square_count = if character == '/' { 0 } else { character.to_digit(10).unwrap_or(1) };
        tokens[index].squares.extend(squares.by_ref().take(square_count as usize));
    }
}

#[cfg(test)]
mod tests {
    use plyglass_games::notation::NotationKind;

    use super::*;

    #[test]
    fn a_token_of_a_fen_has_the_squares_of_its_characters() {
        let position = plyglass_games::parse_fen("k7/8/8/8/8/8/8/6RK w - - 0 1").unwrap();
        let texts = ["P: ", "k", "7/8/8/8/8/8/8/", "6", "RK w"];
        let mut tokens = texts.map(|text| InputToken { text: text.into(), ..InputToken::default() });
        assign_squares(&mut tokens, position.board());
        assert_eq!(tokens.each_ref().map(|token| token.squares.len()), [0, 1, 55, 6, 2]);
        assert_eq!(tokens[1].squares, [u8::from(Square::A8)]);
        assert_eq!(tokens[4].squares, [Square::G1, Square::H1].map(u8::from));
    }

    #[test]
    fn each_token_of_a_move_has_its_ply_even_after_plies_are_dropped() {
        let notation = NotationKind::Lan.standard();
        let game = Game::from_movetext("e4 d5 exd5 Nf6").unwrap();
        let prompt = Prompt { tokens: notation.prompt(&game, 2), dropped_plies: 2 };
        let plies: Vec<_> = describe_prompt(&*notation, &game, &prompt).iter().map(|token| token.ply).collect();
        assert_eq!(plies, [None, Some(2), Some(2), Some(2), Some(2), Some(3), Some(3), Some(3)]);
    }
}
