//! Interpreting a row as a puzzle.

use plyglass_games::{Bracket, Game, GameText, Puzzle, list_legal_moves, parse_fen, parse_move, pgn};
use plyglass_runs::FirstMove;
use shakmaty::{Move, Position};

use crate::RowError;
use crate::big_bench::{self, INPUT, TARGET};
use crate::row::Row;

pub const ID: &[&str] = &["puzzleid", "id"];
pub const FEN: &[&str] = &["fen", "position"];
/// The game before the puzzle.
pub const HISTORY: &[&str] = &["prompt", "movetext", "history", "pgnpartial", "pgn"];
/// Both sides' moves, perhaps after the opponent's move that sets the puzzle up.
pub const LINE: &[&str] = &["moves", "solution"];
/// The solver's moves alone.
pub const GROUND_TRUTH: &[&str] = &["groundtruth"];
/// Equally good first moves.
pub const BEST_MOVES: &[&str] = &["bm", "bestmove", "bestmoves"];
/// Moves to avoid: every other legal move is accepted.
const AVOID_MOVES: &[&str] = &["am"];
/// A generic name for the game, which counts only if that game reaches the row's FEN.
const CONTEXT: &[&str] = &["ctx", "context"];

/// Whether normalized column names include a position or a game, and a solution.
pub fn is_puzzle_header(names: &[String]) -> bool {
    let has_any = |groups: &[&[&str]]| names.iter().any(|name| groups.iter().any(|group| group.contains(&&**name)));
    has_any(&[FEN, HISTORY, INPUT]) && has_any(&[LINE, GROUND_TRUTH, BEST_MOVES, AVOID_MOVES, TARGET])
}

/// Whether `text` starts with a FEN's piece placement, which may be invalid.
pub fn is_fen_like(text: &str) -> bool {
    let placement = text.split_whitespace().next().unwrap_or_default();
    placement.matches('/').count() >= 6 && !placement.contains([':', '['])
}

/// The id is empty when the row has none.
pub fn parse_puzzle(row: &Row, first_move: Option<FirstMove>) -> Result<Puzzle, RowError> {
    row.check()?;
    let (game, solution, alternatives) = read_chess(row, first_move)?;
    if solution.is_empty() {
        return Err(RowError::NoSolution);
    }
    let rating = row.get_text(&["rating", "puzzlerating"]).map(|text| parse_rating(&text)).transpose()?.flatten();
    let label = ["bracket", "datasource"].into_iter().find_map(|name| Bracket::from_label(&row.get_text(&[name])?));
    Ok(Puzzle {
        id: row.get_text(ID).unwrap_or_default(),
        game,
        solution,
        alternatives,
        rating,
        rating_is_estimate: row.get_text(&["ratingisestimate"]).is_some_and(|flag| flag.eq_ignore_ascii_case("true")),
        bracket: label.or(rating.map(Bracket::of_rating)),
        themes: row.get_words(&["themes"]).unwrap_or_default(),
        lichess_game: find_lichess_game(row),
    })
}

fn find_lichess_game(row: &Row) -> Option<String> {
    let from_url = || Some(row.get_text(&["gameurl"])?.split_once("lichess.org/")?.1.get(..8)?.into());
    // The Hub's `Lichess/chess-puzzles` has a `GameId` such as `787zsVup/black#48` beside its `Moves`.
    let from_game_id = || {
        let text = row.get_text(&["gameid"]).filter(|_| row.has_field("moves"))?;
        let id = text.split(['/', '#']).next()?;
        (id.len() == 8 && id.bytes().all(|byte| byte.is_ascii_alphanumeric())).then(|| id.into())
    };
    from_url().or_else(|| row.get_text(&["lichessgame"])).or_else(from_game_id)
}

/// Whether the row comes from Lichess's database, in which every line starts with the opponent's move.
fn is_lichess_row(row: &Row) -> bool {
    row.has_field("gameurl") || row.get_text(&["gameid"]).is_some_and(|id| id.contains('#')) && row.has_field("moves")
}

/// The game up to the solver's turn, the solution, and other accepted first moves.
fn read_chess(row: &Row, first_move: Option<FirstMove>) -> Result<(Game, Vec<Move>, Vec<Move>), RowError> {
    let parse_moves = |game: &Game, words: Vec<String>| -> Result<Vec<Move>, RowError> {
        words.iter().map(|word| parse_move(game.position(), word).map_err(RowError::InvalidSolution)).collect()
    };
    let parse_alternatives = |game: &Game, names| parse_moves(game, row.get_words(names).unwrap_or_default());
    if row.has_field("gamemoves") {
        let text =
            GameText { start: row.get_text(&["gamestart"]), moves: row.get_text(&["gamemoves"]).unwrap_or_default() };
        let game = Game::try_from(text).map_err(RowError::InvalidGame)?;
        let solution = play_line(&game, &row.get_words(&["solution"]).unwrap_or_default())?;
        let alternatives = parse_alternatives(&game, &["alternatives"])?;
        return Ok((game, solution, alternatives));
    }
    let input = big_bench::get_input(row).filter(|_| row.get_value(FEN).is_none() && row.get_value(HISTORY).is_none());
    let (input_fen, input_game) = if input.as_deref().is_some_and(is_fen_like) { (input, None) } else { (None, input) };
    let history = row
        .get_text(HISTORY)
        .or(input_game)
        .map(|text| Game::from_movetext(&text))
        .transpose()
        .map_err(RowError::InvalidGame)?;
    let position = row.get_text(FEN).or(input_fen).map(|text| parse_fen(&text)).transpose()?;
    let line = row.get_words(LINE).unwrap_or_default();

    // Where a game comes with the solver's own moves, it ends at the solver's turn, whatever the FEN shows.
    if let (Some(game), Some(moves)) = (&history, row.get_words(GROUND_TRUTH)) {
        return Ok((game.clone(), interleave_replies(row, game, &moves, &line)?, Vec::new()));
    }
    let mut game = match (history, position) {
        (Some(history), Some(position)) => history.truncate_at(&position).ok_or(RowError::FenNotInGame)?,
        (Some(history), None) => history,
        (None, Some(position)) => {
            let context = row.get_text(CONTEXT).and_then(|text| Game::from_movetext(&text).ok());
            context.and_then(|context| context.truncate_at(&position)).unwrap_or_else(|| Game::new(position))
        }
        (None, None) => return Err(RowError::NoPosition),
    };
    let has_line = !line.is_empty() || row.get_value(GROUND_TRUTH).is_some();
    let accepted = if row.get_value(BEST_MOVES).is_some() {
        Some(parse_alternatives(&game, BEST_MOVES)?)
    } else if !has_line && row.get_value(AVOID_MOVES).is_some() {
        let avoided = parse_alternatives(&game, AVOID_MOVES)?;
        Some(list_legal_moves(game.position()).into_iter().filter(|played| !avoided.contains(played)).collect())
    } else if !has_line {
        Some(parse_moves(&game, big_bench::list_targets(row))?)
    } else {
        None
    };
    if let Some(mut solution) = accepted {
        let alternatives = solution.split_off(solution.len().min(1));
        return Ok((game, solution, alternatives));
    }
    if let Some(moves) = row.get_words(GROUND_TRUTH).filter(|_| line.is_empty()) {
        return Ok((game.clone(), interleave_replies(row, &game, &moves, &line)?, Vec::new()));
    }
    let mut solution = play_line(&game, &line)?;
    if !solution.is_empty() && infer_first_move(row, &game, &solution, first_move)? == FirstMove::Opponent {
        game.play(solution.remove(0));
    }
    Ok((game, solution, Vec::new()))
}

fn play_line(game: &Game, words: &[String]) -> Result<Vec<Move>, RowError> {
    let mut line = Game::new(game.position().clone());
    let unnumbered = words.iter().map(|word| word.rsplit(['.', '…']).next().unwrap_or_default());
    let moves = unnumbered.filter(|word| !word.is_empty() && !pgn::is_annotation_glyph(word) && !pgn::is_result(word));
    moves.map(|word| line.play_text(word).map_err(RowError::InvalidSolution)).collect()
}

/// The solver's moves with the replies between them, from `line` or from `env_replies`.
fn interleave_replies(row: &Row, game: &Game, moves: &[String], line: &[String]) -> Result<Vec<Move>, RowError> {
    let first = play_line(game, &moves[..moves.len().min(1)])?;
    let replies = row.get_words(&["envreplies"]).unwrap_or_default();
    let interleaved: Vec<_> = moves
        .iter()
        .zip(replies.iter().map(Some).chain([None]))
        .flat_map(|(own, reply)| [Some(own), reply])
        .flatten()
        .cloned()
        .collect();
    let candidates = [line.get(1..).unwrap_or_default(), line, &interleaved, moves];
    let whole = candidates
        .into_iter()
        .filter_map(|words| play_line(game, words).ok())
        .find(|line| !line.is_empty() && line.starts_with(&first));
    Ok(whole.filter(|_| !first.is_empty()).unwrap_or(first))
}

/// A solution ends with the solver's move, so its length usually determines who moves first.
fn infer_first_move(row: &Row, game: &Game, line: &[Move], given: Option<FirstMove>) -> Result<FirstMove, RowError> {
    let has_lichess_layout = row.has_field("puzzleid") && row.has_field("moves") || is_lichess_row(row);
    match given {
        Some(given) => Ok(given),
        None if line.len() % 2 == 1 && is_lichess_row(row) => Err(RowError::OddLichessLine),
        None if line.len() % 2 == 1 => Ok(FirstMove::Solver),
        None if has_lichess_layout || game.continued(line).position().is_checkmate() => Ok(FirstMove::Opponent),
        None => Err(RowError::AmbiguousFirstMove),
    }
}

/// Spreadsheets write 1533 as `1,533`, `1.533` and `1533.0`. No rating has thousandths, so none of them is ambiguous.
pub fn parse_rating(text: &str) -> Result<Option<u32>, RowError> {
    if ["nan", "na", "n/a", "null", "none", "-", "?"].contains(&&*text.to_lowercase()) {
        return Ok(None);
    }
    let mut digits =
        text.replace(|character: char| character.is_whitespace() || "'’".contains(character), "").replace(',', ".");
    if digits.find('.') == Some(1)
        && digits[2..].split('.').next().is_some_and(|group| group.len() == 3 && group.parse::<u32>().is_ok())
    {
        digits.remove(1);
    }
    match digits.parse::<f64>() {
        Ok(rating) if rating == 0.0 || (100.0..=5000.0).contains(&rating) => {
            Ok((rating > 0.0).then_some(rating.round() as u32))
        }
        _ => Err(RowError::InvalidRating { actual: text.into() }),
    }
}
