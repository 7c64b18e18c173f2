//! The test layers and the linters.

use anyhow::Result;

use crate::native::{NATIVE_PACKAGES, build_cli};
use crate::shell::{create_cargo_command, create_command, run_command};
use crate::site::{self, PageBuild};
use crate::{package, tools};

pub fn test_all() -> Result<()> {
    test_rust(&[])?;
    test_oracles(&[])?;
    test_browser(&[])
}

/// Runs the Rust tests whose names contain `filter`.
pub fn test_rust(filter: &[&str]) -> Result<()> {
    run_command(create_cargo_command("test").args(NATIVE_PACKAGES).args(filter))
}

/// Compares the CLI with independent programs. `filter` is a pytest `-k` expression.
pub fn test_oracles(filter: &[&str]) -> Result<()> {
    build_cli()?;
    tools::install_python_packages("tests/requirements.txt")?;
    tools::install_oracle_programs();
    run_command(create_command("python").args(["-m", "pytest", "-k", &filter.join(" ")]))
}

/// Drives the site in Chromium. `filter` is a regular expression over file names and test titles.
pub fn test_browser(filter: &[&str]) -> Result<()> {
    build_cli()?;
    site::build(PageBuild::Optimized)?;
    tools::install_python_packages("tests/requirements.txt")?;
    package::build()?;
    tools::install_chromium()?;
    run_command(create_command("npx").args(["playwright", "test", "--config", "tests", "--grep", &filter.join(" ")]))
}

fn run_clippy(arguments: &[&str]) -> Result<()> {
    run_command(create_cargo_command("clippy").args(arguments).args(["--all-targets", "--", "--deny", "warnings"]))
}

pub fn format_sources() -> Result<()> {
    tools::install_leptosfmt()?;
    // Each formatter can change the indentation that the other starts from, so they take two rounds to agree.
    for _ in 0..2 {
        run_command(create_command("cargo").arg("fmt"))?;
        run_command(create_command("leptosfmt").args(["--quiet", "web/src"]))?;
    }
    tools::install_node_modules()?;
    run_command(create_command("npx").args(["biome", "check", "--write"]))?;
    tools::install_python_packages("tests/requirements.txt")?;
    run_command(create_command("python").args(["-m", "ruff", "format"]))
}

pub fn lint() -> Result<()> {
    run_command(create_command("cargo").args(["fmt", "--check"]))?;
    tools::install_leptosfmt()?;
    run_command(create_command("leptosfmt").args(["--check", "--quiet", "web/src"]))?;
    run_clippy(&NATIVE_PACKAGES)?;
    tools::install_wasm_target()?;
    run_clippy(&["--target", tools::WASM, "--package", "plyglass-web"])?;
    for worker in site::WORKERS {
        run_clippy(&["--target", tools::WASM, "--package", "plyglass-worker", "--features", worker])?;
    }
    tools::install_node_modules()?;
    run_command(create_command("npx").args(["biome", "check", "--error-on-warnings"]))?;
    run_command(create_command("npx").arg("tsc"))?;
    tools::install_python_packages("tests/requirements.txt")?;
    for arguments in [&["ruff", "check"][..], &["ruff", "format", "--check"], &["mypy"]] {
        run_command(create_command("python").arg("-m").args(arguments))?;
    }
    Ok(())
}
