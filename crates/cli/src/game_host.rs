//! Whole games on the command line: one game at a time on each thread.

use std::ops::ControlFlow;

use anyhow::{Context, Result};
use plyglass_eval::statistics::{Mean, percent};
use plyglass_eval::whole_games::{GameScores, create_random_mover, score_with_solver};
use plyglass_formats::read_games;
use plyglass_games::{Game, RatedGame};
use plyglass_pipeline::{GameHost, HostError};
use plyglass_runs::{ArtifactRef, GameSet, Selection};
use pollster::block_on;

use crate::host::{CliHost, Loaded, PuzzleFiles, to_host_error};
use crate::parallel::run_jobs;
use crate::progress::{show_progress_bar, show_spinner};
use crate::solvers::ExternalSolver;

/// Calls `score` for the `games` at `indices` on `thread_count` threads, with a progress bar.
fn score_in_parallel(
    thread_count: usize,
    games: &[RatedGame],
    indices: Vec<usize>,
    score: impl Fn(&RatedGame, &Game) -> Result<GameScores> + Sync,
    mut on_scores: impl FnMut(usize, GameScores) -> Result<(), HostError>,
) -> Result<(), HostError> {
    let progress = show_progress_bar(0, indices.len(), "games");
    let mut move_match = Mean::default();
    let score_index = |index: usize| {
        let rated = &games[index];
        let game = Game::try_from(rated.game.clone()).expect("the reader replayed it");
        Ok((index, score(rated, &game).with_context(|| format!("in game {}", rated.id))?))
    };
    let take_scores = |output: Result<(usize, GameScores)>| {
        let (index, scores) = output?;
        move_match.add_cluster(scores.plies.len() as f64, scores.count_matches() as f64);
        progress.inc(1);
        progress.set_message(format!("move match {}", percent(move_match.value())));
        on_scores(index, scores)?;
        Ok(ControlFlow::Continue(()))
    };
    run_jobs(thread_count, indices.into_iter(), || &score_index, take_scores).map_err(to_host_error)
}

impl GameHost for CliHost {
    async fn read_games(
        &self,
        source: &PuzzleFiles,
        selection: &Selection,
        needs_history: bool,
    ) -> Result<(ArtifactRef, GameSet), HostError> {
        let (artifact, files) = source.read().map_err(to_host_error)?;
        let _spinner = show_spinner("Reading the games");
        Ok((artifact, read_games(&files, selection, needs_history).map_err(HostError::new)?))
    }

    async fn score_games(
        &self,
        loaded: &Loaded,
        games: &[RatedGame],
        indices: Vec<usize>,
        on_scores: impl FnMut(usize, GameScores) -> Result<(), HostError>,
    ) -> Result<(), HostError> {
        let score = |_: &RatedGame, game: &Game| Ok(block_on(loaded.model.score_game(game))?);
        score_in_parallel(self.limit_thread_count(&loaded.model), games, indices, score, on_scores)
    }

    async fn score_games_externally(
        &self,
        solver: &ExternalSolver,
        games: &[RatedGame],
        indices: Vec<usize>,
        on_scores: impl FnMut(usize, GameScores) -> Result<(), HostError>,
    ) -> Result<(), HostError> {
        let score = |rated: &RatedGame, game: &Game| {
            Ok(block_on(score_with_solver(&mut solver.create_instance(create_random_mover(rated)), game))?)
        };
        score_in_parallel(self.thread_count, games, indices, score, on_scores)
    }
}
