use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use plyglass_report::comparison::{create_document, create_summary};
use plyglass_runs::Comparison;

use crate::export_options::ExportOptions;
use crate::options::OutputOptions;
use crate::run_directory::read_run;
use crate::table::escape_control_characters;

#[derive(Args)]
pub struct Arguments {
    /// A tactics run's directory
    a: PathBuf,
    /// Another, on some of the same puzzles
    b: PathBuf,
    /// Test whether scored traces came from the other run's checkpoint, even if they name another model
    #[arg(long)]
    audit: bool,
    /// Also write the comparison to a new file: .html, .md, .tex, .csv, .svg or .pdf
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    export: ExportOptions,
    #[command(flatten)]
    output: OutputOptions,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let first = read_run(&self.a)?;
        let second = read_run(&self.b)?;
        let comparison = Comparison::new(&first, &second);
        ensure!(!comparison.pairs.is_empty(), "these runs have no puzzle in common");
        for (side, path) in [("A", &self.a), ("B", &self.b)] {
            eprintln!("{side} is {}", escape_control_characters(&path.to_string_lossy()));
        }
        let mut document = create_document(&comparison, self.audit || comparison.has_related_traces());
        let link = comparison.to_link();
        if let Some(path) = &self.out {
            if let Ok(url) = link.clone().and_then(|link| link.to_url(&self.output.site)) {
                document.add_link("this comparison", url);
            }
            self.export.write_document(&document, path)?;
        }
        let summary = self.output.json.then(|| create_summary(&comparison));
        self.output.print_result(&document, &summary, Some(link))
    }
}
