//! A tactics run as a document: short for the terminal, and full for exports and the site.

use plyglass_eval::statistics::{PuzzleElo, percent};
use plyglass_eval::tactics::{Breakdowns, ErrorSeverity, Grader, GradingSummary, Metric, MetricSet, Record, Summary};
use plyglass_games::Puzzle;
use plyglass_runs::{Run, TacticsSpec};

use super::{create_chart, create_metric_cell, create_table};
use crate::conditions::describe_tactics_run;
use crate::position::PositionReport;
use crate::{Block, Cell, Chart, Document, Table};

/// A table shows this many of the most frequent themes. `summary.json` has them all.
const MAX_THEME_ROWS: usize = 100;

/// A run with its summary.
struct Sections<'a> {
    run: &'a Run<TacticsSpec>,
    summary: Summary,
}

fn create_figure_cell(figures: &MetricSet, metric: Metric) -> Option<Cell> {
    match figures.puzzle_elo {
        Some(bound @ (PuzzleElo::AtLeast(_) | PuzzleElo::AtMost(_))) if metric == Metric::PuzzleElo => {
            Some(bound.to_string().into())
        }
        _ => Some(create_metric_cell(metric, figures.get(metric)?)),
    }
}

fn get_metric_label(metric: Metric, has_estimated_ratings: bool) -> String {
    let is_qualified = metric == Metric::PuzzleElo && has_estimated_ratings;
    metric.label() + if is_qualified { " (estimated ratings)" } else { "" }
}

/// Returns `None` if the records have no move probabilities.
fn create_reliability_chart(summary: &Summary) -> Option<Chart> {
    let points = summary.reliability.iter().map(|bin| (bin.confidence, bin.accuracy));
    (!summary.reliability.is_empty()).then(|| Chart {
        title: "Reliability diagram".into(),
        x_title: "Probability of the best legal move, among legal moves".into(),
        y_title: "Best legal move right".into(),
        has_diagonal: true,
        lines: vec![("Accuracy".into(), points.collect())],
        ..Chart::default()
    })
}

pub fn list_grading_blocks(grading: &GradingSummary, puzzle_count: usize) -> Vec<Block> {
    let columns = ["%, [95% interval]", "Moves", "Win probability lost", "Blunders", "Mistakes", "Inaccuracies"];
    let mut table = Table::with_header(columns);
    for (label, severity) in [("Samples", grading.wrong_samples), ("Best legal moves", grading.wrong_best_legal_moves)]
    {
        let Some(ErrorSeverity { moves, win_probability_lost, blunders, mistakes, inaccuracies }) = severity else {
            continue;
        };
        let mut row = vec![label.into(), moves.into()];
        row.extend([win_probability_lost, blunders, mistakes, inaccuracies].map(Cell::Estimate));
        table.rows.push(row);
    }
    let Grader { engine, go } = &grading.grader;
    let mut note = format!("Graded by {engine} at go {go}.");
    if grading.puzzles < puzzle_count {
        note += &format!(" Only {} of {puzzle_count} puzzles are graded so far.", grading.puzzles);
    }
    let heading = Block::Heading("Wrong moves".into());
    match table.rows.is_empty() {
        true => vec![heading, Block::Text(note + " No move is both legal and wrong.")],
        false => vec![heading, Block::Table(table), Block::Text(note)],
    }
}

/// The puzzle and the record of a run that selected one puzzle by its id.
pub(super) fn find_selected_puzzle(run: &Run<TacticsSpec>) -> Option<(Puzzle, &Record)> {
    let record = run.records().next().filter(|_| run.spec.selection.id.is_some() && run.spec.puzzle_count == 1)?;
    Some((record.puzzle.clone().try_into().ok()?, record))
}

fn list_puzzle_blocks(run: &Run<TacticsSpec>) -> Option<Vec<Block>> {
    let (puzzle, record) = find_selected_puzzle(run)?;
    let report = PositionReport::new(run.spec.model.name.clone(), puzzle.game.position(), record);
    let correct_count = format!("{} of {}", record.num_correct, record.outcomes.len());
    let mut figures = vec![("Correct samples".to_owned(), correct_count.into())];
    if let Some(probabilities) = &record.probabilities {
        figures.push(("Solution's probability".into(), percent(probabilities.target_probability).into()));
        let rank = record.find_target_rank().map(|rank| format!("{rank} of {}", report.moves.len()));
        figures.extend(rank.map(|rank| ("Solution's rank".into(), rank.into())));
        figures.push(("Whole line".into(), if probabilities.whole_line { "solved" } else { "failed" }.into()));
    }
    let mut blocks = vec![Block::Figures(figures)];
    blocks.extend(report.list_blocks(Some((&puzzle, record))));
    Some(blocks)
}

impl<'a> Sections<'a> {
    fn new(run: &'a Run<TacticsSpec>) -> Self {
        Self { run, summary: run.summary() }
    }

    fn list_figures(&self, metrics: impl IntoIterator<Item = Metric>) -> Vec<(String, Cell)> {
        let to_figure = |metric| {
            let cell = create_figure_cell(&self.summary.micro, metric)?;
            Some((get_metric_label(metric, self.summary.estimated_ratings > 0), cell))
        };
        metrics.into_iter().filter_map(to_figure).collect()
    }

    fn list_headline_metrics(&self) -> Vec<Metric> {
        let sample_count = self.run.spec.settings.samples;
        let mut metrics = vec![Metric::Pass(1), Metric::Pass(sample_count), Metric::BestLegalMove, Metric::WholeLine];
        metrics.extend([Metric::PuzzleElo, Metric::LegalSamples, Metric::FormatHeld]);
        metrics.dedup();
        metrics
    }

    fn list_headline_blocks(&self) -> Vec<Block> {
        let mut blocks = vec![Block::Figures(self.list_figures(self.list_headline_metrics()))];
        let Summary { micro, rated_puzzles, .. } = &self.summary;
        let mut notes = Vec::new();
        if micro.puzzle_elo.is_some() && *rated_puzzles < micro.puzzles {
            notes.push(format!("Puzzle Elo counts the {rated_puzzles} of {} puzzles that are rated.", micro.puzzles));
        }
        match micro.puzzle_elo {
            Some(PuzzleElo::AtLeast(_)) => {
                notes.push("Every rated puzzle was solved, so Puzzle Elo has only a bound.".into())
            }
            Some(PuzzleElo::AtMost(_)) => {
                notes.push("No rated puzzle was solved, so Puzzle Elo has only a bound.".into())
            }
            _ => {}
        }
        blocks.extend((!notes.is_empty()).then(|| Block::Text(notes.join(" "))));
        blocks
    }

    fn list_bracket_blocks(&self) -> [Block; 2] {
        let table = create_table(&self.summary, self.run.spec.settings.samples);
        [Block::Heading("pass@k by bracket".into()), Block::Table(table)]
    }

    fn list_grading_blocks(&self) -> Vec<Block> {
        let grading = self.summary.grading.as_ref();
        grading.map(|grading| list_grading_blocks(grading, self.summary.micro.puzzles)).unwrap_or_default()
    }

    /// The figures that are neither in the headline nor in the table of pass@k.
    fn create_secondary_table(&self) -> Table {
        let headline_metrics = self.list_headline_metrics();
        let is_secondary = |metric: &Metric| !headline_metrics.contains(metric) && !matches!(metric, Metric::Pass(_));
        let metrics = Metric::list_displayed(self.run.spec.settings.samples).filter(is_secondary);
        let mut table = Table::with_header(["Figure", "Value [95% interval]"]);
        for (label, cell) in self.list_figures(metrics) {
            let unit = if matches!(cell, Cell::Estimate(_)) { ", %" } else { "" };
            table.rows.push(vec![(label + unit).into(), cell]);
        }
        if let Some(value) = self.summary.mean_trace_tokens {
            table.rows.push(vec!["Mean trace length, tokens".into(), Cell::Number { value, decimals: 0 }]);
        }
        table
    }

    fn list_short_blocks(&self) -> Vec<Block> {
        let mut blocks = self.list_headline_blocks();
        blocks.extend(self.list_bracket_blocks());
        blocks.extend(self.list_grading_blocks());
        blocks
    }

    fn list_overview_blocks(&self) -> Vec<Block> {
        let mut blocks = self.list_headline_blocks();
        blocks.extend(self.list_bracket_blocks());
        blocks.extend(create_chart(&self.summary, self.run.spec.settings.samples).map(Block::Chart));
        blocks.extend([Block::Heading("More figures".into()), Block::Table(self.create_secondary_table())]);
        blocks.extend(create_reliability_chart(&self.summary).map(Block::Chart));
        blocks.extend(self.list_grading_blocks());
        blocks
    }
}

/// A table each by input file, by solution length and by theme, where `run` has those.
fn list_breakdown_blocks(run: &Run<TacticsSpec>) -> Vec<Block> {
    let Breakdowns { themes, solution_lengths, files } = run.compute_breakdowns();
    let has_estimated_ratings = run.records().any(|record| record.puzzle.rating_is_estimate);
    let metrics: Vec<_> = Breakdowns::list_metrics(run.spec.settings.samples).chain([Metric::PuzzleElo]).collect();
    let mut themes: Vec<_> = themes.into_iter().collect();
    themes.sort_by_key(|(_, figures)| std::cmp::Reverse(figures.puzzles));
    let theme_heading = match themes.len() > MAX_THEME_ROWS {
        true => format!("By theme: the {MAX_THEME_ROWS} most frequent of {}", themes.len()),
        false => "By theme".into(),
    };
    themes.truncate(MAX_THEME_ROWS);
    let name_length = |(length, figures)| (format!("{length} {}", if length == 1 { "move" } else { "moves" }), figures);
    let sections = [
        ("By input file", files.into_iter().collect()),
        ("By solution length", solution_lengths.into_iter().map(name_length).collect()),
        (&theme_heading, themes),
    ];
    let mut blocks = Vec::new();
    for (heading, groups) in sections.into_iter().filter(|(_, groups)| !groups.is_empty()) {
        let mut table = Table::with_header(["%, [95% interval]", "Puzzles"]);
        table.header.extend(metrics.iter().map(|&metric| get_metric_label(metric, has_estimated_ratings)));
        for (name, figures) in groups {
            let mut row = vec![name.into(), figures.puzzles.into()];
            row.extend(metrics.iter().map(|&metric| create_figure_cell(&figures, metric).unwrap_or_default()));
            table.rows.push(row);
        }
        table.remove_empty_columns();
        blocks.extend([Block::Heading(heading.into()), Block::Table(table)]);
    }
    blocks
}

/// `blocks` with the title and the conditions of `run`.
fn wrap_blocks(run: &Run<TacticsSpec>, mut blocks: Vec<Block>) -> Document {
    blocks.push(Block::Conditions(describe_tactics_run(run)));
    Document { title: format!("{} on {}", run.spec.model.name, run.spec.puzzles.name), blocks }
}

/// A run of one selected puzzle shows that puzzle in place of `list_blocks`.
fn assemble_document(run: &Run<TacticsSpec>, list_blocks: impl FnOnce(Sections) -> Vec<Block>) -> Document {
    wrap_blocks(run, list_puzzle_blocks(run).unwrap_or_else(|| list_blocks(Sections::new(run))))
}

/// The tables by input file, by solution length and by theme.
pub fn create_breakdown_document(run: &Run<TacticsSpec>) -> Document {
    wrap_blocks(run, list_breakdown_blocks(run))
}

/// The headline figures and the published protocol's table.
pub fn create_short_document(run: &Run<TacticsSpec>) -> Document {
    assemble_document(run, |sections| sections.list_short_blocks())
}

/// [`create_document`] without the tables of [`create_breakdown_document`].
pub fn create_overview(run: &Run<TacticsSpec>) -> Document {
    assemble_document(run, |sections| sections.list_overview_blocks())
}

pub fn create_document(run: &Run<TacticsSpec>) -> Document {
    assemble_document(run, |sections| [sections.list_overview_blocks(), list_breakdown_blocks(run)].concat())
}
