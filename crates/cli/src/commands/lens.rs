use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use plyglass_eval::tactics::Settings;
use plyglass_games::Puzzle;
use plyglass_interpret::LensSummary;
use plyglass_pipeline::Host;
use plyglass_report::lens::create_document;
use plyglass_runs::{PuzzleRequirements, bundled};
use pollster::block_on;

use crate::host::PuzzleFiles;
use crate::interpreter::load_interpreter;
use crate::options::{DeviceChoice, DeviceOptions, ModelSource, OutputOptions, SelectionOptions};
use crate::parallel::run_jobs_in_order;
use crate::progress::show_progress_bar;
use crate::table::print_exclusions;

#[derive(Args)]
#[command(mut_arg("site", |argument| argument.hide(true)))]
pub struct Arguments {
    #[command(flatten)]
    model: ModelSource,
    /// Puzzle files, a Hub data set's address or a bundled name
    #[arg(long, value_name = "FILE", num_args = 1.., default_value = bundled::PUZZLES[0].name)]
    puzzles: Vec<PathBuf>,
    #[command(flatten)]
    selection: SelectionOptions,
    /// How many segments an HRM runs [default: twice its halt_max_steps]
    #[arg(long, value_name = "N")]
    segments: Option<usize>,
    /// [default: every core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    output: OutputOptions,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let (loaded, interpreter) = load_interpreter(&self.model)?;
        let card = &loaded.model.card;
        ensure!(!card.is_reasoning(), "this model reasons before it moves, so one pass does not hold its answer");
        let mut settings = Settings::default();
        settings.sampling.segments = self.segments.or(LensSummary::get_default_segments(card.segments));
        settings.check()?;
        let device = DeviceOptions { device: DeviceChoice::Cpu, threads: self.threads };
        let files = PuzzleFiles { paths: self.puzzles, expected_sha256: None };
        let requirements = PuzzleRequirements::for_models(vec![card.clone()], settings);
        let list = block_on(device.create_host().read_puzzles(&files, &self.selection.selection(), &requirements))?;
        print_exclusions(&list.manifest, 5);

        let progress = show_progress_bar(0, list.puzzles.len(), "puzzles");
        let mut scores = Vec::new();
        let score_puzzle =
            |(): &mut (), _, puzzle: &Puzzle| Ok(block_on(interpreter.score_stages(puzzle, settings.sampling))?);
        run_jobs_in_order(
            device.threads(),
            &list.puzzles,
            || Ok(()),
            score_puzzle,
            |stages| {
                progress.inc(1);
                scores.push(stages);
                Ok(ControlFlow::Continue(()))
            },
        )?;
        progress.finish_and_clear();
        let summary = LensSummary::new(loaded.artifact.name.clone(), list.artifact.name, card.segments, &scores)
            .context("no puzzle was selected")?;
        self.output.print_result(&create_document(&summary), &summary, None)
    }
}
