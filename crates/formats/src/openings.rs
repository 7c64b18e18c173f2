//! Opening books.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use plyglass_games::{ChessError, Game, GameText, parse_fen, parse_move, pgn};
use plyglass_runs::sha256;
use shakmaty::Chess;

use crate::archive::for_each_data_file;
use crate::puzzle_row::is_fen_like;
use crate::rows::delimited::Dialect;
use crate::rows::epd::EpdLine;
use crate::text::{Lines, MAX_LINE_BYTES, TextStream};
use crate::{FormatError, InputFile, RowError};

const MAX_OPENINGS: usize = 100_000;
/// The columns of a table that may hold the opening, in order of preference.
const OPENING_COLUMNS: &[&str] = &["pgn", "movetext", "moves", "uci", "fen", "epd", "line", "opening", "openings"];

pub struct OpeningBook {
    /// Distinct, in file order. Of more than 100,000, the sample with the lowest hashes.
    pub openings: Vec<GameText>,
    /// The entries in the file, including repeats and those outside the sample.
    pub rows_read: usize,
}

/// Receives each entry's location and its opening, and may stop the reader.
type OpeningSink<'a> = &'a mut dyn FnMut(String, Result<Game, RowError>) -> ControlFlow<()>;

impl OpeningBook {
    /// Reads PGN, a table, or one line of moves or one FEN for each opening. An invalid entry fails the book.
    pub fn read(file: &InputFile) -> Result<Self, FormatError> {
        let mut sample = BTreeMap::new();
        let mut rows_read = 0;
        for_each_data_file(file, |file| {
            let mut failure = None;
            for_each_opening(file, &mut |location, game| {
                let opening = match game {
                    Ok(game) => GameText::from(game),
                    Err(cause) => {
                        failure = Some(FormatError::Row { location: format!("{}, {location}", file.name), cause });
                        return ControlFlow::Break(());
                    }
                };
                rows_read += 1;
                sample.entry(sha256(opening.uci_command())).or_insert((rows_read, opening));
                if sample.len() > MAX_OPENINGS {
                    sample.pop_last();
                }
                ControlFlow::Continue(())
            })?;
            failure.map_or(Ok(()), Err)
        })?;
        if sample.is_empty() {
            return Err(FormatError::Empty(file.name.clone()));
        }
        let mut numbered: Vec<_> = sample.into_values().collect();
        numbered.sort_unstable_by_key(|&(row_number, _)| row_number);
        Ok(Self { openings: numbered.into_iter().map(|(_, opening)| opening).collect(), rows_read })
    }
}

pub fn read_openings(file: &InputFile) -> Result<Vec<GameText>, FormatError> {
    Ok(OpeningBook::read(file)?.openings)
}

fn for_each_opening(file: &InputFile, sink: OpeningSink) -> Result<(), FormatError> {
    let text = TextStream::open(file)?;
    let is_opening = |line: &str| is_fen_like(line) || parse_entry(line).is_ok_and(|game| !game.moves().is_empty());
    // A table's header comes before any opening, and is not a comment.
    let preamble = text.get_head_lines().take_while(|line| !pgn::is_tag_line(line) && !is_opening(line));
    let preamble = preamble.map(|line| if line.starts_with(['#', ';', '%', '{']) { String::new() } else { line });
    let is_header = |names: &[String]| names.iter().any(|name| OPENING_COLUMNS.contains(&name.as_str()));
    let result = if let Some(dialect) = Dialect::detect(preamble, &is_header) {
        text.with_lines(|lines| {
            dialect.read_rows(lines, &mut |row| {
                let entry = row.check().and_then(|()| row.get_required_text(OPENING_COLUMNS, "opening"));
                sink(row.location, entry.and_then(|entry| parse_entry(&entry)))
            })
        })
    } else if text.get_head_lines().any(|line| pgn::is_tag_line(&line)) {
        text.with_lines(|lines| read_games(lines, sink))
    } else {
        text.with_lines(|lines| read_entries(lines, sink))
    };
    file.finish_read(result)
}

fn read_games(lines: Lines, sink: OpeningSink) {
    for game in pgn::split(lines) {
        if sink(format!("line {}", game.line), game.replay().map_err(Into::into)).is_break() {
            return;
        }
    }
}

pub(crate) fn parse_entry(entry: &str) -> Result<Game, RowError> {
    let game = if is_fen_like(entry) {
        let line = EpdLine::parse(entry);
        if line.has_second_position { Err(ChessError::MultipleGames) } else { parse_fen(&line.fen).map(Game::new) }
    } else {
        Game::from_movetext(entry)
    };
    Ok(game?)
}

/// Whether `line` continues the numbered movetext in `entry`, which was wrapped.
fn is_continuation(entry: &str, line: &str) -> bool {
    let last_word = entry.split_whitespace().next_back().unwrap_or_default();
    if !pgn::is_first_move_number(entry) || pgn::is_result(last_word) || entry.len() > MAX_LINE_BYTES {
        return false;
    }
    let first_word = line.split_whitespace().next().unwrap_or_default();
    let is_first_move = !last_word.ends_with('.') && parse_move(&Chess::default(), first_word).is_ok();
    !is_fen_like(line) && !pgn::is_first_move_number(line) && !is_first_move
}

/// Whether `entry` holds only comments.
fn is_comment(entry: &str) -> bool {
    entry.starts_with([';', '%', '{']) && pgn::split(entry.lines().map(String::from)).next().is_none()
}

pub(crate) fn read_entries(lines: Lines, sink: OpeningSink) {
    let is_content = |line: &str| !line.is_empty() && !line.starts_with('#');
    let mut lines = (1..).zip(lines).filter(|(_, line)| is_content(line.trim())).peekable();
    while let Some((line_number, line)) = lines.next() {
        let mut entry = line.trim().to_owned();
        while let Some((_, line)) = lines.next_if(|(_, line)| is_continuation(&entry, line)) {
            entry = entry + "\n" + &line;
        }
        if !is_comment(&entry) && sink(format!("line {line_number}"), parse_entry(&entry)).is_break() {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_moves(text: &str) -> Vec<String> {
        let openings = read_openings(&InputFile::new("book", text.to_owned())).unwrap();
        openings.into_iter().map(|opening| opening.moves).collect()
    }

    #[test]
    fn every_layout_gives_the_same_openings() {
        for text in [
            "; my openings\n\n[Event \"a\"]\n\n1. d4 Nf6 2. Nf3 *\n\n[Event \"b\"]\n\n1. c4 c5 *\n",
            "1. d4 Nf6\n2. Nf3 *\n\n1. c4\nc5 *\n",
            "1. d4 Nf6 2.\nNf3\n1. c4 c5",
            "; my openings\n1. d4 Nf6 2. Nf3\n# another\nc2c4 c7c5\n{ the end }",
            "My book\n\nopening\n1.d4 Nf6 2.Nf3\n1.c4 c5",
            "eco\tname\tpgn\nA46\tIndian, Knights\t1. d4 Nf6 2. Nf3\nA30\tSymmetrical\t1. c4 c5\n",
        ] {
            assert_eq!(read_moves(text), ["d2d4 g8f6 g1f3", "c2c4 c7c5"], "{text}");
        }
    }

    #[test]
    fn a_position_keeps_its_move_counters() {
        for suffix in [" 96 120", " 96 120; id \"a\";", " hmvc 96; fmvn 120;", "; hmvc 96; fmvn 120"] {
            let file = InputFile::new("book", format!("8/5k2/4r3/8/8/3R4/5K2/8 w - -{suffix}"));
            assert_eq!(read_openings(&file).unwrap()[0].start.as_deref(), Some("8/5k2/4r3/8/8/3R4/5K2/8 w - - 96 120"));
        }
    }

    #[test]
    fn a_book_past_the_limit_is_sampled_in_file_order() {
        let make_fen = |number: usize| format!("8/5k2/4r3/8/8/3R4/5K2/8 w - - 0 {number}");
        let row_count = MAX_OPENINGS + 5000;
        let text: Vec<_> = (1..=row_count).map(make_fen).collect();
        let book = OpeningBook::read(&InputFile::new("book", text.join("\n"))).unwrap();
        let get_number = |opening: &GameText| opening.start.as_ref()?.rsplit(' ').next()?.parse::<usize>().ok();
        let numbers: Vec<_> = book.openings.iter().filter_map(get_number).collect();
        assert_eq!((book.rows_read, numbers.len()), (row_count, MAX_OPENINGS));
        assert!(numbers.is_sorted() && numbers[MAX_OPENINGS - 1] > MAX_OPENINGS);
    }
}
