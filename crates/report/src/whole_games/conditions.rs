//! The settings of a run on whole games, and the positions that it leaves out.

use plyglass_eval::whole_games::{GameSummary, SkipReason};
use plyglass_runs::{Run, Selection, Shard, WholeGameClaim, WholeGameSpec};

use crate::Properties;
use crate::conditions::{describe_artifact, describe_solver, explain_precision, list_filters, push_progress};
use crate::properties::push_property;

pub fn format_title(spec: &WholeGameSpec) -> String {
    let filters: String = list_filters(&spec.selection).iter().map(|filter| format!(", {filter}")).collect();
    format!("{} on the games of {}{filters}", spec.solver.name(), spec.games.name)
}

fn describe_selection(selection: &Selection) -> String {
    let mut parts: Vec<_> = list_filters(selection).iter().map(|filter| format!("both players {filter}")).collect();
    parts.push(match (selection.limit, selection.sample_seed) {
        (Some(limit), Some(seed)) => format!("a random sample of {limit} with seed {seed}"),
        (Some(limit), None) => format!("the first {limit}"),
        (None, _) => "no game limit".into(),
    });
    parts.join(", ")
}

fn describe_spec(spec: &WholeGameSpec) -> Properties {
    let WholeGameSpec { header, solver, detected_notation, games, selection, game_count, shard } = spec;
    let mut properties = Properties::new();
    push_property(&mut properties, "Model", describe_solver(solver));
    push_property(&mut properties, "Games", format!("{game_count} of {}", describe_artifact(games)));
    push_property(&mut properties, "Selection", describe_selection(selection));
    if *shard != Shard::WHOLE {
        push_property(&mut properties, "Shard", shard.to_string());
    }
    if let Some(choice) = detected_notation {
        push_property(&mut properties, "Notation", choice.to_string());
    }
    if let Some(reason) = spec.get_compute().and_then(explain_precision) {
        push_property(&mut properties, "Precision", reason);
    }
    push_property(&mut properties, "Intervals", "95%, with the positions of one game as one cluster");
    push_property(&mut properties, "Scored by", format!("Plyglass {}", header.release));
    properties
}

pub(crate) fn describe_run(run: &Run<WholeGameSpec>) -> Properties {
    let mut properties = describe_spec(&run.spec);
    push_progress(&mut properties, run.count_progress());
    if let Some(first) = run.manifest.excluded.first() {
        let text = format!("{} of {} games. The first is {first}", run.manifest.excluded.len(), run.manifest.rows_read);
        push_property(&mut properties, "Excluded", text);
    }
    if run.has_mixed_devices() {
        push_property(&mut properties, "Devices", Vec::from_iter(run.devices()).join(" and "));
    }
    properties
}

pub(super) fn describe_claim(claim: &WholeGameClaim) -> Properties {
    let mut properties = describe_spec(&claim.spec);
    if claim.mixed_devices {
        push_property(&mut properties, "Devices", "some games ran on another device");
    }
    properties
}

/// Returns `None` if every position has a score.
pub(super) fn describe_skipped_positions(summary: &GameSummary) -> Option<String> {
    let describe_cause = |(reason, game_count): (&SkipReason, &usize)| {
        let cause = match reason {
            SkipReason::OverContext => "the rest of the game does not fit the model's context",
            SkipReason::UnknownWord => "the rest of the game follows a word that the model's vocabulary lacks",
            SkipReason::EmptyPrompt => "the prompt before the first move has no token",
        };
        format!("in {game_count} of the games, {cause}")
    };
    let causes: Vec<_> = summary.partial_games.iter().map(describe_cause).collect();
    let count = summary.skipped_positions;
    (count > 0).then(|| format!("The figures leave out {count} of the positions: {}.", causes.join("; ")))
}
