//! Opens a checkpoint's files, and leaves large weights on disk.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use anyhow::Result;
use plyglass_remote::{Download, RemoteFile};
use plyglass_runs::{FileContents, ModelFiles};

use crate::hub_cache::find_file_path;
use crate::inputs::{file_name, read};
use crate::network::fetch;

/// Fails if `file` was modified after `opened_version`, as its hash would then describe other weights.
fn read_range(mut file: &File, opened_version: Option<SystemTime>, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.seek(SeekFrom::Start(range.start))?;
    file.read_exact(&mut bytes)?;
    if file.metadata()?.modified().ok() != opened_version {
        return Err(io::Error::other("it was modified while it was being read"));
    }
    Ok(bytes)
}

/// Returns `None` if the file at `path` should be read whole, or cannot be opened.
fn open_on_demand(path: &Path) -> Option<FileContents> {
    let size = path.metadata().ok()?.len();
    if !ModelFiles::is_read_on_demand(&file_name(path), size) {
        return None;
    }
    let file = File::open(path).ok()?;
    let opened_version = file.metadata().ok()?.modified().ok();
    let file = Mutex::new(file);
    let path = path.to_owned();
    let read_range = move |range| {
        read_range(&file.lock().expect("no reader panics"), opened_version, range)
            .map_err(|cause| io::Error::other(format!("cannot read {}: {cause}", path.display())))
    };
    Some(FileContents::OnDemand { size, read_range: Arc::new(read_range) })
}

pub fn open_file(path: &Path) -> Result<(String, FileContents)> {
    let contents = match open_on_demand(path) {
        Some(contents) => contents,
        None => read(path)?.into(),
    };
    Ok((file_name(path), contents))
}

/// Returns `None` unless `file` is read on demand, and is intact in the cache.
fn open_cached(file: &RemoteFile) -> Option<FileContents> {
    let contents = open_on_demand(&find_file_path(file)?)?;
    file.check_integrity(contents.size(), &contents.compute_sha256().ok()?).ok()?;
    Some(contents)
}

/// Downloads the files that are not in the cache.
pub fn open_download(download: &Download) -> Result<Vec<(String, FileContents)>> {
    let mut files = Vec::new();
    let mut remaining = Download { files: Vec::new(), ..download.clone() };
    for file in &download.files {
        match open_cached(file) {
            Some(contents) => files.push((file.name.clone(), contents)),
            None => remaining.files.push(file.clone()),
        }
    }
    for (name, bytes) in fetch(&remaining)? {
        let cached = remaining.files.iter().find(|file| file.name == name).and_then(open_cached);
        files.push((name, cached.unwrap_or_else(|| bytes.into())));
    }
    files.sort_by_key(|(name, _)| download.files.iter().position(|file| file.name == *name));
    Ok(files)
}
