//! Builds the site: the page, the workers, and the assets.
//!
//! `trunk serve` builds the page itself, and then calls [`finish_trunk_build`].

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::shell::{
    create_cargo_command, create_command, get_repository_root, get_target_directory, remove_directory, run_command,
};
use crate::tools::{self, WASM};

/// Features of the worker crate.
pub const WORKERS: [&str; 5] = ["files", "cpu", "relaxed", "formats", "full"];

/// How the page's own crate is compiled. Its dependencies and the workers are always optimized.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PageBuild {
    Optimized,
    Incremental,
}

pub fn serve(port: &str) -> Result<()> {
    build(PageBuild::Incremental)?;
    run_command(create_command("node").args(["web/scripts/serve.js", port]))
}

pub fn build(page_build: PageBuild) -> Result<()> {
    install_tools()?;
    let mut compile = create_cargo_command("build");
    compile.args(["--target", WASM, "--package", "plyglass-web"]);
    let settings: &[_] = match page_build {
        // The workers are left out, as link-time optimization for size would apply to their kernels too.
        PageBuild::Optimized => &["lto=true", "incremental=false", "codegen-units=1"],
        PageBuild::Incremental => &[
            "package.plyglass-web.opt-level=0",
            "package.plyglass-web.incremental=true",
            "package.plyglass-web.codegen-units=64",
        ],
    };
    compile.args(settings.iter().map(|setting| format!("--config=profile.release.{setting}")));
    run_command(&mut compile)?;
    let bindings = get_target_directory().join("page");
    generate_bindings("plyglass-web", "page", &bindings)?;

    // `dist` is replaced only by a complete build.
    let staging = get_repository_root().join(".dist-staging");
    remove_directory(&staging)?;
    run_command(create_command("node").arg("web/scripts/page.js").args([&staging, &bindings]))?;
    add_workers_and_assets(&staging)?;
    let output_directory = get_repository_root().join("dist");
    remove_directory(&output_directory)?;
    Ok(fs::rename(staging, output_directory)?)
}

pub fn finish_trunk_build() -> Result<()> {
    let staging = env::var_os("TRUNK_STAGING_DIR").context("TRUNK_STAGING_DIR is unset: only Trunk runs this task")?;
    install_tools()?;
    add_workers_and_assets(&PathBuf::from(staging))
}

fn install_tools() -> Result<()> {
    tools::install_wasm_target()?;
    tools::install_wasm_bindgen()?;
    tools::install_node_modules()
}

fn add_workers_and_assets(site: &Path) -> Result<()> {
    let bindings = get_target_directory().join("workers");
    for worker in WORKERS {
        run_command(create_cargo_command("build").args([
            "--target",
            WASM,
            "--package",
            "plyglass-worker",
            "--features",
            worker,
        ]))?;
        generate_bindings("plyglass-worker", worker, &bindings)?;
    }
    run_command(create_command("node").arg("web/scripts/assemble.js").args([
        site,
        &bindings,
        &get_target_directory(),
    ]))?;
    // The docs come last, so that they are no part of the offline cache.
    run_command(create_command("node").arg("web/scripts/docs.js").arg(site))
}

fn get_modified_time(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// Runs wasm-bindgen on `package`'s module, unless the output was generated from that same build.
fn generate_bindings(package: &str, name: &str, output_directory: &Path) -> Result<()> {
    let module = get_target_directory().join(WASM).join(format!("release/{package}.wasm"));
    let module_time = get_modified_time(&module).with_context(|| format!("cannot read {}", module.display()))?;
    let output = output_directory.join(format!("{name}_bg.wasm"));
    if get_modified_time(&output) == Some(module_time) {
        return Ok(());
    }
    run_command(
        create_command("wasm-bindgen")
            .args(["--target", "web", "--no-typescript", "--remove-name-section", "--out-name", name, "--out-dir"])
            .args([output_directory, &module]),
    )?;
    Ok(fs::File::options().write(true).open(output)?.set_modified(module_time)?)
}
