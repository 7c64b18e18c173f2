//! The overlap of evaluation positions with a training corpus, as a document and as JSON.

use plyglass_eval::statistics::percent;
use plyglass_eval::tactics::{Metric, Summary};
use plyglass_eval::whole_games::GameFigures;
use plyglass_runs::{ArtifactRef, CorpusScan, EvaluationPosition, OverlapScores, OverlapSubject, SplitScores};
use serde::Serialize;

use crate::conditions::describe_tactics_run;
use crate::properties::push_property;
use crate::tactics::create_metric_cell;
use crate::{Block, Cell, Document, Properties, Table, whole_games};

/// The document lists this many of the positions that are in the corpus.
const MAX_LISTED_POSITIONS: usize = 10;

#[derive(Serialize)]
struct SeenPosition {
    #[serde(flatten)]
    position: EvaluationPosition,
    /// Its first occurrence in the corpus.
    location: String,
}

#[derive(Serialize)]
struct CorpusSummary {
    files: Vec<String>,
    entries: u64,
    positions: u64,
    unreadable_entries: u64,
}

/// It serializes as the command's JSON.
#[derive(Serialize)]
pub struct OverlapReport {
    subject: String,
    corpus: CorpusSummary,
    positions: usize,
    seen_positions: usize,
    /// Absent for puzzles without a run.
    #[serde(skip_serializing_if = "Option::is_none")]
    scores: Option<OverlapScores>,
    seen: Vec<SeenPosition>,
    #[serde(skip)]
    conditions: Properties,
}

fn describe_subject(subject: &OverlapSubject) -> (String, Properties) {
    match subject {
        OverlapSubject::Puzzles(name, _) => (name.clone(), Properties::new()),
        OverlapSubject::Tactics(run) => {
            (format!("{} on {}", run.spec.model.name, run.spec.puzzles.name), describe_tactics_run(run))
        }
        OverlapSubject::WholeGames(run) => (whole_games::format_title(&run.spec), whole_games::describe_run(run)),
    }
}

fn create_score_table(counts: [usize; 3], rows: impl IntoIterator<Item = (String, [Cell; 3])>) -> Table {
    let mut table = Table::with_header(["Figure, [95% interval]", "All", "Not in the corpus", "In the corpus"]);
    let present = rows.into_iter().filter(|(_, [all, ..])| *all != Cell::Absent);
    for (label, cells) in [("Positions".into(), counts.map(Cell::from))].into_iter().chain(present) {
        let unit = if matches!(cells[0], Cell::Estimate(_)) { ", %" } else { "" };
        table.rows.push([Cell::from(label + unit)].into_iter().chain(cells).collect());
    }
    table
}

fn create_tactics_table(scores: &SplitScores<Summary>) -> Table {
    let estimates = &scores.all.micro.estimates;
    let last_pass = estimates.keys().copied().rfind(|metric| matches!(metric, Metric::Pass(2..)));
    let others = [Metric::BestLegalMove, Metric::WholeLine, Metric::LogLoss, Metric::PuzzleElo];
    let create_row = |metric: Metric| {
        let create_cell = |summary: &Summary| {
            summary.micro.get(metric).map_or(Cell::Absent, |estimate| create_metric_cell(metric, estimate))
        };
        (metric.label(), scores.to_array().map(create_cell))
    };
    let metrics = [Metric::Pass(1)].into_iter().chain(last_pass).chain(others);
    create_score_table(scores.to_array().map(|summary| summary.micro.puzzles), metrics.map(create_row))
}

fn create_game_table(scores: &SplitScores<GameFigures>) -> Table {
    let [all, unseen, seen] = scores.to_array().map(whole_games::list_figure_cells);
    let columns = all.into_iter().zip(unseen).zip(seen);
    let rows = columns.map(|(((label, all), (_, unseen)), (_, seen))| (label.into(), [all, unseen, seen]));
    create_score_table(scores.to_array().map(|figures| figures.positions), rows)
}

impl OverlapReport {
    /// `positions` are those of `subject`, and `scan` is of them.
    pub fn new(subject: &OverlapSubject, positions: Vec<EvaluationPosition>, scan: CorpusScan) -> Self {
        let scores = subject.compute_scores(&scan);
        let (subject, mut conditions) = describe_subject(subject);
        let CorpusScan { file_names, entry_count, position_count, unreadable_count, first_unreadable, locations } =
            scan;
        let name = ArtifactRef::files(file_names.iter().map(String::as_str)).name;
        let size = format!("{name}: {position_count} positions in {entry_count} games, puzzles or rows");
        push_property(&mut conditions, "Corpus", size);
        if let Some(first) = first_unreadable {
            let text = format!("{unreadable_count}, of which PGN games count up to their error. The first is {first}");
            push_property(&mut conditions, "Unreadable entries", text);
        }
        let rule = "the same pieces, side to move, castling rights and legal en passant capture";
        push_property(&mut conditions, "Equal positions", rule);
        let total_count = positions.len();
        let pair_location = |(position, location): (_, Option<_>)| Some(SeenPosition { position, location: location? });
        let seen: Vec<_> = positions.into_iter().zip(locations).filter_map(pair_location).collect();
        let corpus = CorpusSummary {
            files: file_names,
            entries: entry_count,
            positions: position_count,
            unreadable_entries: unreadable_count,
        };
        Self { subject, corpus, positions: total_count, seen_positions: seen.len(), scores, seen, conditions }
    }

    fn create_position_table(&self) -> Table {
        let mut table = Table::with_header(["Puzzle or game", "Ply", "First occurrence"]);
        for SeenPosition { position, location } in self.seen.iter().take(MAX_LISTED_POSITIONS) {
            let ply = position.ply.map_or(Cell::Absent, Cell::from);
            table.rows.push(vec![position.id.as_str().into(), ply, location.as_str().into()]);
        }
        table.remove_empty_columns();
        table
    }

    pub fn create_document(&self) -> Document {
        let share = percent(self.seen_positions as f64 / self.positions.max(1) as f64);
        let mut blocks = vec![Block::Figures(vec![
            ("Overlap".into(), share.into()),
            ("Found in the training data".into(), self.seen_positions.into()),
            ("Evaluation positions".into(), self.positions.into()),
        ])];
        if let Some(scores) = &self.scores {
            blocks.push(Block::Heading("Scores with and without the overlap".into()));
            blocks.push(Block::Table(match scores {
                OverlapScores::Tactics(scores) => create_tactics_table(scores),
                OverlapScores::WholeGames(scores) => create_game_table(scores),
            }));
        }
        if !self.seen.is_empty() {
            let is_partial = self.seen.len() > MAX_LISTED_POSITIONS;
            let prefix = if is_partial { format!("The first {MAX_LISTED_POSITIONS}") } else { "The".into() };
            blocks.push(Block::Heading(format!("{prefix} positions that are in the corpus")));
            blocks.push(Block::Table(self.create_position_table()));
        }
        blocks.push(Block::Conditions(self.conditions.clone()));
        Document { title: format!("Overlap of {}", self.subject), blocks }
    }
}
