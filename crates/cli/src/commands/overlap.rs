use std::fs::{self, File};
use std::io;
use std::num::NonZeroUsize;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use indicatif::ProgressBar;
use plyglass_formats::{InputFile, PositionIndex, PuzzleSet, RangeSource, is_documentation};
use plyglass_report::overlap::OverlapReport;
use plyglass_runs::{CorpusScan, OverlapSubject, Selection, Spec, TacticsSpec, WholeGameSpec, bundled};

use crate::export_options::ExportOptions;
use crate::files::{file_name, list_files, refuse_existing};
use crate::inputs::read_puzzles;
use crate::options::{OutputOptions, SelectionOptions, resolve_thread_count};
use crate::parallel::run_jobs_in_order;
use crate::progress::show_progress_bar;
use crate::run_directory::{read_evaluation, read_run};
use crate::table::print_exclusions;

const MEGABYTE: u64 = 1 << 20;

#[derive(Args)]
#[command(mut_arg("site", |argument| argument.hide(true)), mut_arg("chart", |argument| argument.hide(true)))]
pub struct Arguments {
    /// The directory of a run on puzzles or on whole games
    #[arg(value_name = "RUN", conflicts_with_all = ["puzzles", "SelectionOptions"])]
    run: Option<PathBuf>,
    /// The training data: files or directories of games, puzzles or positions, compressed or not, of any size
    #[arg(long, value_name = "FILE", num_args = 1.., required = true)]
    corpus: Vec<PathBuf>,
    /// Puzzles to look for instead of a run's positions, which gives no scores
    #[arg(long, value_name = "FILE", num_args = 1.., default_value = bundled::PUZZLES[0].name)]
    puzzles: Vec<PathBuf>,
    #[command(flatten)]
    selection: SelectionOptions,
    /// How many files are read at once [default: every core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Also write the result to a new .html, .md, .tex or .csv file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    export: ExportOptions,
    #[command(flatten)]
    output: OutputOptions,
}

/// A file that reports how far it has been read.
struct TrackedFile {
    file: Mutex<File>,
    /// The end of the furthest range that was read.
    max_offset: Mutex<u64>,
    progress: ProgressBar,
}

impl RangeSource for TrackedFile {
    fn read_range(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut max_offset = self.max_offset.lock().expect("arithmetic does not panic");
        self.progress.inc((range.end / MEGABYTE).saturating_sub(*max_offset / MEGABYTE));
        *max_offset = range.end.max(*max_offset);
        self.file.read_range(range)
    }
}

/// A regular file is streamed. A pipe, a bundled name or an address is read as a puzzle set's files are.
fn open_corpus(path: &Path, progress: &ProgressBar) -> Result<Vec<InputFile>> {
    let describe_failure = || format!("cannot read {}", path.display());
    if !path.is_file() {
        return Ok(read_puzzles(&[path.into()])?.1);
    }
    let file = File::open(path).with_context(describe_failure)?;
    let size = file.metadata().with_context(describe_failure)?.len();
    let source = TrackedFile { file: file.into(), max_offset: Mutex::default(), progress: progress.clone() };
    Ok(vec![InputFile::stream(file_name(path), size, source)])
}

fn read_subject(directory: &Path) -> Result<OverlapSubject> {
    ensure!(!directory.is_file(), "{} is not a run directory: give puzzles with --puzzles", directory.display());
    Ok(match read_evaluation(directory)?.as_str() {
        TacticsSpec::EVALUATION => OverlapSubject::Tactics(read_run(directory)?.into()),
        WholeGameSpec::EVALUATION => OverlapSubject::WholeGames(read_run(directory)?.into()),
        other => bail!("{} holds a {other:.40} run: give a run of `plyglass eval`, or --puzzles", directory.display()),
    })
}

fn read_puzzle_subject(paths: &[PathBuf], selection: &Selection) -> Result<OverlapSubject> {
    let (artifact, files) = read_puzzles(paths)?;
    let set = PuzzleSet::read(&files, selection, |_| Ok(()))?;
    print_exclusions(&set.manifest, 5);
    Ok(OverlapSubject::from_puzzles(artifact.name, set.puzzles))
}

impl Arguments {
    fn list_corpus_paths(&self) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for path in &self.corpus {
            if path.is_dir() {
                let mut files = list_files(path)?;
                files.retain(|file| !is_documentation(&file_name(file)));
                ensure!(!files.is_empty(), "{} holds no files", path.display());
                paths.append(&mut files);
            } else {
                paths.push(path.clone());
            }
        }
        Ok(paths)
    }

    fn scan_corpus(&self, index: &PositionIndex) -> Result<CorpusScan> {
        let paths = self.list_corpus_paths()?;
        let megabytes: u64 = paths.iter().flat_map(fs::metadata).map(|metadata| metadata.len() / MEGABYTE).sum();
        let progress = show_progress_bar(0, megabytes as usize, "MB");
        let scan_path = |_: &mut (), _, path: &PathBuf| {
            let files = open_corpus(path, &progress)?;
            Ok(files.iter().map(|file| index.scan(file)).collect::<Result<Vec<_>, _>>()?)
        };
        let mut scan = CorpusScan::default();
        let append_scans = |scans: Vec<CorpusScan>| {
            for later in scans {
                scan.append(later);
            }
            Ok(ControlFlow::Continue(()))
        };
        run_jobs_in_order(resolve_thread_count(self.threads), &paths, || Ok(()), scan_path, append_scans)?;
        Ok(scan)
    }

    pub fn run(self) -> Result<()> {
        self.out.as_deref().map_or(Ok(()), refuse_existing)?;
        let subject = match &self.run {
            Some(directory) => read_subject(directory)?,
            None => read_puzzle_subject(&self.puzzles, &self.selection.selection())?,
        };
        let positions = subject.list_positions()?;
        let scan = self.scan_corpus(&PositionIndex::new(positions.iter().map(|position| &*position.fen))?)?;
        let report = OverlapReport::new(&subject, positions, scan);
        let document = report.create_document();
        self.output.print_result(&document, &report, None)?;
        self.out.as_deref().map_or(Ok(()), |path| self.export.write_document(&document, path))
    }
}
