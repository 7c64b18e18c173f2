//! Tables whose cells keep their types, so that each output formats them in its own way.

use std::fmt;

use plyglass_eval::statistics::{Estimate, format_percent_value};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Cell {
    /// A figure that does not apply. It is never shown as zero.
    #[default]
    Absent,
    Text(String),
    Count(u64),
    /// A proportion, shown in percent.
    Percent(f64),
    /// A proportion with its interval, shown in percent.
    Estimate(Estimate),
    /// A difference of proportions with its interval. It has two decimals, as int8 often costs under a tenth of a point.
    Difference(Estimate),
    /// A number that is not a proportion.
    Number {
        value: f64,
        decimals: usize,
    },
    /// A number that is not a proportion, such as a rating, with its interval.
    Interval {
        estimate: Estimate,
        decimals: usize,
    },
    Cost {
        dollars: f64,
        is_upper_bound: bool,
    },
    /// `cell` with a footnote's `mark` after its value.
    Marked {
        cell: Box<Cell>,
        mark: String,
        is_bold: bool,
    },
}

impl Cell {
    /// Returns the text of the value, and that of its interval if it has one.
    pub fn format_parts(&self) -> (String, Option<String>) {
        let format_estimate = |estimate: &Estimate, format: &dyn Fn(f64) -> String| {
            let [value, low, high] = estimate.to_array().map(format);
            (value, Some(format!("[{low}, {high}]")))
        };
        match self {
            Self::Absent => (String::new(), None),
            Self::Text(text) => (text.clone(), None),
            Self::Count(count) => (count.to_string(), None),
            Self::Percent(proportion) => (format_percent_value(*proportion), None),
            Self::Estimate(estimate) => format_estimate(estimate, &format_percent_value),
            // Adding zero turns −0 into 0.
            Self::Difference(estimate) => format_estimate(estimate, &|part| format!("{:+.2}", part * 100.0 + 0.0)),
            Self::Number { value, decimals } => (format!("{value:.decimals$}"), None),
            Self::Interval { estimate, decimals } => format_estimate(estimate, &|part| format!("{part:.decimals$}")),
            Self::Cost { dollars, is_upper_bound } => (format_dollars(*dollars, *is_upper_bound), None),
            Self::Marked { cell, mark, .. } => {
                let (value, interval) = cell.format_parts();
                (value + mark, interval)
            }
        }
    }

    /// As [`Self::format_parts`], for a figure that has no header to give its unit: `12.5%` and `10.0 to 15.4`.
    pub fn format_standalone_parts(&self) -> (String, Option<String>) {
        let (mut value, interval) = self.format_parts();
        value += match self {
            Self::Percent(_) | Self::Estimate(_) => "%",
            Self::Difference(_) => " pp",
            _ => "",
        };
        (value, interval.map(|interval| interval.trim_matches(['[', ']']).replace(", ", " to ")))
    }

    pub fn is_bold(&self) -> bool {
        matches!(self, Self::Marked { is_bold: true, .. })
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.format_parts() {
            (value, None) => formatter.write_str(&value),
            (value, Some(interval)) => write!(formatter, "{value} {interval}"),
        }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        if text.is_empty() { Self::Absent } else { Self::Text(text) }
    }
}

impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        Self::Count(count as u64)
    }
}

impl From<Option<Estimate>> for Cell {
    fn from(estimate: Option<Estimate>) -> Self {
        estimate.map_or(Self::Absent, Self::Estimate)
    }
}

/// Each row has a cell for each column of `header`. Its first cell names it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    pub(crate) fn with_header(columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { header: columns.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    /// Removes each column in which every cell is absent or a count of zero.
    pub(crate) fn remove_empty_columns(&mut self) {
        for column in (0..self.header.len()).rev() {
            if self.rows.iter().all(|row| matches!(row[column], Cell::Absent | Cell::Count(0))) {
                self.header.remove(column);
                for row in &mut self.rows {
                    row.remove(column);
                }
            }
        }
    }

    /// Whether a column is set left: the first, and any that has no number.
    pub fn is_text_column(&self, index: usize) -> bool {
        index == 0 || self.rows.iter().all(|row| matches!(row[index], Cell::Text(_) | Cell::Absent))
    }

    pub fn to_markdown(&self) -> String {
        let format_cell = |cell: &Cell| {
            let (value, interval) = cell.format_parts();
            let emphasis = if cell.is_bold() { "**" } else { "" };
            let interval = interval.map(|interval| format!(" {interval}")).unwrap_or_default();
            format!("{emphasis}{}{emphasis}{interval}", escape_markdown(&value))
        };
        let format_line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let mut markdown = format_line(self.header.iter().map(|name| escape_markdown(name)).collect());
        markdown.extend((0..self.header.len()).map(|index| if self.is_text_column(index) { "|---" } else { "|---:" }));
        markdown += "|\n";
        markdown.extend(self.rows.iter().map(|row| format_line(row.iter().map(format_cell).collect())));
        markdown
    }
}

pub(crate) fn escape_markdown(text: &str) -> String {
    let text = ['\\', '|', '*', '`']
        .into_iter()
        .fold(text.to_owned(), |text, symbol| text.replace(symbol, &format!("\\{symbol}")));
    text.replace(char::is_control, " ").replace('<', "&lt;").replace("](", "]\\(")
}

/// Quotes `text` for CSV, with a leading apostrophe where a spreadsheet would see a formula.
pub fn quote_csv_text(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("\"{guard}{}\"", text.replace('"', "\"\""))
}

pub fn format_dollars(cost: f64, is_upper_bound: bool) -> String {
    format!("{}${cost:.4}", if is_upper_bound { "at most " } else { "" })
}

#[test]
fn a_csv_cell_is_never_a_formula() {
    assert_eq!(["=1+\"2\"", "a,b"].map(quote_csv_text), ["\"'=1+\"\"2\"\"\"", "\"a,b\""]);
}

#[test]
fn a_name_that_looks_like_an_estimate_stays_text() {
    assert_eq!(Cell::from("model [1, 2]").format_parts(), ("model [1, 2]".into(), None));
}
