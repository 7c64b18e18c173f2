//! Reads version-1 result links. This file is frozen.
//!
//! Version 1 stored English labels and formatted numbers, and computed its intervals by another method. Those strings
//! and formulas are kept here only to check such a link and turn it into a typed claim. No view may use them.

use plyglass_eval::matches::{GameOutcome, GameResult, HelperUse};
use plyglass_eval::statistics::{Estimate, Z_95, pass_at_k};
use plyglass_eval::tactics::{Average, Metric};
use plyglass_games::Bracket;
use serde::Deserialize;

use super::{ChatClaim, Figure, FigureKey, LinkError, MatchClaim, ModelClaim, Origin, RoundedEstimate, TacticsClaim};
use crate::{ChatModel, ChatSpec, MatchSpec, TacticsSpec};

fn create_origin(is_consistent: bool) -> Origin {
    Origin { is_version_1: true, is_edited: !is_consistent }
}

/// Wilson's interval, at the effective count that `variance` gives.
fn estimate_proportion(value: f64, variance: f64, count: f64) -> Estimate {
    let max_variance = value * (1.0 - value);
    let has_variance = variance > 1e-12 * max_variance && max_variance > 0.0;
    Estimate::wilson(value, if has_variance { count.max(max_variance / variance) } else { count })
}

/// Returns the mean of `values` with its interval, and the variance of that mean.
fn estimate_mean(values: &[f64]) -> (Estimate, f64) {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let variance = (values.iter().map(|value| value * value).sum::<f64>() / count - mean.powi(2)).max(0.0) / count;
    (estimate_proportion(mean, variance, count), variance)
}

fn estimate_macro_average(brackets: &[Option<Bracket>], values: &[f64]) -> Option<Estimate> {
    let mut means = Vec::new();
    let mut variance_sum = 0.0;
    let mut reciprocal_size_sum = 0.0;
    for expected in [Bracket::B1, Bracket::B2, Bracket::B3, Bracket::B4, Bracket::B5] {
        let members = brackets.iter().zip(values).filter(|(bracket, _)| **bracket == Some(expected));
        let members: Vec<f64> = members.map(|(_, &value)| value).collect();
        if !members.is_empty() {
            let (estimate, variance) = estimate_mean(&members);
            means.push(estimate.value);
            variance_sum += variance.max(((estimate.high - estimate.low) / (2.0 * Z_95)).powi(2));
            reciprocal_size_sum += (members.len() as f64).recip();
        }
    }
    let count = means.len() as f64;
    let value = means.iter().sum::<f64>() / count;
    let effective_count = count * count / reciprocal_size_sum;
    (count > 0.0).then(|| estimate_proportion(value, variance_sum / (count * count), effective_count))
}

/// A tactics figure, rounded to hundredths of a percent.
pub(super) fn estimate_figure(
    average: Average,
    brackets: &[Option<Bracket>],
    values: &[f64],
) -> Option<RoundedEstimate> {
    let estimate = match average {
        Average::Macro => estimate_macro_average(brackets, values)?,
        _ => estimate_mean(values).0,
    };
    Some(RoundedEstimate(estimate.map(|part| (part * 1e4).round() / 1e4)))
}

fn format_percent(proportion: f64) -> String {
    format!("{:.1}", (proportion * 1e4).round() / 100.0)
}

fn parse_percent(text: &str) -> Option<f64> {
    Some(text.parse::<f64>().ok()? / 100.0)
}

#[derive(Deserialize)]
pub(super) struct StoredTactics {
    spec: TacticsSpec,
    /// Each label, with its value and bounds in hundredths of a percent.
    headlines: Vec<(String, [u32; 3])>,
    stride: usize,
    digest: String,
    #[serde(default)]
    mixed_devices: bool,
    #[serde(default)]
    export: Option<String>,
    counts: String,
}

fn parse_figure_label(label: &str) -> Option<FigureKey> {
    Some(match label.split_once(" pass@") {
        Some(("Micro", k)) => FigureKey(Average::Micro, Metric::Pass(k.parse().ok()?)),
        Some(("Macro", k)) => FigureKey(Average::Macro, Metric::Pass(k.parse().ok()?)),
        None if label == "Legal samples" => FigureKey(Average::Micro, Metric::LegalSamples),
        None if label == "Best legal move right" => FigureKey(Average::Micro, Metric::BestLegalMove),
        _ => return None,
    })
}

pub(super) fn read_tactics(stored: StoredTactics) -> TacticsClaim {
    let StoredTactics { spec, headlines, stride, digest, mixed_devices, export, counts } = stored;
    let to_figure = |(label, parts): &(String, [u32; 3])| {
        let [value, low, high] = parts.map(|part| f64::from(part) / 1e4);
        Some(Figure(parse_figure_label(label)?, RoundedEstimate(Estimate { value, low, high })))
    };
    let figures: Vec<_> = headlines.iter().filter_map(to_figure).collect();
    let origin = create_origin(figures.len() == headlines.len() && spec.header.format == 1);
    TacticsClaim {
        spec,
        figures,
        brackets: Vec::new(),
        distinct_positions: None,
        stride,
        digest,
        mixed_devices,
        export,
        counts,
        origin,
    }
}

#[derive(Deserialize)]
pub(super) struct StoredMatch {
    spec: MatchSpec,
    rows: Vec<(String, String)>,
    results: String,
    digest: String,
}

fn format_tally<'a>(games: impl Iterator<Item = &'a GameOutcome> + Clone) -> String {
    let count = |result| games.clone().filter(|game| game.result == result).count();
    format!("{} – {} – {}", count(GameResult::Win), count(GameResult::Draw), count(GameResult::Loss))
}

fn estimate_match_score(games: &[GameOutcome]) -> Option<Estimate> {
    let list_points = |pair: &[GameOutcome]| pair.iter().filter_map(|game| game.result.points()).collect::<Vec<_>>();
    let pairs: Vec<_> = games.chunks(2).map(list_points).collect();
    let game_count: usize = pairs.iter().map(Vec::len).sum();
    let score = pairs.iter().flatten().sum::<f64>() / game_count as f64;
    let squares: f64 = pairs.iter().map(|pair| (pair.iter().sum::<f64>() - score * pair.len() as f64).powi(2)).sum();
    let variance = squares / (game_count * game_count) as f64;
    (game_count > 0).then(|| estimate_proportion(score, variance, game_count.div_ceil(2) as f64))
}

fn format_elo(score: Estimate) -> String {
    let to_elo = |score: f64| (1e-9..1.0 - 1e-9).contains(&score).then(|| 400.0 * (score / (1.0 - score)).log10());
    match score.to_array().map(to_elo) {
        [Some(value), Some(low), Some(high)] => format!("{value:+.0} [{low:+.0}, {high:+.0}]"),
        [_, Some(low), _] => format!("above {low:+.0}"),
        [_, _, Some(high)] => format!("below {high:+.0}"),
        _ => "unknown".into(),
    }
}

/// The rows follow from the results, so they are checked here and then dropped.
pub(super) fn read_match(stored: StoredMatch) -> Result<MatchClaim, LinkError> {
    let StoredMatch { spec, rows, results, digest } = stored;
    let claim =
        MatchClaim { spec, results, repeats: Vec::new(), replaced_count: None, digest, origin: Origin::default() };
    claim.check()?;
    let outcomes = claim.list_outcomes();
    let (games, unhelped) = outcomes.split_at(claim.spec.settings.games.min(outcomes.len()));
    let mut expected = vec![
        ("Wins – draws – losses", format_tally(games.iter())),
        ("As White", format_tally(games.iter().step_by(2))),
        ("As Black", format_tally(games.iter().skip(1).step_by(2))),
    ];
    if claim.spec.settings.helper == HelperUse::Both {
        expected.push(("Without the helper", format_tally(unhelped.iter())));
    }
    if let Some(score) = estimate_match_score(games) {
        expected.push(("Score", format_percent(score.value) + "%"));
        expected.push(("Elo difference", format_elo(score)));
    }
    let is_consistent = rows.iter().map(|(label, value)| (label.as_str(), value.clone())).eq(expected);
    Ok(MatchClaim { origin: create_origin(is_consistent), ..claim })
}

#[derive(Deserialize)]
pub(super) struct StoredChat {
    spec: ChatSpec,
    /// Each model's label, accuracy and cost, the most accurate first.
    rows: Vec<[String; 3]>,
    moves: Vec<Option<String>>,
}

fn format_model_label(model: &ChatModel) -> String {
    let mut parts = vec![model.name.clone()];
    parts.extend(model.temperature.map(|temperature| format!("temperature {temperature}")));
    parts.extend(model.reasoning_effort.as_ref().map(|effort| format!("{effort} effort")));
    parts.extend((model.max_tokens != 30_000).then(|| format!("{} tokens", model.max_tokens)));
    parts.extend(model.provider.as_ref().map(|provider| format!("from {provider}")));
    parts.join(", ")
}

/// Parses cells such as `12.5 [10.0, 15.4]` and `at most $0.0120`.
fn parse_model_row([_, accuracy, cost]: &[String; 3]) -> Option<ModelClaim> {
    let (value, bounds) = accuracy.strip_suffix(']')?.split_once(" [")?;
    let (low, high) = bounds.split_once(", ")?;
    let accuracy = Estimate { value: parse_percent(value)?, low: parse_percent(low)?, high: parse_percent(high)? };
    let bound = cost.strip_prefix("at most ");
    Some(ModelClaim {
        accuracy: RoundedEstimate(accuracy),
        cost: bound.unwrap_or(cost).strip_prefix('$')?.parse().ok()?,
        cost_is_bound: bound.is_some(),
    })
}

pub(super) fn read_chat(stored: StoredChat) -> ChatClaim {
    let StoredChat { spec, mut rows, moves } = stored;
    let mut take_row = |model| {
        let label = format_model_label(model);
        let index = rows.iter().position(|row| row[0] == label)?;
        parse_model_row(&rows.remove(index))
    };
    let models = spec.models.iter().filter_map(&mut take_row).collect();
    ChatClaim { origin: create_origin(rows.is_empty()), spec, models, moves }
}

/// A chat model's accuracy, from each problem's number of correct answers, as [`parse_model_row`] would read it.
pub(super) fn estimate_chat_accuracy(correct_counts: impl Iterator<Item = usize>, repeats: usize) -> RoundedEstimate {
    let values: Vec<_> = correct_counts.filter_map(|count| pass_at_k(repeats, count, 1)).collect();
    RoundedEstimate(estimate_mean(&values).0.map(|part| parse_percent(&format_percent(part)).unwrap_or(f64::NAN)))
}
