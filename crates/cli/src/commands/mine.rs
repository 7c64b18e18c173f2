use std::collections::HashSet;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use plyglass_engine::mining::{EngineAnalyzer, Features, RatingModel, find_puzzle};
use plyglass_formats::{PuzzleSet, format_puzzle_line};
use plyglass_games::{Bracket, Game, Puzzle, fen};
use plyglass_runs::{Selection, bundled};
use plyglass_train::{Corpus, Positions};

use crate::files::{create_streamed, refuse_existing};
use crate::inputs::{open_bundled_puzzles, read_files};
use crate::options::EngineOptions;
use crate::parallel::run_jobs_in_order;
use crate::progress::show_progress_bar;

#[derive(Args)]
pub struct Arguments {
    /// PGN files, plain or .zst
    #[arg(required = true, value_name = "FILE")]
    games: Vec<PathBuf>,
    /// A new file, with a line of JSON for each puzzle
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Stop after this many puzzles
    #[arg(long, value_name = "N", default_value_t = 1500)]
    count: usize,
    /// The nodes that prove each of the solver's moves
    #[arg(long, value_name = "N", default_value_t = 200_000)]
    nodes: u64,
    /// PGN files, such as a model's training games, whose games and positions must not be used
    #[arg(long, value_name = "FILE", num_args = 1..)]
    not_in: Vec<PathBuf>,
    /// How many of the bundled rated puzzles the estimate is fitted to. A fifth of them measure its error
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = clap::value_parser!(u32).range(100..))]
    rated: u32,
    #[command(flatten)]
    options: EngineOptions,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        refuse_existing(&self.out)?;
        EngineAnalyzer::start(&self.options.engine, self.nodes).context(EngineOptions::ENGINE_HINT)?;
        let read = |paths| Corpus::read(&read_files(paths)?, &[], 0, &Positions::default());
        let corpus = read(&self.games)?;
        let excluded = Positions::of_corpus(&read(&self.not_in)?);
        eprintln!("{} games; {} more could not be read", corpus.games.len(), corpus.left_out.unreadable);
        ensure!(!corpus.games.is_empty(), "there are no games from the standard start to search");
        let ratings = self.fit_ratings()?;

        let mut out = create_streamed(&self.out)?;
        let bar = show_progress_bar(0, self.count, "puzzles");
        let mut seen = HashSet::new();
        let mine = |analyzer: &mut EngineAnalyzer, game: &Game| {
            let Some(puzzle) = find_puzzle(analyzer, game, |position| excluded.contains(position), self.options.seed)?
            else {
                return Ok(None);
            };
            let rating = (ratings.estimate(&Features::of(analyzer, &puzzle)?) / 10.0).round() as u32 * 10;
            Ok(Some(Puzzle { rating: Some(rating), bracket: Some(Bracket::of_rating(rating)), ..puzzle }))
        };
        self.analyse(&corpus.games, mine, |found| {
            if let Some(puzzle) =
                found.filter(|puzzle| seen.len() < self.count && seen.insert(fen(puzzle.game.position())))
            {
                out.write_all(format_puzzle_line(&puzzle).as_bytes())?;
                bar.inc(1);
            }
            Ok(if seen.len() < self.count { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        drop(bar);
        eprintln!("{} puzzles in {}", seen.len(), self.out.display());
        Ok(())
    }

    fn fit_ratings(&self) -> Result<RatingModel> {
        let file = open_bundled_puzzles(bundled::find(bundled::PUZZLES, "lichess").expect("it is bundled"));
        let rated = PuzzleSet::read(&[file], &Selection::first(self.rated as usize), |_| Ok(()))?.puzzles;
        let bar = show_progress_bar(0, rated.len(), "rated puzzles");
        let mut examples = Vec::new();
        self.analyse(
            &rated,
            |analyzer, puzzle| Ok((Features::of(analyzer, puzzle)?, puzzle.rating.unwrap_or_default().into())),
            |example| {
                examples.push(example);
                bar.inc(1);
                Ok(ControlFlow::Continue(()))
            },
        )?;
        drop(bar);
        let (fitted, held_out) = examples.split_at(examples.len() * 4 / 5);
        let model = RatingModel::fit(fitted);
        eprintln!(
            "Ratings are estimates: on {} held-out rated puzzles, the RMS error is {:.0}",
            held_out.len(),
            model.compute_rms_error(held_out)
        );
        Ok(model)
    }

    fn analyse<Item: Sync, Output: Send>(
        &self,
        items: &[Item],
        work: impl Fn(&mut EngineAnalyzer, &Item) -> Result<Output> + Sync,
        take: impl FnMut(Output) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let start = || Ok(EngineAnalyzer::start(&self.options.engine, self.nodes)?);
        run_jobs_in_order(self.options.threads(), items, start, |analyzer, _, item| work(analyzer, item), take)
    }
}
