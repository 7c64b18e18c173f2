//! `eval --games`: a run on whole games.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use clap::Args;
use plyglass_pipeline::{GameSolver, WholeGamePlan};
use plyglass_report::whole_games::format_title;
use plyglass_runs::{Run, Selection, Shard, WholeGameSpec};
use pollster::block_on;

use crate::host::{CliHost, PuzzleFiles};
use crate::run_directory::SavedRun;
use crate::table::escape_control_characters;

#[derive(Args)]
pub struct GameOptions {
    /// Score every position of whole games instead of puzzles: PGN or table files, or the bundled `masters`
    ///
    /// --limit then counts games, and --min-rating and --max-rating apply to both players
    #[arg(long, value_name = "FILE", num_args = 1..)]
    #[arg(conflicts_with_all = ["puzzles", "theme", "first_move", "SettingsOptions", "PositionOptions"])]
    games: Vec<PathBuf>,
}

impl GameOptions {
    pub fn is_given(&self) -> bool {
        !self.games.is_empty()
    }

    /// Runs `shard` to its end, resuming it from `output_directory`.
    pub fn finish_run(
        &self,
        host: &CliHost,
        solver: GameSolver<CliHost>,
        selection: &Selection,
        shard: Shard,
        output_directory: Option<&Path>,
    ) -> Result<Run<WholeGameSpec>> {
        let started = Instant::now();
        let files = PuzzleFiles { paths: self.games.clone(), expected_sha256: None };
        let plan = block_on(WholeGamePlan::new(host, solver, &files, selection))?;
        eprintln!("{}", escape_control_characters(&format_title(&plan.spec)));
        if let Some(loaded) = plan.get_model() {
            loaded.print_preview()?;
        }
        let mut run = plan.create_run();
        run.spec.shard = shard;
        let mut saved = SavedRun::open(run, output_directory)?;
        let spec = saved.run.spec.clone();
        let remaining = saved.run.remaining();
        let remaining_count = remaining.len();
        block_on(plan.finish(host, &spec, remaining, &mut saved))?;
        let run = saved.finish()?;
        eprintln!("{remaining_count} games in {:.1} s", started.elapsed().as_secs_f64());
        Ok(run)
    }
}
