//! A UCI engine as a solver.

use std::fs;
use std::path::Path;
use std::time::Duration;

use plyglass_eval::model::{Sampling, SeededRng};
use plyglass_eval::solver::{Answer, Solver, SolverError};
use plyglass_games::Game;
use plyglass_runs::{SolverSpec, sha256};

use crate::process::{Search, get_file_name};
use crate::{Engine, EngineError};

#[derive(Clone, Debug)]
pub struct EngineConfig {
    pub command: String,
    pub options: Vec<(String, String)>,
    /// What follows `go`, such as `nodes 1000`.
    pub limit: String,
    pub timeout: Duration,
}

impl EngineConfig {
    fn start(&self) -> Result<Engine, EngineError> {
        Engine::start(&self.command, &self.options, self.timeout)
    }

    /// Starts the engine once, and returns the name that it reports.
    pub fn read_name(&self) -> Result<String, EngineError> {
        Ok(self.start()?.name.clone())
    }

    /// Starts the engine once, to read its name and to check its options.
    pub fn describe(&self) -> Result<SolverSpec, EngineError> {
        let options = self.options.iter().map(|(name, value)| (name.clone(), describe_option_value(value))).collect();
        Ok(SolverSpec::Engine { name: self.read_name()?, options, limit: self.limit.clone() })
    }
}

/// A spec is shared, so a path is reduced to its last component. A file's hash tells two networks of one name apart.
fn describe_option_value(value: &str) -> String {
    let file_name = get_file_name(value);
    match Some(value).filter(|path| Path::new(path).is_file()).and_then(|path| fs::read(path).ok()) {
        Some(bytes) => format!("{file_name} ({:.12})", sha256(bytes)),
        None => file_name.into(),
    }
}

/// Starts its process at its first move, and again after an error.
pub struct EngineSolver<'a> {
    config: &'a EngineConfig,
    engine: Option<Engine>,
}

impl<'a> EngineSolver<'a> {
    pub fn new(config: &'a EngineConfig) -> Self {
        Self { config, engine: None }
    }

    pub(crate) fn search(&mut self, game: &Game) -> Result<Search, EngineError> {
        let mut engine = self.engine.take().map_or_else(|| self.config.start(), Ok)?;
        let search = engine.search(game, &self.config.limit)?;
        self.engine = Some(engine);
        Ok(search)
    }

    /// Makes the next search independent of earlier ones.
    pub(crate) fn reset(&mut self) -> Result<(), EngineError> {
        // Sunfish keeps its tables past `ucinewgame`.
        self.engine.take_if(|engine| engine.name.to_lowercase().starts_with("sunfish"));
        self.engine.as_mut().map_or(Ok(()), Engine::new_game)
    }
}

impl From<Search> for Answer {
    fn from(search: Search) -> Self {
        let nodes = search.find_node_count();
        Self::from_engine(search.best_move, nodes)
    }
}

impl From<EngineError> for SolverError {
    fn from(error: EngineError) -> Self {
        match error {
            EngineError::Timeout { .. } => Self::Timeout(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl Solver for EngineSolver<'_> {
    async fn choose_move(&mut self, game: &Game) -> Result<Answer, SolverError> {
        Ok(self.search(game)?.into())
    }

    async fn sample_move(&mut self, game: &Game, _: &Sampling, _: &mut SeededRng) -> Result<Answer, SolverError> {
        self.reset()?;
        Ok(self.search(game)?.into())
    }
}

#[test]
fn an_option_holds_no_directory() {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    let expected = format!("Cargo.toml ({:.12})", sha256(include_bytes!("../Cargo.toml")));
    assert_eq!([manifest, "/home/a/syzygy/", "20"].map(describe_option_value), [&expected, "syzygy", "20"]);
}
