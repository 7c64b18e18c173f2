//! A run directory on disk. Records are appended as they come, so a killed run loses none that it finished.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use plyglass_report::{Reported, list_files};
use plyglass_runs::{MANIFEST_FILE, Manifest, RECORDS_FILE, Run, SPEC_FILE, Spec, SpecHeader};

use crate::files::{describe_write_error, read_optional, read_optional_bytes, write_atomic};

const LOCK_FILE: &str = ".lock";

/// Creates `path` and keeps other processes out of it. It must be empty, or hold `marker` from an earlier start.
pub fn lock_directory(path: &Path, marker: &str) -> Result<File> {
    let describe_error = || describe_write_error(path);
    fs::create_dir_all(path).with_context(describe_error)?;
    let is_visible = |entry: fs::DirEntry| !entry.file_name().to_string_lossy().starts_with('.');
    let has_files = fs::read_dir(path).with_context(describe_error)?.flatten().any(is_visible);
    ensure!(
        !has_files || path.join(marker).try_exists().with_context(describe_error)?,
        "{} holds other files: choose an empty or new directory for --out",
        path.display()
    );
    let lock = File::create(path.join(LOCK_FILE)).with_context(describe_error)?;
    match lock.try_lock() {
        Err(fs::TryLockError::WouldBlock) => bail!("another plyglass is writing to {}", path.display()),
        // Some network file systems have no locks.
        _ => Ok(lock),
    }
}

/// Returns `None` only if the directory has no spec.
fn read_optional_run<S: Spec>(path: &Path) -> Result<Option<Run<S>>> {
    let Some(spec) = read_optional(&path.join(SPEC_FILE))? else { return Ok(None) };
    let records_path = path.join(RECORDS_FILE);
    let records = read_optional_bytes(&records_path)?.unwrap_or_default();
    let records = match std::str::from_utf8(&records) {
        // A crash may cut the last line inside a character.
        Err(error) if error.error_len().is_none() => std::str::from_utf8(&records[..error.valid_up_to()]),
        text => text,
    };
    let records = records.with_context(|| format!("{} is damaged", records_path.display()))?;
    // The manifest is written before any record. Without it, a chat run would forget its cap and its costs.
    let manifest = read_optional(&path.join(MANIFEST_FILE))?.or(records.is_empty().then(|| "{}".into()));
    let manifest = manifest.with_context(|| format!("{} has records, but no {MANIFEST_FILE}", path.display()))?;
    Run::read(&spec, &manifest, records).map(Some).with_context(|| format!("in {}", path.display()))
}

fn describe_missing_spec(path: &Path) -> String {
    format!("{} is not a run directory: it has no {SPEC_FILE}", path.display())
}

pub fn read_run<S: Spec>(path: &Path) -> Result<Run<S>> {
    read_optional_run(path)?.with_context(|| describe_missing_spec(path))
}

/// The kind of the run in `path`: a [`Spec::EVALUATION`].
pub fn read_evaluation(path: &Path) -> Result<String> {
    let spec = read_optional(&path.join(SPEC_FILE))?.with_context(|| describe_missing_spec(path))?;
    Ok(SpecHeader::read(&spec).with_context(|| format!("in {}", path.display()))?.evaluation)
}

/// A run, and the directory that it is saved in if it has one.
pub struct SavedRun<S: Spec> {
    pub run: Run<S>,
    directory: Option<Directory>,
}

struct Directory {
    path: PathBuf,
    records: File,
    _lock: File,
}

impl<S: Spec> SavedRun<S> {
    /// Takes over the records of the same run from `path`, or of one that `run` extends. Any other run there is left as it is.
    pub fn open(mut run: Run<S>, path: Option<&Path>) -> Result<Self> {
        let Some(path) = path else { return Ok(Self { run, directory: None }) };
        let lock = lock_directory(path, SPEC_FILE)?;
        if let Some(stored) = read_optional_run::<S>(path)? {
            run = S::resume(run, stored)
                .map_err(|cause| anyhow!("{} holds {cause}: choose another --out", path.display()))?;
            eprintln!("Resuming {}, which has {} saved results", path.display(), run.records().len());
        }
        // The spec goes first, as it marks the directory as this run's.
        for (name, contents) in run.stored_files() {
            write_atomic(&path.join(name), &contents)?;
        }
        let records_path = path.join(RECORDS_FILE);
        let records =
            OpenOptions::new().append(true).open(&records_path).with_context(|| describe_write_error(&records_path))?;
        Ok(Self { run, directory: Some(Directory { path: path.into(), records, _lock: lock }) })
    }

    pub fn add(&mut self, record: S::Record) -> Result<()> {
        if let Some(Directory { path, records, .. }) = &mut self.directory {
            let describe_error =
                || format!("cannot write to {}: make room, and run the same command to resume", path.display());
            let length = records.metadata().with_context(describe_error)?.len();
            if let Err(error) = records.write_all(Run::<S>::line(&record).as_bytes()) {
                // Half a line would spoil the next one.
                let _ = records.set_len(length);
                return Err(error).with_context(describe_error);
            }
        }
        self.run.insert(record);
        Ok(())
    }

    /// Returns once the appended records would survive a power failure.
    pub fn sync_records(&self) -> Result<()> {
        let Some(Directory { path, records, .. }) = &self.directory else { return Ok(()) };
        records.sync_data().with_context(|| describe_write_error(&path.join(RECORDS_FILE)))
    }

    /// Saves the manifest if `update` changes it.
    pub fn update_manifest(&mut self, update: impl FnOnce(&mut Manifest)) -> Result<()> {
        let previous = self.run.manifest.clone();
        update(&mut self.run.manifest);
        let Some(directory) = self.directory.as_ref().filter(|_| self.run.manifest != previous) else { return Ok(()) };
        let [_, (name, manifest)] = self.run.headers();
        write_atomic(&directory.path.join(name), manifest)
    }

    /// Puts the records in order, and writes the reports.
    pub fn finish(self) -> Result<Run<S>>
    where
        S: Reported,
    {
        if let Some(Directory { path, records, _lock }) = self.directory {
            drop(records);
            for (name, contents) in list_files(&self.run) {
                write_atomic(&path.join(name), &contents)?;
            }
        }
        Ok(self.run)
    }
}
