//! A table as CSV, with numbers as numbers and each interval's bounds in columns of their own.

use crate::properties::join_properties;
use crate::{Cell, Properties, Table, quote_csv_text};

/// What each of a cell's fields adds to its column's name.
const SUFFIXES: [&str; 4] = ["", " low", " high", " note"];

/// Nine decimals hide the rounding error of scaling to percent.
fn format_number(value: f64) -> String {
    if value.is_finite() { ((value * 1e9).round() / 1e9 + 0.0).to_string() } else { String::new() }
}

/// The value, the two bounds and a note: a mark, or text in a column of numbers. Each is empty if the cell lacks it.
fn list_fields(cell: &Cell, is_text_column: bool) -> [String; 4] {
    let mut fields: [String; 4] = Default::default();
    let numbers = match cell {
        Cell::Absent => vec![],
        Cell::Text(text) => {
            fields[if is_text_column { 0 } else { 3 }] = quote_csv_text(text);
            vec![]
        }
        Cell::Marked { cell, mark, .. } => {
            fields = list_fields(cell, is_text_column);
            let note = match &**cell {
                Cell::Text(text) if !is_text_column => format!("{text} {mark}"),
                _ => mark.clone(),
            };
            fields[3] = if note.is_empty() { note } else { quote_csv_text(note.trim_end()) };
            vec![]
        }
        Cell::Cost { dollars, is_upper_bound } => {
            fields[3] = if *is_upper_bound { quote_csv_text("at most") } else { String::new() };
            vec![*dollars]
        }
        Cell::Count(count) => vec![*count as f64],
        Cell::Number { value, .. } => vec![*value],
        Cell::Percent(proportion) => vec![proportion * 100.0],
        Cell::Estimate(estimate) | Cell::Difference(estimate) => estimate.to_array().map(|part| part * 100.0).into(),
        Cell::Interval { estimate, .. } => estimate.to_array().into(),
    };
    for (field, number) in fields.iter_mut().zip(numbers) {
        *field = format_number(number);
    }
    fields
}

/// Each row has the `conditions`, so that rows stay labelled when files are joined.
pub(super) fn format_table(table: &Table, conditions: &Properties) -> String {
    let mut lines = vec![Vec::new(); table.rows.len() + 1];
    for (column_index, name) in table.header.iter().enumerate() {
        let is_text_column = table.is_text_column(column_index);
        let cells: Vec<_> = table.rows.iter().map(|row| list_fields(&row[column_index], is_text_column)).collect();
        let name = name.replace(", [95% interval]", "").replace(" [95% interval]", "");
        for (field_index, suffix) in SUFFIXES.iter().enumerate() {
            if field_index == 0 || cells.iter().any(|fields| !fields[field_index].is_empty()) {
                lines[0].push(quote_csv_text(&format!("{name}{suffix}")));
                for (line, fields) in lines[1..].iter_mut().zip(&cells) {
                    line.push(fields[field_index].clone());
                }
            }
        }
    }
    if !conditions.is_empty() {
        let conditions = quote_csv_text(&join_properties(conditions));
        lines[0].push(quote_csv_text("conditions"));
        lines[1..].iter_mut().for_each(|line| line.push(conditions.clone()));
    }
    lines.iter().map(|line| line.join(",") + "\r\n").collect()
}

#[test]
fn bounds_and_marks_get_their_own_columns() {
    let estimate = plyglass_eval::statistics::Estimate { value: -0.07, low: -0.125, high: 0.0 };
    let marked = Cell::Marked { cell: Cell::Difference(estimate).into(), mark: "*".into(), is_bold: true };
    let mut table = Table::with_header(["Model", "Change"]);
    table.rows = vec![vec!["=a".into(), marked], vec!["b".into(), Cell::Absent]];
    let expected = "\"Model\",\"Change\",\"Change low\",\"Change high\",\"Change note\"\r\n\
                    \"'=a\",-7,-12.5,0,\"*\"\r\n\"b\",,,,\r\n";
    assert_eq!(format_table(&table, &Properties::new()), expected);
}

#[test]
fn a_mark_follows_a_one_sided_bound() {
    let marked = Cell::Marked { cell: Cell::from("≤ 812").into(), mark: "b".into(), is_bold: false };
    assert_eq!(list_fields(&marked, false)[3], "\"≤ 812 b\"");
}
