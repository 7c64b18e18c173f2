//! The paired differences between two tactics runs, and the audit of scored traces.

use std::collections::BTreeMap;

use plyglass_eval::statistics::Estimate;
use plyglass_eval::tactics::{Metric, MetricUnit, Summary};
use plyglass_runs::{
    Agreement, Audit, Comparison, ComparisonClaim, PairedDifference, PairedFigures, SampleCount, Spec, TacticsSpec,
};
use serde::Serialize;

use crate::conditions::{describe_tactics_claim, describe_tactics_run};
use crate::properties::merge_conditions;
use crate::tactics::create_metric_bracket_chart;
use crate::{Block, Cell, Document, Properties, Table};

pub const AUDIT_TITLE: &str = "Audit of the scored traces against the other run's checkpoint";
/// Enough to show the divergence between two precisions of one model.
const KL_DECIMALS: usize = 4;

fn describe_difference(metric: Metric, difference: Estimate) -> &'static str {
    if difference.low > 0.0 {
        if metric.is_lower_better() { "A is lower" } else { "B is higher" }
    } else if difference.high < 0.0 {
        if metric.is_lower_better() { "B is lower" } else { "A is higher" }
    } else if difference.low == difference.high {
        "equal"
    } else {
        "within noise"
    }
}

fn create_difference_table(corner: &str, differences: impl IntoIterator<Item = PairedDifference>) -> Table {
    let mut table = Table::with_header([corner, "A", "B", "B − A, paired", "Verdict"]);
    for PairedDifference { metric, means, difference } in differences {
        let mut row = vec![metric.label().into()];
        match metric.get_unit() {
            MetricUnit::Proportion => {
                row.extend(means.map(Cell::Percent));
                row.push(Cell::Difference(difference));
            }
            MetricUnit::Number { decimals } => {
                row.extend(means.map(|value| Cell::Number { value, decimals }));
                row.push(Cell::Interval { estimate: difference, decimals });
            }
        }
        row.push(describe_difference(metric, difference).into());
        table.rows.push(row);
    }
    table
}

fn list_headline_figures(paired: &PairedFigures) -> Vec<(String, Cell)> {
    let headline =
        paired.differences.iter().filter(|row| matches!(row.metric, Metric::Pass(1) | Metric::BestLegalMove));
    let mut figures: Vec<_> =
        headline.map(|row| (format!("{}, B − A", row.metric.label()), Cell::Difference(row.difference))).collect();
    figures.extend(paired.agreement.map(|agreement| ("Same best legal move".into(), Cell::Estimate(agreement))));
    let labels = ["KL divergence (A ‖ B), nats", "KL divergence (B ‖ A), nats"];
    for (label, estimate) in labels.into_iter().zip(paired.kl_divergences.into_iter().flatten()) {
        figures.push((label.into(), Cell::Interval { estimate, decimals: KL_DECIMALS }));
    }
    figures
}

/// The figures and the tables, without the audit and the conditions.
fn list_blocks(paired: &PairedFigures) -> Vec<Block> {
    let mut blocks = vec![Block::Figures(list_headline_figures(paired))];
    let (proportions, numbers): (Vec<PairedDifference>, Vec<_>) =
        paired.differences.iter().partition(|row| row.metric.get_unit() == MetricUnit::Proportion);
    for (heading, corner, rows) in [
        ("Paired differences", "%, [95% interval]", proportions),
        ("Rank, loss and entropy", "[95% interval]", numbers),
    ] {
        if !rows.is_empty() {
            blocks.extend([Block::Heading(heading.into()), Block::Table(create_difference_table(corner, rows))]);
        }
    }
    blocks.push(Block::Text(format!(
        "{} puzzles are in both, and {} flipped: some sample solved each in one run, and none in the other.",
        paired.pair_count, paired.flipped_count
    )));
    blocks
}

/// Ends `blocks` with what the runs differ in, and their conditions.
fn assemble_document(
    mut blocks: Vec<Block>,
    [first, second]: [&TacticsSpec; 2],
    conditions: [Properties; 2],
) -> Document {
    let differences = first.find_differences(second);
    let differences = if differences.is_empty() { "nothing".into() } else { differences.to_string() };
    let mut properties = vec![("They differ in".into(), differences)];
    properties.extend(merge_conditions(&Vec::from_iter(["A", "B"].into_iter().zip(conditions))));
    blocks.push(Block::Conditions(properties));
    Document { title: format!("{} (A) and {} (B)", first.model.name, second.model.name), blocks }
}

/// `has_audit` adds the audit, if one of the runs is scored traces.
pub fn create_document(comparison: &Comparison, has_audit: bool) -> Document {
    let mut blocks = list_blocks(&comparison.compute_figures());
    let [first, second] = [0, 1].map(|side| comparison.pairs.iter().map(|pair| pair[side]).collect::<Summary>());
    let [first_name, second_name] =
        [("A", 0), ("B", 1)].map(|(letter, side)| format!("{letter}: {}", comparison.runs[side].spec.model.name));
    blocks.extend(
        create_metric_bracket_chart(&[(&first_name, &first), (&second_name, &second)], Metric::Pass(1))
            .map(Block::Chart),
    );
    if has_audit && let Some(audit) = comparison.audit() {
        blocks.push(Block::Heading(AUDIT_TITLE.into()));
        blocks.extend(describe_audit(&audit).into_iter().map(|(_, finding)| Block::Text(finding)));
    }
    assemble_document(blocks, comparison.runs.map(|run| &run.spec), comparison.runs.map(describe_tactics_run))
}

pub fn create_claim_document(claim: &ComparisonClaim) -> Document {
    let runs = claim.runs.each_ref();
    let mut document =
        assemble_document(list_blocks(&claim.figures), runs.map(|run| &run.spec), runs.map(describe_tactics_claim));
    document.title += ", as their link claims";
    document
}

/// `agreement` is from [`ComparisonClaim::verify_figures`].
pub fn describe_paired_agreement(agreement: Agreement) -> &'static str {
    match agreement {
        Agreement::Identical => "Identical: the reruns give the claimed paired differences.",
        Agreement::SpotCheckPassed => "Unverified: the paired differences, which need every puzzle of both runs.",
        Agreement::WithinRounding => {
            "Unverified: the paired differences. The reruns, on another device or release, give others whose intervals overlap the link's."
        }
        _ => "Differs: the reruns give other paired differences than the link's.",
    }
}

#[derive(Serialize)]
struct MetricDifference {
    a: f64,
    b: f64,
    /// B less A.
    difference: Estimate,
}

/// The figures of a comparison, for programs.
#[derive(Serialize)]
pub struct ComparisonSummary {
    models: [String; 2],
    puzzles: usize,
    flipped: usize,
    differences: BTreeMap<Metric, MetricDifference>,
    same_best_legal_move: Option<Estimate>,
    kl_a_b: Option<Estimate>,
    kl_b_a: Option<Estimate>,
}

pub fn create_summary(comparison: &Comparison) -> ComparisonSummary {
    let to_entry =
        |PairedDifference { metric, means: [a, b], difference }| (metric, MetricDifference { a, b, difference });
    let [kl_a_b, kl_b_a] = comparison.compute_kl_divergences().map_or([None; 2], |estimates| estimates.map(Some));
    ComparisonSummary {
        models: comparison.runs.map(|run| run.spec.model.name.clone()),
        puzzles: comparison.pairs.len(),
        flipped: comparison.list_discordant_pairs().len(),
        differences: comparison.list_differences().into_iter().map(to_entry).collect(),
        same_best_legal_move: comparison.compute_agreement(),
        kl_a_b,
        kl_b_a,
    }
}

fn describe_count(count: &SampleCount, kind: &str) -> (bool, String) {
    let agrees = count.is_within_noise();
    let verdict = if agrees { "within" } else { "beyond" };
    let text = format!(
        "{} of their samples are {kind}, and our probabilities expect {:.0}: {verdict} sampling noise \
         ({:.1} standard errors).",
        count.observed,
        count.expected,
        count.compute_z_score()
    );
    (agrees, text)
}

/// Each finding, after whether it is consistent with the traces coming from the checkpoint.
pub fn describe_audit(audit: &Audit) -> Vec<(bool, String)> {
    let prompt_count = audit.prompt_count;
    let prompts = match audit.unequal_prompt_ids.first() {
        None if prompt_count == 0 => "Their traces hold no prompt_token_ids to compare.".into(),
        None => format!("Their prompt ids equal ours on all {prompt_count} puzzles."),
        Some(first) => format!(
            "Their prompt ids differ from ours on {} of {prompt_count} puzzles, first on {first}.",
            audit.unequal_prompt_ids.len()
        ),
    };
    vec![
        (audit.unequal_prompt_ids.is_empty(), prompts),
        describe_count(&audit.target, "the target"),
        describe_count(&audit.legal, "a legal move"),
    ]
}
