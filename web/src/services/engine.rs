//! The engines that run in the page: Sunfish under Pyodide, and Stockfish.

use std::pin::pin;

use futures::future::{Either, select};
use gloo::timers::future::TimeoutFuture;
use plyglass_eval::engine_output::MainLine;
use plyglass_eval::model::{Sampling, SeededRng};
use plyglass_eval::solver::{Answer, Solver, SolverError};
use plyglass_games::{Game, GameText};
use plyglass_runs::SolverSpec;
use plyglass_worker::requests::Request;
use serde::{Deserialize, Serialize};

use crate::browser::worker::{Worker, WorkerKind};
use crate::error::AppError;

const MOVE_TIMEOUT_SECONDS: u32 = 60;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EngineKind {
    Sunfish,
    Stockfish,
}

impl EngineKind {
    /// The name that specs carry.
    pub fn get_name(self) -> &'static str {
        match self {
            Self::Sunfish => "sunfish 2026",
            Self::Stockfish => "Stockfish 19 Lite WASM",
        }
    }
}

#[derive(Clone, Copy)]
pub struct EngineConfig {
    pub kind: EngineKind,
    pub node_limit: u32,
}

impl EngineConfig {
    pub fn format_limit(self) -> String {
        format!("nodes {}", self.node_limit)
    }

    pub fn to_spec(self) -> SolverSpec {
        SolverSpec::Engine { name: self.kind.get_name().into(), options: Vec::new(), limit: self.format_limit() }
    }

    /// Returns `None` unless `spec` is an engine that the site has.
    pub fn from_spec(spec: &SolverSpec) -> Option<Self> {
        let node_limit = spec.limit()?.strip_prefix("nodes ")?.parse().ok()?;
        let configs = [EngineKind::Sunfish, EngineKind::Stockfish].map(|kind| Self { kind, node_limit });
        configs.into_iter().find(|config| config.to_spec() == *spec)
    }
}

/// The message that `sunfish.js` and `stockfish.js` take.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SearchRequest {
    is_new_game: bool,
    /// `None` for the standard position.
    start_fen: Option<String>,
    /// UCI, separated by spaces.
    moves: String,
    node_limit: u32,
}

/// The move in UCI, the number of nodes searched, and Stockfish's `info` lines.
#[derive(Serialize, Deserialize)]
struct SearchResult(String, Option<u64>, #[serde(default)] Vec<String>);

impl Request for SearchRequest {
    type Message = Self;
    type Response = SearchResult;

    fn into_message(self) -> Self {
        self
    }
}

pub struct Engine {
    worker: Worker,
    node_limit: u32,
    is_new_game: bool,
}

impl Engine {
    pub async fn start(EngineConfig { kind, node_limit }: EngineConfig) -> Result<Self, AppError> {
        let worker_kind = match kind {
            EngineKind::Sunfish => WorkerKind::Sunfish,
            EngineKind::Stockfish => WorkerKind::Stockfish,
        };
        Ok(Self { worker: Worker::start(worker_kind).await?, node_limit, is_new_game: true })
    }

    /// Makes the next search independent of earlier ones.
    pub fn start_game(&mut self) {
        self.is_new_game = true;
    }

    async fn search(&mut self, game: &Game) -> Result<SearchResult, SolverError> {
        let GameText { start: start_fen, moves } = game.clone().into();
        let is_new_game = std::mem::take(&mut self.is_new_game);
        let response =
            pin!(self.worker.send(SearchRequest { is_new_game, start_fen, moves, node_limit: self.node_limit }));
        match select(response, TimeoutFuture::new(MOVE_TIMEOUT_SECONDS * 1000)).await {
            Either::Left((result, _)) => result.map_err(|error| SolverError::Failed(error.to_string())),
            Either::Right(_) => Err(SolverError::Timeout(format!("it gave no move in {MOVE_TIMEOUT_SECONDS} s"))),
        }
    }

    /// Stockfish's score and main line, independent of earlier searches. `game` must have a legal move.
    pub async fn analyze(&mut self, game: &Game) -> Result<MainLine, SolverError> {
        self.start_game();
        let SearchResult(_, _, lines) = self.search(game).await?;
        MainLine::find_final(&lines).ok_or_else(|| SolverError::Failed("it gave no score".into()))
    }
}

impl Solver for Engine {
    async fn choose_move(&mut self, game: &Game) -> Result<Answer, SolverError> {
        let SearchResult(best_move, nodes, _) = self.search(game).await?;
        Ok(Answer::from_engine(best_move, nodes))
    }

    async fn sample_move(&mut self, game: &Game, _: &Sampling, _: &mut SeededRng) -> Result<Answer, SolverError> {
        self.start_game();
        self.choose_move(game).await
    }
}
