use serde::{Deserialize, Serialize};
use shakmaty::Color;
use thiserror::Error;

use super::{Board, Illegal, Mark, Point};

#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("move {number}{} {cause}", point_name.as_ref().map(|name| format!(", {name},")).unwrap_or_default())]
pub struct IllegalMove {
    /// Counted from 1.
    pub number: usize,
    /// Absent for a point that is off the board.
    pub point_name: Option<String>,
    pub cause: Illegal,
}

/// Why a [`Problem`] is invalid.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum ProblemError {
    #[error("its board has {0} lines, and the limit is 19")]
    BoardSize(u8),
    #[error("a stone is off the board")]
    StoneOffBoard,
    #[error("the stone at {point_name} has no liberty")]
    NoLiberty { point_name: String },
    #[error("in variation {number}, {cause}")]
    Variation { number: usize, cause: IllegalMove },
    #[error("it has no marked solution: put RIGHT in a comment at the end of each right line")]
    NoSolution,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Objective {
    Live,
    Kill,
}

impl Objective {
    pub fn word(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Kill => "kill",
        }
    }
}

/// A move, or a pass where there is no point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stone {
    pub is_white: bool,
    pub point: Option<Point>,
}

/// One variation, from the first move.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub moves: Vec<Stone>,
    pub is_right: bool,
    /// The comment at the end of the line.
    pub comment: String,
    /// The earlier comments, each with the index of the move that it follows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub move_comments: Vec<(usize, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    #[serde(rename = "puzzle_id")]
    pub id: String,
    pub size: u8,
    pub black: Vec<Point>,
    pub white: Vec<Point>,
    pub white_to_move: bool,
    pub objective: Option<Objective>,
    pub rating: Option<String>,
    pub subset: Option<String>,
    /// The author's text on the starting position.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub comment: String,
    pub lines: Vec<Line>,
    /// Sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<Mark>,
}

impl Problem {
    pub fn turn(&self) -> Color {
        Color::from_white(self.white_to_move)
    }

    /// Such as `Black to live`.
    pub fn get_objective_text(&self) -> String {
        format!("{} to {}", self.turn().fold_wb("White", "Black"), self.objective.map_or("play", Objective::word))
    }

    /// The problem must have passed [`validate`](Self::validate).
    pub fn board(&self) -> Board {
        let mut board = Board::empty(self.size);
        self.black.iter().for_each(|&point| board.put(point, Some(Color::Black)));
        self.white.iter().for_each(|&point| board.put(point, Some(Color::White)));
        board
    }

    pub fn replay(&self, moves: &[Stone]) -> Result<Board, IllegalMove> {
        (1..).zip(moves).try_fold(self.board(), |board, (number, stone)| {
            board.after(Color::from_white(stone.is_white), stone.point).map_err(|cause| IllegalMove {
                number,
                point_name: stone.point.filter(|point| point.is_on(self.size)).map(|point| point.name(self.size)),
                cause,
            })
        })
    }

    /// The solver's moves with which a marked line begins.
    pub fn accepted(&self) -> Vec<Point> {
        let first_moves = self.lines.iter().filter(|line| line.is_right).filter_map(|line| line.moves.first());
        let own = first_moves.filter(|stone| stone.is_white == self.white_to_move).filter_map(|stone| stone.point);
        own.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// Validates the stones and every variation.
    pub fn validate(&self) -> Result<(), ProblemError> {
        if !(2..=Point::MAX_BOARD_SIZE).contains(&self.size) {
            return Err(ProblemError::BoardSize(self.size));
        }
        let mut stones = self.black.iter().chain(&self.white);
        if !stones.clone().all(|point| point.is_on(self.size)) {
            return Err(ProblemError::StoneOffBoard);
        }
        let board = self.board();
        if let Some(point) = stones.find(|&&point| board.find_chain_without_liberties(point).is_some()) {
            return Err(ProblemError::NoLiberty { point_name: point.name(self.size) });
        }
        for (number, line) in (1..).zip(&self.lines) {
            self.replay(&line.moves).map_err(|cause| ProblemError::Variation { number, cause })?;
        }
        match self.accepted().is_empty() {
            true => Err(ProblemError::NoSolution),
            false => Ok(()),
        }
    }

    /// The same problem under one of the board's symmetries, and perhaps with the colours swapped.
    pub fn transformed(&self, symmetry: u8, swaps_colours: bool) -> Self {
        let transform_point = |point: &Point| point.transform(symmetry, self.size);
        let mut copy = self.clone();
        for stones in [&mut copy.black, &mut copy.white] {
            *stones = stones.iter().map(transform_point).collect();
            stones.sort();
        }
        if swaps_colours {
            std::mem::swap(&mut copy.black, &mut copy.white);
            copy.white_to_move = !self.white_to_move;
        }
        for stone in copy.lines.iter_mut().flat_map(|line| &mut line.moves) {
            *stone =
                Stone { is_white: stone.is_white != swaps_colours, point: stone.point.as_ref().map(transform_point) };
        }
        for mark in &mut copy.marks {
            mark.point = transform_point(&mark.point);
        }
        copy.marks.sort();
        copy
    }
}
