//! The letters and shapes that a problem's comments refer to.

use serde::{Deserialize, Serialize};

use super::{Point, Problem, Stone};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MarkSymbol {
    Label(String),
    Triangle,
    Square,
    Circle,
    Cross,
}

/// A symbol on the board after the first `move_count` moves of a line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mark {
    /// The index of the first line that has those moves.
    pub line_index: usize,
    pub move_count: usize,
    pub point: Point,
    pub symbol: MarkSymbol,
}

impl Problem {
    /// The marks after `move_count` moves of the line `line_index`, if no earlier line has those moves.
    pub(super) fn get_node_marks(&self, line_index: usize, move_count: usize) -> &[Mark] {
        let node = (line_index, move_count);
        let start = self.marks.partition_point(|mark| (mark.line_index, mark.move_count) < node);
        let end = self.marks.partition_point(|mark| (mark.line_index, mark.move_count) <= node);
        &self.marks[start..end.max(start)]
    }

    /// The marks of the position after `moves`.
    pub fn find_marks(&self, moves: &[Stone]) -> &[Mark] {
        let line_index = self.lines.iter().position(|line| line.moves.starts_with(moves));
        line_index.map_or(&[], |line_index| self.get_node_marks(line_index, moves.len()))
    }
}
