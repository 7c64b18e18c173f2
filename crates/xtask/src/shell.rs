//! Running programs in the repository's root, with the installed tools on the path.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

/// Cargo sets this when it runs a task, so checkouts that share a target directory each get their own.
pub fn get_repository_root() -> PathBuf {
    Path::new(&env::var_os("CARGO_MANIFEST_DIR").expect("run through cargo")).join("../..")
}

pub fn get_target_directory() -> PathBuf {
    get_repository_root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

pub fn remove_directory(path: &Path) -> Result<()> {
    if path.exists() {
        fs::remove_dir_all(path)?;
    }
    Ok(())
}

/// The directory of the virtual environment's executables, under the target directory.
pub const PYTHON_SCRIPTS: &str = if cfg!(windows) { "python/Scripts" } else { "python/bin" };

pub fn create_command(program: &str) -> Command {
    let tool_directories =
        ["tools/bin", PYTHON_SCRIPTS, "release"].map(|directory| get_target_directory().join(directory));
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path =
        env::join_paths(tool_directories.into_iter().chain(env::split_paths(&inherited)).chain(["/usr/games".into()]));
    let mut command = Command::new(program);
    command.current_dir(get_repository_root()).env("PATH", path.expect("no directory contains the path separator"));
    // Build scripts watch these, and would rerun whenever a task alternated with a direct cargo call.
    for (name, _) in
        env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        command.env_remove(name);
    }
    command
}

pub fn create_cargo_command(subcommand: &str) -> Command {
    let mut cargo = create_command("cargo");
    cargo.args([subcommand, "--release", "--locked"]);
    cargo
}

pub fn run_command(command: &mut Command) -> Result<()> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let command_line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    eprintln!("$ {command_line}");
    let status = command.status().with_context(|| format!("cannot start `{command_line}`"))?;
    ensure!(status.success(), "`{command_line}` failed");
    Ok(())
}

/// A program's standard output, or `None` if it is missing or fails.
pub fn read_output(program: &str, arguments: &[&str]) -> Option<String> {
    let output = create_command(program).args(arguments).stderr(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into())
}
