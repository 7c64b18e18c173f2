use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::Args;
use plyglass_eval::tactics::Metric;
use plyglass_formats::encode_parquet;
use plyglass_report::combined::{NamedRun, combine_runs};
use plyglass_report::{Document, Reported, chat, suite, tactics, whole_games};
use plyglass_runs::{
    ChatSpec, LinkError, MatchSpec, ResultLink, Run, Spec, SuiteSpec, SweepSpec, TacticsSpec, TournamentSpec,
    WholeGameSpec,
};

use crate::export_options::{ExportOptions, get_extension};
use crate::files::{create_atomic, file_name};
use crate::options::DEFAULT_SITE;
use crate::progress::show_spinner;
use crate::run_directory::{read_evaluation, read_run};
use crate::table::escape_control_characters;

#[derive(Args)]
pub struct Arguments {
    /// Run directories of any kind. Several share one table and one chart
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,
    /// A new file: .html for a report, .md or .tex for tables, .svg or .pdf for a chart, and .parquet, .jsonl or .csv
    /// for the traces. With --table or --metric, .csv is a table
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Tabulate and draw these keys of summary.json, such as pass@4,puzzle_elo
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    metric: Vec<Metric>,
    #[command(flatten)]
    export: ExportOptions,
    /// The Plyglass site that a report's link opens
    #[arg(long, value_name = "URL", default_value = DEFAULT_SITE)]
    site: String,
}

/// A run of any kind, as much of it as an export needs.
struct LoadedRun {
    run: NamedRun,
    link: Result<ResultLink, LinkError>,
}

fn note_if_unfinished<S: Spec>(path: &Path, run: &Run<S>) {
    let (done_count, total_count) = run.count_progress();
    if done_count < total_count {
        let path = escape_control_characters(&path.to_string_lossy());
        eprintln!("{path} is unfinished: the file has {done_count} of {total_count} results, and says so.");
    }
}

fn load_run_of<S: Reported>(
    path: &Path,
    name: String,
    create_link: fn(&Run<S>) -> Result<ResultLink, LinkError>,
    list_parts: fn(Run<S>) -> Vec<Run<TacticsSpec>>,
) -> Result<LoadedRun> {
    let run = read_run::<S>(path)?;
    note_if_unfinished(path, &run);
    let link = create_link(&run);
    let document = S::create_document(&run);
    Ok(LoadedRun { run: NamedRun { name, document, parts: list_parts(run) }, link })
}

fn load_run(path: &Path, name: String) -> Result<LoadedRun> {
    match read_evaluation(path)?.as_str() {
        TacticsSpec::EVALUATION => load_run_of(path, name, Run::<TacticsSpec>::to_link, |run| vec![run]),
        SweepSpec::EVALUATION => load_run_of(path, name, Run::<SweepSpec>::to_link, |run| run.parts()),
        WholeGameSpec::EVALUATION => load_run_of(path, name, Run::<WholeGameSpec>::to_link, |_| Vec::new()),
        SuiteSpec::EVALUATION => load_run_of(path, name, Run::<SuiteSpec>::to_link, |run| run.parts()),
        TournamentSpec::EVALUATION => load_run_of(path, name, Run::<TournamentSpec>::to_link, |_| Vec::new()),
        MatchSpec::EVALUATION => load_run_of(path, name, Run::<MatchSpec>::to_link, |_| Vec::new()),
        ChatSpec::EVALUATION => load_run_of(path, name, Run::<ChatSpec>::to_link, |_| Vec::new()),
        other => bail!("{} holds a {other:.40} run, which this Plyglass does not know: update it", path.display()),
    }
}

/// The runs on puzzles that `path` holds, if it is a kind of run that has traces.
fn read_traces(path: &Path) -> Result<Vec<Run<TacticsSpec>>> {
    if read_evaluation(path)? == TacticsSpec::EVALUATION {
        let run = read_run(path)?;
        note_if_unfinished(path, &run);
        return Ok(vec![run]);
    }
    let parts = load_run(path, String::new())?.run.parts;
    ensure!(!parts.is_empty(), "{} has no puzzle traces to convert: its records are in traces.jsonl", path.display());
    Ok(parts)
}

fn read_game_traces(path: &Path) -> Result<Run<WholeGameSpec>> {
    let run = read_run(path)?;
    note_if_unfinished(path, &run);
    Ok(run)
}

impl Arguments {
    /// Each directory's own name, or its path if two have the same name.
    fn list_names(&self) -> Vec<String> {
        let names: Vec<_> = self.runs.iter().map(|path| file_name(path)).collect();
        let is_distinct = BTreeSet::from_iter(&names).len() == names.len();
        if is_distinct { names } else { self.runs.iter().map(|path| path.display().to_string()).collect() }
    }

    fn create_suite_document(&self, path: &Path) -> Result<Document> {
        let mut run = read_run::<SuiteSpec>(path)?;
        if !self.metric.is_empty() {
            SuiteSpec::check_metrics(&self.metric, &run.spec.settings)?;
            run.spec.metrics = self.metric.clone();
        }
        Ok(suite::create_charted_document(&run))
    }

    fn write_document(&self) -> Result<()> {
        let loaded = self.runs.iter().zip(self.list_names()).map(|(path, name)| load_run(path, name));
        let loaded: Vec<_> = loaded.collect::<Result<_>>()?;
        let (runs, links): (Vec<_>, Vec<_>) = loaded.into_iter().map(|loaded| (loaded.run, loaded.link)).unzip();
        let mut document = match &self.runs[..] {
            [path] if read_evaluation(path)? == SuiteSpec::EVALUATION => self.create_suite_document(path)?,
            _ => combine_runs(&runs, &self.metric)?,
        };
        for (run, link) in runs.iter().zip(links) {
            if let Ok(url) = link.and_then(|link| link.to_url(&self.site)) {
                document.add_link(if runs.len() == 1 { "this result" } else { &run.name }, url);
            }
        }
        self.export.write_document(&document, &self.out)
    }

    fn write_trace_rows(&self, is_parquet: bool) -> Result<()> {
        if read_evaluation(&self.runs[0])? == WholeGameSpec::EVALUATION {
            let runs = self.runs.iter().map(|path| read_game_traces(path)).collect::<Result<Vec<_>>>()?;
            return self.write_rows(runs.iter().flat_map(whole_games::iter_trace_rows), is_parquet);
        }
        let parts = self.runs.iter().map(|path| read_traces(path)).collect::<Result<Vec<_>>>()?;
        self.write_rows(parts.iter().flatten().flat_map(tactics::iter_trace_rows), is_parquet)
    }

    fn write_rows(&self, rows: impl Iterator<Item = String> + Clone, is_parquet: bool) -> Result<()> {
        let _spinner = show_spinner("Writing the traces");
        let bytes = if is_parquet { encode_parquet(rows)? } else { rows.collect::<String>().into_bytes() };
        create_atomic(&self.out, &bytes)
    }

    /// Returns `None` for several runs, and for a kind of run whose CSV is its table.
    fn format_trace_csv(&self) -> Result<Option<String>> {
        let [path] = &self.runs[..] else { return Ok(None) };
        Ok(match read_evaluation(path)?.as_str() {
            TacticsSpec::EVALUATION => Some(tactics::to_csv(&read_traces(path)?[0])),
            WholeGameSpec::EVALUATION => Some(whole_games::to_csv(&read_game_traces(path)?)),
            ChatSpec::EVALUATION => Some(chat::to_csv(&read_run(path)?)),
            _ => None,
        })
    }

    pub fn run(self) -> Result<()> {
        let has_no_options = self.metric.is_empty() && self.export.is_default();
        match get_extension(&self.out).as_str() {
            extension @ ("parquet" | "jsonl") => {
                ensure!(has_no_options, "traces are whole: they take no --metric, --table, --chart or --no-caption");
                self.write_trace_rows(extension == "parquet")
            }
            "csv" if has_no_options && let Some(csv) = self.format_trace_csv()? => {
                create_atomic(&self.out, csv.as_bytes())
            }
            _ => self.write_document(),
        }
    }
}
