//! A document as a file: a report, its tables, or one of its charts.
//!
//! ```
//! use plyglass_report::export::{ExportRequest, Format};
//! use plyglass_report::{Block, Cell, Document};
//!
//! let figures = Block::Figures(vec![("pass@1".into(), Cell::Percent(0.5))]);
//! let document = Document { title: "A run".into(), blocks: vec![figures] };
//! let csv = ExportRequest::from(Format::Csv).render(&document).unwrap();
//! assert_eq!(csv, b"\"Figure\",\"Value\"\r\n\"pass@1\",50\r\n");
//! ```

mod csv;
mod html;
mod latex;
mod markdown;
mod pdf;
mod tables;

use serde::{Deserialize, Serialize};
use thiserror::Error;

use self::tables::{CaptionedTable, list_tables};
use crate::{Chart, Document, Properties};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    Html,
    Markdown,
    Latex,
    Csv,
    Svg,
    Pdf,
}

impl Format {
    pub const ALL: [Self; 6] = [Self::Html, Self::Markdown, Self::Latex, Self::Csv, Self::Svg, Self::Pdf];

    pub fn get_extension(self) -> &'static str {
        match self {
            Self::Html => "html",
            Self::Markdown => "md",
            Self::Latex => "tex",
            Self::Csv => "csv",
            Self::Svg => "svg",
            Self::Pdf => "pdf",
        }
    }

    /// What a whole document becomes in this format.
    pub fn get_label(self) -> &'static str {
        match self {
            Self::Html => "HTML report",
            Self::Markdown => "Markdown",
            Self::Latex => "LaTeX tables",
            Self::Csv => "Table as CSV",
            Self::Svg => "Chart as SVG",
            Self::Pdf => "Chart as PDF",
        }
    }

    pub fn is_chart(self) -> bool {
        matches!(self, Self::Svg | Self::Pdf)
    }
}

#[derive(Clone, Debug, Error, PartialEq)]
pub enum ExportError {
    #[error("this result has no {kind}")]
    Missing { kind: &'static str },
    #[error("no {kind} has the number or title {selector:?}. This result has:{}", format_choices(.titles))]
    UnknownPart { kind: &'static str, selector: String, titles: Vec<String> },
}

fn format_choices(titles: &[String]) -> String {
    (1..).zip(titles).map(|(number, title)| format!("\n  {number}  {title}")).collect()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExportRequest {
    pub format: Format,
    /// One table or chart, by its number from 1 or by part of its title. CSV, SVG and PDF default to the first.
    pub selector: Option<String>,
    /// Leaves the title and the conditions out of a table or chart, for a paper that has its own caption.
    pub is_bare: bool,
}

impl From<Format> for ExportRequest {
    fn from(format: Format) -> Self {
        Self { format, selector: None, is_bare: false }
    }
}

/// A letter that a format has no glyph for. Distinct names stay distinct.
fn format_code_point(letter: char) -> String {
    format!("[U+{:04X}]", u32::from(letter))
}

impl ExportRequest {
    fn select<T>(&self, kind: &'static str, mut parts: Vec<T>, get_title: fn(&T) -> &str) -> Result<T, ExportError> {
        if parts.is_empty() {
            return Err(ExportError::Missing { kind });
        }
        let selector = self.selector.as_deref().unwrap_or("1");
        let index = match selector.parse::<usize>() {
            Ok(number) => number.checked_sub(1).filter(|&index| index < parts.len()),
            Err(_) => parts.iter().position(|part| get_title(part).to_lowercase().contains(&selector.to_lowercase())),
        };
        let Some(index) = index else {
            let titles = parts.iter().map(|part| get_title(part).into()).collect();
            return Err(ExportError::UnknownPart { kind, selector: selector.into(), titles });
        };
        Ok(parts.swap_remove(index))
    }

    fn select_table(&self, document: &Document) -> Result<CaptionedTable, ExportError> {
        self.select("table", list_tables(document), |table| &table.caption)
    }

    fn select_tables(&self, document: &Document) -> Result<Vec<CaptionedTable>, ExportError> {
        let selected = self.select_table(document)?;
        Ok(if self.selector.is_some() { vec![selected] } else { list_tables(document) })
    }

    fn select_chart(&self, document: &Document) -> Result<Chart, ExportError> {
        let mut chart = self.select("chart", document.list_charts().collect(), |chart| &chart.title)?.clone();
        if self.is_bare {
            chart.title.clear();
        }
        Ok(chart)
    }

    pub fn render(&self, document: &Document) -> Result<Vec<u8>, ExportError> {
        let conditions = if self.is_bare { Properties::new() } else { document.list_conditions() };
        let text = match self.format {
            Format::Html => html::format_document(document),
            Format::Markdown if self.selector.is_none() && !self.is_bare => markdown::format_document(document),
            Format::Markdown => markdown::format_tables(&self.select_tables(document)?, &conditions),
            Format::Latex => latex::format_tables(&self.select_tables(document)?, (!self.is_bare).then_some(document)),
            Format::Csv => csv::format_table(&self.select_table(document)?.table, &conditions),
            Format::Svg => self.select_chart(document)?.to_captioned_svg(&conditions),
            Format::Pdf => return Ok(pdf::write_chart(self.select_chart(document)?, conditions)),
        };
        Ok(text.into())
    }
}
