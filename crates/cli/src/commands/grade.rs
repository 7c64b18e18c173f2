use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use clap::Args;
use plyglass_engine::{EngineConfig, EngineSolver};
use plyglass_eval::tactics::{Grade, Grader, Record};
use plyglass_report::list_files;
use plyglass_runs::{Run, SPEC_FILE, TacticsSpec};

use crate::files::write_atomic;
use crate::options::{OutputOptions, resolve_thread_count};
use crate::parallel::run_jobs;
use crate::progress::show_progress_bar;
use crate::run_directory::{lock_directory, read_run};
use crate::solver_options::DEFAULT_TIMEOUT;

const MIN_SAVE_INTERVAL: Duration = Duration::from_secs(2);
/// A save rewrites every record, so the interval grows with its duration to keep the total time linear.
const SAVE_INTERVAL_FACTOR: u32 = 30;

#[derive(Args)]
pub struct Arguments {
    /// A tactics run's directory. The same command resumes an interrupted grading
    run: PathBuf,
    /// A UCI engine
    #[arg(long, value_name = "COMMAND", default_value = "stockfish")]
    engine: String,
    /// What follows `go`. A limit on nodes or depth gives the same grades every time
    #[arg(long, value_name = "LIMIT", default_value = "nodes 20000")]
    go: String,
    /// Replace the grades of another engine or limit
    #[arg(long)]
    overwrite: bool,
    /// How long the engine may take for one position
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TIMEOUT.as_secs())]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    /// [default: every core]
    #[arg(long, value_name = "N")]
    threads: Option<std::num::NonZeroUsize>,
    #[command(flatten)]
    output: OutputOptions,
}

impl Arguments {
    fn save_run(&self, run: &Run<TacticsSpec>) -> Result<()> {
        list_files(run).iter().try_for_each(|(name, contents)| write_atomic(&self.run.join(name), contents))
    }

    /// Grades the records that `grader` has not, and saves `run` at intervals and at the end, even after an error.
    fn grade_run(&self, run: &mut Run<TacticsSpec>, config: &EngineConfig, grader: &Grader) -> Result<()> {
        let pending: Vec<_> = run.records().filter(|record| record.get_grader() != Some(grader)).cloned().collect();
        let total_count = run.records().len();
        let bar = show_progress_bar(total_count - pending.len(), total_count, "puzzles");
        let create_worker = || {
            let mut engine = EngineSolver::new(config);
            move |record: Record| {
                let grade = engine.grade_record(&record, grader);
                Ok((record.index, grade.with_context(|| format!("on puzzle {}", record.puzzle.id))?))
            }
        };
        let mut next_save = Instant::now() + MIN_SAVE_INTERVAL;
        let take_grade = |output: Result<(usize, Grade)>| {
            let (index, grade) = output?;
            run.record_mut(index).expect("the index is a record's").grade = Some(grade);
            bar.inc(1);
            let save_start = Instant::now();
            if save_start >= next_save {
                self.save_run(run)?;
                next_save = Instant::now() + MIN_SAVE_INTERVAL.max(save_start.elapsed() * SAVE_INTERVAL_FACTOR);
            }
            Ok(ControlFlow::Continue(()))
        };
        let result = run_jobs(resolve_thread_count(self.threads), pending.into_iter(), create_worker, take_grade);
        self.save_run(run)?;
        result
    }

    pub fn run(self) -> Result<()> {
        // The first read rejects a path that is not a run before locking creates anything there.
        read_run::<TacticsSpec>(&self.run)?;
        let _lock = lock_directory(&self.run, SPEC_FILE)?;
        let mut run = read_run::<TacticsSpec>(&self.run)?;
        let config = EngineConfig {
            command: self.engine.clone(),
            options: Vec::new(),
            limit: self.go.clone(),
            timeout: Duration::from_secs(self.timeout),
        };
        let grader = Grader { engine: config.read_name()?, go: self.go.clone() };
        if let Some(Grader { engine, go }) =
            run.records().filter_map(Record::get_grader).find(|&other| *other != grader)
            && !self.overwrite
        {
            bail!("{} has grades by {engine} at go {go}: give --overwrite to replace them", self.run.display());
        }
        self.grade_run(&mut run, &config, &grader)?;
        self.output.with_directory(Some(&self.run)).print_run(&run, run.to_link())
    }
}
