//! The TOML file of a suite or a tournament. Its keys are the command's flags, so both are parsed by one definition.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use clap::{Args, Command};
use toml::{Table, Value};

use crate::inputs::{asset, read};
use crate::solver_list::SolverEntries;

/// The name of the suite that is embedded in the binary.
const BUNDLED_NAME: &str = "bundled";
/// The keys whose values may be paths.
const PATH_KEYS: [&str; 3] = ["puzzles", "with", "openings"];

/// A path in a file is relative to the file's `directory`. Anything else is a bundled name or an address.
pub fn resolve_path(directory: &Path, given: &Path) -> PathBuf {
    Some(directory.join(given)).filter(|path| path.exists()).unwrap_or(given.into())
}

/// The command-line arguments that one key stands for.
fn convert_to_arguments(key: &str, value: &Value, directory: &Path) -> Result<Vec<OsString>> {
    let flag = format!("--{}", key.replace('_', "-"));
    let text: OsString = match value {
        Value::Array(items) => {
            let arguments = items.iter().map(|item| convert_to_arguments(key, item, directory));
            return Ok(arguments.collect::<Result<Vec<_>>>()?.concat());
        }
        Value::Boolean(is_set) => return Ok(Vec::from_iter(is_set.then(|| flag.into()))),
        Value::String(text) if key == "out" => directory.join(text).into(),
        Value::String(text) if PATH_KEYS.contains(&key) => resolve_path(directory, text.as_ref()).into(),
        Value::String(text) => text.into(),
        Value::Integer(number) => number.to_string().into(),
        Value::Float(number) => number.to_string().into(),
        Value::Datetime(_) | Value::Table(_) => bail!("{key} must be a string, a number, a boolean or a list of those"),
    };
    let mut argument = OsString::from(flag + "=");
    argument.push(text);
    Ok(vec![argument])
}

fn parse_arguments<A: Args>(arguments: impl IntoIterator<Item = OsString>) -> Result<A> {
    let command = A::augment_args(Command::new("plyglass")).no_binary_name(true).args_override_self(true);
    let parsed = command.try_get_matches_from(arguments).and_then(|matches| A::from_arg_matches(&matches));
    // The rest of clap's message is about the command line's usage.
    parsed.map_err(|error| {
        let message = error.to_string();
        anyhow!(message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").to_owned())
    })
}

/// Returns the file's solvers, and the arguments of the file followed by those of this process.
///
/// A flag on the command line therefore replaces the file's value, or extends the file's list.
pub fn read_config_file<A: Args>(path: &Path) -> Result<(A, SolverEntries)> {
    let is_bundled = path == BUNDLED_NAME && !path.is_file();
    let bytes = if is_bundled { asset("suites/bundled.toml").into() } else { read(path)? };
    let directory = path.parent().unwrap_or(path);
    let parse = || {
        let mut table: Table = str::from_utf8(&bytes)?.trim_start_matches('\u{feff}').parse()?;
        let entries = SolverEntries::take_from(&mut table, directory)?;
        let mut arguments = Vec::new();
        for (key, value) in &table {
            arguments.extend(convert_to_arguments(key, value, directory)?);
        }
        // The first two are the program and the subcommand.
        anyhow::Ok((parse_arguments(arguments.into_iter().chain(std::env::args_os().skip(2)))?, entries))
    };
    parse().with_context(|| format!("in {}", path.display()))
}
