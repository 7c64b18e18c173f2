//! Repetition avoidance. A board model sees no history, so it cannot know that a move repeats a position.

use plyglass_games::{Game, after};
use shakmaty::uci::UciMove;
use shakmaty::zobrist::Zobrist64;
use shakmaty::{Chess, Color, EnPassantMode, Move, Position, Role};

/// The material lead, in pawns, from which a position counts as won.
pub const MIN_MATERIAL_LEAD: usize = 2;

const PIECE_VALUES: [(Role, usize); 5] =
    [(Role::Pawn, 1), (Role::Knight, 3), (Role::Bishop, 3), (Role::Rook, 5), (Role::Queen, 9)];

fn count_material(position: &Chess, color: Color) -> usize {
    PIECE_VALUES.iter().map(|&(role, value)| value * position.board().by_piece(role.of(color)).count()).sum()
}

fn compute_key(position: &Chess) -> Zobrist64 {
    position.zobrist_hash(EnPassantMode::Legal)
}

/// The move to play instead of `chosen`, or `None` if `chosen` stands.
///
/// `chosen` is replaced when its side leads by at least [`MIN_MATERIAL_LEAD`] and it repeats: it leads to a position
/// that `game` has already had, or lets the opponent reach one for the third time. The replacement is the first of
/// `ranked_moves` that does not repeat, if there is one.
pub fn find_non_repeating_move(
    game: &Game,
    chosen: Move,
    ranked_moves: impl IntoIterator<Item = UciMove>,
) -> Option<Move> {
    let position = game.position();
    if count_material(position, position.turn()) < count_material(position, !position.turn()) + MIN_MATERIAL_LEAD {
        return None;
    }
    let earlier_keys: Vec<_> = game.positions().map(|position| compute_key(&position)).collect();
    let count_visits = |position: &Chess| {
        let key = compute_key(position);
        earlier_keys.iter().filter(|&&earlier| earlier == key).count()
    };
    let is_repetition = |played| {
        let next = after(position, played);
        count_visits(&next) >= 1 || next.legal_moves().iter().any(|&reply| count_visits(&after(&next, reply)) >= 2)
    };
    if !is_repetition(chosen) {
        return None;
    }
    ranked_moves.into_iter().filter_map(|uci| uci.to_move(position).ok()).find(|&played| !is_repetition(played))
}

#[cfg(test)]
mod tests {
    use plyglass_games::{GameText, uci};

    use super::*;

    /// The first of `ranked_moves` is the chosen move.
    fn find_replacement(fen: &str, moves: &str, ranked_moves: &[&str]) -> Option<String> {
        let game = Game::try_from(GameText { start: Some(fen.into()), moves: moves.into() }).unwrap();
        let ranked_moves: Vec<UciMove> = ranked_moves.iter().map(|text| text.parse().unwrap()).collect();
        let chosen = ranked_moves[0].to_move(game.position()).unwrap();
        find_non_repeating_move(&game, chosen, ranked_moves).map(|played| uci(played).to_string())
    }

    #[test]
    fn a_repetition_is_replaced_only_with_a_lead_of_two_pawns() {
        let moves = "e1d1 e8d8 d1e1 d8e8";
        let ranked_moves = ["e1d1", "e1f1", "e1e2"];
        for (fen, expected) in [
            ("4k3/8/8/8/8/8/PP6/4K3 w - - 0 1", Some("e1f1")),
            ("4k3/8/8/8/8/8/P7/4K3 w - - 0 1", None),
            ("4k3/ppp5/8/8/8/8/8/4K3 w - - 0 1", None),
        ] {
            assert_eq!(find_replacement(fen, moves, &ranked_moves).as_deref(), expected, "{fen}");
        }
    }

    #[test]
    fn a_new_position_is_replaced_if_the_opponent_could_then_draw() {
        // After Ke1, which is new with Black's king on f7, Ke8 would be the starting position for the third time.
        let moves = "e1d1 e8d8 d1e1 d8e8 e1f1 e8f8 f1f2 f8f7";
        let replacement = find_replacement("4k3/8/8/8/8/8/PPP5/4K3 w - - 0 1", moves, &["f2e1", "f2g3"]);
        assert_eq!(replacement.as_deref(), Some("f2g3"));
    }

    #[test]
    fn a_new_position_and_a_forced_repetition_stand() {
        let fen = "4k3/8/8/8/8/8/PPP5/4K3 w - - 0 1";
        assert_eq!(find_replacement(fen, "e1d1 e8d8 d1e1 d8e8", &["e1f1", "e1e2"]), None);
        assert_eq!(find_replacement(fen, "e1d1 e8d8 d1e1 d8e8", &["e1d1"]), None);
    }
}
