//! Moves to and from text.

use shakmaty::fen::Fen;
use shakmaty::san::{San, SanError, SanPlus};
use shakmaty::uci::UciMove;
use shakmaty::{Chess, EnPassantMode, Move, MoveList, Position};

use crate::ChessError;
use crate::error::excerpt;

/// What word processors substitute for a hyphen.
pub(crate) const DASHES: [char; 3] = ['–', '—', '−'];

/// Standard UCI, in which castling is the king's two-square step.
pub fn uci(played: Move) -> UciMove {
    UciMove::from_standard(played)
}

pub fn san(position: &Chess, played: Move) -> String {
    SanPlus::from_move(position.clone(), played).to_string()
}

pub fn fen(position: &Chess) -> String {
    Fen::from_position(position, EnPassantMode::Legal).to_string()
}

/// The position after a legal move.
pub fn after(position: &Chess, played: Move) -> Chess {
    let mut next = position.clone();
    next.play_unchecked(played);
    next
}

/// The legal moves, ordered as their UCI texts are.
pub fn list_legal_moves(position: &Chess) -> MoveList {
    let mut moves = position.legal_moves();
    moves.sort_unstable_by_key(|&played| {
        let text = uci(played);
        (
            text.from().map(|from| from.coords()),
            text.to().map(|to| to.coords()),
            text.promotion().map(|role| role.char()),
        )
    });
    moves
}

fn is_annotation_character(character: char) -> bool {
    "+#!?-=/±∓⩲⩱∞□⨀→↑⇆Δ∆−–‼⁇⁉⁈".contains(character)
}

/// Whether `word` is an annotation such as `!?`, `+-` or `±`. The null move, `--`, is not one.
pub fn is_annotation_glyph(word: &str) -> bool {
    !word.is_empty() && word != "--" && word.chars().all(is_annotation_character)
}

/// Replaces figurines with piece letters and dashes with hyphens, and writes castling with the letter O.
fn normalize_character(character: char) -> char {
    let figurine_index = "♔♕♖♗♘♙♚♛♜♝♞♟".chars().position(|figurine| figurine == character);
    match character {
        '0' => 'O',
        _ if DASHES.contains(&character) => '-',
        _ => figurine_index.map_or(character, |index| b"KQRBNP"[index % 6].into()),
    }
}

/// Reads a legal move in SAN (`Nf3`, `♘f3`, `0-0+`, `e8Q`), UCI (`g1f3`, in either case) or long form (`Ng1-f3`, `Pe2e4`).
pub fn parse_move(position: &Chess, text: &str) -> Result<Move, ChessError> {
    // Nearly every move of a large corpus is legal standard UCI or SAN, which need no allocation.
    if let [b'a'..=b'h', b'1'..=b'8', b'a'..=b'h', b'1'..=b'8'] = text.as_bytes()
        && let Ok(Ok(played)) = text.parse::<UciMove>().map(|text| text.to_move(position))
    {
        return Ok(played);
    }
    let unmarked = text.trim_end_matches(['+', '#']).as_bytes();
    if let Ok((san, length)) = San::from_ascii_prefix(unmarked)
        && length == unmarked.len()
        && let Ok(played) = san.to_move(position)
    {
        return Ok(played);
    }
    let bare = text.trim().trim_end_matches(is_annotation_character);
    let mut bare: String = bare.chars().map(normalize_character).collect();
    if let [.., b'1' | b'8', b'Q' | b'R' | b'B' | b'N'] = bare.as_bytes()
        && bare.starts_with(|character: char| character.is_ascii_lowercase())
    {
        bare.insert(bare.len() - 1, '=');
    }
    let bare = if bare.starts_with('o') { bare.to_uppercase() } else { bare };
    let bare = if bare.starts_with('O') { bare } else { bare.replace('-', "") };
    let illegal = || ChessError::Illegal(excerpt(text));
    // `B2b4` is a bishop's move in SAN, and a pawn's in capital UCI.
    let as_uci = || {
        bare.replace('=', "")
            .to_lowercase()
            .parse::<UciMove>()
            .ok()
            .map(|text| text.to_move(position).map_err(|_| illegal()))
    };
    let is_piece_move = bare.starts_with(['K', 'Q', 'R', 'B', 'N']);
    if !is_piece_move && let Some(result) = as_uci() {
        return result;
    }
    let pawnless = bare.strip_prefix('P').unwrap_or(&bare);
    let as_san = San::from_ascii_prefix(pawnless.as_bytes()).ok().filter(|&(_, length)| length == pawnless.len());
    match as_san.map(|(san, _)| san.to_move(position)) {
        Some(Ok(played)) => Ok(played),
        Some(Err(SanError::AmbiguousSan)) => Err(ChessError::Ambiguous(excerpt(text))),
        Some(Err(SanError::IllegalSan)) => as_uci().unwrap_or_else(|| Err(illegal())),
        None => as_uci().unwrap_or_else(|| Err(ChessError::Unreadable(excerpt(text)))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse_fen;

    fn parse_to_uci(fen: &str, text: &str) -> Result<String, ChessError> {
        parse_move(&parse_fen(fen)?, text).map(|played| uci(played).to_string())
    }

    #[test]
    fn every_move_format_gives_standard_uci() {
        const START: &str = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1";
        for (fen, text, expected) in [
            ("4k3/8/8/8/8/8/8/4K2R w K - 0 1", "e1h1", "e1g1"),
            ("k7/8/8/8/8/8/K7/4R3 w - - 0 1", "e1h1", "e1h1"),
            ("5k2/8/8/8/8/8/8/4K2R w K - 0 1", "0-0+", "e1g1"),
            ("4k3/8/8/8/8/2p5/1P1B4/4K3 w - - 0 1", "bxc3", "b2c3"),
            ("4k3/8/8/8/8/2p5/1P1B4/4K3 w - - 0 1", "Bxc3", "d2c3"),
            ("4k3/8/8/8/8/2p5/1P1B4/4K3 w - - 0 1", "Pb2xc3", "b2c3"),
            ("6nb/5Ppk/7p/7P/8/8/8/K7 w - - 0 1", "f8=N#", "f7f8n"),
            (START, "Ng1-f3", "g1f3"),
            ("6nb/5Ppk/7p/7P/8/8/8/K7 w - - 0 1", "fxg8Q", "f7g8q"),
            ("6nb/5Ppk/7p/7P/8/8/8/K7 w - - 0 1", "f7f8=N", "f7f8n"),
            ("6nb/5Ppk/7p/7P/8/8/8/K7 w - - 0 1", "f7f8R", "f7f8r"),
            (START, "♘f3±", "g1f3"),
            (START, "Pe2e4", "e2e4"),
            (START, "B2B4", "b2b4"),
        ] {
            assert_eq!(parse_to_uci(fen, text).as_deref(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn a_promotion_needs_its_piece() {
        assert_eq!(parse_to_uci("6nb/5Ppk/7p/7P/8/8/8/K7 w - - 0 1", "f7f8"), Err(ChessError::Illegal("f7f8".into())));
    }

    #[test]
    fn legal_moves_sort_as_text() {
        let position = parse_fen("r3k2r/1P6/8/8/8/8/8/R3K2R w KQkq - 0 1").unwrap();
        let texts: Vec<_> = list_legal_moves(&position).iter().map(|&played| uci(played).to_string()).collect();
        assert!(texts.is_sorted() && texts.contains(&"e1c1".into()), "{texts:?}");
    }
}
