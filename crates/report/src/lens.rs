//! The logit lens, on one position and over many puzzles.

use plyglass_eval::statistics::Estimate;
use plyglass_interpret::{Block as ModelBlock, LensSummary, Stack, StageKind};

use crate::{Block, Cell, Chart, Document, Table};

const STAGE_AXIS: &str = "Layer or step";

/// A stage's name, counting from 1.
pub fn format_stage(stage: StageKind) -> String {
    match stage {
        StageKind::Embedding => "Embedding".into(),
        StageKind::Layer { layer } => format!("Layer {}", layer + 1),
        StageKind::LowStep { segment, cycle, step } => {
            format!("Segment {}, cycle {}, L step {}", segment + 1, cycle + 1, step + 1)
        }
        StageKind::HighStep { segment, cycle } => format!("Segment {}, cycle {}, H step", segment + 1, cycle + 1),
    }
}

pub fn format_block(ModelBlock { stack, layer }: ModelBlock) -> String {
    match stack {
        Stack::Main => format!("Layer {}", layer + 1),
        Stack::Low => format!("L layer {}", layer + 1),
        Stack::High => format!("H layer {}", layer + 1),
    }
}

/// Each of `moves` is a name, and its probability after each stage.
pub fn create_move_chart(moves: Vec<(String, Vec<f64>)>) -> Chart {
    let create_line = |(name, probabilities): (String, Vec<f64>)| {
        let estimates = probabilities.into_iter().map(|value| Estimate { value, low: value, high: value });
        (name, (1..).map(f64::from).zip(estimates).collect())
    };
    Chart {
        title: "The likeliest moves after each layer".into(),
        x_title: STAGE_AXIS.into(),
        y_title: "Probability".into(),
        lines: moves.into_iter().map(create_line).collect(),
        ..Chart::default()
    }
}

pub fn create_document(summary: &LensSummary) -> Document {
    let mut table = Table::with_header(["State", "Best legal move", "Against its answer", "Solution's probability"]);
    for (index, stage) in summary.stages.iter().enumerate() {
        let gain = if index == summary.answer_index { "its answer".into() } else { Cell::Difference(stage.gain) };
        let name = format!("{}. {}", index + 1, format_stage(stage.stage));
        table.rows.push(vec![
            name.into(),
            Cell::Estimate(stage.best_legal_move),
            gain,
            Cell::Estimate(stage.target_probability),
        ]);
    }
    let stages = || (1..).map(f64::from).zip(&summary.stages);
    let chart = Chart {
        title: "Accuracy by layer".into(),
        x_title: STAGE_AXIS.into(),
        y_title: "Puzzles solved".into(),
        lines: vec![
            ("Best legal move".into(), stages().map(|(x, stage)| (x, stage.best_legal_move)).collect()),
            ("Solution's probability".into(), stages().map(|(x, stage)| (x, stage.target_probability)).collect()),
        ],
        ..Chart::default()
    };
    let mut conditions = vec![
        ("Model".into(), format!("{}, in f32", summary.model)),
        ("Puzzles".into(), format!("{} of {}", summary.puzzle_count, summary.puzzles)),
    ];
    conditions.extend(summary.trained_segments.map(|count| ("Trained segments".into(), count.to_string())));
    let blocks = vec![
        Block::Chart(chart),
        Block::Heading("By layer".into()),
        Block::Table(table),
        Block::Text("Each row reads that state through the model's own output layer. Figures are in percent.".into()),
        Block::Conditions(conditions),
    ];
    Document { title: format!("Logit lens of {}", summary.model), blocks }
}
