//! Results for people, on standard error. Standard output is for the link or the JSON.

use std::io::{self, ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};
use console::{Alignment, Term, measure_text_width, pad_str, style};
use plyglass_report::{Block, CONDITIONS_TITLE, Cell, Document, Properties, Table, UNITS_NOTE, wrap_text};
use plyglass_runs::Manifest;

const MAX_LINE_WIDTH: usize = 100;
const COLUMN_GAP: usize = 2;
/// More definitions would scroll the figures out of view.
const MAX_TERM_COUNT: usize = 5;

/// Writes to standard output. A reader that has gone is no error, so the command's exit status stays its own.
pub fn print_line(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Text from a file must not reach a terminal as control codes.
pub fn escape_control_characters(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n', "\u{fffd}")
}

/// Lines in a file or a pipe are never broken, so that they can be searched.
fn get_line_width() -> usize {
    if !io::stderr().is_terminal() {
        return usize::MAX;
    }
    Term::stderr().size_checked().map_or(80, |(_, column_count)| usize::from(column_count).clamp(40, MAX_LINE_WIDTH))
}

fn wrap_line(text: &str, width: usize) -> Vec<String> {
    let text = escape_control_characters(text);
    if measure_text_width(&text) <= width {
        return vec![text];
    }
    wrap_text(&text, width as f64, &|text| measure_text_width(text) as f64)
}

fn format_properties(properties: &Properties) -> Vec<String> {
    let line_width = get_line_width();
    let label_widths = properties.iter().map(|(label, _)| measure_text_width(label));
    let label_width = label_widths.max().unwrap_or(0).min(200).min(line_width / 2);
    let mut lines = Vec::new();
    for (label, value) in properties {
        let labels = wrap_line(label, label_width);
        let values = wrap_line(value, line_width - label_width - COLUMN_GAP);
        for index in 0..labels.len().max(values.len()) {
            let [label, value] = [&labels, &values].map(|parts| parts.get(index).map_or("", String::as_str));
            lines.push(format!("{}{value}", pad_str(label, label_width + COLUMN_GAP, Alignment::Left, None)));
        }
    }
    lines
}

pub fn print_properties(properties: &Properties) {
    eprintln!("{}\n", format_properties(properties).join("\n"));
}

/// Each saves width over the one before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum TableStyle {
    Plain,
    WrappedHeaders,
    IntervalsUnderValues,
}

/// The lines of a column's header and of each of its cells, all of one width.
struct Column {
    cells: Vec<Vec<String>>,
    width: usize,
    alignment: Alignment,
}

impl Column {
    /// Text wraps at `max_width`.
    fn new(table: &Table, index: usize, max_width: usize, table_style: TableStyle) -> Self {
        let measure_lines = |cells: &[Vec<String>]| cells.iter().flatten().map(|line| measure_text_width(line)).max();
        let format_cell = |cell: &Cell| match cell.format_parts() {
            (value, Some(interval)) if table_style == TableStyle::IntervalsUnderValues => {
                vec![escape_control_characters(&value), interval]
            }
            _ => wrap_line(&cell.to_string(), max_width),
        };
        let mut cells: Vec<_> = table.rows.iter().map(|row| format_cell(&row[index])).collect();
        let wraps_header = index > 0 && table_style >= TableStyle::WrappedHeaders;
        let name = &table.header[index];
        let min_width = name.split(' ').map(measure_text_width).chain(measure_lines(&cells)).max().unwrap_or(0);
        cells.insert(0, wrap_line(name, if wraps_header { min_width.min(max_width) } else { max_width }));
        let alignment = if table.is_text_column(index) { Alignment::Left } else { Alignment::Right };
        Self { width: measure_lines(&cells).unwrap_or(0).min(200), cells, alignment }
    }
}

fn measure_columns<'a>(columns: impl IntoIterator<Item = &'a Column>) -> usize {
    columns.into_iter().map(|column| column.width + COLUMN_GAP).sum::<usize>().saturating_sub(COLUMN_GAP)
}

fn print_columns(columns: &[&Column]) {
    for row_index in 0..columns[0].cells.len() {
        let line_count = columns.iter().map(|column| column.cells[row_index].len()).max().unwrap_or(0);
        for line_index in 0..line_count {
            let format_cell = |column: &&Column| {
                let text = column.cells[row_index].get(line_index).map_or("", String::as_str);
                pad_str(text, column.width, column.alignment, None).into_owned()
            };
            let line = columns.iter().map(format_cell).collect::<Vec<_>>().join(&" ".repeat(COLUMN_GAP));
            eprintln!("{}", line.trim_end());
        }
    }
    eprintln!();
}

/// A table that is wider than the terminal is printed in parts, each with the first column.
pub fn print_table(table: &Table) {
    let line_width = get_line_width();
    let list_columns = |table_style| -> Vec<_> {
        let max_width = line_width / 2 - COLUMN_GAP;
        (0..table.header.len()).map(|index| Column::new(table, index, max_width, table_style)).collect()
    };
    let mut columns = list_columns(TableStyle::Plain);
    for table_style in [TableStyle::WrappedHeaders, TableStyle::IntervalsUnderValues] {
        if measure_columns(&columns) > line_width {
            columns = list_columns(table_style);
        }
    }
    let Some((first, others)) = columns.split_first() else { return };
    let mut part = vec![first];
    for column in others {
        if part.len() > 1 && measure_columns(part.iter().copied().chain([column])) > line_width {
            print_columns(&part);
            part.truncate(1);
        }
        part.push(column);
    }
    print_columns(&part);
}

pub fn print_exclusions(manifest: &Manifest, shown: usize) {
    if manifest.excluded.is_empty() {
        return;
    }
    eprintln!("{} of {} rows excluded:", manifest.excluded.len(), manifest.rows_read);
    for exclusion in manifest.excluded.iter().take(shown) {
        eprintln!("  {}", wrap_line(&exclusion.to_string(), get_line_width() - 2).join("\n  "));
    }
    if manifest.excluded.len() > shown {
        eprintln!("  and more, listed in a run directory's benchmark_manifest.json");
    }
}

fn print_heading(text: &str) {
    eprintln!("{}", style(wrap_line(text, get_line_width()).join("\n")).for_stderr().bold());
}

/// Lines up the values, whatever the width of their intervals.
fn print_figures(figures: &[(String, Cell)]) {
    let parts: Vec<_> = figures.iter().map(|(_, cell)| cell.format_parts()).collect();
    let widths = parts.iter().filter(|(_, interval)| interval.is_some()).map(|(value, _)| value.chars().count());
    let width = widths.max().unwrap_or(0).min(200);
    let format_figure = |((label, _), (value, interval)): (&(String, Cell), (String, Option<String>))| {
        (label.clone(), format!("{value:>width$} {}", interval.unwrap_or_default()).trim_end().into())
    };
    print_properties(&figures.iter().zip(parts).map(format_figure).collect());
}

/// Defines the terms of the first block, which holds the headline figures.
fn print_terms(document: &Document) {
    let mut terms =
        Document { blocks: document.blocks.iter().take(1).cloned().collect(), ..Document::default() }.list_terms();
    terms.truncate(MAX_TERM_COUNT);
    if !terms.is_empty() {
        print_heading("Terms");
        eprintln!("{}\n", style(format_properties(&terms).join("\n")).for_stderr().dim());
    }
}

pub fn print_document(document: &Document) {
    let document = document.without_charts();
    eprintln!();
    print_heading(&document.title);
    eprintln!("{}\n", style(wrap_line(UNITS_NOTE, get_line_width()).join("\n")).for_stderr().dim());
    for (index, block) in document.blocks.iter().enumerate() {
        match block {
            Block::Heading(text) => print_heading(text),
            Block::Text(text) => {
                let is_continued = matches!(document.blocks.get(index + 1), Some(Block::Text(_)));
                eprintln!("{}{}", wrap_line(text, get_line_width()).join("\n"), if is_continued { "" } else { "\n" });
            }
            Block::Figures(figures) => print_figures(figures),
            Block::Properties(properties) => print_properties(properties),
            Block::Table(table) => print_table(table),
            Block::Conditions(conditions) => {
                print_heading(CONDITIONS_TITLE);
                print_properties(conditions);
            }
            Block::Chart(_) | Block::Link { .. } => {}
        }
    }
    if io::stderr().is_terminal() {
        print_terms(&document);
    }
}
