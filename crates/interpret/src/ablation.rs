//! A move's probability without one piece.

use plyglass_eval::model::{ModelError, Sampling};
use plyglass_games::Game;
use serde::{Deserialize, Serialize};
use shakmaty::uci::UciMove;
use shakmaty::{CastlingMode, Chess, EnPassantMode, Position, PositionError, Setup, Square};

use crate::Interpreter;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum PieceRemoval {
    /// The move's probability without the piece.
    Probability(f64),
    /// The piece is a king, or it shields the king of the side that is not to move.
    IllegalPosition,
    IllegalMove,
}

fn remove_piece(position: &Chess, square: Square) -> Option<Chess> {
    let mut setup = position.to_setup(EnPassantMode::Legal);
    setup.board.discard_piece_at(square);
    create_position(setup)
}

/// The position of an edited `setup`, without the castling and en passant rights that the edit ended.
pub fn create_position(setup: Setup) -> Option<Chess> {
    setup
        .position(CastlingMode::Standard)
        .or_else(PositionError::ignore_invalid_castling_rights)
        .or_else(PositionError::ignore_invalid_ep_square)
        .or_else(PositionError::ignore_impossible_check)
        .or_else(PositionError::ignore_too_much_material)
        .ok()
}

impl Interpreter {
    /// Returns `None` for a model that reads the game's moves, as no game leads to the edited position.
    pub async fn measure_piece_removal(
        &self,
        position: &Chess,
        square: Square,
        target: UciMove,
        sampling: Sampling,
    ) -> Result<Option<PieceRemoval>, ModelError> {
        if self.notation.needs_history() {
            return Ok(None);
        }
        let Some(edited) = remove_piece(position, square) else { return Ok(Some(PieceRemoval::IllegalPosition)) };
        let candidates = self.rank_moves(&Game::new(edited), sampling, None).await?;
        let found = candidates.into_iter().find(|&(candidate, _)| candidate == target);
        Ok(Some(found.map_or(PieceRemoval::IllegalMove, |(_, probability)| PieceRemoval::Probability(probability))))
    }
}

#[test]
fn a_removal_drops_the_rights_that_needed_the_piece_and_never_exposes_the_waiting_king() {
    let position = plyglass_games::parse_fen("4k3/4n3/8/3pP3/8/8/8/R3K2R w KQ d6 0 1").unwrap();
    let remove = |square| remove_piece(&position, square).map(|edited| plyglass_games::fen(&edited));
    assert_eq!(remove(Square::H1).as_deref(), Some("4k3/4n3/8/3pP3/8/8/8/R3K3 w Q d6 0 1"));
    assert_eq!(remove(Square::D5).as_deref(), Some("4k3/4n3/8/4P3/8/8/8/R3K2R w KQ - 0 1"));
    assert_eq!(remove(Square::E1), None);
    let pinned = plyglass_games::parse_fen("4k3/4n3/8/8/8/8/8/K3R3 w - - 0 1").unwrap();
    assert_eq!(remove_piece(&pinned, Square::E7), None);
}
