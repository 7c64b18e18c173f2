use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use plyglass_formats::encode_parquet;
use plyglass_pipeline::{Replanner, finish_sweep, plan_sweep};
use plyglass_report::{sweep, tactics};
use plyglass_runs::{SweepSpec, TacticsSpec, bundled};

use crate::checkpoints::Source;
use crate::eval_options::PuzzleOptions;
use crate::files::{file_name, write_atomic};
use crate::options::{DeviceOptions, OutputOptions, PrecisionChoice};
use crate::run_directory::SavedRun;
use crate::table::escape_control_characters;

#[derive(Args)]
pub struct Arguments {
    /// Directories of checkpoints, Hub addresses or bundled names
    #[arg(long, value_name = "MODEL", num_args = 1.., default_value = bundled::MODELS[0].name)]
    model: Vec<PathBuf>,
    /// A notation.json, config.json or vocab.json to use with each
    #[arg(long, value_name = "FILE")]
    with: Vec<PathBuf>,
    /// One for all: auto takes f32 if int8 distorts any checkpoint
    #[arg(long, value_enum, default_value = "auto")]
    precision: PrecisionChoice,
    /// A directory that is ready to upload to the Hub. A later command resumes it, and computes only new checkpoints
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    puzzles: PuzzleOptions,
}

/// Removes the metrics files that an earlier command numbered differently, before a checkpoint was added.
fn remove_renumbered_metrics(output_directory: &Path, spec: &SweepSpec) -> Result<()> {
    let current_paths = sweep::list_metrics_paths(spec);
    for entry in fs::read_dir(output_directory.join(sweep::METRICS_DIRECTORY))? {
        let path = entry?.path();
        let name = format!("{}/{}", sweep::METRICS_DIRECTORY, file_name(&path));
        let is_same_checkpoint = |current: &String| {
            current.split_once('-').map(|parts| parts.1) == name.split_once('-').map(|parts| parts.1)
        };
        let is_numbered = file_name(&path).starts_with(|character: char| character.is_ascii_digit());
        if is_numbered && !current_paths.contains(&name) && current_paths.iter().any(is_same_checkpoint) {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let host = self.device.create_host();
        let request = self.puzzles.create_request(self.precision, &self.device);
        let puzzles = self.puzzles.get_files();
        let sources =
            self.model.iter().map(|given| Source::all(given, &self.with)).collect::<Result<Vec<_>>>()?.concat();
        let (run, sources) = pollster::block_on(plan_sweep(&host, sources, &puzzles, &request, |_| {}))?;
        let hashes: Vec<_> = run.spec.checkpoints.iter().map(|spec| spec.model.sha256.clone()).collect();
        let mut saved = SavedRun::open(run, self.out.as_deref())?;
        // The directory may hold checkpoints that this command was not given.
        let find_source =
            |spec: &TacticsSpec| Some(sources[hashes.iter().position(|hash| *hash == spec.model.sha256)?].clone());
        let replanner = Replanner::new(
            &host,
            saved.run.spec.checkpoints.iter().map(find_source).collect(),
            &puzzles,
            request.device,
        );
        let print_checkpoint = |spec: &TacticsSpec| eprintln!("{}", escape_control_characters(&spec.model.name));
        // The reports are written even if a checkpoint was deleted before it finished, as it never will.
        let outcome = pollster::block_on(finish_sweep(replanner, &mut saved, print_checkpoint));
        let run = saved.finish()?;
        if let Some(out) = &self.out {
            remove_renumbered_metrics(out, &run.spec)?;
            let parts = run.parts();
            let parquet = encode_parquet(parts.iter().flat_map(tactics::iter_trace_rows))?;
            write_atomic(&out.join("traces.parquet"), parquet)?;
        }
        outcome?;
        self.output.with_directory(self.out.as_deref()).print_run(&run, run.to_link())
    }
}
