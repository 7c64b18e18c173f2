//! Moves and games that the user types or pastes.

use plyglass_games::{ChessError, Game, parse_fen, parse_move, pgn};
use shakmaty::{Chess, Move};
use thiserror::Error;

#[derive(Clone, Debug, Error, PartialEq)]
pub enum GameInputError {
    #[error(transparent)]
    Chess(#[from] ChessError),
    #[error("this text holds no move and no FEN")]
    NoGame,
    #[error("this text holds {game_count} games: paste exactly one")]
    SeveralGames { game_count: usize },
    #[error("an analysis holds at most {limit} moves in all its lines, and must fit in a link")]
    TooManyMoves { limit: usize },
    #[error("it is not your move here")]
    OutOfTurn,
}

/// Also reads a piece's letter in lower case. `b` means a bishop only where no pawn's move fits.
pub fn parse_typed_move(position: &Chess, text: &str) -> Result<Move, ChessError> {
    parse_move(position, text).or_else(|error| {
        if !text.starts_with(['k', 'q', 'r', 'b', 'n']) {
            return Err(error);
        }
        let capitalized = parse_move(position, &(text[..1].to_uppercase() + &text[1..]));
        if text.starts_with('b') { capitalized.or(Err(error)) } else { capitalized }
    })
}

#[derive(Clone, Debug)]
pub struct PastedGame {
    /// The main line.
    pub game: Game,
    /// Empty for a FEN.
    pub pgn: pgn::PgnGame,
}

/// Reads a FEN, or exactly one game of PGN.
pub fn parse_pasted_game(text: &str) -> Result<PastedGame, GameInputError> {
    let is_fen = text.split_whitespace().next().is_some_and(|word| word.matches('/').count() >= 6);
    if is_fen {
        return Ok(PastedGame { game: Game::new(parse_fen(text)?), pgn: Default::default() });
    }
    let games: Vec<_> = pgn::split(text.lines().map(str::to_owned)).collect();
    let only = match &games[..] {
        [] => return Err(GameInputError::NoGame),
        [only] => only,
        _ => return Err(GameInputError::SeveralGames { game_count: games.len() }),
    };
    let game = only.replay()?;
    if game.moves().is_empty() && only.tag("FEN").is_none() {
        return Err(GameInputError::NoGame);
    }
    Ok(PastedGame { game, pgn: only.clone() })
}

#[cfg(test)]
mod tests {
    use plyglass_games::uci;

    use super::*;
    use crate::fixtures::{BACK_RANK_FEN, create_game};

    #[test]
    fn a_lower_case_b_is_a_pawn_before_it_is_a_bishop() {
        let game = create_game("4k3/8/8/8/8/2p5/1P1B4/4K1N1 w - - 0 1");
        let parse = |text| uci(parse_typed_move(game.position(), text).unwrap()).to_string();
        assert_eq!(["bxc3", "be3", "nf3"].map(parse), ["b2c3", "d2e3", "g1f3"]);
    }

    #[test]
    fn pasted_text_is_one_fen_or_one_game() {
        let parse = |text| parse_pasted_game(text).map(|pasted| pasted.game);
        assert_eq!(parse(BACK_RANK_FEN), Ok(create_game(BACK_RANK_FEN)));
        assert_eq!(parse("1. e4 e5").unwrap().moves().len(), 2);
        assert_eq!(parse("12345"), Err(GameInputError::NoGame));
        let two_games = "[Event \"a\"]\n1. e4 *\n\n[Event \"b\"]\n1. d4 *";
        assert_eq!(parse(two_games), Err(GameInputError::SeveralGames { game_count: 2 }));
    }
}
