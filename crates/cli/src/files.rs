//! The file system: listings, writes that are atomic and synced, and reads for which only "not found" means absent.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;
use walkdir::{DirEntry, WalkDir};

use crate::progress::print_message;

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}

/// The files in `directory` at any depth, sorted by path, without hidden ones.
pub fn list_files(directory: &Path) -> Result<Vec<PathBuf>> {
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !file_name(entry.path()).starts_with('.');
    let mut files = Vec::new();
    for entry in WalkDir::new(directory).follow_links(true).into_iter().filter_entry(is_visible) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => files.push(entry.into_path()),
            // The files behind a link to an ancestor are listed already.
            Err(error) if error.loop_ancestor().is_some() => {}
            // A hidden link that is dangling fails before it can be filtered.
            Err(error) if error.depth() > 0 && error.path().is_some_and(|path| file_name(path).starts_with('.')) => {}
            Err(error) => {
                let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                bail!("cannot read {}: {cause}", error.path().unwrap_or(directory).display());
            }
        }
    }
    files.sort();
    Ok(files)
}

pub fn describe_write_error(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Returns `None` only if the file does not exist.
pub fn read_optional_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => bytes.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// As [`read_optional_bytes`], for UTF-8 text.
pub fn read_optional(path: &Path) -> Result<Option<String>> {
    let text = read_optional_bytes(path)?.map(String::from_utf8).transpose();
    text.with_context(|| format!("{} is damaged", path.display()))
}

/// Writes `contents` to a hidden file beside `path`, syncs it, and hands it to `rename`. A failure leaves no file.
fn write_then_rename(
    path: &Path,
    contents: &[u8],
    rename: impl FnOnce(NamedTempFile) -> Result<File, tempfile::PersistError>,
) -> io::Result<()> {
    let directory = std::path::absolute(path)?.with_file_name("");
    fs::create_dir_all(&directory)?;
    // Unlike `tempfile`'s own constructors, `create_new` gives the file the usual permissions.
    let mut file = tempfile::Builder::new().prefix(".partial").make_in(&directory, |path| File::create_new(path))?;
    file.as_file_mut().write_all(contents)?;
    file.as_file().sync_all()?;
    rename(file)?;
    // Windows and some network file systems cannot sync a directory.
    let _ = File::open(directory).and_then(|directory| directory.sync_all());
    Ok(())
}

/// Readers see the old contents or the new, and never a part, even after a power failure.
pub fn write_atomic(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_then_rename(path, contents.as_ref(), |file| file.persist(path)).with_context(|| describe_write_error(path))
}

/// As [`write_atomic`], for a file that can be made again. A failure is only reported.
pub fn write_cache_file(path: &Path, contents: impl AsRef<[u8]>) {
    if let Err(error) = write_atomic(path, contents) {
        print_message(&format!("Not cached: {error:#}"));
    }
}

/// As [`write_atomic`], and never replaces a file.
pub fn create_atomic(path: &Path, contents: &[u8]) -> Result<()> {
    refuse_existing(path)?;
    write_then_rename(path, contents, |file| file.persist_noclobber(path)).with_context(|| describe_write_error(path))
}

/// For a command that works for long before it creates `path`.
pub fn refuse_existing(path: &Path) -> Result<()> {
    ensure!(!path.exists(), "{} exists already: choose another --out", path.display());
    Ok(())
}

/// For output that is useful even when it is cut short. It never replaces a file.
pub fn create_streamed(path: &Path) -> Result<File> {
    File::create_new(path).with_context(|| describe_write_error(path))
}
