use std::io::{BufWriter, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use plyglass_engine::{Engine, label_positions};
use plyglass_eval::model::SeededRng;
use plyglass_formats::{for_each_puzzle, format_puzzle_line};
use plyglass_games::Game;
use plyglass_train::{Corpus, Positions};
use shakmaty::Chess;

use crate::files::{create_streamed, refuse_existing};
use crate::inputs::{read_files, read_puzzles};
use crate::options::EngineOptions;
use crate::parallel::run_jobs_in_order;
use crate::progress::show_progress_bar;

#[derive(Args)]
#[command(group = clap::ArgGroup::new("starts").required(true).multiple(true))]
pub struct Arguments {
    /// PGN files, plain or .zst. Play starts anywhere in a game
    #[arg(long, value_name = "FILE", num_args = 1.., group = "starts")]
    games: Vec<PathBuf>,
    /// Puzzle files or a bundled name. Play starts before the mistake that made a puzzle
    #[arg(long, value_name = "FILE", num_args = 1.., group = "starts")]
    puzzles: Vec<PathBuf>,
    /// A new file for `train --puzzles`, with a line of JSON for each position
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Stop after this many positions, or when every start has been used
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    count: usize,
    /// The nodes for each position
    #[arg(long, value_name = "N", default_value_t = 1500)]
    nodes: u64,
    #[command(flatten)]
    options: EngineOptions,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        refuse_existing(&self.out)?;
        let start_engine = || anyhow::Ok(Engine::start(&self.options.engine, &[], Duration::from_secs(600))?);
        start_engine().context(EngineOptions::ENGINE_HINT)?;
        let starts = self.list_start_positions()?;
        ensure!(!starts.is_empty(), "there are no games or puzzles to start from");

        let mut out = BufWriter::new(create_streamed(&self.out)?);
        let bar = show_progress_bar(0, self.count, "positions");
        let mut count = 0;
        let label = |engine: &mut Engine, index, start: &Chess| {
            Ok(label_positions(engine, start, index, self.options.seed, self.nodes)?)
        };
        run_jobs_in_order(self.options.threads(), &starts, start_engine, label, |puzzles| {
            for puzzle in puzzles.iter().take(self.count - count) {
                out.write_all(format_puzzle_line(puzzle).as_bytes())?;
                count += 1;
            }
            bar.set_position(count as u64);
            Ok(if count < self.count { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        out.flush()?;
        drop(bar);
        eprintln!("{count} positions in {}", self.out.display());
        Ok(())
    }

    /// One from each game and each puzzle, shuffled.
    fn list_start_positions(&self) -> Result<Vec<Chess>> {
        let mut rng = SeededRng::new(self.options.seed, "starts", 0);
        let games = Corpus::read(&read_files(&self.games)?, &[], 0, &Positions::default())?.games;
        let mut starts: Vec<Chess> =
            games.iter().map(|game| game.truncated(rng.sample_index(game.moves().len())).position().clone()).collect();
        for file in read_puzzles(&self.puzzles)?.1 {
            for_each_puzzle(&file, None, |_, row| {
                let before_mistake = |game: Game| game.truncated(game.moves().len().saturating_sub(1));
                starts.extend(row.map(|puzzle| before_mistake(puzzle.game).position().clone()));
                ControlFlow::Continue(())
            })?;
        }
        for last in (1..starts.len()).rev() {
            starts.swap(last, rng.sample_index(last + 1));
        }
        Ok(starts)
    }
}
