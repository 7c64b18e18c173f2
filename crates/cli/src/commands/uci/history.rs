//! Finding moves that lead to a FEN, for a model that reads the whole game.

use std::collections::HashSet;

use plyglass_games::{Game, after};
use shakmaty::{Bitboard, Chess, Color, Move, Position, Role};

/// How many positions the search keeps at each ply.
const BEAM_WIDTH: usize = 300;
/// The longest game that is searched for from the standard start.
const MAX_PLIES: usize = 40;
/// The cost of each capture that is still to be made. A misplaced piece costs 2.
const CAPTURE_COST: usize = 1;

/// Returns `game`, which starts at a FEN, with moves from the standard start in front of it.
///
/// They come from `previous` where it passes through the FEN or is two plies from it, and otherwise from a beam search,
/// which finds most openings and few later positions.
pub fn restore_history(game: &Game, previous: &Game) -> Option<Game> {
    let target = game.start();
    let continue_previous = || {
        let plies = previous.positions().position(|position| is_same_position(&position, target));
        plies.map(|plies| previous.truncated(plies)).or_else(|| search_moves(previous, target, 2))
    };
    let history = previous.has_history().then(continue_previous).flatten();
    let history = history.or_else(|| search_moves(&Game::default(), target, MAX_PLIES))?;
    Some(history.continued(game.moves()))
}

/// Whether two positions have the same pieces, side to move and legal moves. Move counters are ignored.
fn is_same_position(a: &Chess, b: &Chess) -> bool {
    a.board() == b.board()
        && a.turn() == b.turn()
        && a.castles().castling_rights() == b.castles().castling_rights()
        && a.legal_ep_square() == b.legal_ep_square()
}

/// How far `position` is from `target`, or `None` if an irreversible move rules `target` out.
fn estimate_distance(position: &Chess, target: &Chess) -> Option<usize> {
    if !target.castles().castling_rights().is_subset(position.castles().castling_rights()) {
        return None;
    }
    let mut distance = 0;
    for color in Color::ALL {
        for role in Role::ALL {
            let actual = position.board().by_piece(role.of(color));
            let expected = target.board().by_piece(role.of(color));
            let home_pawns = expected & Bitboard::from_rank(color.relative_rank(shakmaty::Rank::Second));
            if role == Role::Pawn && !home_pawns.is_subset(actual) {
                return None;
            }
            distance += (actual ^ expected).count() + CAPTURE_COST * actual.count().checked_sub(expected.count())?;
        }
    }
    Some(distance)
}

/// Continues `game` to `target` in at most `max_plies`, by a beam search.
fn search_moves(game: &Game, target: &Chess, max_plies: usize) -> Option<Game> {
    let mut beam: Vec<(Chess, Vec<Move>)> = vec![(game.position().clone(), Vec::new())];
    let mut visited = HashSet::new();
    for _ in 0..=max_plies {
        if let Some((_, moves)) = beam.iter().find(|(position, _)| is_same_position(position, target)) {
            return Some(game.continued(moves));
        }
        let mut candidates = Vec::new();
        for (parent, (position, _)) in beam.iter().enumerate() {
            for played in position.legal_moves() {
                let distance = estimate_distance(&after(position, played), target);
                candidates.extend(distance.map(|distance| (distance, parent, played)));
            }
        }
        candidates.sort_by_key(|&(distance, ..)| distance);
        let mut next_beam = Vec::new();
        for (_, parent, played) in candidates {
            let (position, moves) = &beam[parent];
            let position = after(position, played);
            if visited.insert(position.clone()) {
                next_beam.push((position, [&moves[..], &[played]].concat()));
            }
            if next_beam.len() == BEAM_WIDTH {
                break;
            }
        }
        beam = next_beam;
    }
    None
}
