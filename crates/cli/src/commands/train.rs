use std::fs::OpenOptions;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use plyglass_formats::InputFile;
use plyglass_runs::ModelFiles;
use plyglass_train::{Budget, Plan, has_real_gpu, open_start, train};
use serde_json::json;

use crate::checkpoints::Source;
use crate::files::{read_optional, write_atomic};
use crate::options::{DeviceChoice, DeviceOptions};
use crate::run_directory::lock_directory;
use crate::training_data::{DataOptions, TrainingData};

const DESCRIPTION_FILE: &str = "training.json";

#[derive(Args)]
#[command(group = clap::ArgGroup::new("budget").required(true))]
pub struct Arguments {
    #[command(flatten)]
    data: DataOptions,
    /// Begin with the weights of a checkpoint that has the recipe's notation and [model]
    #[arg(long, value_name = "MODEL")]
    from: Option<PathBuf>,
    #[arg(long, value_name = "N", group = "budget")]
    steps: Option<NonZeroUsize>,
    #[arg(long, value_name = "M", group = "budget")]
    minutes: Option<f64>,
    /// How many step_N directories to write: one at the end, one at a quarter of that, and so on
    #[arg(long, value_name = "N", default_value = "3", value_parser = clap::value_parser!(u8).range(1..=10))]
    checkpoints: u8,
    /// The same command resumes an interrupted run
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    device: DeviceOptions,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        ensure!(self.minutes.is_none_or(|minutes| minutes > 0.0), "--minutes must be above 0");
        let budget = self
            .steps
            .map_or(Budget::Seconds(self.minutes.unwrap_or_default() * 60.0), |steps| Budget::Steps(steps.get()));
        rayon::ThreadPoolBuilder::new().num_threads(self.device.threads()).build_global()?;

        let recipe = self.data.recipe()?;
        let start_files = self.from.as_deref().map(|given| Source::one(given, &[])?.read()).transpose()?;
        let start_files = start_files.map(ModelFiles::read_into_memory).transpose()?;
        let start = start_files.as_ref().map(|files| open_start(&recipe, files)).transpose();
        let start = start.context("cannot start from the checkpoint of --from")?;
        let TrainingData { corpus, files: [games, puzzles, held_out] } = self.data.read(&recipe)?;
        let entries = |files: Vec<InputFile>| files.iter().map(InputFile::entry).collect::<Vec<_>>();
        let mut description = json!({
            "format": 1, "recipe": recipe, "budget": budget, "checkpoints": self.checkpoints,
            "games": entries(games), "puzzles": entries(puzzles), "held_out": entries(held_out),
            "games_kept": corpus.games.len(), "puzzles_kept": corpus.solutions.len(), "left_out": corpus.left_out,
        });
        if let Some(files) = &start_files {
            description["from_sha256"] = files.compute_sha256()?.into();
        }
        let description = serde_json::to_string_pretty(&description)? + "\n";
        let _lock = lock_directory(&self.out, DESCRIPTION_FILE)?;
        let path = self.out.join(DESCRIPTION_FILE);
        let is_same_run = read_optional(&path)?.is_none_or(|stored| stored == description);
        ensure!(
            is_same_run,
            "{} holds a run with another recipe, start, budget or data: choose another --out",
            self.out.display()
        );
        write_atomic(&path, &description)?;

        let on_gpu =
            self.device.device == DeviceChoice::Gpu || self.device.device == DeviceChoice::Auto && has_real_gpu();
        if on_gpu {
            eprintln!("Tuning the GPU's kernels, which takes minutes. --device cpu starts at once.");
        }
        let plan = Plan {
            recipe: &recipe,
            start: start.as_ref(),
            budget,
            checkpoints: self.checkpoints.into(),
            on_gpu,
            out: &self.out,
        };
        let log_path = self.out.join("log.jsonl");
        let describe_error = || format!("cannot write {}", log_path.display());
        let mut log = OpenOptions::new().create(true).append(true).open(&log_path).with_context(describe_error)?;
        train(&plan, corpus, |line| {
            eprintln!(
                "step {:>7}  {:>6.0} s  {:>9.0} tokens/s  loss {:.4}  validation {:.4}",
                line.step, line.seconds, line.tokens_per_second, line.training_loss, line.validation_loss,
            );
            writeln!(log, "{}", serde_json::to_string(line)?).with_context(describe_error)
        })
    }
}
