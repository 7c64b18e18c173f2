//! A run on whole games: its document, its `summary.json` and its rows for export.

mod conditions;
mod rows;
mod summary_file;

pub(crate) use conditions::describe_run;
pub use conditions::format_title;
use plyglass_eval::statistics::Estimate;
use plyglass_eval::whole_games::{GameFigures, GameSummary, PlyBand, RatingBand};
use plyglass_runs::{Run, WholeGameClaim, WholeGameSpec};
pub use rows::{iter_trace_rows, to_csv, to_jsonl};

use self::conditions::{describe_claim, describe_skipped_positions};
use crate::files::SUMMARY_FILE;
use crate::{Block, Cell, Chart, Document, Properties, Reported, Table, YScale};

const MOVE_MATCH: &str = "Move match";
const LOSS: &str = "Loss";
const LEGAL_MASS: &str = "Legal mass";
/// A chart leaves out a band of fewer games, whose interval would fill it.
const MIN_CHARTED_GAMES: usize = 5;

/// Each figure after its label. One that the solver cannot give is [`Cell::Absent`].
pub(crate) fn list_figure_cells(figures: &GameFigures) -> [(&'static str, Cell); 3] {
    let loss = figures.loss.map_or(Cell::Absent, |estimate| Cell::Interval { estimate, decimals: 3 });
    [(MOVE_MATCH, figures.move_match.into()), (LOSS, loss), (LEGAL_MASS, figures.legal_probability.into())]
}

fn format_rating_band(band: RatingBand) -> String {
    match band.get_bounds() {
        (Some(min), Some(max)) => format!("{min}–{max}"),
        (Some(min), None) => format!("{min}+"),
        (None, Some(max)) => format!("under {}", max + 1),
        (None, None) => "unrated".into(),
    }
}

fn format_ply_band(band: PlyBand) -> String {
    match band.get_bounds() {
        (first, Some(last)) => format!("{first}–{last}"),
        (first, None) => format!("{first}+"),
    }
}

fn create_table<Band: Copy>(name: &str, bands: &[(Band, GameFigures)], format_band: fn(Band) -> String) -> Table {
    let mut table = Table::with_header([name, "Games", "Positions", "Move match, %", "Loss, nats", "Legal mass, %"]);
    for (band, figures) in bands {
        let mut row = vec![format_band(*band).into(), figures.games.into(), figures.positions.into()];
        row.extend(list_figure_cells(figures).map(|(_, cell)| cell));
        table.rows.push(row);
    }
    table.remove_empty_columns();
    table
}

/// Returns `None` unless two of `points` have the figure named `label`.
fn create_chart(
    label: &str,
    x_title: &str,
    points: &[(f64, GameFigures)],
    get_estimate: fn(&GameFigures) -> Option<Estimate>,
) -> Option<Chart> {
    let charted = points.iter().filter(|(_, figures)| figures.games >= MIN_CHARTED_GAMES);
    let line: Vec<_> = charted.filter_map(|(x, figures)| Some((*x, get_estimate(figures)?))).collect();
    (line.len() > 1).then(|| Chart {
        title: format!("{label}, by {}", x_title.to_lowercase()),
        x_title: x_title.into(),
        y_title: label.into(),
        lines: vec![(label.into(), line)],
        ..Chart::default()
    })
}

fn list_charts(summary: &GameSummary) -> impl Iterator<Item = Chart> {
    let locate_rating = |&(band, figures): &(RatingBand, _)| Some((f64::from(band.get_midpoint()?), figures));
    let by_rating: Vec<_> = summary.by_rating.iter().filter_map(locate_rating).collect();
    let by_ply: Vec<_> = summary.by_ply.iter().map(|&(band, figures)| (band.get_midpoint() as f64, figures)).collect();
    let use_nats = |chart| Chart { y_title: "Loss, nats".into(), y_scale: YScale::Number, ..chart };
    let charts = [
        create_chart(MOVE_MATCH, "Mover's rating", &by_rating, |figures| figures.move_match),
        create_chart(LEGAL_MASS, "Ply", &by_ply, |figures| figures.legal_probability),
        create_chart(MOVE_MATCH, "Ply", &by_ply, |figures| figures.move_match),
        create_chart(LOSS, "Ply", &by_ply, |figures| figures.loss).map(use_nats),
    ];
    charts.into_iter().flatten()
}

fn assemble_document(spec: &WholeGameSpec, summary: &GameSummary, conditions: Properties) -> Document {
    let present = list_figure_cells(&summary.overall).into_iter().filter(|(_, cell)| *cell != Cell::Absent);
    let mut figures: Vec<_> = present.map(|(label, cell)| (label.into(), cell)).collect();
    figures.push(("Positions".into(), summary.overall.positions.into()));
    let mut blocks = vec![Block::Figures(figures)];
    blocks.extend(describe_skipped_positions(summary).map(Block::Text));
    if summary.overall.games < MIN_CHARTED_GAMES {
        blocks.push(Block::Text(format!("Charts need {MIN_CHARTED_GAMES} games or more.")));
    }
    blocks.extend(list_charts(summary).map(Block::Chart));
    if summary.by_rating.iter().any(|(band, _)| band.get_midpoint().is_some()) {
        blocks.push(Block::Heading("By the mover's rating".into()));
        blocks.push(Block::Table(create_table("Rating", &summary.by_rating, format_rating_band)));
    }
    if !summary.by_ply.is_empty() {
        blocks.push(Block::Heading("By ply".into()));
        blocks.push(Block::Table(create_table("Plies", &summary.by_ply, format_ply_band)));
    }
    blocks.push(Block::Conditions(conditions));
    Document { title: format_title(spec), blocks }
}

/// What a link claims.
pub fn create_claim_document(claim: &WholeGameClaim) -> Document {
    assemble_document(&claim.spec, &claim.get_summary(), describe_claim(claim))
}

impl Reported for WholeGameSpec {
    fn list_reports(run: &Run<Self>) -> Vec<(String, String)> {
        vec![(SUMMARY_FILE.into(), summary_file::format_summary_file(run))]
    }

    fn create_document(run: &Run<Self>) -> Document {
        assemble_document(&run.spec, &run.summary(), describe_run(run))
    }
}
