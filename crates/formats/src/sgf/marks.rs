//! The markup properties of an SGF node.

use plyglass_games::go::{Mark, MarkSymbol, Point};
use sgf_parse::SgfNode;
use sgf_parse::go::Prop;

/// A problem's further marks are dropped.
const MAX_MARKS: usize = 100_000;

/// Adds the marks of `node`, which follows `move_count` moves of the line `line_index`.
pub fn collect_marks(node: &SgfNode<Prop>, line_index: usize, move_count: usize, marks: &mut Vec<Mark>) {
    let mut add_mark = |point: &sgf_parse::go::Point, symbol| {
        if marks.len() < MAX_MARKS {
            marks.push(Mark { line_index, move_count, point: Point { x: point.x, y: point.y }, symbol });
        }
    };
    for property in node.properties() {
        let (points, symbol) = match property {
            Prop::TR(points) => (points, MarkSymbol::Triangle),
            Prop::SQ(points) => (points, MarkSymbol::Square),
            Prop::CR(points) => (points, MarkSymbol::Circle),
            Prop::MA(points) => (points, MarkSymbol::Cross),
            Prop::LB(labels) => {
                for (point, label) in labels {
                    add_mark(point, MarkSymbol::Label(label.text.clone()));
                }
                continue;
            }
            _ => continue,
        };
        for point in points {
            add_mark(point, symbol.clone());
        }
    }
}
