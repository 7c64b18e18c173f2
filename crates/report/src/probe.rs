//! A board probe's held-out accuracy.

use plyglass_interpret::probe::{BoardAccuracy, PLY_BAND_WIDTH, ProbeSummary, StageAccuracy};

use crate::lens::format_stage;
use crate::{Block, Cell, Chart, Document, Table};

const TRAINED: &str = "This model";
const UNTRAINED: &str = "Untrained weights";
const BASELINE: &str = "Most frequent piece";
const ACCURACY: &str = "Squares read correctly";

fn create_stage_table(summary: &ProbeSummary) -> Table {
    let mut table =
        Table::with_header(["State", "All squares", "Untrained", "Occupied squares", "Occupied, untrained"]);
    for stage in &summary.stages {
        let StageAccuracy { trained, untrained, .. } = stage;
        let estimates =
            [trained.all_squares, untrained.all_squares, trained.occupied_squares, untrained.occupied_squares];
        table.rows.push([format_stage(stage.stage).into()].into_iter().chain(estimates.map(Cell::Estimate)).collect());
    }
    table
}

fn create_stage_chart(summary: &ProbeSummary) -> Chart {
    let stages = || (0..).map(f64::from).zip(&summary.stages);
    Chart {
        title: "Probe accuracy by layer".into(),
        x_title: "Layer or step (0 is the embedding)".into(),
        y_title: ACCURACY.into(),
        lines: vec![
            (TRAINED.into(), stages().map(|(x, stage)| (x, stage.trained.all_squares)).collect()),
            (UNTRAINED.into(), stages().map(|(x, stage)| (x, stage.untrained.all_squares)).collect()),
        ],
        ..Chart::default()
    }
}

fn create_ply_table(series: [(&str, &BoardAccuracy); 3]) -> Table {
    let mut table = Table::with_header(["Plies played"].into_iter().chain(series.map(|(name, _)| name)));
    for band in 0..series[0].1.by_ply.len() {
        let label = format!("{}–{}", band * PLY_BAND_WIDTH + 1, (band + 1) * PLY_BAND_WIDTH);
        let cells = series.map(|(_, accuracy)| accuracy.by_ply.get(band).copied().flatten().into());
        table.rows.push([label.into()].into_iter().chain(cells).collect());
    }
    table
}

fn create_ply_chart(series: [(&str, &BoardAccuracy); 3]) -> Chart {
    let create_line = |(name, accuracy): (&str, &BoardAccuracy)| {
        let centres = (0..).map(|band| (f64::from(band) + 0.5) * PLY_BAND_WIDTH as f64);
        (name.into(), centres.zip(&accuracy.by_ply).filter_map(|(x, estimate)| Some((x, (*estimate)?))).collect())
    };
    Chart {
        title: "Probe accuracy by ply".into(),
        x_title: "Plies played".into(),
        y_title: ACCURACY.into(),
        lines: series.map(create_line).into(),
        ..Chart::default()
    }
}

pub fn create_document(summary: &ProbeSummary) -> Document {
    let best = &summary.stages[summary.find_best_stage()];
    let best_name = format_stage(best.stage);
    let series = [(TRAINED, &best.trained), (UNTRAINED, &best.untrained), (BASELINE, &summary.baseline)];
    let split = format!("{} to fit, {} held out", summary.training_games, summary.held_out_games);
    let blocks = vec![
        Block::Figures(series.map(|(name, accuracy)| (name.into(), Cell::Estimate(accuracy.all_squares))).into()),
        Block::Text(format!(
            "These are the squares that a linear probe reads correctly in held-out games, from the best state \
             ({best_name}). A probe shows what can be read from a state, and not what the model uses."
        )),
        Block::Heading("By layer".into()),
        Block::Table(create_stage_table(summary)),
        Block::Chart(create_stage_chart(summary)),
        Block::Heading(format!("By ply ({best_name})")),
        Block::Table(create_ply_table(series)),
        Block::Chart(create_ply_chart(series)),
        Block::Conditions(vec![
            ("Model".into(), summary.model.clone()),
            ("Games".into(), format!("{}: {split}", summary.games)),
        ]),
    ];
    Document { title: format!("Board probe of {}", summary.model), blocks }
}
