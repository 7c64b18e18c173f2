//! A chat run's leaderboard, chart, summary and exports.

use plyglass_eval::chat::{Augmentation, ChatOutcome, Question};
use plyglass_runs::{ChatClaim, ChatSettings, ChatSpec, ModelSummary, Run, sanitize_file_name, to_pretty_json};
use serde_json::json;

use crate::conditions::describe_chat_run;
use crate::files::SUMMARY_FILE;
use crate::properties::join_properties;
use crate::{Block, Cell, Chart, Document, Reported, Table, list_files, quote_csv_text};

const ACCURACY_HEADER: &str = "Correct, % [95% interval]";

/// The most accurate model first, without the columns that are empty or zero for every model.
pub fn create_leaderboard(run: &Run<ChatSpec>) -> Table {
    let repeats = run.spec.settings.repeats;
    let copies = &Augmentation::ALL[1..];
    let mut table = Table::with_header(["Model", ACCURACY_HEADER, &format!("pass@{repeats}")]);
    table.header.extend(copies.iter().map(|copy| format!("{}, change", copy.label())));
    table.header.extend(ChatOutcome::ALL.map(|outcome| outcome.label().into()));
    table.header.extend(["Cost", "Tokens", "Seconds each", "Retries", "Provider", "Not supported"].map(String::from));
    for standing in run.list_model_summaries() {
        let pass_at_repeats = standing.pass_at_k.get(&repeats).copied().filter(|_| repeats > 1);
        let mut row = vec![standing.model.into(), standing.accuracy.into(), pass_at_repeats.into()];
        row.extend(copies.iter().map(|copy| Cell::from(standing.change_on_copies.get(copy.label()).copied())));
        row.extend(ChatOutcome::ALL.map(|outcome| Cell::from(standing.outcomes[&outcome])));
        row.extend([
            Cell::Cost { dollars: standing.cost, is_upper_bound: standing.cost_is_bound },
            Cell::Count(standing.completion_tokens),
            Cell::Number { value: standing.mean_seconds, decimals: 1 },
            standing.service_errors.into(),
            Vec::from_iter(standing.providers).join(", ").into(),
            standing.unsupported.join(", ").into(),
        ]);
        table.rows.push(row);
    }
    table.remove_empty_columns();
    table
}

/// What a link claims, the most accurate model first.
pub fn create_claim_table(claim: &ChatClaim) -> Table {
    let mut models: Vec<_> = claim.spec.models.iter().zip(&claim.models).collect();
    models.sort_by(|(_, a), (_, b)| b.accuracy.0.value.total_cmp(&a.accuracy.0.value));
    let mut table = Table::with_header(["Model", ACCURACY_HEADER, "Cost"]);
    for (model, result) in models {
        let cost = Cell::Cost { dollars: result.cost, is_upper_bound: result.cost_is_bound };
        table.rows.push(vec![model.label().into(), Cell::Estimate(result.accuracy.0), cost]);
    }
    table
}

/// Accuracy against cost. Returns `None` if the run cost nothing.
pub fn create_chart(run: &Run<ChatSpec>) -> Option<Chart> {
    let to_line = |standing: ModelSummary| Some((standing.model, vec![(standing.cost, standing.accuracy?)]));
    (run.compute_total_cost() > 0.0).then(|| Chart {
        title: "Correct, by the cost of the run".into(),
        x_title: "Cost ($)".into(),
        y_title: "Correct".into(),
        lines: run.list_model_summaries().into_iter().filter_map(to_line).collect(),
        ..Chart::default()
    })
}

/// A row for each answer.
pub fn to_csv(run: &Run<ChatSpec>) -> String {
    let conditions = quote_csv_text(&join_properties(&describe_chat_run(run)));
    let mut csv = "model,puzzle_id,presentation,outcome,move,explanation,cost,completion_tokens,seconds,conditions\r\n"
        .to_owned();
    for record in run.records() {
        let answer = &record.answer;
        let usage = &record.usage;
        let texts = [
            &*record.model,
            record.question.id(),
            record.presentation.label(),
            answer.outcome.label(),
            answer.played.as_deref().unwrap_or_default(),
            &answer.explanation,
        ];
        let texts = texts.map(quote_csv_text).join(",");
        csv += &format!("{texts},{},{},{},{conditions}\r\n", usage.cost, usage.completion_tokens, usage.seconds);
    }
    csv
}

pub fn create_document(run: &Run<ChatSpec>) -> Document {
    let mut blocks = vec![Block::Heading("Leaderboard".into()), Block::Table(create_leaderboard(run))];
    blocks.extend(create_chart(run).map(Block::Chart));
    blocks.push(Block::Conditions(describe_chat_run(run)));
    Document { title: format!("Chat models on {}", run.spec.puzzles.name), blocks }
}

impl Reported for ChatSpec {
    fn list_reports(run: &Run<Self>) -> Vec<(String, String)> {
        let is_go = run.records().all(|record| matches!(record.question, Question::Go(_)));
        let summary = json!({
            "preset": (is_go && run.spec.settings == ChatSettings::default()).then_some("tsumego"),
            "selection": run.spec.selection,
            "settings": run.spec.settings,
            "complete": run.remaining().is_empty(),
            "cost": run.compute_total_cost(),
            "unanswered_cost": run.manifest.unanswered_cost,
            "spending_cap": run.manifest.spending_cap,
            "models": run.list_model_summaries(),
        });
        let mut files = vec![(SUMMARY_FILE.into(), to_pretty_json(&summary))];
        for (index, part) in run.to_tactics_run().iter().enumerate() {
            let directory = format!("tactics/{index}-{}", sanitize_file_name(&part.spec.model.name));
            files.extend(list_files(part).into_iter().map(|(name, text)| (format!("{directory}/{name}"), text)));
        }
        files
    }

    fn create_document(run: &Run<Self>) -> Document {
        create_document(run)
    }
}
