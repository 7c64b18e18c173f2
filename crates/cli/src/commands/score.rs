use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use plyglass_formats::score_traces;
use plyglass_runs::{TraceColumns, bundled, sanitize_file_name};

use crate::inputs::{read_file, read_puzzles};
use crate::options::{OutputOptions, SelectionOptions};
use crate::run_directory::SavedRun;
use crate::table::escape_control_characters;

#[derive(Args)]
pub struct Arguments {
    /// Rows of puzzle_id and generated_text (a move or a whole line, in LAN, UCI or SAN), as Parquet, JSON or CSV
    traces: PathBuf,
    /// The column of puzzle ids [default: puzzle_id]
    #[arg(long, value_name = "NAME")]
    id_column: Option<String>,
    /// The column of samples [default: generated_text]
    #[arg(long, value_name = "NAME")]
    text_column: Option<String>,
    /// Puzzle files, or a bundled name
    #[arg(long, value_name = "FILE", num_args = 1.., default_value = bundled::PUZZLES[0].name)]
    puzzles: Vec<PathBuf>,
    /// The run directory. Traces of several checkpoints get a subdirectory each
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    selection: SelectionOptions,
    #[command(flatten)]
    output: OutputOptions,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let (artifact, files) = read_puzzles(&self.puzzles)?;
        let columns = TraceColumns { id: self.id_column, text: self.text_column };
        let runs = score_traces((&read_file(&self.traces)?, &columns), artifact, &files, &self.selection.selection())?;
        let is_single = runs.len() == 1;
        let mut directory_names = HashSet::new();
        for run in runs {
            eprintln!("{}", escape_control_characters(&run.spec.model.name));
            let mut directory_name = sanitize_file_name(&run.spec.model.name);
            // Distinct checkpoint names, such as `a/b` and `a-b`, can have the same safe form.
            if !directory_names.insert(directory_name.to_lowercase()) {
                directory_name = format!("{directory_name}-{:.8}", run.spec.model.sha256);
            }
            let out = self.out.as_ref().map(|out| if is_single { out.clone() } else { out.join(directory_name) });
            let run = SavedRun::open(run, out.as_deref())?.finish()?;
            self.output.with_directory(out.as_deref()).print_run(&run, run.to_link())?;
        }
        Ok(())
    }
}
