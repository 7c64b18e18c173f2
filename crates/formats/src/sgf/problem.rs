//! One SGF game tree as a Go problem.

use std::collections::BTreeMap;

use plyglass_games::go::{Line, Mark, Objective, Point, Problem, Stone, is_solution_comment};
use sgf_parse::go::{Move, Prop};
use sgf_parse::{Color, SgfNode};

use super::error::{MAX_VARIATION_MOVES, SgfError};
use super::marks::collect_marks;

const MAX_TOTAL_MOVES: usize = 200_000;
/// A variation repeats the comments of the moves that it shares with others.
const MAX_TOTAL_COMMENT_BYTES: usize = 64 << 20;

type Node = SgfNode<Prop>;

pub fn parse_problem(tree: &str) -> Result<Problem, SgfError> {
    // In Shift_JIS, Big5 and GBK, the second byte of a character can be a backslash, which would escape the bracket.
    let follows_non_ascii = |(index, _): (usize, &str)| !tree.as_bytes()[index - 1].is_ascii();
    if tree.contains('\u{fffd}') && tree.match_indices("\\]").any(follows_non_ascii) {
        return Err(SgfError::UnknownCharacterSet);
    }
    let body = tree[1..].trim_start();
    let tree = format!("(;{}", body.strip_prefix(';').unwrap_or(body));
    let roots = sgf_parse::go::parse(&tree)?;
    build_problem(&roots[0])
}

fn get_comment(node: &Node) -> String {
    let texts = node
        .properties()
        .filter_map(|property| if let Prop::C(text) = property { Some(text.text.trim()) } else { None });
    texts.collect::<Vec<_>>().join("\n")
}

fn parse_stone(node: &Node, size: u8) -> Result<Option<Stone>, SgfError> {
    let (is_white, played) = match node.properties().find(|property| {
        matches!(property, Prop::B(_) | Prop::W(_))
            || matches!(property, Prop::Invalid(name, _) if name == "B" || name == "W")
    }) {
        Some(Prop::B(played)) => (false, played),
        Some(Prop::W(played)) => (true, played),
        Some(_) => return Err(SgfError::InvalidMove),
        None => return Ok(None),
    };
    // Older files pass at `tt`.
    let point = if let Move::Move(point) = played { Some(Point { x: point.x, y: point.y }) } else { None };
    Ok(Some(Stone { is_white, point: point.filter(|point| size > 19 || *point != Point { x: 19, y: 19 }) }))
}

/// The moves from the root to a node.
#[derive(Default)]
struct Path {
    moves: Vec<Stone>,
    /// Each with the index of the move that it follows.
    comments: Vec<(usize, String)>,
}

/// A line ends at each leaf, and at each node that `is_solution` accepts, given the moves up to it.
fn collect_lines(
    root: &Node,
    size: u8,
    is_solution: fn(&Node, &[Stone]) -> bool,
) -> Result<(Vec<Line>, Vec<Mark>), SgfError> {
    let mut lines = Vec::new();
    let mut marks = Vec::new();
    let mut path = Path::default();
    let mut total_moves = 0;
    let mut total_comment_bytes = 0;
    let mut pending = vec![(root, 0, 0)];
    while let Some((node, move_count, comment_count)) = pending.pop() {
        path.moves.truncate(move_count);
        path.comments.truncate(comment_count);
        path.moves.extend(parse_stone(node, size)?);
        if path.moves.len() > MAX_VARIATION_MOVES {
            return Err(SgfError::VariationTooLong);
        }
        collect_marks(node, lines.len(), path.moves.len(), &mut marks);
        let children: Vec<_> = node.children().collect();
        if let Some(move_index) = path.moves.len().checked_sub(1) {
            let comment = get_comment(node);
            let is_right = is_solution(node, &path.moves);
            if is_right || children.is_empty() {
                total_moves += path.moves.len();
                total_comment_bytes += path.comments.iter().map(|(_, text)| text.len()).sum::<usize>();
                if total_moves > MAX_TOTAL_MOVES || total_comment_bytes > MAX_TOTAL_COMMENT_BYTES {
                    return Err(SgfError::TreeTooLarge);
                }
                let move_comments = path.comments.clone();
                lines.push(Line { moves: path.moves.clone(), is_right, comment, move_comments });
            } else if !comment.is_empty() {
                path.comments.push((move_index, comment));
            }
        }
        pending.extend(children.into_iter().rev().map(|child| (child, path.moves.len(), path.comments.len())));
    }
    marks.retain(|mark| mark.point.is_on(size));
    marks.sort();
    Ok((lines, marks))
}

/// Solutions are marked in comments or, in a tree that has no such mark, by a tesuji annotation (`TE`) on a first move.
fn collect_marked_lines(root: &Node, size: u8) -> Result<(Vec<Line>, Vec<Mark>), SgfError> {
    let (lines, marks) = collect_lines(root, size, |node, _| is_solution_comment(&get_comment(node)))?;
    if lines.iter().any(|line| line.is_right) {
        return Ok((lines, marks));
    }
    collect_lines(root, size, |node, moves| moves.len() == 1 && node.get_property("TE").is_some())
}

pub fn parse_objective(text: &str) -> Option<Objective> {
    let lowercase = text.to_lowercase();
    let mentions = |word| {
        lowercase.trim() == word || ["to", "and"].iter().any(|before| lowercase.contains(&format!("{before} {word}")))
    };
    match (mentions("live"), mentions("kill")) {
        (true, false) => Some(Objective::Live),
        (false, true) => Some(Objective::Kill),
        _ => None,
    }
}

/// As in "Do not allow White to live", with Black to move.
fn is_opponents_objective(text: &str, objective: Objective, white_to_move: bool) -> bool {
    text.to_lowercase().contains(&format!("{} to {}", if white_to_move { "black" } else { "white" }, objective.word()))
}

fn build_problem(root: &Node) -> Result<Problem, SgfError> {
    let mut size = 19;
    let mut id = String::new();
    let mut player = None;
    let mut stones = BTreeMap::new();
    let mut notes = String::new();
    // The position may be set up over several nodes before the first move.
    let set_up = std::iter::successors(Some(root), |node| {
        node.children()
            .next()
            .filter(|child| node.get_move().is_none() && node.children().count() == 1 && child.get_move().is_none())
    });
    for node in set_up {
        notes += &(get_comment(node) + "\n");
        for property in node.properties() {
            match property {
                Prop::SZ((columns, rows)) if columns == rows => size = *columns,
                &Prop::SZ((columns, rows)) => return Err(SgfError::NonSquareBoard { columns, rows }),
                Prop::GN(name) => id = name.text.trim().into(),
                Prop::PL(colour) => player = Some(*colour == Color::White),
                Prop::AB(points) | Prop::AW(points) | Prop::AE(points) => {
                    let is_white = (!matches!(property, Prop::AE(_))).then_some(matches!(property, Prop::AW(_)));
                    stones.extend(points.iter().map(|point| (Point { x: point.x, y: point.y }, is_white)));
                }
                Prop::Invalid(name, _) if ["AB", "AW", "AE", "SZ"].contains(&&**name) => {
                    return Err(SgfError::InvalidProperty { name: name.clone() });
                }
                _ => {}
            }
        }
    }
    let (lines, marks) = collect_marked_lines(root, size)?;
    let first_mover = lines.iter().find(|line| line.is_right).map(|line| line.moves[0].is_white);
    let white_to_move = first_mover.or(player).unwrap_or(false);
    let list_stones =
        |is_white| stones.iter().filter(|(_, stone)| **stone == Some(is_white)).map(|(&point, _)| point).collect();
    let mut notes: Vec<_> = notes.lines().collect();
    let stated_objective = take_label(&mut notes, "objective", |value| ["live", "kill", "none"].contains(&value));
    let rating = take_label(&mut notes, "rating", |_| true);
    let subset = take_label(&mut notes, "subset", |_| true);
    let comment = notes.join("\n").trim().to_owned();
    let objective = match stated_objective {
        Some(word) => parse_objective(&word),
        None => {
            parse_objective(&comment).filter(|&objective| !is_opponents_objective(&comment, objective, white_to_move))
        }
    };
    let mut problem = Problem {
        id,
        size,
        black: list_stones(false),
        white: list_stones(true),
        white_to_move,
        objective,
        rating,
        subset,
        comment,
        lines,
        marks,
    };
    // `Problem::sgf` writes this first line itself.
    let (first_line, rest) = problem.comment.split_once('\n').unwrap_or((&problem.comment, ""));
    if first_line == problem.get_objective_text() + "." {
        problem.comment = rest.trim().to_owned();
    }
    Ok(problem)
}

/// Removes the first line of the form `name: value` whose value is valid, and returns that value.
fn take_label(lines: &mut Vec<&str>, name: &str, is_valid: fn(&str) -> bool) -> Option<String> {
    let (index, value) = lines.iter().enumerate().find_map(|(index, line)| {
        let (key, value) = line.split_once(':')?;
        (key.trim().eq_ignore_ascii_case(name) && is_valid(value.trim())).then(|| (index, value.trim().to_owned()))
    })?;
    lines.remove(index);
    Some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Problem {
        crate::sgf::read_problems(&crate::InputFile::new("a", text.to_owned())).unwrap().remove(0).unwrap()
    }

    fn get_names(points: &[Point]) -> Vec<String> {
        points.iter().map(|point| point.name(9)).collect()
    }

    #[test]
    fn rectangles_and_repeated_properties_add_up() {
        assert_eq!(get_names(&parse("(;SZ[9]AB[aa:bc])").black), ["A9", "A8", "A7", "B9", "B8", "B7"]);
        let problem = parse("My (first) set\n(;SZ[9]AB[aa]AB[bb]AW[cc];B[dd]C[RIGHT])");
        assert_eq!(
            (get_names(&problem.black), get_names(&problem.accepted())),
            (vec!["A9".into(), "B8".into()], vec!["D6".into()])
        );
        assert_eq!(parse(&problem.sgf()), problem);
    }

    #[test]
    fn an_export_keeps_every_comment_and_an_edited_objective() {
        let mut problem = parse(
            "(;SZ[9]AB[aa]C[Black to live\nFrom a [book\\]](;B[dd]C[The vital point];W[ee]C[Forced]\
             (;B[ff]C[Correct! Two eyes])(;B[gg]C[Too slow]))(;B[cc]C[Fails];W[dd]))",
        );
        assert_eq!(problem.comment, "Black to live\nFrom a [book]");
        assert_eq!(problem.lines[1].move_comments, [(0, "The vital point".into()), (1, "Forced".into())]);
        for objective in [Some(Objective::Live), Some(Objective::Kill), None] {
            problem.objective = objective;
            assert_eq!(parse(&problem.sgf()), problem);
        }
    }

    #[test]
    fn marks_belong_to_their_position_and_survive_an_export() {
        use plyglass_games::go::MarkSymbol::{Label, Square, Triangle};
        let problem = parse("(;SZ[9]AB[aa]TR[aa][ss](;B[bb];W[cc](;B[dd]C[+])(;B[ee]LB[dd:A]))(;B[ff]SQ[bb];W[bb]))");
        let list_marks = |line_index: usize, move_count| {
            let marks = problem.find_marks(&problem.lines[line_index].moves[..move_count]);
            marks.iter().map(|mark| (mark.point.name(9), mark.symbol.clone())).collect::<Vec<_>>()
        };
        assert_eq!(list_marks(2, 0), [("A9".into(), Triangle)]);
        assert_eq!(list_marks(1, 3), [("D6".into(), Label("A".into()))]);
        assert_eq!(list_marks(2, 1), [("B8".into(), Square)]);
        assert_eq!([list_marks(0, 3), list_marks(1, 1), list_marks(2, 2)].concat(), []);
        assert_eq!(parse(&problem.sgf()), problem);
    }

    #[test]
    fn a_variation_may_have_1000_moves() {
        let make_tree = |count: usize| format!("(;SZ[9]AB[aa];B[cc]{}C[RIGHT])", ";W[]".repeat(count - 1));
        let problem = parse(&make_tree(1000));
        assert_eq!(problem.lines[0].moves.len(), 1000);
        assert_eq!(parse(&problem.sgf()), problem);
        assert_eq!(parse_problem(&make_tree(1001)).unwrap_err(), SgfError::VariationTooLong);
    }

    #[test]
    fn the_opponents_objective_is_ignored() {
        let get_objective = |comment| parse(&format!("(;SZ[9]AB[aa]C[{comment}];B[dd]C[+])")).get_objective_text();
        assert_eq!(
            ["Black to play and kill", "Do not allow White to live"].map(get_objective),
            ["Black to kill", "Black to play"]
        );
    }

    #[test]
    fn every_variation_is_validated() {
        let check = |text| parse(text).validate().unwrap_err().to_string();
        assert_eq!(check("(;SZ[9]AB[aa](;W[bb]C[+])(;W[cc];B[aa]))"), "in variation 2, move 2, A9, is occupied");
        assert!(check("(;SZ[9]AB[aa];W[bb])").starts_with("it has no marked solution"));
    }
}
