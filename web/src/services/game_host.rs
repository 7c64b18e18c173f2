//! Whole games in the browser: read in the files worker, and scored one at a time in each model worker.

use plyglass_eval::solver::Solver;
use plyglass_eval::whole_games::{GameScores, create_random_mover, score_with_solver};
use plyglass_games::{Game, RatedGame};
use plyglass_pipeline::{GameHost, HostError};
use plyglass_runs::{ArtifactRef, GameSet, Selection};
use plyglass_worker::requests::{ReadGames, ScoreGame};

use super::engine::Engine;
use super::external_solver::{BrowserSolver, RenderTimer};
use super::host::BrowserHost;
use super::model::Model;
use crate::browser::worker::send_file_request;
use crate::error::AppError;

async fn score_game(solver: &mut impl Solver, rated: &RatedGame) -> Result<GameScores, HostError> {
    let game = Game::try_from(rated.game.clone()).expect("the reader replayed it");
    let scores = score_with_solver(solver, &game).await;
    scores.map_err(|error| HostError::new(format!("in game {}: {error}", rated.id)))
}

impl GameHost for BrowserHost {
    async fn read_games(
        &self,
        artifact: &ArtifactRef,
        selection: &Selection,
        needs_history: bool,
    ) -> Result<(ArtifactRef, GameSet), HostError> {
        let files = self.library.load_files(artifact).await?;
        let set = send_file_request(ReadGames { files, selection: selection.clone(), needs_history }).await;
        Ok((artifact.clone(), set.map_err(AppError::from)?))
    }

    async fn score_games(
        &self,
        primary: &Model,
        games: &[RatedGame],
        indices: Vec<usize>,
        mut on_scores: impl FnMut(usize, GameScores) -> Result<(), HostError>,
    ) -> Result<(), HostError> {
        let score_batch = async |model: &Model, batch: Vec<usize>| {
            let mut results = Vec::new();
            for index in batch {
                results.push((index, model.send(ScoreGame { game: games[index].game.clone() }).await?));
            }
            Ok(results)
        };
        let on_batch = |results: Vec<_>| results.into_iter().try_for_each(|(index, scores)| on_scores(index, scores));
        self.run_batches(primary, indices, 1, score_batch, on_batch).await
    }

    async fn score_games_externally(
        &self,
        solver: &BrowserSolver,
        games: &[RatedGame],
        indices: Vec<usize>,
        mut on_scores: impl FnMut(usize, GameScores) -> Result<(), HostError>,
    ) -> Result<(), HostError> {
        let mut engine = None;
        let mut timer = RenderTimer::start();
        for index in indices {
            let game = &games[index];
            let scores = match solver {
                &BrowserSolver::Engine(config) => {
                    let engine = match &mut engine {
                        Some(engine) => engine,
                        None => engine.insert(Engine::start(config).await?),
                    };
                    engine.start_game();
                    score_game(engine, game).await?
                }
                BrowserSolver::Server(server) => score_game(&mut &**server, game).await?,
                BrowserSolver::Random => score_game(&mut create_random_mover(game), game).await?,
            };
            on_scores(index, scores)?;
            timer.yield_if_due().await;
        }
        Ok(())
    }
}
