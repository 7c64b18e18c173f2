use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use plyglass_eval::tactics::Metric;
use plyglass_pipeline::{SuiteInputs, SuiteRequest, plan_suite};
use plyglass_runs::{Shard, ShardedSpec, SolverSpec, TacticsSpec};
use pollster::block_on;

use crate::config_file::read_config_file;
use crate::eval_options::PuzzleOptions;
use crate::host::PuzzleFiles;
use crate::options::{DeviceOptions, OutputOptions, PrecisionChoice};
use crate::run_directory::SavedRun;
use crate::solver_list::{SolverEntries, SolverListOptions, wrap_external};
use crate::solvers::ExternalSolver;
use crate::table::escape_control_characters;

#[derive(Args)]
#[command(mut_arg("puzzles", |argument| {
    argument.help("Puzzle sets: each a file, a directory, a Hub data set's address or a bundled name")
}))]
#[command(mut_arg("samples", |argument| argument.help("Samples for each puzzle. An engine gets 1 [default: 16]")))]
pub struct Arguments {
    /// A TOML file whose keys are these flags, or `bundled`. Flags replace its values, and extend its lists
    file: Option<PathBuf>,
    /// The run directory. A later command resumes it, and computes only the solvers and sets that it adds
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// A table for each of these keys of summary.json, such as pass@16, whole_line, puzzle_elo or log_loss
    #[arg(long, alias = "metrics", value_name = "KEY", num_args = 1.., default_value = "pass@1")]
    metric: Vec<Metric>,
    /// Leave out the random mover, which is otherwise added as a baseline
    #[arg(long, conflicts_with = "random")]
    no_baseline: bool,
    #[arg(long, value_enum, default_value = "auto")]
    precision: PrecisionChoice,
    /// Run only the I-th of N parts of every cell, counting from 1
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,
    #[command(flatten)]
    device: DeviceOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    puzzles: PuzzleOptions,
    #[command(flatten)]
    solvers: SolverListOptions,
}

fn print_cell(cell: &TacticsSpec) {
    eprintln!("{}", escape_control_characters(&format!("{} on {}", cell.model.name, cell.puzzles.name)));
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let Some(path) = &self.file else { return self.run_with(SolverEntries::default()) };
        let (arguments, entries) = read_config_file::<Self>(path)?;
        arguments.run_with(entries)
    }

    fn run_with(self, entries: SolverEntries) -> Result<()> {
        let host = self.device.create_host();
        let mut solvers = self.solvers.list_solvers(entries)?;
        let has_added_baseline = !self.solvers.random && !self.no_baseline;
        solvers.extend(has_added_baseline.then(|| wrap_external(ExternalSolver::Random)));
        let to_set = |path| PuzzleFiles { paths: vec![path], expected_sha256: None };
        let sets: Vec<_> = self.puzzles.get_files().paths.into_iter().map(to_set).collect();
        let evaluation = self.puzzles.create_request(self.precision, &self.device);
        let mut request = SuiteRequest { evaluation, metrics: Vec::new() };
        for metric in &self.metric {
            request.metrics.retain(|other| other != metric);
            request.metrics.push(*metric);
        }
        let mut planned = block_on(plan_suite(&host, &solvers, &Vec::from_iter(&sets), &request, |_| {}))?;
        planned.spec.has_added_baseline = has_added_baseline;
        planned.spec.set_shard(self.shard);
        let given = planned.spec.clone();
        let mut saved = SavedRun::open(planned, self.out.as_deref())?;

        // The directory may hold solvers and sets that this command was not given.
        let find_solver =
            |solver: &SolverSpec| Some(solvers[given.solvers.iter().position(|other| other == solver)?].clone());
        let find_set = |set| Some(&sets[given.sets.iter().position(|other| other == set)?]);
        let inputs = SuiteInputs {
            host: &host,
            solvers: saved.run.spec.solvers.iter().map(find_solver).collect(),
            sets: saved.run.spec.sets.iter().map(find_set).collect(),
            device: request.evaluation.device,
        };
        let outcome = block_on(inputs.finish_suite(&mut saved, print_cell));
        let run = saved.finish()?;
        self.output.with_directory(self.out.as_deref()).print_run(&run, run.to_link())?;
        ensure!(run.spec.cells.iter().any(|cell| cell.get_run().is_some()), "no solver can run on any of these sets");
        Ok(outcome?)
    }
}
