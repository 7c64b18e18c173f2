//! Searching a training corpus for evaluation positions. Memory use does not depend on the size of the corpus.

use std::collections::HashMap;
use std::ops::ControlFlow;

use plyglass_games::{ChessError, Game, parse_fen};
use plyglass_runs::{CorpusScan, Exclusion, FirstMove};
use shakmaty::zobrist::Zobrist128;
use shakmaty::{Chess, EnPassantMode, Position};

use crate::archive::for_each_data_file;
use crate::game_entries::{GameEntry, for_each_game_entry};
use crate::puzzle_row::parse_puzzle;
use crate::{FormatError, InputFile, RowError};

/// The filter has 2 to this power bits.
const FILTER_BITS: u32 = 23;

/// Covers the pieces, the side to move, the castling rights and a legal en passant capture, but no move counter.
fn hash_position(position: &Chess) -> u128 {
    position.zobrist_hash::<Zobrist128>(EnPassantMode::Legal).0
}

/// The index of a word of the filter, and a mask for one of its bits, from a Fibonacci hash of the occupied squares.
fn locate_filter_bit(position: &Chess) -> (usize, u64) {
    let occupied = position.board().occupied().0;
    let index = (occupied ^ occupied >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - FILTER_BITS);
    ((index / 64) as usize, 1 << (index % 64))
}

/// The evaluation positions that a corpus is searched for.
pub struct PositionIndex {
    /// The index of each distinct position, by its hash.
    distinct_indices: HashMap<u128, usize>,
    /// For each evaluation position, its index among the distinct ones.
    indices: Vec<usize>,
    /// A Bloom filter, which rejects most positions of a corpus before they are hashed.
    filter: Vec<u64>,
}

/// The state of a pass over one file.
struct Scanner<'a> {
    index: &'a PositionIndex,
    /// Its `locations` are those of the distinct positions.
    scan: CorpusScan,
}

impl PositionIndex {
    pub fn new<'a>(fens: impl IntoIterator<Item = &'a str>) -> Result<Self, ChessError> {
        let filter = vec![0; (1 << FILTER_BITS) / 64];
        let mut index = Self { distinct_indices: HashMap::new(), indices: Vec::new(), filter };
        for fen in fens {
            let position = parse_fen(fen)?;
            let next_index = index.distinct_indices.len();
            index.indices.push(*index.distinct_indices.entry(hash_position(&position)).or_insert(next_index));
            let (word_index, mask) = locate_filter_bit(&position);
            index.filter[word_index] |= mask;
        }
        Ok(index)
    }

    fn find_distinct_index(&self, position: &Chess) -> Option<usize> {
        let (word_index, mask) = locate_filter_bit(position);
        if self.filter[word_index] & mask == 0 {
            return None;
        }
        self.distinct_indices.get(&hash_position(position)).copied()
    }

    /// Reads all of `file`, which holds games, puzzles or positions. One without a readable position is an error.
    pub fn scan(&self, file: &InputFile) -> Result<CorpusScan, FormatError> {
        let locations = vec![None; self.distinct_indices.len()];
        let scan = CorpusScan { file_names: vec![file.name.clone()], locations, ..CorpusScan::default() };
        let mut scanner = Scanner { index: self, scan };
        for_each_data_file(file, |file| {
            for_each_game_entry(file, &mut |entry| {
                scanner.add_entry(&entry, &file.name);
                ControlFlow::Continue(())
            })
        })?;
        let scan = scanner.scan;
        match scan.first_unreadable {
            _ if scan.entry_count == 0 => Err(FormatError::Empty(file.name.clone())),
            Some(first) if scan.position_count == 0 => {
                Err(FormatError::NothingKept { count: scan.entry_count as usize, first })
            }
            _ => {
                let locations = self.indices.iter().map(|&index| scan.locations[index].clone()).collect();
                Ok(CorpusScan { locations, ..scan })
            }
        }
    }
}

/// The games that hold the positions of `entry`, and its error. A game of PGN is kept up to its error.
fn list_games(entry: &GameEntry) -> (Vec<Game>, Option<RowError>) {
    if let GameEntry::Pgn { text, .. } = entry
        && let Ok(mut game) = text.start()
    {
        let error = text.words.iter().find_map(|word| game.play_text(word).err());
        return (vec![game], error.map(Into::into));
    }
    // A puzzle holds the positions before each move of its line, whoever plays first.
    let puzzle_line = if let GameEntry::Row(row) = entry
        && let Ok(puzzle) = parse_puzzle(row, Some(FirstMove::Solver))
    {
        Some(puzzle.game.continued(&puzzle.solution[..puzzle.solution.len() - 1]))
    } else {
        None
    };
    match (entry.parse_game(), puzzle_line) {
        (Ok(game), Some(line)) if is_prefix(&game, &line) => (vec![line], None),
        (Ok(game), Some(line)) if !is_prefix(&line, &game) => (vec![game, line], None),
        (Ok(game), _) | (Err(_), Some(game)) => (vec![game], None),
        (Err(error), None) => (Vec::new(), Some(error)),
    }
}

fn is_prefix(prefix: &Game, game: &Game) -> bool {
    prefix.start() == game.start() && game.moves().starts_with(prefix.moves())
}

impl Scanner<'_> {
    fn add_entry(&mut self, entry: &GameEntry, file_name: &str) {
        let (games, error) = list_games(entry);
        self.scan.entry_count += 1;
        for position in games.iter().flat_map(Game::positions) {
            self.scan.position_count += 1;
            if let Some(index) = self.index.find_distinct_index(&position) {
                self.scan.locations[index].get_or_insert_with(|| entry.format_location(file_name));
            }
        }
        if let Some(error) = error {
            self.scan.unreadable_count += 1;
            self.scan.first_unreadable.get_or_insert_with(|| Exclusion {
                location: entry.format_location(file_name),
                puzzle_id: None,
                reason: error.to_string(),
            });
        }
    }
}
