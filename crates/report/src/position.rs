//! A solver's moves in one position, in SAN.

use plyglass_eval::statistics::percent;
use plyglass_eval::tactics::{Outcome, Record};
use plyglass_games::{Game, Puzzle, fen, list_legal_moves, san, uci};
use serde::Serialize;
use shakmaty::Chess;
use shakmaty::uci::UciMove;

use crate::{Block, Cell, Document, Table};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MoveRow {
    pub uci: UciMove,
    pub san: String,
    /// Absent if the solver gives only samples.
    pub probability: Option<f64>,
    /// How many samples played it.
    pub samples: usize,
}

/// It does not depend on any solution.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PositionReport {
    pub model: String,
    pub fen: String,
    /// Every legal move, by probability and then by samples.
    pub moves: Vec<MoveRow>,
    pub legal_probability: Option<f64>,
    /// How many samples hold an illegal move, or no move.
    pub illegal_samples: usize,
}

/// The legal moves of `position`, which is that of `record`, by probability and then by samples.
pub fn list_move_rows(position: &Chess, record: &Record) -> Vec<MoveRow> {
    let to_row = |played| {
        let text = uci(played);
        MoveRow {
            uci: text,
            san: san(position, played),
            probability: record.move_probabilities.as_ref().and_then(|moves| moves.find_probability(text)),
            samples: record.predicted_uci.iter().filter(|&&sample| sample == Some(text)).count(),
        }
    };
    let mut rows: Vec<_> = list_legal_moves(position).into_iter().map(to_row).collect();
    let get_probability = |row: &MoveRow| row.probability.unwrap_or_default();
    rows.sort_by(|a, b| get_probability(b).total_cmp(&get_probability(a)).then(b.samples.cmp(&a.samples)));
    rows
}

fn create_probability_cell(probability: Option<f64>) -> Cell {
    probability.map_or(Cell::Absent, |probability| Cell::Number { value: probability * 100.0, decimals: 2 })
}

/// `rows` with the outcome of each in `puzzle`, if there is one, and the loss of each that `record` has a grade for.
pub fn create_move_table<'a>(rows: impl IntoIterator<Item = &'a MoveRow>, scored: Option<(&Puzzle, &Record)>) -> Table {
    let mut table = Table::with_header(["Move", "Probability, %", "Samples", "Outcome", "Win probability lost"]);
    for row in rows {
        let outcome = scored.map(|(puzzle, _)| Outcome::of(puzzle, Some(row.uci)));
        let loss = scored.and_then(|(_, record)| record.compute_win_probability_lost(row.uci));
        table.rows.push(vec![
            row.san.as_str().into(),
            create_probability_cell(row.probability),
            row.samples.into(),
            outcome.map_or(Cell::Absent, |outcome| outcome.label().into()),
            loss.filter(|_| outcome == Some(Outcome::Wrong)).map_or(Cell::Absent, Cell::Percent),
        ]);
    }
    table.remove_empty_columns();
    table
}

impl PositionReport {
    /// `position` is that of `record`.
    pub fn new(model: String, position: &Chess, record: &Record) -> Self {
        Self {
            model,
            fen: fen(position),
            moves: list_move_rows(position, record),
            legal_probability: record.probabilities.as_ref().map(|probabilities| probabilities.legal_probability),
            illegal_samples: record.outcomes.len() - record.num_legal,
        }
    }

    /// The position and its moves. `scored` is the puzzle and its record, if the position has a solution.
    pub(crate) fn list_blocks(&self, scored: Option<(&Puzzle, &Record)>) -> Vec<Block> {
        let mut properties = vec![("Position".to_owned(), self.fen.clone())];
        if let Some((puzzle, _)) = scored {
            let line = Game::new(puzzle.game.position().clone()).continued(&puzzle.solution);
            properties.push(("Solution".into(), line.movetext()));
        }
        if let Some(probability) = self.legal_probability {
            properties.push(("Probability on legal moves".into(), percent(probability)));
        }
        properties.push(("Samples without a legal move".into(), self.illegal_samples.to_string()));
        let is_accepted = |row: &MoveRow| scored.is_some_and(|(_, record)| record.is_accepted(row.uci));
        let rows = self.moves.iter().filter(|row| row.probability.is_some() || row.samples > 0 || is_accepted(row));
        vec![
            Block::Properties(properties),
            Block::Heading("Moves".into()),
            Block::Table(create_move_table(rows, scored)),
        ]
    }

    pub fn create_document(&self) -> Document {
        Document { title: format!("{} on one position", self.model), blocks: self.list_blocks(None) }
    }
}
