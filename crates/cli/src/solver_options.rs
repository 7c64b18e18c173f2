//! The options that put an engine, a server or the random mover in the role of the model.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use plyglass_engine::EngineConfig;
use plyglass_pipeline::ServerSolver;
use plyglass_runs::SolverSpec;
use serde_json::Value;

use crate::network::Network;
use crate::solvers::ExternalSolver;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

pub fn parse_engine_option(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.trim().into(), value.trim().into())).ok_or("an option is NAME=VALUE")
}

/// How to reach a completions server.
#[derive(Args)]
pub struct ServerOptions {
    /// The model is on this OpenAI-compatible completions server, such as http://localhost:8000/v1
    #[arg(long, value_name = "URL", conflicts_with_all = ["model", "model_engine"])]
    pub model_server: Option<String>,
    /// The environment variable that holds the server's key
    #[arg(long, value_name = "NAME", requires = "model_server")]
    key_variable: Option<String>,
}

impl ServerOptions {
    /// `name` is the server's name for the model, and `notation` the contents of its `notation.json`.
    pub fn connect(&self, name: Option<&str>, notation: Option<Value>) -> Result<ExternalSolver> {
        let url = self.model_server.as_ref().context("give the URL of the model's server with --model-server")?;
        connect_server(url, self.key_variable.as_deref(), name, notation)
    }
}

/// `key_variable` is the environment variable that holds the server's key.
pub fn connect_server(
    url: &str,
    key_variable: Option<&str>,
    name: Option<&str>,
    notation: Option<Value>,
) -> Result<ExternalSolver> {
    let read_key = |name| std::env::var(name).context("the variable that --key-variable names is not set");
    let key = key_variable.map(read_key).transpose()?;
    let server = pollster::block_on(ServerSolver::connect(Network, url, key, name, notation))?;
    Ok(ExternalSolver::Server(server.into()))
}

#[derive(Args)]
#[command(next_help_heading = "Instead of a model")]
pub struct SolverOptions {
    /// A UCI engine
    #[arg(long, value_name = "COMMAND", conflicts_with = "model")]
    model_engine: Option<String>,
    /// A UCI option of that engine
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_engine_option, requires = "model_engine")]
    model_option: Vec<(String, String)>,
    /// What follows `go` for that engine, such as "depth 4" or "movetime 100"
    #[arg(long, value_name = "LIMIT", default_value = SolverSpec::SUNFISH_LIMIT, requires = "model_engine")]
    model_go: String,
    /// How long an engine may take to answer
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TIMEOUT.as_secs())]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    #[command(flatten)]
    server: ServerOptions,
    /// The server's name for the model [default: the only one that it lists]
    #[arg(long, value_name = "NAME", requires = "model_server")]
    server_model: Option<String>,
    /// The random mover, which plays each legal move with the same probability
    #[arg(long, conflicts_with_all = ["model", "model_engine", "model_server"])]
    model_random: bool,
}

pub fn read_notation_file(paths: &[PathBuf]) -> Result<Option<Value>> {
    ensure!(paths.len() <= 1, "with --model-server, --with takes one notation.json");
    let Some(path) = paths.first() else { return Ok(None) };
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).with_context(|| format!("in {}", path.display()))
}

impl SolverOptions {
    pub fn create_engine(&self, command: &str, options: &[(String, String)], limit: &str) -> ExternalSolver {
        ExternalSolver::Engine(EngineConfig {
            command: command.into(),
            options: options.into(),
            limit: limit.into(),
            timeout: Duration::from_secs(self.timeout),
        })
    }

    /// Returns `None` if the options ask for a local model. `added_files` are those of `--with`.
    pub fn create_solver(&self, added_files: &[PathBuf]) -> Result<Option<ExternalSolver>> {
        if let Some(command) = &self.model_engine {
            return Ok(Some(self.create_engine(command, &self.model_option, &self.model_go)));
        }
        if self.server.model_server.is_some() {
            return self.server.connect(self.server_model.as_deref(), read_notation_file(added_files)?).map(Some);
        }
        Ok(self.model_random.then_some(ExternalSolver::Random))
    }
}
