//! Files from disk, embedded in the binary, or from an address.

mod hub_ranges;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};
use plyglass_formats::{InputFile, unzip};
use plyglass_remote::{Address, Download, PUBLISHED_PUZZLES, RemoteFile};
use plyglass_runs::ArtifactRef;
use plyglass_runs::bundled::{self, Bundled};

use self::hub_ranges::HubRanges;
pub use crate::files::file_name;
use crate::files::list_files;
use crate::hub_cache::create_hub;
use crate::network::{Network, fetch};

static ASSETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../assets");

pub fn find_asset(path: &str) -> Option<&'static [u8]> {
    Some(ASSETS.get_file(path)?.contents())
}

pub fn asset(path: &str) -> &'static [u8] {
    find_asset(path).expect("every bundled file is embedded")
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let describe_failure = || format!("cannot read {}", path.display());
    let length = fs::metadata(path).with_context(describe_failure)?.len();
    ensure!(length <= InputFile::MAX_BYTES, "{} is over the limit of 8 GB", path.display());
    fs::read(path).with_context(describe_failure)
}

pub fn read_file(path: &Path) -> Result<InputFile> {
    Ok(InputFile::open(file_name(path), path)?)
}

pub fn read_files(paths: &[PathBuf]) -> Result<Vec<InputFile>> {
    paths.iter().map(|path| read_file(path)).collect()
}

/// What is not on disk may be an address. A mistyped path under a real directory is never sent to the Hub.
pub fn address(given: &Path, bundled: &[Bundled]) -> Result<Address> {
    let is_local = given.components().next().is_some_and(|first| Path::new(&first).exists());
    let names = || bundled.iter().map(|item| item.name).collect::<Vec<_>>().join(", ");
    let parsed = given.to_string_lossy().parse().ok().filter(|_| !is_local);
    parsed.with_context(|| format!("there is nothing at {}, and the bundled names are {}", given.display(), names()))
}

pub fn is_zip(name: &str) -> bool {
    name.to_lowercase().ends_with(".zip")
}

pub fn open_bundled_puzzles(item: Bundled) -> InputFile {
    InputFile::new(file_name(item.path.as_ref()), asset(item.path))
}

fn open_download(download: &Download) -> Result<Vec<InputFile>> {
    if !download.is_read_on_demand() {
        return Ok(fetch(download)?.into_iter().map(|(name, bytes)| InputFile::new(name, bytes)).collect());
    }
    let open = |file: &RemoteFile| {
        Some(InputFile::from_remote_parquet(
            file.name.clone(),
            file.size?,
            file.sha256.clone()?,
            HubRanges(file.clone()),
        ))
    };
    Ok(download.files.iter().map(|file| open(file).expect("its size and hash are listed")).collect())
}

/// Takes files, directories and zips, or one address or bundled name. The result has no hash until the files are read.
pub fn read_puzzles(given: &[PathBuf]) -> Result<(ArtifactRef, Vec<InputFile>)> {
    let (artifact, packed) = match given {
        [only] if !only.exists() => {
            if let Some(item) = bundled::puzzle_set(&only.to_string_lossy()) {
                return Ok((ArtifactRef::bundled(item.name), vec![open_bundled_puzzles(item)]));
            }
            let address =
                address(if only == "published" { PUBLISHED_PUZZLES.as_ref() } else { only }, bundled::PUZZLES)?;
            let download = pollster::block_on(Download::find_puzzles(&Network, &create_hub(), &address))?;
            let files = open_download(&download)?;
            (Some(download.artifact), files)
        }
        _ => {
            let mut paths = Vec::new();
            for path in given {
                paths.extend(if path.is_dir() { list_files(path)? } else { vec![path.clone()] });
            }
            (None, read_files(&paths)?)
        }
    };
    let mut files = Vec::new();
    for mut file in packed {
        if is_zip(&file.name) {
            let entries = unzip(&file)?.into_iter();
            let unpacked = entries.map(|entry| InputFile::new(file_name(entry.name.as_ref()), entry.bytes));
            files.extend(unpacked.filter(|file| !file.name.starts_with('.')));
        } else {
            file.name = file_name(file.name.as_ref());
            files.push(file);
        }
    }
    let given_names: Vec<_> = given.iter().map(|path| path.display().to_string()).collect();
    ensure!(!files.is_empty(), "{} holds no files", given_names.join(", "));
    Ok((artifact.unwrap_or_else(|| ArtifactRef::files(files.iter().map(|file| file.name.as_str()))), files))
}
