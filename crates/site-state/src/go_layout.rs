//! The part of a Go board that shows a problem.

use std::ops::RangeInclusive;

use plyglass_games::go::{Point, Problem};

/// A crop has at least this many lines, if the board does.
const MIN_LINE_COUNT: u8 = 7;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GoCrop {
    pub columns: RangeInclusive<u8>,
    pub rows: RangeInclusive<u8>,
}

impl GoCrop {
    /// Contains every stone, variation and mark of `problem`, and `extra_point`.
    pub fn new(problem: &Problem, extra_point: Option<Point>) -> Self {
        let played = problem.lines.iter().flat_map(|line| &line.moves).filter_map(|stone| stone.point);
        let marked = problem.marks.iter().map(|mark| mark.point);
        let points = problem.black.iter().chain(&problem.white).copied().chain(played).chain(marked).chain(extra_point);
        Self {
            columns: compute_range(points.clone().map(|point| point.x), problem.size),
            rows: compute_range(points.map(|point| point.y), problem.size),
        }
    }

    /// Row by row, from the top left.
    pub fn list_points(&self) -> Vec<Point> {
        self.rows.clone().flat_map(|y| self.columns.clone().map(move |x| Point { x, y })).collect()
    }
}

/// The lines that contain `coordinates` with a margin of one, extended to an edge that is within three lines.
fn compute_range(coordinates: impl Iterator<Item = u8> + Clone, board_size: u8) -> RangeInclusive<u8> {
    let edge = board_size - 1;
    let min = coordinates.clone().min().unwrap_or(0);
    let max = coordinates.max().unwrap_or(edge);
    let first = if min <= 3 { 0 } else { min - 1 };
    let last = if max + 3 >= edge { edge } else { max + 1 };
    let last = last.max(first + MIN_LINE_COUNT - 1).min(edge);
    first.min(last.saturating_sub(MIN_LINE_COUNT - 1))..=last
}

#[test]
fn a_crop_reaches_a_near_edge_and_has_a_minimum_size() {
    let cases = [([2, 3], 19), ([5, 12], 19), ([15, 16], 19), ([1, 2], 5)];
    let ranges = cases.map(|(coordinates, size)| compute_range(coordinates.into_iter(), size));
    assert_eq!(ranges, [0..=6, 4..=13, 12..=18, 0..=4]);
}
