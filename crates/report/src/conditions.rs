//! Every setting that changes a figure. Each page, table and export shows these beside its figures.
//!
//! The structs are destructured in full, so that a new setting does not compile until it is described here.

use plyglass_eval::matches::{HelperUse, MIN_MATERIAL_LEAD, MatchSettings};
use plyglass_eval::model::Sampling;
use plyglass_eval::statistics::percent;
use plyglass_eval::tactics::{Decoding, PuzzleLayout, Settings};
use plyglass_games::notation::ReasoningMarkers;
use plyglass_runs::{
    ArtifactRef, ChatSettings, ChatSpec, Compute, FirstMove, MatchSpec, Precision, Run, SampleSource, Selection, Shard,
    SolverSpec, SweepSpec, TacticsClaim, TacticsSpec,
};

use crate::notation::describe_notation_choice;
use crate::properties::push_property;
use crate::{Properties, format_dollars};

pub(crate) fn describe_artifact(artifact: &ArtifactRef) -> String {
    format!("{} ({:.12})", artifact.name, artifact.sha256)
}

pub(crate) fn list_filters(selection: &Selection) -> Vec<String> {
    let Selection { limit: _, sample_seed: _, min_rating, max_rating, theme, id, first_move: _ } = selection;
    let mut filters = Vec::from_iter(theme.as_ref().map(|theme| format!("theme {theme}")));
    filters.extend(id.as_ref().map(|id| format!("id {id}")));
    filters.extend(match (min_rating, max_rating) {
        (Some(min), Some(max)) => Some(format!("rated {min} to {max}")),
        (Some(min), None) => Some(format!("rated {min} or more")),
        (None, Some(max)) => Some(format!("rated {max} or less")),
        (None, None) => None,
    });
    filters
}

pub fn describe_selection(selection: &Selection) -> String {
    let mut parts = list_filters(selection);
    parts.push(match (selection.limit, selection.sample_seed) {
        (Some(limit), Some(seed)) => format!("a random sample of {limit} with seed {seed}"),
        (Some(limit), None) => format!("the first {limit}"),
        (None, _) => "no puzzle limit".into(),
    });
    parts.extend(selection.first_move.map(|first_move| match first_move {
        FirstMove::Solver => "lines begin with the solver's move".into(),
        FirstMove::Opponent => "lines begin with the opponent's move".into(),
    }));
    parts.join(", ")
}

/// Each setting, with whether it differs from the published protocol's.
pub(crate) fn list_settings(spec: &TacticsSpec) -> Vec<(String, bool)> {
    let preset = Settings::default();
    let Settings { samples, seed, max_prompt_tokens, decoding, full_generation, trace_tokens, sampling } =
        spec.settings;
    let Sampling { temperature, top_k, top_p, new_tokens, segments } = sampling;
    let mut parts = vec![
        (format!("{samples} samples"), samples != preset.samples),
        (format!("temperature {temperature}"), temperature != preset.sampling.temperature),
    ];
    parts.extend(top_k.map(|k| (format!("top-k {k}"), true)));
    parts.extend(top_p.map(|p| (format!("top-p {p}"), true)));
    parts.push(match decoding {
        Decoding::Free => ("free decoding".into(), false),
        Decoding::Legal => ("legal decoding".into(), true),
    });
    parts.extend(segments.map(|count| (format!("{count} HRM segments"), true)));
    if spec.reasoning.is_none() || new_tokens != preset.sampling.new_tokens {
        parts.push((format!("{new_tokens} new tokens"), new_tokens != preset.sampling.new_tokens));
    }
    parts.extend(
        trace_tokens.map(|count| (format!("traces up to {count} tokens"), count != Settings::DEFAULT_TRACE_TOKENS)),
    );
    parts.extend(full_generation.then(|| ("full generation".into(), false)));
    parts.push((format!("prompts up to {max_prompt_tokens} tokens"), max_prompt_tokens != preset.max_prompt_tokens));
    parts.push((format!("seed {seed}"), seed != preset.seed));
    parts
}

/// The filters, and the settings that differ from the published protocol's. They qualify a run's title.
pub fn list_deviations(spec: &TacticsSpec) -> Vec<String> {
    let changed = list_settings(spec).into_iter().filter(|&(_, is_changed)| is_changed && spec.solver.is_none());
    list_filters(&spec.selection).into_iter().chain(changed.map(|(text, _)| text)).collect()
}

fn describe_protocol(is_preset: bool) -> &'static str {
    if is_preset { "the published protocol" } else { "not the published protocol" }
}

/// Why `auto` chose the precision.
pub fn explain_precision(compute: &Compute) -> Option<String> {
    let drift = compute.int8_drift?;
    let shown_drift = percent(drift);
    Some(match compute.precision {
        Precision::F32 if drift >= Compute::MAX_INT8_DRIFT => {
            format!("int8 distorts this checkpoint (drift {shown_drift}), so f32 was chosen")
        }
        Precision::F32 => {
            format!("f32 was chosen for another checkpoint of the sweep: this one's int8 drift is {shown_drift}")
        }
        Precision::Int8 | Precision::Int4 => format!("int8 was chosen: its drift from f32 is {shown_drift}"),
    })
}

fn describe_reasoning(markers: &ReasoningMarkers, spec: &TacticsSpec) -> String {
    let turns = markers.turn_end.as_ref().map(|marker| format!(", and the recorded reply follows {marker}"));
    let max_tokens = spec.settings.get_max_trace_tokens();
    let context = spec.short_context.map(|context| format!(" within a context of {context}")).unwrap_or_default();
    format!("up to {max_tokens} tokens{context}; the move follows {}{}", markers.answer, turns.unwrap_or_default())
}

/// The conditions that all the checkpoints of a sweep share.
fn describe_evaluation(spec: &TacticsSpec, puzzle_count: &str) -> Properties {
    let mut properties = Properties::new();
    push_property(&mut properties, "Puzzles", format!("{puzzle_count} of {}", describe_artifact(&spec.puzzles)));
    push_property(&mut properties, "Selection", describe_selection(&spec.selection));
    if spec.shard != Shard::WHOLE {
        push_property(&mut properties, "Shard", spec.shard.to_string());
    }
    let Settings { samples, seed, sampling, .. } = spec.settings;
    let release = &spec.header.release;
    match spec.get_sample_source() {
        SampleSource::Model(compute) => {
            let settings: Vec<_> = list_settings(spec).into_iter().map(|(text, _)| text).collect();
            let protocol = describe_protocol(spec.is_preset());
            push_property(&mut properties, "Sampling", format!("{}: {protocol}", settings.join(", ")));
            if let Some(markers) = &spec.reasoning {
                push_property(&mut properties, "Reasoning", describe_reasoning(markers, spec));
            }
            push_property(&mut properties, "Computed in", format!("{compute}, by Plyglass {release}"));
        }
        SampleSource::Solver(solver) => {
            let mut parts = vec![format!("{samples} for each puzzle")];
            if let SolverSpec::Server { .. } = solver {
                parts.push(format!("temperature {}", sampling.temperature));
                parts.extend(sampling.top_k.map(|k| format!("top-k {k}")));
                parts.extend(sampling.top_p.map(|p| format!("top-p {p}")));
                parts.push(format!("{} new tokens", sampling.new_tokens));
                parts.push(format!("games up to {} LAN tokens", spec.settings.max_prompt_tokens));
            }
            if !matches!(solver, SolverSpec::Engine { .. }) {
                parts.push(format!("seed {seed}"));
            }
            push_property(&mut properties, "Samples", parts.join(", "));
            push_property(&mut properties, "Scored by", format!("Plyglass {release}"));
        }
        SampleSource::Imported => {
            push_property(&mut properties, "Sampling", format!("{samples} samples, by another program"));
            push_property(&mut properties, "Scored by", format!("Plyglass {release}"));
        }
    }
    properties
}

pub fn describe_tactics(spec: &TacticsSpec) -> Properties {
    let model = match spec.get_sample_source() {
        SampleSource::Model(_) => describe_artifact(&spec.model),
        SampleSource::Solver(solver) => describe_solver(solver),
        SampleSource::Imported => format!("{} (from traces with the hash {:.12})", spec.model.name, spec.model.sha256),
    };
    let mut properties = vec![("Model".into(), model)];
    properties.extend(describe_evaluation(spec, &spec.puzzle_count.to_string()));
    if let Some(choice) = &spec.detected_notation {
        push_property(&mut properties, "Detected notation", describe_notation_choice(choice));
    }
    if let Some(reason) = spec.compute.as_ref().and_then(explain_precision) {
        push_property(&mut properties, "Precision", reason);
    }
    properties
}

fn push_repeats(properties: &mut Properties, distinct_count: usize, puzzle_count: usize) {
    if distinct_count < puzzle_count {
        let text =
            format!("{puzzle_count} puzzles have {distinct_count} distinct positions, and intervals count those");
        push_property(properties, "Repeats", text);
    }
}

pub(crate) fn push_progress(properties: &mut Properties, (done_count, total_count): (usize, usize)) {
    if done_count < total_count {
        push_property(properties, "Unfinished", format!("the figures cover {done_count} of {total_count} results"));
    }
}

/// The spec's conditions, and what the records add to them.
pub fn describe_tactics_run(run: &Run<TacticsSpec>) -> Properties {
    let mut properties = describe_tactics(&run.spec);
    push_progress(&mut properties, run.count_progress());
    push_repeats(
        &mut properties,
        PuzzleLayout::from_records(run.records()).count_distinct_positions(),
        run.records().len(),
    );
    if run.has_mixed_devices() {
        push_property(&mut properties, "Devices", Vec::from_iter(run.devices()).join(" and "));
    }
    properties
}

pub fn describe_tactics_claim(claim: &TacticsClaim) -> Properties {
    let mut properties = describe_tactics(&claim.spec);
    push_repeats(&mut properties, claim.distinct_positions.unwrap_or(usize::MAX), claim.spec.puzzle_count);
    if claim.mixed_devices {
        push_property(&mut properties, "Devices", "some puzzles ran on another device");
    }
    properties
}

/// `checkpoints` is not empty.
pub fn describe_sweep(checkpoints: &[TacticsSpec]) -> Properties {
    let first = &checkpoints[0];
    let has_one_count = checkpoints.iter().all(|spec| spec.puzzle_count == first.puzzle_count);
    let puzzle_count = if has_one_count { first.puzzle_count.to_string() } else { "Each checkpoint's own part".into() };
    let mut properties = describe_evaluation(first, &puzzle_count);
    let is_distorted = |spec: &&TacticsSpec| {
        spec.compute
            .as_ref()
            .and_then(|compute| compute.int8_drift)
            .is_some_and(|drift| drift >= Compute::MAX_INT8_DRIFT)
    };
    let distorted: Vec<_> = checkpoints.iter().filter(is_distorted).map(|spec| spec.model.name.as_str()).collect();
    if SweepSpec::has_mixed_precisions(checkpoints) {
        let text = format!("f32 for {}, which int8 distorts, and int8 for the others", distorted.join(", "));
        push_property(&mut properties, "Precision", text);
    } else if !distorted.is_empty() {
        push_property(&mut properties, "Precision", format!("f32 for all, as int8 distorts {}", distorted.join(", ")));
    }
    properties
}

pub fn describe_sweep_run(run: &Run<SweepSpec>) -> Properties {
    let mut properties = describe_sweep(&run.spec.checkpoints);
    push_progress(&mut properties, run.count_progress());
    let layout = PuzzleLayout::from_records(run.get_records_of(0));
    push_repeats(&mut properties, layout.count_distinct_positions(), layout.brackets().len());
    properties
}

pub fn describe_solver(solver: &SolverSpec) -> String {
    match solver {
        SolverSpec::Model { model, compute } => format!("{}, in {compute}", describe_artifact(model)),
        SolverSpec::Engine { name, options, limit } => {
            let options: String = options.iter().map(|(name, value)| format!(", {name}={value}")).collect();
            format!("{name}, at \"go {limit}\"{options}")
        }
        SolverSpec::Server { name, notation } => {
            format!("{name}, on a completions server, with the notation {notation}")
        }
        SolverSpec::Random => "a random mover".into(),
    }
}

pub fn describe_match(spec: &MatchSpec) -> Properties {
    let MatchSettings { games, seed, max_plies, helper, opponent_helper, avoid_repetition, openings, sprt } =
        &spec.settings;
    let book = if openings.is_some() { "custom openings" } else { "the built-in book" };
    let model_helper = match helper {
        HelperUse::On => "on for the model",
        HelperUse::Off => "off for the model",
        HelperUse::Both => "each game both with and without it",
    };
    let opponent_helper = if *opponent_helper { "on" } else { "off" };
    let mut properties = Properties::new();
    push_property(&mut properties, "Model", describe_solver(&spec.model));
    push_property(&mut properties, "Opponent", describe_solver(&spec.opponent));
    push_property(&mut properties, "Games", format!("{games} from {book}, capped at {max_plies} plies, seed {seed}"));
    push_property(&mut properties, "Mate helper", format!("{model_helper}, {opponent_helper} for the opponent"));
    if *avoid_repetition {
        let rule = format!("on for the model, while it leads by {MIN_MATERIAL_LEAD} pawns of material or more");
        push_property(&mut properties, "Avoid repetition", rule);
    }
    if let Some(sprt) = sprt {
        push_property(&mut properties, "SPRT", format!("stops on accepting {:+} or {:+} Elo", sprt.elo0, sprt.elo1));
    }
    let protocol = describe_protocol(spec.is_preset());
    push_property(&mut properties, "Played by", format!("Plyglass {}: {protocol}", spec.header.release));
    properties
}

pub fn describe_chat(spec: &ChatSpec) -> Properties {
    let ChatSettings { repeats, diagram, copies } = spec.settings;
    let prompt = if diagram { "with a diagram" } else { "without a diagram" };
    let copies = if copies { ", also rotated and with the colours swapped" } else { "" };
    let protocol = describe_protocol(spec.settings == ChatSettings::default());
    let mut properties = Properties::new();
    push_property(
        &mut properties,
        "Problems",
        format!("{} of {}", spec.puzzle_count, describe_artifact(&spec.puzzles)),
    );
    push_property(&mut properties, "Selection", describe_selection(&spec.selection));
    push_property(&mut properties, "Requests", format!("{repeats} for each problem, {prompt}{copies}: {protocol}"));
    for model in spec.models.iter().filter(|model| !model.unsupported.is_empty()) {
        push_property(
            &mut properties,
            "Not applied",
            format!("{}, for {}", model.unsupported.join(" and "), model.name),
        );
    }
    properties
}

pub fn describe_chat_run(run: &Run<ChatSpec>) -> Properties {
    let mut properties = describe_chat(&run.spec);
    push_progress(&mut properties, run.count_progress());
    let cap = run.manifest.spending_cap.map(|cap| format!(", with a cap of {cap}")).unwrap_or_default();
    push_property(&mut properties, "Total cost", format!("{}{cap}", describe_total_cost(run)));
    properties
}

/// Everything that may have been billed.
pub fn describe_total_cost(run: &Run<ChatSpec>) -> String {
    let is_bound = run.manifest.unanswered_cost > 0.0 || run.records().any(|record| record.usage.cost_is_bound);
    format_dollars(run.compute_max_cost(), is_bound)
}
