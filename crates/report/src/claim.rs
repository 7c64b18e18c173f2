//! What a tactics link or a sweep link claims, as a document.

use plyglass_eval::tactics::{Average, Metric};
use plyglass_games::Bracket;
use plyglass_runs::{Figure, FigureKey, TacticsClaim};

use crate::conditions::{describe_sweep, describe_tactics_claim};
use crate::sweep::{create_claim_chart, create_claim_table};
use crate::tactics::{create_bracket_chart, get_average_label, get_figure_label};
use crate::{Block, Cell, Document, Table};

const UNITS_NOTE: &str = "In percent, with 95% intervals.";

/// A chart and a table of the figures by bracket, or nothing if the link has none.
fn create_bracket_blocks(claim: &TacticsClaim) -> Vec<Block> {
    let sample_count = claim.spec.settings.samples;
    let metrics = &[1, sample_count].map(Metric::Pass)[..sample_count.min(2)];
    let get_estimate =
        |bracket, metric| claim.find_figure(FigureKey(Average::Bracket(bracket), metric)).map(Figure::estimate);
    let brackets: Vec<_> =
        Bracket::ALL.into_iter().filter(|&bracket| get_estimate(bracket, Metric::Pass(1)).is_some()).collect();
    let Some(chart) = create_bracket_chart(&brackets, metrics, Metric::label, get_estimate) else { return Vec::new() };
    let mut table = Table::with_header(["Bracket"]);
    table.header.extend(metrics.iter().map(|metric| metric.label()));
    for bracket in brackets {
        let mut row = vec![get_average_label(Average::Bracket(bracket)).into()];
        row.extend(metrics.iter().map(|&metric| Cell::from(get_estimate(bracket, metric))));
        table.rows.push(row);
    }
    vec![Block::Chart(chart), Block::Heading("By rating".into()), Block::Table(table), Block::Text(UNITS_NOTE.into())]
}

fn create_run_blocks(claim: &TacticsClaim) -> Vec<Block> {
    let to_figure = |figure: &Figure| (get_figure_label(figure.key()), Cell::Estimate(figure.estimate()));
    let mut blocks = vec![Block::Figures(claim.figures.iter().map(to_figure).collect())];
    blocks.extend(create_bracket_blocks(claim));
    blocks.push(Block::Conditions(describe_tactics_claim(claim)));
    blocks
}

fn create_sweep_blocks(claims: &[TacticsClaim]) -> Vec<Block> {
    let specs: Vec<_> = claims.iter().map(|claim| claim.spec.clone()).collect();
    let mut blocks = Vec::from_iter(create_claim_chart(claims).map(Block::Chart));
    blocks.extend([
        Block::Heading("By checkpoint".into()),
        Block::Table(create_claim_table(claims)),
        Block::Text(UNITS_NOTE.into()),
        Block::Conditions(describe_sweep(&specs)),
    ]);
    blocks
}

/// `claims` is one claim, or one for each checkpoint of a sweep. The title says that nothing has checked the figures.
pub fn create_document(claims: &[TacticsClaim], title: &str) -> Document {
    let blocks = match claims {
        [claim] => create_run_blocks(claim),
        _ => create_sweep_blocks(claims),
    };
    Document { title: format!("{title}, as its link claims"), blocks }
}
