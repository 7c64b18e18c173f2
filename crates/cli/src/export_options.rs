//! The options that choose what of a document goes into a file.

use std::path::Path;

use anyhow::{Result, ensure};
use clap::Args;
use plyglass_report::Document;
use plyglass_report::export::{ExportRequest, Format};

use crate::files::create_atomic;

#[derive(Args)]
pub struct ExportOptions {
    /// Write only one table, by its number or part of its title [default: the first]
    #[arg(long, value_name = "TABLE", num_args = 0..=1, default_missing_value = "1", requires = "out")]
    pub table: Option<String>,
    /// The chart to draw, by its number or part of its title [default: the first]
    #[arg(long, value_name = "CHART", requires = "out", conflicts_with = "table")]
    chart: Option<String>,
    /// Leave out the title and the conditions, for a paper that has its own caption
    #[arg(long, requires = "out")]
    no_caption: bool,
}

/// The lowercase extension of `path`.
pub fn get_extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

impl ExportOptions {
    pub fn is_default(&self) -> bool {
        self.table.is_none() && self.chart.is_none() && !self.no_caption
    }

    /// Refuses an option that the format of `path` would ignore.
    fn create_request(&self, path: &Path) -> Result<ExportRequest> {
        let extension = get_extension(path);
        let Some(format) = Format::ALL.into_iter().find(|format| format.get_extension() == extension) else {
            anyhow::bail!(
                "--out must end in .html, .md, .tex, .csv, .svg or .pdf, or for a run's traces in .parquet or .jsonl"
            );
        };
        ensure!(
            format != Format::Html || self.is_default(),
            "an .html report is whole: it takes no --table, --chart or --no-caption"
        );
        ensure!(self.table.is_none() || !format.is_chart(), "--table needs an --out that ends in .md, .tex or .csv");
        ensure!(self.chart.is_none() || format.is_chart(), "--chart needs an --out that ends in .svg or .pdf");
        Ok(ExportRequest { format, selector: self.table.clone().or(self.chart.clone()), is_bare: self.no_caption })
    }

    pub fn write_document(&self, document: &Document, path: &Path) -> Result<()> {
        create_atomic(path, &self.create_request(path)?.render(document)?)
    }
}
