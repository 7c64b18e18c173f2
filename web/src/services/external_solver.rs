//! The solvers that the site can run on puzzles, other than a model.

use gloo::timers::future::TimeoutFuture;
use plyglass_eval::solver::{RandomMover, Solver};
use plyglass_eval::tactics::{Record, Settings, evaluate_with_solver};
use plyglass_games::{Puzzle, PuzzleText};
use plyglass_pipeline::{ExternalSolver, HostError, ServerSolver};
use plyglass_runs::SolverSpec;
use serde_json::Value;

use super::engine::{Engine, EngineConfig};
use crate::browser::http::BrowserHttp;
use crate::browser::preference::{self, Scope};
use crate::browser::system::get_time_seconds;
use crate::error::{AppError, SavedRunError};

/// A spec holds no URL, so a run resumes on the server that this preference names.
pub const SERVER_URL_PREFERENCE: &str = "completions-server";
pub const DEFAULT_SERVER_URL: &str = "http://localhost:8000/v1";
/// A solver that never waits lets the page render this often.
const YIELD_INTERVAL_SECONDS: f64 = 0.05;

/// Lets the page render during a loop that never waits.
pub(super) struct RenderTimer {
    last_yield_time: f64,
}

impl RenderTimer {
    pub fn start() -> Self {
        Self { last_yield_time: get_time_seconds() }
    }

    pub async fn yield_if_due(&mut self) {
        if get_time_seconds() - self.last_yield_time > YIELD_INTERVAL_SECONDS {
            TimeoutFuture::new(0).await;
            *self = Self::start();
        }
    }
}

pub enum BrowserSolver {
    Engine(EngineConfig),
    Server(Box<ServerSolver<BrowserHttp>>),
    Random,
}

impl BrowserSolver {
    pub async fn connect(url: &str, name: Option<&str>, notation: Option<Value>) -> Result<Self, AppError> {
        let server = ServerSolver::connect(BrowserHttp, url, preference::get_secret(url), name, notation).await?;
        Ok(Self::Server(server.into()))
    }

    /// Returns `None` unless `spec` names a solver that runs on this device.
    pub fn find_local(spec: &SolverSpec) -> Option<Self> {
        match spec {
            SolverSpec::Random => Some(Self::Random),
            _ => EngineConfig::from_spec(spec).map(Self::Engine),
        }
    }

    /// The solver with which a stored run continues.
    pub async fn restore(spec: &SolverSpec) -> Result<Self, AppError> {
        if let SolverSpec::Server { name, notation } = spec {
            let url = preference::get(SERVER_URL_PREFERENCE, Scope::Browser).unwrap_or(DEFAULT_SERVER_URL.to_owned());
            return Self::connect(&url, Some(name), Some(notation.clone())).await;
        }
        Ok(Self::find_local(spec).ok_or_else(|| SavedRunError::UnsupportedPlayer { name: spec.name().into() })?)
    }

    pub async fn evaluate(
        &self,
        puzzles: impl Iterator<Item = (usize, PuzzleText)>,
        settings: Settings,
        on_record: impl FnMut(Record) -> Result<(), HostError>,
    ) -> Result<(), HostError> {
        match self {
            &Self::Engine(config) => {
                evaluate_in_order(Engine::start(config).await?, puzzles, settings, on_record).await
            }
            Self::Server(server) => evaluate_in_order(&**server, puzzles, settings, on_record).await,
            Self::Random => evaluate_in_order(RandomMover::default(), puzzles, settings, on_record).await,
        }
    }
}

async fn evaluate_in_order(
    mut solver: impl Solver,
    puzzles: impl Iterator<Item = (usize, PuzzleText)>,
    settings: Settings,
    mut on_record: impl FnMut(Record) -> Result<(), HostError>,
) -> Result<(), HostError> {
    let mut timer = RenderTimer::start();
    for (index, text) in puzzles {
        let puzzle = Puzzle::try_from(text).expect("the reader replayed it");
        let record = evaluate_with_solver(&mut solver, index, &puzzle, &settings).await;
        on_record(record.map_err(|error| HostError::new(format!("on puzzle {}: {error}", puzzle.id)))?)?;
        timer.yield_if_due().await;
    }
    Ok(())
}

impl ExternalSolver for BrowserSolver {
    fn describe(&self) -> Result<SolverSpec, HostError> {
        Ok(match self {
            &Self::Engine(config) => config.to_spec(),
            Self::Server(server) => server.describe(),
            Self::Random => SolverSpec::Random,
        })
    }

    fn needs_history(&self) -> bool {
        matches!(self, Self::Server(server) if server.needs_history())
    }
}
