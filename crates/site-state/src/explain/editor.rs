//! A board that is edited by hand.

use plyglass_interpret::create_position;
use shakmaty::{Chess, EnPassantMode, Piece, Position, Setup, Square};

#[derive(Clone, Debug, PartialEq)]
pub struct BoardEditor {
    pub setup: Setup,
}

impl BoardEditor {
    pub fn new(position: &Chess) -> Self {
        Self { setup: position.to_setup(EnPassantMode::Legal) }
    }

    /// Puts `piece` on `square`, or clears the square if it holds that piece or `piece` is `None`. A king moves.
    pub fn edit_square(&mut self, square: Square, piece: Option<Piece>) {
        let board = &mut self.setup.board;
        let previous = board.remove_piece_at(square);
        let Some(piece) = piece.filter(|&piece| previous != Some(piece)) else { return };
        if piece == piece.color.king() {
            board.by_piece(piece).into_iter().for_each(|king| board.discard_piece_at(king));
        }
        board.set_piece_at(square, piece);
    }

    /// Returns `None` if no game of chess could continue from this board.
    pub fn to_position(&self) -> Option<Chess> {
        create_position(self.setup.clone()).filter(|position| !position.legal_moves().is_empty())
    }
}

#[test]
fn a_king_moves_and_a_second_press_clears_a_square() {
    use shakmaty::Color::White;
    let mut editor = BoardEditor::new(&plyglass_games::parse_fen("4k3/8/8/8/8/8/8/4K2R w K - 0 1").unwrap());
    let format_fen = |editor: &BoardEditor| editor.to_position().map(|position| plyglass_games::fen(&position));
    editor.edit_square(Square::A1, Some(White.king()));
    assert_eq!(format_fen(&editor).as_deref(), Some("4k3/8/8/8/8/8/8/K6R w - - 0 1"));
    editor.edit_square(Square::E2, Some(White.queen()));
    assert_eq!(format_fen(&editor), None);
    editor.edit_square(Square::E2, Some(White.queen()));
    assert!(editor.to_position().is_some());
}
