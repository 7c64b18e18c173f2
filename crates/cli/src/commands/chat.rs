use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, Error, Result, bail, ensure};
use clap::Args;
use indicatif::ProgressBar;
use plyglass_formats::read_questions;
use plyglass_remote::chat::{
    Catalogue, ChatRequest, ChatScheduler, ChatStore, ModelOverrides, OPENROUTER, parse_endpoint,
};
use plyglass_runs::{ArtifactRef, ChatRecord, ChatSettings, ChatSpec, Manifest, SpendingCap, bundled};

use crate::hub_cache::get_variable;
use crate::inputs::read_puzzles;
use crate::network::Network;
use crate::options::{OutputOptions, SelectionOptions};
use crate::parallel::run_jobs;
use crate::progress::show_progress_bar;
use crate::run_directory::SavedRun;

const MAX_WORKERS: usize = 256;

/// A run directory that several threads save to.
struct SharedStore {
    saved: Mutex<SavedRun<ChatSpec>>,
    bar: ProgressBar,
}

impl SharedStore {
    fn modify(&self, change: impl FnOnce(&mut SavedRun<ChatSpec>) -> Result<()>) -> Result<()> {
        change(&mut self.saved.lock().expect("no worker panics"))
    }
}

impl ChatStore<Error> for SharedStore {
    async fn save_record(&self, record: ChatRecord) -> Result<()> {
        self.bar.inc(1);
        self.modify(|saved| saved.add(record).and_then(|()| saved.sync_records()))
    }

    async fn update_manifest(&self, update: impl FnOnce(&mut Manifest)) -> Result<()> {
        self.modify(|saved| saved.update_manifest(update))
    }
}

fn parse_price(text: &str) -> Result<[f64; 2]> {
    let (prompt, answer) = text.split_once('/').unwrap_or((text, text));
    Ok([prompt.parse()?, answer.parse()?])
}

fn parse_model(text: &str) -> Result<(String, ModelOverrides)> {
    let mut parts = text.split(',').map(str::trim);
    let mut overrides = ModelOverrides::default();
    let name = parts.next().unwrap_or_default().into();
    for part in parts {
        match part.split_once('=').context("a setting is NAME=VALUE")? {
            ("temperature", value) => overrides.temperature = Some(value.parse()?),
            ("effort", value) => overrides.reasoning_effort = Some(value.into()),
            ("max-tokens", value) => overrides.max_tokens = Some(value.parse()?),
            ("provider", value) => overrides.provider = Some(value.into()),
            ("price", value) => overrides.price = Some(parse_price(value)?),
            (other, _) => bail!("unknown setting {other}: expected temperature, effort, max-tokens, provider or price"),
        }
    }
    Ok((name, overrides))
}

#[derive(Args)]
pub struct Arguments {
    /// A model's name, and perhaps its own settings: NAME,temperature=0,effort=low,max-tokens=900,provider=P,price=1/4
    #[arg(long, required = true, num_args = 1.., value_parser = parse_model)]
    model: Vec<(String, ModelOverrides)>,
    /// An OpenAI-compatible address
    #[arg(long, value_name = "URL", default_value = OPENROUTER, value_parser = parse_endpoint)]
    endpoint: String,
    /// The environment variable that holds the key [default: OPENROUTER_API_KEY for OpenRouter, and none elsewhere]
    #[arg(long, value_name = "NAME")]
    key_variable: Option<String>,
    /// SGF files or directories, chess puzzle files, or a bundled name
    #[arg(long, value_name = "FILE", num_args = 1.., default_value = bundled::GO_PROBLEMS.name)]
    puzzles: Vec<PathBuf>,
    #[command(flatten)]
    selection: SelectionOptions,
    /// The run directory. The same command resumes, and requests no answer twice
    #[arg(long, value_name = "DIR", required_unless_present = "estimate")]
    out: Option<PathBuf>,
    /// The most that the run may cost, in US dollars. It is stored with the run. A local model with no price gets one
    /// request whatever the cap [default: the stored cap, or 1]
    #[arg(long, value_name = "DOLLARS", allow_negative_numbers = true)]
    cap: Option<SpendingCap>,
    /// Print the estimated cost, and request no answers
    #[arg(long)]
    estimate: bool,
    /// Answers for each problem
    #[arg(long, value_name = "N", default_value_t = 1)]
    repeats: usize,
    /// Show a diagram instead of coordinates
    #[arg(long)]
    diagram: bool,
    /// Also ask each Go problem rotated, and with its colours swapped
    #[arg(long)]
    copies: bool,
    #[arg(long, value_name = "T")]
    temperature: Option<f64>,
    /// The reasoning effort, such as low or high
    #[arg(long)]
    effort: Option<String>,
    /// The token limit for each answer [default: 30000]
    #[arg(long, value_name = "N")]
    max_tokens: Option<u32>,
    /// Dollars for a million tokens, instead of the listed price
    #[arg(long, value_name = "PROMPT/ANSWER", value_parser = parse_price)]
    price: Option<[f64; 2]>,
    /// The number of concurrent requests
    #[arg(long, value_name = "N", default_value_t = NonZeroUsize::new(ChatScheduler::DEFAULT_WORKER_COUNT).unwrap())]
    concurrency: NonZeroUsize,
    /// The timeout for each answer
    #[arg(long, value_name = "SECONDS", default_value_t = ChatScheduler::DEFAULT_TIMEOUT_SECONDS)]
    timeout: u32,
    #[command(flatten)]
    output: OutputOptions,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let key_name = self.key_variable.as_deref().or((self.endpoint == OPENROUTER).then_some("OPENROUTER_API_KEY"));
        let key = key_name.and_then(get_variable);
        ensure!(
            key.is_some() || key_name.is_none() || self.estimate,
            "the key's environment variable is not set ({})",
            if self.key_variable.is_some() { "--key-variable takes its name" } else { "OPENROUTER_API_KEY" }
        );
        let selection = self.selection.selection();
        let (artifact, files) = read_puzzles(&self.puzzles)?;
        let (questions, manifest, sha256) = read_questions(&files, &selection)?;
        let catalogue = pollster::block_on(Catalogue::fetch(&Network, &self.endpoint, key.as_deref()))?;
        let shared = ModelOverrides {
            temperature: self.temperature,
            reasoning_effort: self.effort,
            max_tokens: self.max_tokens,
            provider: None,
            price: self.price,
        };
        let request = ChatRequest {
            models: self.model.into_iter().map(|(name, overrides)| (name, overrides.or(&shared))).collect(),
            selection,
            settings: ChatSettings { repeats: self.repeats, diagram: self.diagram, copies: self.copies },
            spending_cap: self.cap,
        };
        let planned = request.plan(&catalogue, ArtifactRef { sha256, ..artifact }, &questions, manifest)?;
        let saved = SavedRun::open(planned, self.out.as_deref().filter(|_| !self.estimate))?;
        let mut scheduler = ChatScheduler::new(&saved.run, questions, key);
        scheduler.timeout_seconds = self.timeout;
        eprintln!("{}", scheduler.describe_estimate());
        if self.estimate {
            return Ok(());
        }

        let store =
            SharedStore { bar: show_progress_bar(0, saved.run.remaining().len(), "answers"), saved: saved.into() };
        pollster::block_on(scheduler.probe_costs(&Network, &store));
        let worker_count = self.concurrency.get().min(MAX_WORKERS);
        let run_worker = |index| pollster::block_on(scheduler.run_worker(index, &Network, &store));
        run_jobs(worker_count, 0..worker_count, || run_worker, |()| Ok(ControlFlow::Continue(())))?;
        store.bar.finish_and_clear();
        let run = store.saved.into_inner().expect("no worker panics").finish()?;
        self.output.with_directory(self.out.as_deref()).print_run(&run, run.to_link())?;
        Ok(scheduler.check_finished()?)
    }
}
