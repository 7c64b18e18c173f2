//! Options that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use plyglass_pipeline::{Device, load_model};
use plyglass_runs::{FirstMove, Precision, Selection, bundled};

use crate::checkpoints::Source;
use crate::host::{CliHost, Loaded};

/// Where `plyglass view` serves the site.
pub const DEFAULT_SITE: &str = "http://localhost:8080/";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum PrecisionChoice {
    /// int8, or f32 in a match and for a checkpoint that int8 distorts
    Auto,
    F32,
    Int8,
    Int4,
}

impl PrecisionChoice {
    pub fn fixed(self) -> Option<Precision> {
        match self {
            Self::Auto => None,
            Self::F32 => Some(Precision::F32),
            Self::Int8 => Some(Precision::Int8),
            Self::Int4 => Some(Precision::Int4),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum DeviceChoice {
    /// A real GPU if there is one, and else the CPU
    Auto,
    Cpu,
    Gpu,
}

impl From<DeviceChoice> for Device {
    fn from(choice: DeviceChoice) -> Self {
        match choice {
            DeviceChoice::Auto => Self::Auto,
            DeviceChoice::Cpu => Self::Cpu,
            DeviceChoice::Gpu => Self::Gpu,
        }
    }
}

pub fn resolve_thread_count(requested: Option<NonZeroUsize>) -> usize {
    requested.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get).min(1024)
}

/// Where and on how many threads a model runs.
#[derive(Args, Clone, Copy)]
pub struct DeviceOptions {
    #[arg(long, value_enum, default_value = "auto")]
    pub device: DeviceChoice,
    /// [default: every core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

impl DeviceOptions {
    pub fn threads(&self) -> usize {
        resolve_thread_count(self.threads)
    }

    /// For work that comes one position at a time, which a GPU's round trips would only slow.
    pub fn prefer_cpu(&mut self) {
        if self.device == DeviceChoice::Auto {
            self.device = DeviceChoice::Cpu;
        }
    }

    pub fn create_host(&self) -> CliHost {
        CliHost { thread_count: self.threads() }
    }

    pub fn load(&self, source: &Source, precision: Option<Precision>) -> Result<Loaded> {
        Ok(pollster::block_on(load_model(&self.create_host(), source, precision, self.device.into()))?)
    }
}

#[derive(Args)]
pub struct ModelSource {
    /// A checkpoint's directory, file or zip, a Hub id, a URL, or a bundled name (see `plyglass list`)
    #[arg(long, default_value = bundled::MODELS[0].name)]
    model: PathBuf,
    /// A notation, config or vocabulary file to use with it, or the directory of an adapter's base model
    #[arg(long, value_name = "FILE")]
    pub with: Vec<PathBuf>,
}

impl ModelSource {
    pub fn source(&self) -> Result<Source> {
        Source::one(&self.model, &self.with)
    }
}

impl ModelOptions {
    pub fn load(&self, device: &DeviceOptions) -> Result<Loaded> {
        device.load(&self.model.source()?, self.precision.fixed())
    }
}

#[derive(Args)]
pub struct ModelOptions {
    #[command(flatten)]
    pub model: ModelSource,
    #[arg(long, value_enum, default_value = "auto")]
    pub precision: PrecisionChoice,
}

#[derive(Clone, Copy, ValueEnum)]
enum FirstMoveChoice {
    Solver,
    Opponent,
}

#[derive(Args)]
pub struct SelectionOptions {
    /// Keep only the first N usable puzzles
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Make --limit a random sample
    #[arg(long, value_name = "SEED", requires = "limit")]
    sample_seed: Option<u32>,
    #[arg(long, value_name = "RATING")]
    min_rating: Option<u32>,
    #[arg(long, value_name = "RATING")]
    max_rating: Option<u32>,
    /// Keep one theme of chess puzzles, or one subset of Go problems, such as easy
    #[arg(long, visible_alias = "subset")]
    theme: Option<String>,
    /// Whose move each line begins with, for a file that cannot say
    #[arg(long, value_enum)]
    first_move: Option<FirstMoveChoice>,
}

impl SelectionOptions {
    pub fn selection(&self) -> Selection {
        let first_move = self.first_move.map(|choice| match choice {
            FirstMoveChoice::Solver => FirstMove::Solver,
            FirstMoveChoice::Opponent => FirstMove::Opponent,
        });
        let Self { sample_seed, min_rating, max_rating, .. } = *self;
        Selection {
            limit: self.limit.map(NonZeroUsize::get),
            sample_seed,
            min_rating,
            max_rating,
            theme: self.theme.clone(),
            id: None,
            first_move,
        }
    }
}

#[derive(Args, Clone)]
pub struct OutputOptions {
    /// The Plyglass site that the link opens
    #[arg(long, value_name = "URL", default_value = DEFAULT_SITE)]
    pub site: String,
    /// Print the summary as a line of JSON, with the link as its field `link`
    #[arg(long)]
    pub json: bool,
    /// Where the result is saved, if it is.
    #[arg(skip)]
    pub directory: Option<PathBuf>,
}

/// For a command that walks games with an engine on each thread.
#[derive(Args)]
pub struct EngineOptions {
    /// A UCI engine. For `mine`, it needs the MultiPV option
    #[arg(long, value_name = "COMMAND", default_value = "stockfish")]
    pub engine: String,
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// [default: every core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl EngineOptions {
    pub const ENGINE_HINT: &str = "give a UCI engine, such as Stockfish, with --engine";

    pub fn threads(&self) -> usize {
        resolve_thread_count(self.threads)
    }
}
