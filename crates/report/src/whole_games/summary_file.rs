//! `summary.json` of a run on whole games.

use std::collections::{BTreeMap, BTreeSet};

use plyglass_eval::whole_games::{GameFigures, PlyBand, RatingBand, SkipReason};
use plyglass_runs::{Precision, Run, Selection, Shard, SolverSpec, WholeGameSpec, to_pretty_json};
use serde::Serialize;

/// The bounds are inclusive. An open end has none, and neither has the group of unrated movers.
#[derive(Serialize)]
struct RatingGroup {
    min_rating: Option<u32>,
    max_rating: Option<u32>,
    #[serde(flatten)]
    figures: GameFigures,
}

#[derive(Serialize)]
struct PlyGroup {
    first_ply: usize,
    last_ply: Option<usize>,
    #[serde(flatten)]
    figures: GameFigures,
}

#[derive(Serialize)]
struct SummaryFile<'a> {
    model: &'a str,
    /// Absent if the solver is a local model.
    #[serde(skip_serializing_if = "Option::is_none")]
    solver: Option<&'a SolverSpec>,
    game_set: &'a str,
    selection: &'a Selection,
    precision: Option<Precision>,
    devices: BTreeSet<&'a str>,
    release: &'a str,
    complete: bool,
    excluded: usize,
    #[serde(flatten)]
    overall: GameFigures,
    skipped_positions: usize,
    partial_games: BTreeMap<SkipReason, usize>,
    by_rating: Vec<RatingGroup>,
    by_ply: Vec<PlyGroup>,
}

fn create_rating_group((band, figures): (RatingBand, GameFigures)) -> RatingGroup {
    let (min_rating, max_rating) = band.get_bounds();
    RatingGroup { min_rating, max_rating, figures }
}

fn create_ply_group((band, figures): (PlyBand, GameFigures)) -> PlyGroup {
    let (first_ply, last_ply) = band.get_bounds();
    PlyGroup { first_ply, last_ply, figures }
}

pub(super) fn format_summary_file(run: &Run<WholeGameSpec>) -> String {
    let spec = &run.spec;
    let summary = run.summary();
    to_pretty_json(&SummaryFile {
        model: spec.solver.name(),
        solver: spec.solver.model().is_none().then_some(&spec.solver),
        game_set: &spec.games.name,
        selection: &spec.selection,
        precision: spec.get_compute().map(|compute| compute.precision),
        devices: run.devices(),
        release: &spec.header.release,
        complete: spec.shard == Shard::WHOLE && run.remaining().is_empty(),
        excluded: run.manifest.excluded.len(),
        overall: summary.overall,
        skipped_positions: summary.skipped_positions,
        partial_games: summary.partial_games,
        by_rating: summary.by_rating.into_iter().map(create_rating_group).collect(),
        by_ply: summary.by_ply.into_iter().map(create_ply_group).collect(),
    })
}
