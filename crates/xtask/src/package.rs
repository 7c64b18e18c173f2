//! The release files: a wheel, an archive of the CLI with the site, and an archive of the site alone.
//!
//! The wheel and the CLI's archive install the same tree: `bin/plyglass`, and `share` beside it.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::native::build_cli;
use crate::shell::{create_command, get_repository_root, get_target_directory, remove_directory, run_command};
use crate::tools;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// maturin puts this directory in the wheel, and pip installs its `data` into the environment's prefix.
const WHEEL_DATA_DIRECTORY: &str = "plyglass.data";

const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/plyglass"),
    ("zsh", "share/zsh/site-functions/_plyglass"),
    ("fish", "share/fish/vendor_completions.d/plyglass.fish"),
];

/// Creates the parent directory of `path`, and returns `path`.
fn prepare_path(path: PathBuf) -> Result<PathBuf> {
    fs::create_dir_all(path.with_file_name(""))?;
    Ok(path)
}

/// Writes `share` under `prefix`: the site in `dist`, the licences and the completions.
fn write_shared_files(prefix: &Path) -> Result<()> {
    let site = prefix.join("share/plyglass/site");
    run_command(create_command("node").args(["web/scripts/install_site.js", "dist"]).arg(&site))?;
    fs::copy(get_repository_root().join("LICENSE"), prepare_path(prefix.join("share/doc/plyglass/LICENSE"))?)?;
    fs::copy(site.join("licences.txt"), prefix.join("share/doc/plyglass/licences.txt"))?;
    for (shell, path) in COMPLETIONS {
        let script = File::create(prepare_path(prefix.join(path))?)?;
        run_command(create_command("plyglass").args(["completions", shell]).stdout(script))?;
    }
    Ok(())
}

fn create_archive(archive: &Path, directory: &Path, entries: &[&str]) -> Result<()> {
    // GNU tar reads a Windows drive letter in the archive's name as a host, so the archive goes to standard output.
    let output = File::create(archive)?;
    run_command(create_command("tar").current_dir(directory).args(["-czf", "-"]).args(entries).stdout(output))
}

/// Packages the site that is in `dist`, which the caller builds.
pub fn build() -> Result<()> {
    let site = get_repository_root().join("dist");
    ensure!(site.join("index.html").exists(), "dist has no site: run `cargo xtask site` first");
    build_cli()?;
    tools::install_python_packages("python/requirements.txt")?;
    let output_directory = get_target_directory().join("package");
    let data_directory = get_repository_root().join(WHEEL_DATA_DIRECTORY);
    remove_directory(&output_directory)?;
    remove_directory(&data_directory)?;
    let prefix = data_directory.join("data");
    write_shared_files(&prefix)?;
    run_command(create_command("maturin").args(["build", "--release", "--locked", "--out"]).arg(&output_directory))?;

    let program = format!("plyglass{EXE_SUFFIX}");
    fs::copy(get_target_directory().join("release").join(&program), prepare_path(prefix.join("bin").join(&program))?)?;
    let archive = output_directory.join(format!("plyglass-{VERSION}-{ARCH}-{OS}.tar.gz"));
    create_archive(&archive, &prefix, &["bin", "share"])?;
    create_archive(&output_directory.join(format!("plyglass-{VERSION}-site.tar.gz")), &site, &["."])?;
    remove_directory(&data_directory)?;
    eprintln!("The wheel and the archives are in {}", output_directory.display());
    Ok(())
}
