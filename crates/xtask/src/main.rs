//! `cargo xtask`: each task installs its missing dependencies, given Rust and Node.js.

mod checks;
mod gallery;
mod native;
mod package;
mod shell;
mod site;
mod tools;

use anyhow::{Result, bail};

use crate::shell::{create_command, run_command};
use crate::site::PageBuild;

const USAGE: &str = "usage: cargo xtask TASK
  serve [PORT]           build the site, serve it on localhost:8080, and rebuild it after each edit
  site [--debug]         build the site into dist/; --debug skips optimizing the page
  package                build the wheel and the archives; --prebuilt-site takes dist/ as it is
  test [LAYER [FILTER]]  run every test, or one layer: rust, oracles or browser
  format                 format the Rust code, the views, the JavaScript and the Python
  lint                   check formatting, lints and types
  gallery [PROGRAM]      measure the bundled models for the site, with a prebuilt CLI if PROGRAM is its path
  bench [ARGS]           time Plyglass beside its peers";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["serve"] => site::serve("8080"),
        ["serve", port] => site::serve(port),
        ["site"] => site::build(PageBuild::Optimized),
        ["site", "--debug"] => site::build(PageBuild::Incremental),
        ["finish-site"] => site::finish_trunk_build(),
        ["package"] => site::build(PageBuild::Optimized).and_then(|()| package::build()),
        ["package", "--prebuilt-site"] => package::build(),
        ["test"] => checks::test_all(),
        ["test", "rust", ref filter @ ..] => checks::test_rust(filter),
        ["test", "oracles", ref filter @ ..] => checks::test_oracles(filter),
        ["test", "browser", ref filter @ ..] => checks::test_browser(filter),
        ["format"] => checks::format_sources(),
        ["lint"] => checks::lint(),
        ["gallery"] => gallery::generate(None),
        ["gallery", program] => gallery::generate(Some(program)),
        ["bench", ref rest @ ..] => run_benchmark(rest),
        _ => bail!("{USAGE}"),
    }
}

fn run_benchmark(arguments: &[&str]) -> Result<()> {
    native::build_cli()?;
    site::build(PageBuild::Optimized)?;
    tools::install_python_packages("bench/requirements.txt")?;
    tools::install_chromium()?;
    run_command(create_command("python").arg("bench/run.py").args(arguments))
}
