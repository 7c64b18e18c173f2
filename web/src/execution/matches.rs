//! Executes matches, with a worker for each side of each game in progress.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Duration;

use futures::future::{try_join, try_join_all};
use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;
use plyglass_eval::matches::{GameRecord, MatchSettings, MatchSummary, play_game};
use plyglass_eval::solver::{Answer, RandomMover, Solver, SolverError};
use plyglass_games::Game;
use plyglass_pipeline::matches::{
    check_finished, check_model, check_resumable, complete_record, describe_model, should_stop,
};
use plyglass_runs::{ArtifactRef, MatchSpec, Precision, Run, SolverSpec};

use super::handle::{RunExecutor, RunHandle};
use crate::browser::system::{get_core_count, get_time_seconds};
use crate::error::{AppError, SavedRunError};
use crate::services::engine::Engine;
use crate::services::external_solver::BrowserSolver;
use crate::services::host::BrowserHost;
use crate::services::model::{Model, ModelPlayer};
use crate::state::{AppState, LiveGame};

/// Each game against Sunfish holds a Python interpreter of about 100 MB.
const MAX_PARALLEL_GAMES: usize = 4;
/// Rendering the live board after every ply would cost more than a small model's moves.
const LIVE_GAME_INTERVAL: Duration = Duration::from_millis(200);

/// One side's worker, which plays one game after another.
enum LoadedPlayer {
    Model(Box<Model>),
    Engine(Engine),
    Random(Box<RandomMover>),
}

impl LoadedPlayer {
    async fn load(host: BrowserHost, spec: &SolverSpec) -> Result<Self, AppError> {
        if let Some((model, compute)) = spec.model() {
            return Ok(Self::Model(host.load_on_cpu(model, Some(compute.precision)).await?.into()));
        }
        match BrowserSolver::find_local(spec) {
            Some(BrowserSolver::Random) => Ok(Self::Random(Box::default())),
            Some(BrowserSolver::Engine(config)) => Ok(Self::Engine(Engine::start(config).await?)),
            _ => Err(SavedRunError::UnsupportedPlayer { name: spec.name().to_string() }.into()),
        }
    }

    fn start_game(&mut self, settings: &MatchSettings, game_index: usize) -> &mut Self {
        match self {
            Self::Model(_) => {}
            Self::Engine(engine) => engine.start_game(),
            Self::Random(mover) => **mover = settings.create_random_mover(game_index),
        }
        self
    }
}

impl Solver for LoadedPlayer {
    async fn choose_move(&mut self, game: &Game) -> Result<Answer, SolverError> {
        match self {
            Self::Model(model) => ModelPlayer { model, seed: None }.choose_move(game).await,
            Self::Engine(engine) => engine.choose_move(game).await,
            Self::Random(mover) => mover.choose_move(game).await,
        }
    }
}

/// Loads a model to describe it as it would play here, and rejects one that could not play under `settings`.
pub async fn resolve_model_player(
    host: BrowserHost,
    artifact: &ArtifactRef,
    precision: Option<Precision>,
    settings: &MatchSettings,
) -> Result<SolverSpec, AppError> {
    let model = host.load_on_cpu(artifact, MatchSpec::precision(precision)).await?;
    check_model(&model.card, settings)?;
    Ok(describe_model(&model))
}

/// Describes `player` as it would play here.
pub async fn resolve_player(
    host: BrowserHost,
    player: &SolverSpec,
    settings: &MatchSettings,
) -> Result<SolverSpec, AppError> {
    let Some((artifact, compute)) = player.model() else { return Ok(player.clone()) };
    resolve_model_player(host, artifact, Some(compute.precision), settings).await
}

/// Describes both players of `spec` as they would play here.
pub async fn resolve_players(host: BrowserHost, spec: &MatchSpec) -> Result<[SolverSpec; 2], AppError> {
    Ok([
        resolve_player(host, &spec.model, &spec.settings).await?,
        resolve_player(host, &spec.opponent, &spec.settings).await?,
    ])
}

/// Plays the games of `spec` at `indices`. `save_game` returns whether no more should start.
pub(super) async fn play_games(
    AppState { library, live_game, .. }: AppState,
    run_id: Option<String>,
    spec: &MatchSpec,
    indices: Vec<usize>,
    save_game: &dyn Fn(GameRecord) -> bool,
) -> Result<(), AppError> {
    let host = BrowserHost::new(library);
    let worker_count = get_core_count().min(MAX_PARALLEL_GAMES).min(indices.len());
    let queue = RefCell::new(VecDeque::from(indices));
    let is_stopped = Cell::new(false);
    let take_game = || queue.borrow_mut().pop_front().filter(|_| !is_stopped.get());
    let load_players = || try_join(LoadedPlayer::load(host, &spec.model), LoadedPlayer::load(host, &spec.opponent));
    let is_render_scheduled = Rc::new(Cell::new(false));
    let show_live_game = |game| {
        live_game.update_untracked(|live_game| *live_game = Some(game));
        if !is_render_scheduled.replace(true) {
            let is_render_scheduled = is_render_scheduled.clone();
            let render = move || {
                is_render_scheduled.set(false);
                live_game.notify();
            };
            set_timeout(render, LIVE_GAME_INTERVAL);
        }
    };
    let run_worker = async |worker_index| {
        let (mut model, mut opponent) = load_players().await?;
        while let Some(index) = take_game() {
            let on_move = |game: &Game| {
                if worker_index == 0 {
                    show_live_game(LiveGame { run_id: run_id.clone(), index, game: game.clone() });
                }
            };
            if let (LoadedPlayer::Random(_), LoadedPlayer::Random(_)) = (&model, &opponent) {
                // Two players that never yield would keep the page from rendering.
                TimeoutFuture::new(0).await;
            }
            let settings = &spec.settings;
            let players = (model.start_game(settings, index), opponent.start_game(settings, index));
            let record = play_game(settings, settings.pairing(index), players, &get_time_seconds, on_move).await;
            let has_failed = record.result.is_failure();
            if save_game(record) {
                is_stopped.set(true);
            }
            if has_failed {
                (model, opponent) = load_players().await?;
            }
        }
        Ok::<_, AppError>(())
    };
    try_join_all((0..worker_count).map(run_worker)).await.map(drop)
}

impl RunExecutor for MatchSpec {
    const UNIT_NAME: &str = "games";

    fn format_title(&self) -> String {
        let limit = self.opponent.limit().filter(|&limit| limit != SolverSpec::SUNFISH_LIMIT);
        let limit = limit.map(|limit| format!(" at {limit}")).unwrap_or_default();
        format!("{} against {}{limit}", self.model.name(), self.opponent.name())
    }

    fn format_summary(run: &Run<Self>) -> String {
        let [games, _] = run.split_games();
        let score = MatchSummary::of(&games).standings.total;
        format!("+{} ={} −{}", score.wins, score.draws, score.losses)
    }

    async fn execute(handle: RunHandle<Self>) -> Result<(), AppError> {
        let host = BrowserHost::new(handle.app().library);
        let spec = handle.run.read_untracked().spec.clone();
        let remaining = handle.run.read_untracked().remaining();
        // A link's replay has no id, and its players were resolved a moment ago.
        if handle.id().is_some() {
            check_resumable(&spec, resolve_players(host, &spec).await?)?;
        }
        let save_game = |record: GameRecord| {
            let index = record.index;
            let record = complete_record(&handle.run.read_untracked(), record);
            handle.append_records(vec![record]);
            should_stop(&handle.run.read_untracked(), index)
        };
        play_games(handle.app(), handle.id(), &spec, remaining, &save_game).await?;
        Ok(check_finished(&handle.run.read_untracked())?)
    }
}
