//! The games of a match or a tournament, on threads.

use std::ops::ControlFlow;
use std::path::Path;

use anyhow::Result;
use plyglass_eval::matches::{GameRecord, MatchSettings, play_game};
use plyglass_pipeline::ExternalSolver as _;
use plyglass_pipeline::matches::{
    check_model, complete_record, complete_tournament_record, describe_model, should_stop,
};
use plyglass_runner::ModelPlayer;
use plyglass_runs::{MatchSpec, Run, SolverSpec, TournamentSpec};

use crate::clock::clock;
use crate::host::Loaded;
use crate::parallel::run_jobs;
use crate::progress::show_progress_bar;
use crate::run_directory::SavedRun;
use crate::solvers::{ExternalSolver, SolverInstance};
use crate::table::escape_control_characters;

pub enum Player {
    Model(Box<Loaded>),
    External(ExternalSolver),
}

impl Player {
    pub fn describe(&self, settings: &MatchSettings) -> Result<SolverSpec> {
        match self {
            Self::Model(loaded) => {
                check_model(&loaded.model.card, settings)?;
                Ok(describe_model(&**loaded))
            }
            Self::External(solver) => {
                settings.check_history_support(solver.needs_history())?;
                Ok(solver.describe()?)
            }
        }
    }

    /// Some engines keep state past `ucinewgame`, so each game has its own instance.
    fn create_instance(&self, settings: &MatchSettings, game_index: usize) -> SolverInstance<'_> {
        match self {
            Self::Model(loaded) => SolverInstance::Model(ModelPlayer::new(loaded.model.clone()).into()),
            Self::External(solver) => solver.create_instance(settings.create_random_mover(game_index)),
        }
    }
}

/// `players` are the model and its opponent.
pub fn describe_players(players: &[Player; 2], settings: &MatchSettings) -> Result<[SolverSpec; 2]> {
    Ok([players[0].describe(settings)?, players[1].describe(settings)?])
}

fn play_one_game(players: [&Player; 2], settings: &MatchSettings, index: usize) -> GameRecord {
    let [mut model, mut opponent] = players.map(|player| player.create_instance(settings, index));
    pollster::block_on(play_game(settings, settings.pairing(index), (&mut model, &mut opponent), &clock, |_| {}))
}

/// Plays each game of `run` that `output_directory` lacks or holds as failed.
pub fn play_match(
    players: &[Player; 2],
    run: Run<MatchSpec>,
    output_directory: Option<&Path>,
    thread_count: usize,
) -> Result<Run<MatchSpec>> {
    let settings = run.spec.settings.clone();
    eprintln!(
        "{}",
        escape_control_characters(&format!("{} against {}", run.spec.model.name(), run.spec.opponent.name()))
    );
    let mut saved = SavedRun::open(run, output_directory)?;
    let remaining = saved.run.remaining();
    let bar = show_progress_bar(settings.total() - remaining.len(), settings.total(), "games");
    let play = |index| play_one_game(players.each_ref(), &settings, index);
    run_jobs(
        thread_count,
        remaining.into_iter(),
        || play,
        |game| {
            bar.set_message(format!("game {}: {}", game.index + 1, game.result.label()));
            bar.inc(1);
            let index = game.index;
            saved.add(complete_record(&saved.run, game))?;
            Ok(if should_stop(&saved.run, index) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        },
    )?;
    saved.finish()
}

/// Plays each game that `saved` lacks or holds as failed. `players` are in the order of its spec.
pub fn play_tournament(players: &[&Player], saved: &mut SavedRun<TournamentSpec>, thread_count: usize) -> Result<()> {
    let settings = saved.run.spec.settings.clone();
    let mut jobs = Vec::new();
    for (match_index, pairing) in saved.run.spec.iter_pairings().enumerate() {
        jobs.extend(saved.run.list_remaining_of(match_index).into_iter().map(|index| (match_index, pairing, index)));
    }
    let (done_count, total_count) = saved.run.count_progress();
    eprintln!("{} players, {} games to play", players.len(), jobs.len());
    let bar = show_progress_bar(done_count, total_count, "games");
    let play = |(match_index, pairing, index): (usize, [usize; 2], usize)| {
        (match_index, play_one_game(pairing.map(|player| players[player]), &settings, index))
    };
    let save_game = |(match_index, game)| {
        bar.inc(1);
        saved.add(complete_tournament_record(&saved.run, match_index, game))?;
        Ok(ControlFlow::Continue(()))
    };
    run_jobs(thread_count, jobs.into_iter(), || play, save_game)
}
