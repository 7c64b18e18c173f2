//! The bundled chess sets, as the page reads them without the files worker.

use plyglass_games::{Bracket, GameText, PuzzleText};

pub const LICHESS_SET: &str = "lichess";
pub const MINED_SET: &str = "mined";

/// A row of the Lichess set. It is compiled into the page, so the first board needs no download.
const STARTER_ROW: &str = "05Gv1,6k1/p1p2ppp/6r1/2p2b2/Q1Pq1P2/NP3P2/P6P/4R2K b - - 0 24,f5d7 e1e8 d7e8 a4e8,994,,,,\
    kingsideAttack mateIn2 sacrifice xRayAttack,https://lichess.org/vTx38UJP/black#48,";

/// The puzzle that a first visit shows.
pub fn get_starter_puzzle() -> PuzzleText {
    parse_lichess_row(STARTER_ROW).expect("STARTER_ROW is a row of the bundled file")
}

/// Reads the bundled Lichess file, which has no quoted fields. Returns `None` if a row is malformed.
pub fn parse_lichess_set(text: &str) -> Option<Vec<PuzzleText>> {
    text.lines().skip(1).map(parse_lichess_row).collect()
}

fn parse_lichess_row(row: &str) -> Option<PuzzleText> {
    let [id, fen, line, rating, _, _, _, themes, game_url, _] = row.split(',').collect::<Vec<_>>()[..] else {
        return None;
    };
    let (opponent_move, solution) = line.split_once(' ')?;
    let rating = rating.parse().ok()?;
    Some(PuzzleText {
        id: id.into(),
        game: GameText { start: Some(fen.into()), moves: opponent_move.into() },
        solution: solution.into(),
        rating: Some(rating),
        bracket: Some(Bracket::of_rating(rating)),
        themes: themes.split_whitespace().map(String::from).collect(),
        lichess_game: game_url.split('/').nth(3).and_then(|path| path.get(..8)).map(String::from),
        ..PuzzleText::default()
    })
}

#[cfg(test)]
mod tests {
    use plyglass_games::{Puzzle, fen};
    use plyglass_runs::bundled;

    use super::*;

    #[test]
    fn every_bundled_row_is_a_puzzle_and_one_is_the_starter() {
        let puzzles = parse_lichess_set(include_str!("../../../assets/puzzles/lichess.csv")).unwrap();
        assert_eq!(puzzles.len(), 6605);
        assert!(puzzles.contains(&get_starter_puzzle()));
        assert!(puzzles.into_iter().all(|text| Puzzle::try_from(text).is_ok()));
        assert!([LICHESS_SET, MINED_SET].iter().all(|name| bundled::puzzle_set(name).is_some()));
    }

    #[test]
    fn a_puzzle_starts_after_the_opponents_move() {
        let puzzle = Puzzle::try_from(get_starter_puzzle()).unwrap();
        // From python-chess.
        assert_eq!(fen(puzzle.game.position()), "6k1/p1pb1ppp/6r1/2p5/Q1Pq1P2/NP3P2/P6P/4R2K w - - 1 25");
        assert_eq!(puzzle.lichess_game.as_deref(), Some("vTx38UJP"));
        assert_eq!(parse_lichess_set("header\n05Gv1,6k1/p1p2"), None);
    }
}
