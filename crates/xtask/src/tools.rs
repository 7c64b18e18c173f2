//! Installs what a fresh machine lacks. Everything comes from package registries.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::shell::{
    PYTHON_SCRIPTS, create_command, get_repository_root, get_target_directory, read_output, run_command,
};

pub const WASM: &str = "wasm32-unknown-unknown";
const LEPTOSFMT_VERSION: &str = "0.1.33";

pub fn install_wasm_target() -> Result<()> {
    let libraries = read_output("rustc", &["--print", "target-libdir", "--target", WASM]).unwrap_or_default();
    if Path::new(libraries.trim()).exists() {
        Ok(())
    } else {
        run_command(create_command("rustup").args(["target", "add", WASM]))
    }
}

/// Compiles `program` from the crate `package` into the tools directory, unless `version` is already on the path.
///
/// Only the crates in `optimized` are optimized, as compiling takes longer than these tools ever run.
fn install_cargo_tool(package: &str, program: &str, version: &str, optimized: &[&str]) -> Result<()> {
    if read_output(program, &["--version"]).is_some_and(|text| text.split_whitespace().any(|word| word == version)) {
        return Ok(());
    }
    run_command(
        create_command("cargo")
            .args(["install", "--debug", "--locked", "--no-default-features", package])
            .args(["--bin", program, "--version", version, "--root"])
            .arg(get_target_directory().join("tools"))
            .args(optimized.iter().map(|package| format!("--config=profile.dev.package.{package}.opt-level=1")))
            .args(["--config=profile.dev.debug=false", "--config=profile.dev.debug-assertions=false"])
            .env_remove("CARGO_TARGET_DIR"),
    )
}

/// Installs the version in Cargo.lock, which the generated modules require.
pub fn install_wasm_bindgen() -> Result<()> {
    let lock = fs::read_to_string(get_repository_root().join("Cargo.lock"))?;
    let entry = lock.lines().skip_while(|line| *line != "name = \"wasm-bindgen\"").nth(1);
    let version = entry.and_then(|line| line.split('"').nth(1)).context("Cargo.lock has no wasm-bindgen")?;
    let module_parsers = ["walrus", "wasmparser", "wasm-encoder", "wasm-bindgen-cli-support"];
    install_cargo_tool("wasm-bindgen-cli", "wasm-bindgen", version, &module_parsers)
}

pub fn install_leptosfmt() -> Result<()> {
    install_cargo_tool("leptosfmt", "leptosfmt", LEPTOSFMT_VERSION, &[])
}

/// Runs `install` unless it last succeeded with the same contents of `manifest`.
fn install_if_changed(manifest: &str, directory: &Path, install: impl FnOnce() -> Result<()>) -> Result<()> {
    let expected = fs::read(get_repository_root().join(manifest))?;
    let marker_file = directory.join(format!(".{}", manifest.replace('/', "-")));
    if fs::read(&marker_file).ok().as_ref() != Some(&expected) {
        install()?;
        fs::write(marker_file, expected)?;
    }
    Ok(())
}

pub fn install_node_modules() -> Result<()> {
    install_if_changed("package-lock.json", &get_repository_root().join("node_modules"), || {
        run_command(create_command("npm").args(["ci", "--no-audit", "--no-fund"]))
    })
}

fn install_system_package(package: &str, options: &[&str]) -> Result<()> {
    eprintln!("Installing the system package {package} with apt-get. Interrupt this task to install it yourself.");
    let is_root = read_output("id", &["-u"]).is_some_and(|id| id.trim() == "0");
    let run_apt = |arguments: &[&str]| {
        run_command(create_command(if is_root { "env" } else { "sudo" }).args(["apt-get", "-qq"]).args(arguments))
    };
    run_apt(&["update"])?;
    run_apt(&[&["install", "--yes", package], options].concat())
}

/// Fills a virtual environment under the target directory with the oracles and peers in `requirements`.
pub fn install_python_packages(requirements: &str) -> Result<()> {
    let environment = get_target_directory().join("python");
    if !get_target_directory().join(PYTHON_SCRIPTS).join(format!("pip{EXE_SUFFIX}")).exists() {
        let create = || run_command(create_command("python3").args(["-m", "venv"]).arg(&environment));
        create()
            .or_else(|_| install_system_package("python3-venv", &[]).and_then(|()| create()))
            .context("install Python 3.11 or later")?;
    }
    install_if_changed(requirements, &environment, || {
        run_command(create_command("python").args([
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-compile",
            "--requirement",
            requirements,
        ]))
    })
}

/// A test whose oracle could not be installed is skipped by name, except in CI, where it fails.
pub fn install_oracle_programs() {
    for package in ["stockfish", "gnugo", "mesa-vulkan-drivers", "texlive-latex-recommended", "poppler-utils"] {
        if read_output("dpkg", &["--version"]).is_some()
            && read_output("dpkg", &["--status", package]).is_none()
            && let Err(error) = install_system_package(package, &["--no-install-recommends"])
        {
            eprintln!("{error:#}");
        }
    }
}

pub fn install_chromium() -> Result<()> {
    let is_on_path = || read_output("chromium", &["--version"]).is_some();
    let has_apt = read_output("apt-get", &["--version"]).is_some();
    if is_on_path() || has_apt && install_system_package("chromium", &[]).is_ok() && is_on_path() {
        return Ok(());
    }
    run_command(create_command("npx").args(["playwright", "install", "chromium"]))
}
