use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use plyglass_formats::read_games;
use plyglass_games::{Game, RatedGame};
use plyglass_interpret::probe::{FittedStage, ProbeFitting, ProbeSampler, ProbeSources};
use plyglass_report::probe::create_document;
use plyglass_runs::{Selection, bundled};

use crate::files::{create_atomic, refuse_existing};
use crate::inputs::read_puzzles;
use crate::interpreter::load_interpreter;
use crate::options::{ModelSource, OutputOptions, resolve_thread_count};
use crate::parallel::run_jobs_in_order;
use crate::progress::show_progress_bar;
use crate::table::print_exclusions;

#[derive(Args)]
#[command(mut_arg("site", |argument| argument.hide(true)))]
#[command(mut_arg("model", |argument| argument.default_value("lan-causal")))]
pub struct Arguments {
    #[command(flatten)]
    model: ModelSource,
    /// Game files, or a bundled name. One game in five is held out
    #[arg(long, value_name = "FILE", num_args = 1.., default_value = bundled::GAMES[0].name)]
    games: Vec<PathBuf>,
    /// Use only the first N games
    #[arg(long, value_name = "N", default_value_t = 500)]
    limit: usize,
    /// A new .safetensors file for the probe, which the site can load
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// A new .safetensors file for the hidden states and their labels
    #[arg(long, value_name = "FILE")]
    states: Option<PathBuf>,
    /// [default: every core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    output: OutputOptions,
}

fn sample_games(sampler: &ProbeSampler, games: &[RatedGame], thread_count: usize) -> Result<ProbeFitting> {
    let progress = show_progress_bar(0, games.len(), "games");
    let mut fitting = sampler.start_fitting();
    let sample_game = |(): &mut (), _, rated: &RatedGame| {
        Ok(pollster::block_on(sampler.sample_game(&Game::try_from(rated.game.clone())?))?)
    };
    run_jobs_in_order(
        thread_count,
        games,
        || Ok(()),
        sample_game,
        |samples| {
            progress.inc(1);
            fitting.add_samples(samples)?;
            Ok(ControlFlow::Continue(()))
        },
    )?;
    Ok(fitting)
}

fn fit_stages(fitting: &ProbeFitting, thread_count: usize) -> Result<Vec<FittedStage>> {
    let stage_indices: Vec<_> = (0..fitting.get_stage_count()).collect();
    let progress = show_progress_bar(0, stage_indices.len(), "layers");
    let mut stages = Vec::new();
    let fit_stage = |(): &mut (), _, &index: &usize| Ok(fitting.fit_stage(index)?);
    run_jobs_in_order(
        thread_count,
        &stage_indices,
        || Ok(()),
        fit_stage,
        |stage| {
            progress.inc(1);
            stages.push(stage);
            Ok(ControlFlow::Continue(()))
        },
    )?;
    Ok(stages)
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        for path in self.out.iter().chain(&self.states) {
            refuse_existing(path)?;
        }
        let (loaded, interpreter) = load_interpreter(&self.model)?;
        let sampler = ProbeSampler::new(interpreter)?;
        let thread_count = resolve_thread_count(self.threads);
        let (artifact, files) = read_puzzles(&self.games)?;
        let set = read_games(&files, &Selection { limit: Some(self.limit.max(1)), ..Selection::default() }, true)?;
        print_exclusions(&set.manifest, 5);

        let fitting = sample_games(&sampler, &set.games, thread_count)?;
        let stages = fit_stages(&fitting, thread_count)?;
        let sources = ProbeSources {
            model: loaded.artifact.name.clone(),
            model_sha256: loaded.model.card.sha256.clone(),
            games: artifact.name,
        };
        let probe = fitting.create_probe(stages, sources);
        if let Some(path) = &self.out {
            create_atomic(path, &probe.to_safetensors())?;
        }
        if let Some(path) = &self.states {
            create_atomic(path, &fitting.export_states())?;
        }
        self.output.print_result(&create_document(&probe.summary), &probe.summary, None)
    }
}
