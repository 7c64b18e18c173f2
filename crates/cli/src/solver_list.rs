//! The solvers of a suite or a tournament, from flags and from its TOML file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use plyglass_engine::EngineConfig;
use plyglass_pipeline::SolverSource;
use plyglass_runs::{SolverSpec, bundled};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use crate::checkpoints::Source;
use crate::config_file::resolve_path;
use crate::host::CliHost;
use crate::solver_options::{DEFAULT_TIMEOUT, connect_server, parse_engine_option, read_notation_file};
use crate::solvers::ExternalSolver;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ModelEntry {
    path: PathBuf,
    #[serde(default)]
    with: Vec<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EngineEntry {
    command: String,
    go: Option<String>,
    options: Option<BTreeMap<String, Value>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct ServerEntry {
    url: String,
    name: Option<String>,
    notation: Option<PathBuf>,
    #[serde(alias = "key_variable")]
    key_variable: Option<String>,
}

/// The solvers of a TOML file, each of which may have settings of its own.
#[derive(Default)]
pub struct SolverEntries {
    models: Vec<ModelEntry>,
    engines: Vec<EngineEntry>,
    servers: Vec<ServerEntry>,
}

/// Removes `key` and its plural from `table`. An entry is a table, or a string that stands for its `main_field`.
fn take_entries<T: DeserializeOwned>(table: &mut Table, key: &str, main_field: &str) -> Result<Vec<T>> {
    let mut entries = Vec::new();
    for value in [table.remove(key), table.remove(&format!("{key}s"))].into_iter().flatten() {
        for item in if let Value::Array(items) = value { items } else { vec![value] } {
            let fields = if item.is_str() { Value::Table(Table::from_iter([(main_field.into(), item)])) } else { item };
            entries.push(fields.try_into().with_context(|| format!("{key} {}", entries.len() + 1))?);
        }
    }
    Ok(entries)
}

impl SolverEntries {
    /// Removes the solvers' keys from the `table` of a file in `directory`.
    pub fn take_from(table: &mut Table, directory: &Path) -> Result<Self> {
        let mut entries = Self {
            models: take_entries(table, "model", "path")?,
            engines: take_entries(table, "engine", "command")?,
            servers: take_entries(table, "server", "url")?,
        };
        let model_paths = entries.models.iter_mut().flat_map(|model| model.with.iter_mut().chain([&mut model.path]));
        for path in model_paths.chain(entries.servers.iter_mut().filter_map(|server| server.notation.as_mut())) {
            *path = resolve_path(directory, path);
        }
        Ok(entries)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Solvers")]
pub struct SolverListOptions {
    /// Checkpoints, directories of checkpoints, Hub ids or bundled names
    #[arg(long, value_name = "MODEL", num_args = 1..)]
    model: Vec<PathBuf>,
    /// A notation.json, config.json or vocab.json to use with each model that is not bundled
    #[arg(long, value_name = "FILE")]
    with: Vec<PathBuf>,
    /// UCI engines
    #[arg(long, alias = "model-engine", value_name = "COMMAND", num_args = 1..)]
    engine: Vec<String>,
    /// What follows `go`. Each engine takes part once at each limit [default: "nodes 1000"]
    #[arg(long, alias = "model-go", value_name = "LIMIT", num_args = 1..)]
    go: Vec<String>,
    /// A UCI option of each engine
    #[arg(long, alias = "model-option", value_name = "NAME=VALUE", value_parser = parse_engine_option)]
    option: Vec<(String, String)>,
    /// How long an engine may take to answer
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TIMEOUT.as_secs())]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    /// OpenAI-compatible completions servers that list one model each. A TOML file can name a model and its notation
    #[arg(long, alias = "model-server", value_name = "URL", num_args = 1..)]
    server: Vec<String>,
    /// The environment variable that holds the key of each server
    #[arg(long, value_name = "NAME")]
    key_variable: Option<String>,
    /// The random mover, which plays each legal move with the same probability
    #[arg(long, alias = "model-random")]
    pub random: bool,
}

fn is_bundled(path: &Path) -> bool {
    !path.exists() && bundled::get_model_directory(&path.to_string_lossy()).is_some()
}

pub fn wrap_external(solver: ExternalSolver) -> SolverSource<CliHost> {
    SolverSource::External(solver.into())
}

impl SolverListOptions {
    /// A directory of several checkpoints stands for all of them.
    fn find_models(&self, mut entries: Vec<ModelEntry>) -> Result<Vec<Source>> {
        entries.extend(self.model.iter().map(|path| ModelEntry { path: path.clone(), with: Vec::new() }));
        let takes_common_files = |entry: &ModelEntry| entry.with.is_empty() && !is_bundled(&entry.path);
        ensure!(
            self.with.is_empty() || entries.iter().any(takes_common_files),
            "--with applies to models that are not bundled and have no `with` of their own, and there is none"
        );
        let mut sources = Vec::new();
        for entry in &entries {
            let path = &entry.path;
            ensure!(path != "random" || path.exists(), "for the random mover, use --random");
            let added_files = if takes_common_files(entry) { &self.with } else { &entry.with };
            sources.extend(
                Source::one(path, added_files).map(|only| vec![only]).or_else(|_| Source::all(path, added_files))?,
            );
        }
        Ok(sources)
    }

    fn list_engines(&self, mut entries: Vec<EngineEntry>) -> Result<Vec<ExternalSolver>> {
        entries.extend(self.engine.iter().map(|command| EngineEntry {
            command: command.clone(),
            go: None,
            options: None,
        }));
        ensure!(
            self.go.is_empty() || entries.iter().any(|entry| entry.go.is_none()),
            "--go applies to engines that have no `go` of their own, and there is none"
        );
        ensure!(
            self.option.is_empty() || entries.iter().any(|entry| entry.options.is_none()),
            "--option applies to engines that have no `options` of their own, and there is none"
        );
        let common_limits = if self.go.is_empty() { vec![SolverSpec::SUNFISH_LIMIT.into()] } else { self.go.clone() };
        let format_option =
            |(name, value): (String, Value)| (name, value.as_str().map_or(value.to_string(), Into::into));
        let timeout = Duration::from_secs(self.timeout);
        let mut engines = Vec::new();
        for EngineEntry { command, go, options } in entries {
            let options =
                options.map_or(self.option.clone(), |options| options.into_iter().map(format_option).collect());
            for limit in go.map_or(common_limits.clone(), |limit| vec![limit]) {
                let config = EngineConfig { command: command.clone(), options: options.clone(), limit, timeout };
                engines.push(ExternalSolver::Engine(config));
            }
        }
        Ok(engines)
    }

    fn connect_servers(&self, mut entries: Vec<ServerEntry>) -> Result<Vec<ExternalSolver>> {
        ensure!(
            self.key_variable.is_none() || !self.server.is_empty(),
            "--key-variable applies to --server, and there is none"
        );
        let create_entry = |url: &String| ServerEntry {
            url: url.clone(),
            key_variable: self.key_variable.clone(),
            ..Default::default()
        };
        entries.extend(self.server.iter().map(create_entry));
        let connect = |entry: ServerEntry| {
            let notation = read_notation_file(entry.notation.as_slice())?;
            connect_server(&entry.url, entry.key_variable.as_deref(), entry.name.as_deref(), notation)
        };
        entries.into_iter().map(connect).collect()
    }

    /// Models, engines, servers and the random mover, in that order. With none, it is the default model.
    pub fn list_solvers(&self, entries: SolverEntries) -> Result<Vec<SolverSource<CliHost>>> {
        let mut solvers: Vec<_> = self.find_models(entries.models)?.into_iter().map(SolverSource::Model).collect();
        solvers.extend(self.list_engines(entries.engines)?.into_iter().map(wrap_external));
        solvers.extend(self.connect_servers(entries.servers)?.into_iter().map(wrap_external));
        if solvers.is_empty() {
            solvers.push(SolverSource::Model(Source::one(bundled::MODELS[0].name.as_ref(), &[])?));
        }
        solvers.extend(self.random.then(|| wrap_external(ExternalSolver::Random)));
        Ok(solvers)
    }
}
