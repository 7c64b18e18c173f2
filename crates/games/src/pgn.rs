//! Reading and writing PGN.
//!
//! Streaming PGN libraries skip words that they cannot read, which quietly shortens a game. This reader refuses them.

use std::fmt::Write;

use crate::error::excerpt;
pub use crate::moves::is_annotation_glyph;
use crate::{ChessError, Game, fen, parse_fen};

const RESULTS: [&str; 5] = ["1-0", "0-1", "1/2-1/2", "½-½", "*"];

/// A part of the text inside a game's parentheses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VariationToken {
    /// An opening parenthesis, after `main_ply_count` moves of the main line.
    Open {
        main_ply_count: usize,
    },
    Move(String),
    Close,
}

/// One game's text, not yet checked.
#[derive(Clone, Debug, Default)]
pub struct PgnGame {
    pub tags: Vec<(String, String)>,
    /// The main line, without numbers, comments or annotations.
    pub words: Vec<String>,
    /// The variations, in the order of the text.
    pub variations: Vec<VariationToken>,
    /// The line on which it begins, from 1.
    pub line: usize,
    malformed_tag: Option<String>,
    in_comment: bool,
    variation_depth: usize,
    in_movetext: bool,
    has_result: bool,
    /// Whether the last line ended with a result, perhaps inside an unclosed comment or variation.
    last_line_has_result: bool,
}

pub fn is_result(word: &str) -> bool {
    RESULTS.contains(&word)
}

/// Whether `text` starts with White's move number 1.
pub fn is_first_move_number(text: &str) -> bool {
    text.trim_start().strip_prefix("1.").is_some_and(|rest| !rest.trim_start().starts_with(['.', '…']))
}

/// Whether `line` starts with a well-formed tag.
pub fn is_tag_line(line: &str) -> bool {
    parse_tag(line.trim_start()).is_some()
}

/// Cuts lines of text into games. Comments between games are skipped.
pub fn split(lines: impl Iterator<Item = String>) -> impl Iterator<Item = PgnGame> {
    let mut lines = (1..).zip(lines).filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('%'));
    // A line that belongs to the next game, with its number and the offset of its unread part.
    let mut pending: Option<(usize, String, usize)> = None;
    std::iter::from_fn(move || {
        let mut game = PgnGame::default();
        while let Some((number, line, offset)) =
            pending.take().or_else(|| lines.next().map(|(number, line)| (number, line, 0)))
        {
            let text = line[offset..].trim_start_matches('\u{feff}').trim_start();
            if game.is_blank() && !game.in_comment {
                game = PgnGame { line: number, ..PgnGame::default() };
            } else if game.ends_before(text) {
                pending = Some((number, line, offset));
                break;
            }
            let unread_length = game.read_line(text).len();
            if unread_length > 0 {
                let offset = line.len() - unread_length;
                pending = Some((number, line, offset));
            }
        }
        (!game.is_blank() || game.in_comment).then_some(game)
    })
}

/// The name and value of the tag that `text` starts with, and the text after it.
fn parse_tag(text: &str) -> Option<(&str, String, &str)> {
    let content = text.strip_prefix('[')?.trim_start();
    let (name, rest) = content.split_at(content.find(['"', '[', ']'])?);
    if !name.starts_with(char::is_alphanumeric) {
        return None;
    }
    let quoted = rest.strip_prefix('"')?;
    let mut quotes = quoted.match_indices('"').map(|(index, _)| index);
    let (end, rest) = quotes.find_map(|index| Some((index, quoted[index + 1..].trim_start().strip_prefix(']')?)))?;
    Some((name.trim(), quoted[..end].replace("\\\"", "\"").replace("\\\\", "\\"), rest.trim_start()))
}

/// The move in `word`, without its number and its numeric annotation. `None` if `word` holds no move.
fn strip_annotations(word: &str) -> Option<&str> {
    let unnumbered = word.trim_start_matches(|character: char| character.is_ascii_digit());
    let text = if unnumbered.is_empty() || unnumbered.starts_with(['.', '…']) { unnumbered } else { word };
    let text = text.trim_start_matches(['.', '…']).split('$').next().unwrap_or_default();
    (!text.is_empty() && !is_result(word) && !is_annotation_glyph(text) && text != "e.p.").then_some(text)
}

impl PgnGame {
    pub fn tag(&self, name: &str) -> Option<&str> {
        self.tags.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// Whether it has nothing but comments, move numbers and results so far.
    fn is_blank(&self) -> bool {
        self.tags.is_empty() && self.words.is_empty() && self.malformed_tag.is_none() && self.variation_depth == 0
    }

    /// Whether `line` is a tag, or was one before it was damaged.
    fn is_in_tag_section(&self, line: &str) -> bool {
        is_tag_line(line)
            || !self.in_comment
                && !line.starts_with(['{', ';'])
                && (line.starts_with('[') && !line.starts_with("[%") || line.trim_end().ends_with("\"]"))
    }

    fn ends_before(&self, line: &str) -> bool {
        // A comment after the result may span lines.
        if self.has_result && !self.in_comment {
            return true;
        }
        if self.is_in_tag_section(line) {
            let is_repeated = parse_tag(line).is_some_and(|(name, ..)| self.tag(name).is_some());
            return self.in_movetext || self.in_comment || is_repeated;
        }
        let is_nested = self.in_comment || self.variation_depth > 0;
        let restarts_numbering = if is_nested { self.last_line_has_result } else { !self.words.is_empty() };
        restarts_numbering && self.tags.is_empty() && is_first_move_number(line)
    }

    /// Returns the end of `line` if it holds the start of another game.
    fn read_line<'a>(&mut self, mut line: &'a str) -> &'a str {
        let has_tag = is_tag_line(line);
        while let Some((name, value, rest)) = parse_tag(line) {
            self.tags.push((name.into(), value));
            line = rest;
        }
        let is_movetext = line.contains(|character: char| character.is_ascii_digit() || ";}*O".contains(character));
        if self.is_in_tag_section(line) || has_tag && !line.is_empty() && !is_movetext {
            self.malformed_tag.get_or_insert_with(|| excerpt(line.trim_end()));
            return "";
        }
        self.last_line_has_result = line.split_whitespace().next_back().is_some_and(is_result);
        let mut rest = line;
        for piece in line.split_inclusive(|character: char| character.is_whitespace() || "{}();".contains(character)) {
            if self.has_result && !self.in_comment && (is_tag_line(rest) || is_first_move_number(rest)) {
                return rest;
            }
            rest = &rest[piece.len()..];
            if self.in_comment {
                self.in_comment = !piece.ends_with('}');
                continue;
            }
            if self.variation_depth == 0 {
                self.read_word(piece.trim_end().trim_end_matches(['{', '(', ';']));
            } else if let Some(word) = strip_annotations(piece.trim_end().trim_end_matches(['{', '(', ')', ';'])) {
                self.variations.push(VariationToken::Move(word.into()));
            }
            match piece.chars().last() {
                Some('{') => self.in_comment = true,
                Some('(') => {
                    self.variation_depth += 1;
                    self.variations.push(VariationToken::Open { main_ply_count: self.words.len() });
                }
                Some(')') if self.variation_depth > 0 => {
                    self.variation_depth -= 1;
                    self.variations.push(VariationToken::Close);
                }
                Some(';') => break,
                _ => {}
            }
        }
        ""
    }

    fn read_word(&mut self, word: &str) {
        self.in_movetext |= !word.is_empty();
        self.has_result |= is_result(word);
        self.words.extend(strip_annotations(word).map(str::to_owned));
    }

    /// The game before its first move.
    pub fn start(&self) -> Result<Game, ChessError> {
        if let Some(tag) = &self.malformed_tag {
            return Err(ChessError::MalformedTag(tag.clone()));
        }
        if self.in_comment || self.variation_depth > 0 {
            return Err(ChessError::Unclosed(if self.in_comment { "comment" } else { "variation" }));
        }
        let is_standard =
            |name: &&str| ["standard", "from position", "chess", "normal", ""].contains(&&*name.to_lowercase());
        if let Some(variant) = self.tag("Variant").filter(|name| !is_standard(name)) {
            return Err(ChessError::Variant(excerpt(variant)));
        }
        Ok(Game::new(self.tag("FEN").map(parse_fen).transpose()?.unwrap_or_default()))
    }

    pub fn replay(&self) -> Result<Game, ChessError> {
        let mut game = self.start()?;
        for word in &self.words {
            game.play_text(word)?;
        }
        Ok(game)
    }
}

/// A game in export format. `comment` may give a note for each ply, from 0.
pub fn write(game: &Game, tags: &[(&str, &str)], result: &str, comment: impl Fn(usize) -> Option<String>) -> String {
    let start = fen(game.start());
    let set_up = [("SetUp", "1"), ("FEN", &start)];
    let mut text = String::new();
    for (name, value) in [tags, &[("Result", result)], if game.has_history() { &[] } else { &set_up }].concat() {
        let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, " ").replace(']', ")");
        writeln!(text, "[{name} \"{value}\"]").expect("writing to a String cannot fail");
    }
    let words = game.numbered_moves().enumerate().flat_map(|(ply, (number, san))| {
        let note = comment(ply)
            .map(|note| format!("{{{}}}", note.replace(|letter: char| letter == '}' || letter.is_control(), " ")));
        number.into_iter().chain([san]).chain(note)
    });
    let mut column = usize::MAX / 2;
    for word in words.chain([result.to_owned()]) {
        let wraps = column + 1 + word.len() > 79;
        column = if wraps { word.len() } else { column + 1 + word.len() };
        text.push(if wraps { '\n' } else { ' ' });
        text.push_str(&word);
    }
    text + "\n\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    fn games(text: &str) -> Vec<PgnGame> {
        split(text.lines().map(str::to_owned)).collect()
    }

    #[test]
    fn only_the_main_line_is_kept() {
        let text = "[Event \"a\"]\n\n1.e4 {[%clk\n[%eval 1] (} 1... e5!? $1 (1... c5 (1... d5) {)}) 2. Nf3 ; Nc6\n*\n[Event \"b\"]\n1. d4 0-1";
        let read = games(text);
        assert_eq!(read[0].replay().unwrap().movetext(), "1. e4 e5 2. Nf3");
        assert_eq!((read.len(), read[1].tag("event"), read[1].line), (2, Some("b"), 6));
    }

    #[test]
    fn an_unclosed_comment_spoils_one_game_only() {
        let read = games("[Event \"a\"]\n1. e4 { e5\n\n[Event \"b\"]\n1. d4 *");
        assert_eq!(read[0].replay(), Err(ChessError::Unclosed("comment")));
        assert_eq!(read[1].words, ["d4"]);
    }

    #[test]
    fn games_are_separated_without_tags_or_line_breaks() {
        for text in [
            "1. e4 e5 * 1. d4 *",
            "1. e4\ne5\n\n1. d4",
            "; a title\n[Event \"a\" ] 1. e4 ± e5 +- 1-0 [Event \"b\"] 1. d4 *\n{ the\nend }",
            "[Event \"a\"]\n1. e4 e5 * { a\nnote }\n\u{feff}[Event \"b\"]\n1. d4",
        ] {
            let words: Vec<_> = games(text).iter().map(|game| game.words.join(" ")).collect();
            assert_eq!(words, ["e4 e5", "d4"], "{text}");
        }
        let read = games("1. e4 { e5 *\n1. d4 { a note } *");
        assert_eq!(read[0].replay(), Err(ChessError::Unclosed("comment")));
        assert_eq!(read[1].words, ["d4"]);
    }

    #[test]
    fn names_stay_inside_their_tags() {
        let game = Game::from_movetext("e4 e5").unwrap();
        let text = write(&game, &[("White", "a\"]\n[Black \"b")], "*", |_| Some("} 2. Qh5".into()));
        let read = games(&text);
        assert_eq!((read.len(), read[0].tag("Black"), read[0].replay()), (1, None, Ok(game)));
    }
}
