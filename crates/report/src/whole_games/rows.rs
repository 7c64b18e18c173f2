//! A flat row for each scored position.

use plyglass_eval::whole_games::{PlyScore, WholeGameRecord};
use plyglass_games::{Game, fen, uci};
use plyglass_runs::{Run, WholeGameSpec};
use serde_json::{Map, Value, json};

use crate::quote_csv_text;

const COLUMNS: [&str; 12] = [
    "model",
    "game_index",
    "game_id",
    "ply",
    "fen",
    "mover_rating",
    "played_uci",
    "predicted_uci",
    "is_match",
    "played_probability",
    "loss",
    "legal_probability",
];

/// A value for each of [`COLUMNS`].
type Row = [Value; COLUMNS.len()];

/// A record whose moves were edited into illegal ones has no rows.
fn list_rows(spec: &WholeGameSpec, record: &WholeGameRecord) -> Vec<Row> {
    let Ok(game) = Game::try_from(record.game.game.clone()) else { return Vec::new() };
    let positions: Vec<_> = game.positions().collect();
    let create_row = |score: &PlyScore| {
        [
            json!(spec.solver.name()),
            json!(record.index),
            json!(record.game.id),
            json!(score.ply),
            json!(fen(&positions[score.ply - 1])),
            json!(record.game.get_mover_rating(score.ply)),
            json!(uci(game.moves()[score.ply - 1])),
            json!(score.predicted_uci),
            json!(score.is_match),
            json!(score.played_probability),
            json!(score.compute_loss()),
            json!(score.legal_probability),
        ]
    };
    record.scores.plies.iter().map(create_row).collect()
}

fn iter_rows(run: &Run<WholeGameSpec>) -> impl Iterator<Item = Row> + Clone {
    run.records().flat_map(|record| list_rows(&run.spec, record))
}

/// Lines of JSON.
pub fn iter_trace_rows(run: &Run<WholeGameSpec>) -> impl Iterator<Item = String> + Clone {
    let format_line =
        |row: Row| Value::from(Map::from_iter(COLUMNS.map(String::from).into_iter().zip(row))).to_string();
    iter_rows(run).map(move |row| format_line(row) + "\n")
}

pub fn to_jsonl(run: &Run<WholeGameSpec>) -> String {
    iter_trace_rows(run).collect()
}

pub fn to_csv(run: &Run<WholeGameSpec>) -> String {
    let format_cell = |value| match value {
        Value::Null => String::new(),
        Value::String(text) => quote_csv_text(&text),
        other => other.to_string(),
    };
    let lines = iter_rows(run).map(|row| row.map(format_cell).join(","));
    [COLUMNS.join(",")].into_iter().chain(lines).map(|line| line + "\r\n").collect()
}
