//! Files of games into entries: PGN, tables with a column of moves, and lists with a game or a FEN on each line.

use std::ops::ControlFlow;

use plyglass_games::pgn::{self, PgnGame};
use plyglass_games::{ChessError, Game, GameText, parse_fen};

use crate::input_file::PARQUET_MAGIC;
use crate::openings::{parse_entry, read_entries};
use crate::puzzle_row::{FEN, is_fen_like, is_puzzle_header, parse_rating};
use crate::row::{Row, normalize_name};
use crate::rows::delimited::Dialect;
use crate::rows::{for_each_row, json};
use crate::text::{Lines, TextStream};
use crate::{FormatError, InputFile, RowError};

/// The columns that may hold a whole game as PGN, in order of preference.
const GAME_COLUMNS: &[&str] =
    &["pgn", "movetext", "transcript", "pgnpartial", "history", "prompt", "game", "an", "text"];
/// The columns that may hold moves from the row's FEN, or from the standard start if it has none.
const MOVE_COLUMNS: &[&str] = &["moves", "movesuci", "movessan", "uci", "san"];
/// The normalized tags or columns that may hold a game's id, and each player's rating.
const ID_FIELDS: &[&str] = &["gameid", "link", "url", "id"];
const RATING_FIELDS: [&[&str]; 2] = [&["whiteelo", "whiterating"], &["blackelo", "blackrating"]];

/// One game, row or line of a file, whose moves are not yet checked.
pub(crate) enum GameEntry {
    Pgn {
        number: usize,
        text: PgnGame,
    },
    Row(Row),
    /// A line's location, and its game or its position.
    Line(String, Result<Box<Game>, RowError>),
}

pub(crate) type EntrySink<'a> = &'a mut dyn FnMut(GameEntry) -> ControlFlow<()>;

/// Character-level corpora start each game with a semicolon, which PGN would read as a comment.
fn strip_delimiter(text: &str) -> &str {
    text.strip_prefix(';').filter(|rest| pgn::is_first_move_number(rest)).unwrap_or(text)
}

/// The first game in a cell.
fn parse_cell(row: &Row) -> Option<PgnGame> {
    let text = row.get_text(GAME_COLUMNS)?;
    pgn::split(strip_delimiter(&text).lines().map(String::from)).next()
}

fn parse_row_game(row: &Row) -> Result<Game, RowError> {
    row.check()?;
    if row.has_field("gamemoves") {
        let moves = row.get_text(&["gamemoves"]).unwrap_or_default();
        return Ok(GameText { start: row.get_text(&["gamestart"]), moves }.try_into()?);
    }
    if let Some(text) = parse_cell(row) {
        return Ok(text.replay()?);
    }
    let start = row.get_text(FEN).map(|text| parse_fen(&text)).transpose()?;
    let words = row.get_words(MOVE_COLUMNS);
    if start.is_none() && words.is_none() {
        return Err(RowError::NoPosition);
    }
    let mut game = Game::new(start.unwrap_or_default());
    let moves = pgn::split([words.unwrap_or_default().join(" ")].into_iter()).next().unwrap_or_default();
    for word in &moves.words {
        game.play_text(word)?;
    }
    Ok(game)
}

/// The first of the tags whose normalized name is in `names`.
fn find_tag(text: &PgnGame, names: &[&str]) -> Option<String> {
    let find = |&name: &&str| text.tags.iter().find(|(key, _)| normalize_name(key) == name);
    names.iter().find_map(find).map(|(_, value)| value.clone())
}

impl GameEntry {
    pub fn format_location(&self, file_name: &str) -> String {
        match self {
            Self::Pgn { number, text } => format!("{file_name}, game {number}, line {}", text.line),
            Self::Row(Row { location, .. }) | Self::Line(location, _) => format!("{file_name}, {location}"),
        }
    }

    /// A single position is a game without moves.
    pub fn parse_game(&self) -> Result<Game, RowError> {
        match self {
            Self::Pgn { text, .. } => Ok(text.replay()?),
            Self::Row(row) => parse_row_game(row),
            Self::Line(_, game) => game.clone().map(|game| *game),
        }
    }

    /// A tag, a column, or a tag inside a column of PGN.
    fn find_field(&self, names: &[&str]) -> Option<String> {
        match self {
            Self::Pgn { text, .. } => find_tag(text, names),
            Self::Row(row) => row.get_text(names).or_else(|| find_tag(&parse_cell(row)?, names)),
            Self::Line(..) => None,
        }
    }

    pub fn find_id(&self) -> Option<String> {
        self.find_field(ID_FIELDS).or_else(|| self.find_field(&["site"]).filter(|site| site.contains("://")))
    }

    /// White's and Black's. A value that is not a rating counts as none.
    pub fn find_ratings(&self) -> [Option<u32>; 2] {
        RATING_FIELDS.map(|names| parse_rating(&self.find_field(names)?).ok()?)
    }
}

fn is_game_header(names: &[String]) -> bool {
    let is_known = |name: &String| [GAME_COLUMNS, MOVE_COLUMNS, FEN].iter().any(|group| group.contains(&&**name));
    names.iter().any(is_known) || is_puzzle_header(names)
}

/// Whether `line` is a position or some moves.
fn is_list_line(line: &str) -> bool {
    let line = strip_delimiter(line);
    let entry = parse_entry(line);
    entry.as_ref().is_ok_and(|game| is_fen_like(line) || !game.moves().is_empty())
        || pgn::is_first_move_number(line) && matches!(entry, Err(RowError::Chess(ChessError::AtPly { .. })))
}

fn read_pgn(lines: Lines, sink: EntrySink) {
    let _ = (1..).zip(pgn::split(lines)).try_for_each(|(number, text)| sink(GameEntry::Pgn { number, text }));
}

fn read_list(lines: Lines, sink: EntrySink) {
    let mut lines = lines.map(|line| strip_delimiter(&line).to_owned());
    read_entries(&mut lines, &mut |location, game| sink(GameEntry::Line(location, game.map(Box::new))));
}

/// Streams the entries of `file`, whose content decides its layout.
pub(crate) fn for_each_game_entry(file: &InputFile, sink: EntrySink) -> Result<(), FormatError> {
    let read_rows = |sink: EntrySink| for_each_row(file, &is_game_header, &mut |row| sink(GameEntry::Row(row)));
    if file.starts_with(PARQUET_MAGIC) {
        return read_rows(sink);
    }
    let text = TextStream::open(file)?;
    let head_lines = text.get_head_lines();
    // A table's header comes before any game.
    let preamble: Vec<_> =
        head_lines.clone().take_while(|line| !pgn::is_tag_line(line) && !is_list_line(line)).collect();
    let is_comment = |line: &String| line.starts_with(['#', ';', '%', '{']);
    let uncommented = preamble.iter().filter(|line| !is_comment(line)).cloned();
    let is_empty = text.head.trim().is_empty() && text.is_head_complete;
    if is_empty
        || json::is_json_lines(&text)
        || json::is_json(&text.head)
        || Dialect::detect(uncommented, &is_game_header).is_some()
    {
        return read_rows(sink);
    }
    let result = if head_lines.clone().any(|line| pgn::is_tag_line(&line)) {
        text.with_lines(|lines| read_pgn(lines, sink))
    } else if preamble.len() < head_lines.count() {
        text.with_lines(|lines| read_list(lines, sink))
    } else {
        return Err(FormatError::NoGames(file.name.clone()));
    };
    file.finish_read(result)
}
