//! The pipeline's host on the command line: models in this process, files on disk, and batches on threads.

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use plyglass_eval::model::ModelError;
use plyglass_eval::solver::RandomMover;
use plyglass_eval::statistics::{Mean, percent};
use plyglass_eval::tactics::{Metric, Record, Settings, evaluate_with_solver};
use plyglass_formats::{InputFile, PuzzleSet};
use plyglass_games::Puzzle;
use plyglass_pipeline::{GpuSupport, Host, HostError, LoadedModel, PuzzleList, find_file_order};
use plyglass_runner::{Hardware, LocalModel};
use plyglass_runs::{ArtifactRef, ModelCard, Precision, PuzzleRequirements, Selection};

use crate::card_cache::load_with_cached_card;
use crate::checkpoints::Source;
use crate::inputs::read_puzzles;
use crate::parallel::run_jobs;
use crate::progress::{show_progress_bar, show_spinner};
use crate::solvers::ExternalSolver;
use crate::table::escape_control_characters;

/// Each thread holds a batch on the GPU. A few are enough to keep it busy while others sample.
const MAX_GPU_THREADS: usize = 4;

pub struct CliHost {
    pub thread_count: usize,
}

impl CliHost {
    /// How many threads are worth running `model` on.
    pub fn limit_thread_count(&self, model: &LocalModel) -> usize {
        if model.card.compute.device_kind.is_gpu() { self.thread_count.min(MAX_GPU_THREADS) } else { self.thread_count }
    }
}

pub struct Loaded {
    pub artifact: ArtifactRef,
    pub model: LocalModel,
}

impl Loaded {
    /// For a model that is not bundled, prints the evidence that its notation is right.
    pub fn print_preview(&self) -> Result<()> {
        if self.artifact.bundled {
            return Ok(());
        }
        let preview = pollster::block_on(self.model.preview())?;
        if !self.model.card.is_board() {
            eprintln!("{}", preview.prompt());
        }
        let prefix = if preview.is_suspect() { "warning: " } else { "" };
        eprintln!("{prefix}{}", preview.format_verdict());
        Ok(())
    }
}

impl LoadedModel for Loaded {
    fn artifact(&self) -> &ArtifactRef {
        &self.artifact
    }

    fn card(&self) -> &ModelCard {
        &self.model.card
    }
}

/// Puzzle files as they were given on the command line.
pub struct PuzzleFiles {
    pub paths: Vec<PathBuf>,
    /// A link's hash of them. The files are then read in the order that has this hash, if there is one.
    pub expected_sha256: Option<String>,
}

impl PuzzleFiles {
    pub fn read(&self) -> Result<(ArtifactRef, Vec<InputFile>)> {
        let (artifact, files) = read_puzzles(&self.paths)?;
        let Some(expected) = self.expected_sha256.as_ref().filter(|_| files.len() > 1) else {
            return Ok((artifact, files));
        };
        let entries: Vec<_> = files.iter().map(InputFile::entry).collect();
        let Some(order) = find_file_order(&entries, expected) else { return Ok((artifact, files)) };
        let mut files: Vec<_> = files.into_iter().map(Some).collect();
        Ok((artifact, order.into_iter().filter_map(|index| files[index].take()).collect()))
    }
}

pub fn to_host_error(error: anyhow::Error) -> HostError {
    match error.downcast_ref::<HostError>() {
        Some(inner) => inner.clone(),
        None => HostError { message: format!("{error:#}"), is_device_error: error.is::<ModelError>() },
    }
}

/// Opens the process's GPU once, and returns it with whether it is a software adapter.
#[cfg(feature = "gpu")]
fn open_gpu() -> Result<(Hardware, bool)> {
    use plyglass_runner::Gpu;
    static GPU: std::sync::OnceLock<Result<Gpu, HostError>> = std::sync::OnceLock::new();
    let opened = GPU.get_or_init(|| pollster::block_on(Gpu::open()).map_err(HostError::new));
    let gpu = opened.clone().map_err(|error| anyhow::anyhow!(error.message))?;
    let is_software = gpu.adapter.software;
    Ok((Hardware::Gpu(gpu), is_software))
}

#[cfg(not(feature = "gpu"))]
fn open_gpu() -> Result<(Hardware, bool)> {
    anyhow::bail!("this binary was built without the `gpu` feature")
}

/// A progress bar that shows pass@1 so far.
struct Progress {
    bar: ProgressBar,
    pass_at_1: Mean,
}

impl Progress {
    fn new(puzzle_count: usize) -> Self {
        Self { bar: show_progress_bar(0, puzzle_count, "puzzles"), pass_at_1: Mean::default() }
    }

    fn add(&mut self, records: &[Record]) {
        for record in records {
            self.pass_at_1.add(Metric::Pass(1).of(record).unwrap_or_default());
        }
        self.bar.inc(records.len() as u64);
        self.bar.set_message(format!("pass@1 {}", percent(self.pass_at_1.value())));
    }
}

impl Host for CliHost {
    type ModelSource = Source;
    type PuzzleSource = PuzzleFiles;
    type Model = Loaded;
    type ExternalSolver = ExternalSolver;
    type Puzzle = Puzzle;

    async fn find_gpu(&self, _: &Source) -> GpuSupport {
        match open_gpu() {
            Ok((_, false)) => GpuSupport::Fast,
            Ok((_, true)) => GpuSupport::Slow,
            Err(_) => GpuSupport::Missing,
        }
    }

    async fn load_model(
        &self,
        source: &Source,
        precision: Option<Precision>,
        on_gpu: bool,
    ) -> Result<Loaded, HostError> {
        let files = source.read().map_err(to_host_error)?;
        let hardware = match on_gpu {
            true => open_gpu().context("there is no usable GPU: use --device cpu").map_err(to_host_error)?.0,
            false => Hardware::Cpu,
        };
        let _spinner = show_spinner("Loading the model");
        let model = load_with_cached_card(&files, &hardware, precision).await.map_err(|error| HostError {
            message: format!("{}: {error}", source.artifact.name),
            is_device_error: error.is_device_error(),
        })?;
        Ok(Loaded { artifact: source.artifact.with_hash(model.card.sha256.clone()), model })
    }

    async fn read_puzzles(
        &self,
        source: &PuzzleFiles,
        selection: &Selection,
        requirements: &PuzzleRequirements,
    ) -> Result<PuzzleList<Puzzle>, HostError> {
        let (artifact, files) = source.read().map_err(to_host_error)?;
        let _spinner = show_spinner("Reading the puzzles");
        let set = PuzzleSet::read(&files, selection, requirements.create_validator()).map_err(HostError::new)?;
        Ok(PuzzleList { artifact: artifact.with_hash(set.sha256), puzzles: set.puzzles, manifest: set.manifest })
    }

    async fn evaluate(
        &self,
        Loaded { model, .. }: &Loaded,
        puzzles: &[Puzzle],
        indices: Vec<usize>,
        settings: Settings,
        mut on_records: impl FnMut(Vec<Record>) -> Result<(), HostError>,
    ) -> Result<(), HostError> {
        let mut progress = Progress::new(indices.len());
        let pending: Vec<_> = indices.into_iter().map(|index| (index, &puzzles[index])).collect();
        let create_worker = || |batch| pollster::block_on(model.evaluate(batch, &settings));
        let take_batch = |records: Result<Vec<Record>, ModelError>| {
            let records = records?;
            progress.add(&records);
            on_records(records)?;
            Ok(ControlFlow::Continue(()))
        };
        let batches = pending.chunks(model.card.get_batch_size());
        run_jobs(self.limit_thread_count(model), batches, create_worker, take_batch).map_err(to_host_error)
    }

    async fn evaluate_external(
        &self,
        solver: &ExternalSolver,
        puzzles: &[Puzzle],
        indices: Vec<usize>,
        settings: Settings,
        mut on_record: impl FnMut(Record) -> Result<(), HostError>,
    ) -> Result<(), HostError> {
        let mut progress = Progress::new(indices.len());
        let create_worker = || {
            let mut instance = solver.create_instance(RandomMover::default());
            move |index: usize| {
                let puzzle = &puzzles[index];
                let record = pollster::block_on(evaluate_with_solver(&mut instance, index, puzzle, &settings));
                record.with_context(|| format!("on puzzle {}", puzzle.id))
            }
        };
        let take_record = |record: Result<Record>| {
            let record = record?;
            progress.add(std::slice::from_ref(&record));
            on_record(record)?;
            Ok(ControlFlow::Continue(()))
        };
        run_jobs(self.thread_count, indices.into_iter(), create_worker, take_record).map_err(to_host_error)
    }

    fn report_fallback(&self, cause: &HostError) {
        eprintln!("The GPU failed, so the CPU takes over: {}", escape_control_characters(&cause.message));
    }
}
