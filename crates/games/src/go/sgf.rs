//! Writing a problem as SGF, and the comments that mark a solution.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::{Line, Mark, MarkSymbol, Objective, Problem};

/// Whether a comment has `RIGHT` anywhere, `Correct` as its first word or after "also", or a leading `+`.
pub fn is_solution_comment(comment: &str) -> bool {
    let lowercase = comment.to_lowercase();
    let mut clauses = lowercase.split(['.', '!', ',', ':', '\n']);
    let clause = clauses.find(|clause| clause.contains(char::is_alphabetic)).unwrap_or_default();
    let words: Vec<_> =
        clause.split(|character: char| !character.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    let has_right = comment.match_indices("RIGHT").any(|(index, _)| {
        !comment[..index].trim_end().to_lowercase().ends_with("not") && !comment[..index].ends_with(char::is_uppercase)
    });
    // `+2.5` is a score.
    let has_plus = comment.strip_prefix('+').is_some_and(|rest| !rest.trim_start().starts_with(char::is_numeric));
    // "Correct move is at A" is a comment on a wrong line.
    let names_another_move = words.iter().any(|word| ["is", "was", "would"].contains(word));
    has_right
        || has_plus
        || lowercase.trim_end_matches(['.', '!']) == "right"
        || !names_another_move && matches!(words[..], ["correct", ..] | ["also", "correct", ..])
}

impl Problem {
    pub fn sgf(&self) -> String {
        let name = escape_value(&self.id);
        let player = get_colour_letter(self.white_to_move);
        let mut text = format!("(;GM[1]FF[4]CA[UTF-8]SZ[{}]GN[{name}]PL[{player}]", self.size);
        for (property, stones) in [("AB", &self.black), ("AW", &self.white)] {
            if !stones.is_empty() {
                text += property;
                text.extend(stones.iter().map(|&point| format!("[{}]", String::from(point))));
            }
        }
        write_comment(&mut text, &self.format_root_comment());
        write_marks(&mut text, self.get_node_marks(0, 0));
        write_variations(&mut text, self, &self.lines, 0, 0);
        text + ")\n"
    }

    fn format_root_comment(&self) -> String {
        // The author's text may name another objective than an edited label does, so the label is explicit.
        let objective = (!self.comment.is_empty()).then(|| self.objective.map_or("none", Objective::word));
        let labels = [("Objective", objective), ("Rating", self.rating.as_deref()), ("Subset", self.subset.as_deref())];
        let mut lines = vec![self.get_objective_text() + "."];
        lines.extend(labels.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}", value?))));
        if !self.comment.is_empty() {
            lines.push(self.comment.clone());
        }
        lines.join("\n")
    }
}

fn get_colour_letter(is_white: bool) -> char {
    if is_white { 'W' } else { 'B' }
}

fn escape_value(text: &str) -> String {
    text.replace('\\', "\\\\").replace(']', "\\]")
}

fn write_comment(text: &mut String, comment: &str) {
    if !comment.is_empty() {
        write!(text, "C[{}]", escape_value(comment)).expect("writing to a String cannot fail");
    }
}

fn write_marks(text: &mut String, marks: &[Mark]) {
    let mut values = BTreeMap::<_, String>::new();
    for Mark { point, symbol, .. } in marks {
        let (property, label) = match symbol {
            MarkSymbol::Label(label) => ("LB", format!(":{}", escape_value(label).replace(':', "\\:"))),
            MarkSymbol::Triangle => ("TR", String::new()),
            MarkSymbol::Square => ("SQ", String::new()),
            MarkSymbol::Circle => ("CR", String::new()),
            MarkSymbol::Cross => ("MA", String::new()),
        };
        *values.entry(property).or_default() += &format!("[{}{label}]", String::from(*point));
    }
    text.extend(values.into_iter().map(|(property, values)| property.to_owned() + &values));
}

/// The comments of `lines` on their shared move at `move_index`, with a mark if a solution ends there.
fn merge_comments(lines: &[Line], move_index: usize) -> String {
    let mut comments = Vec::new();
    let mut is_solution = false;
    for line in lines {
        let is_last_move = line.moves.len() == move_index + 1;
        is_solution |= is_last_move && line.is_right;
        let earlier = line.move_comments.iter().filter(|(index, _)| *index == move_index).map(|(_, text)| text);
        for comment in earlier.chain(is_last_move.then_some(&line.comment)) {
            if !comment.is_empty() && !comments.contains(&comment.as_str()) {
                comments.push(comment.as_str());
            }
        }
    }
    if is_solution && !is_solution_comment(&comments.join("\n")) {
        comments.insert(0, "RIGHT");
    }
    comments.join("\n")
}

/// `lines` share their first `depth` moves, and those that share more are adjacent. The first of them has the index
/// `first_index` in `problem`.
fn write_variations(text: &mut String, problem: &Problem, lines: &[Line], first_index: usize, depth: usize) {
    let mut next_index = first_index;
    for branch in lines.chunk_by(|a, b| a.moves.get(depth) == b.moves.get(depth)) {
        let line_index = next_index;
        next_index += branch.len();
        let Some(stone) = branch[0].moves.get(depth) else { continue };
        let point = stone.point.map(String::from).unwrap_or_default();
        write!(text, "(;{}[{point}]", get_colour_letter(stone.is_white)).expect("writing to a String cannot fail");
        write_comment(text, &merge_comments(branch, depth));
        write_marks(text, problem.get_node_marks(line_index, depth + 1));
        write_variations(text, problem, branch, line_index, depth + 1);
        text.push(')');
    }
}

#[test]
fn only_a_real_mark_counts() {
    for comment in ["Yeye.RIGHT", "Correct!", "Also correct. Or A", "CORRECT\n\nWell done", "+", "+Dead", "right"] {
        assert!(is_solution_comment(comment), "{comment}");
    }
    for comment in
        ["Incorrect", "Not correct", "Correct move is at A", "NOT RIGHT", "B+2", "+2", "On the right", "COPYRIGHT"]
    {
        assert!(!is_solution_comment(comment), "{comment}");
    }
}
