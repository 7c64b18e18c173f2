//! Whether a tactics claim is consistent with itself, and with a rerun.

use plyglass_eval::statistics::pass_at_k;
use plyglass_eval::tactics::{Average, Metric, PuzzleLayout};

use super::{Figure, FigureKey, TacticsClaim, compute_digest};
use crate::link::rounding::{MIN_ALLOWED_FLIPS, are_rounding_gaps};
use crate::link::{Agreement, Attribute, RoundedEstimate, Unit, Unverified, Verdict, v1};
use crate::{Precision, Run, SolverSpec, TacticsSpec};

/// Half of the tenth of a percent that figures are rounded to, and room for floating-point error.
const ROUNDING_ERROR: f64 = 0.0005 + 1e-9;

fn compute_gap(claimed: &Figure, actual: &Figure) -> f64 {
    let parts = claimed.estimate().to_array().into_iter().zip(actual.estimate().to_array());
    parts.map(|(claimed, actual)| (claimed - actual).abs()).fold(0.0, f64::max)
}

/// Lists the figures `keys` as unverified. Those by bracket are one item.
fn mark_unverified(verdict: &mut Verdict, keys: impl Iterator<Item = FigureKey>) {
    let to_item = |key: FigureKey| if key.is_by_bracket() { Unverified::Brackets } else { Unverified::Figure(key) };
    verdict.unverified.extend(keys.map(to_item));
    verdict.unverified.dedup();
}

impl TacticsClaim {
    fn iter_figures(&self) -> impl Iterator<Item = &Figure> {
        self.figures.iter().chain(&self.brackets)
    }

    /// The keys of [`Self::iter_figures`] in an honest link. It may lack those that `layout` has no puzzles for.
    fn list_keys(&self, layout: &PuzzleLayout) -> Vec<FigureKey> {
        let mut keys = FigureKey::list(&self.spec);
        if !self.brackets.is_empty() {
            keys.extend(FigureKey::list_by_bracket(&self.spec, layout));
        }
        keys
    }

    pub fn find_figure(&self, key: FigureKey) -> Option<&Figure> {
        self.iter_figures().find(|figure| figure.key() == key)
    }

    /// Whether the link contradicts itself.
    pub fn is_edited(&self) -> bool {
        let is_consistent = self.has_expected_keys()
            && self.iter_figures().all(|figure| figure.1.is_valid() && self.is_within_count_bounds(figure));
        self.origin.is_edited || !is_consistent
    }

    fn has_expected_keys(&self) -> bool {
        let has_macro = self.figures.iter().any(|figure| figure.key().0 == Average::Macro);
        let mut expected = FigureKey::list(&self.spec);
        expected.retain(|key| has_macro || key.0 != Average::Macro);
        self.figures.iter().map(Figure::key).eq(expected)
            && self.brackets.iter().all(|figure| figure.key().is_by_bracket())
    }

    /// Checks a micro figure against the range that the counts allow. A puzzle without a count may score 0 to 1.
    fn is_within_count_bounds(&self, figure: &Figure) -> bool {
        let (k, is_lower_bound_only) = match figure.key() {
            FigureKey(Average::Micro, Metric::Pass(k)) => (k, false),
            // A correct sample is legal.
            FigureKey(Average::Micro, Metric::LegalSamples) => (1, true),
            _ => return true,
        };
        let puzzle_count = self.spec.puzzle_count as f64;
        let known_sum: f64 = self.compute_pass_values(k).iter().sum();
        let unknown_count = puzzle_count - self.iter_counts().count() as f64;
        let min = known_sum / puzzle_count;
        let max = if is_lower_bound_only { 1.0 } else { (known_sum + unknown_count) / puzzle_count };
        (min - ROUNDING_ERROR..=max + ROUNDING_ERROR).contains(&figure.estimate().value)
    }

    fn compute_pass_values(&self, k: usize) -> Vec<f64> {
        self.iter_counts().filter_map(|(_, count)| pass_at_k(self.spec.settings.samples, count, k)).collect()
    }

    /// The figures that this link's version gives for per-puzzle values. `get_values` may lack some metrics.
    pub(super) fn compute_figures(
        &self,
        keys: Vec<FigureKey>,
        layout: &PuzzleLayout,
        get_values: impl Fn(Metric) -> Option<Vec<f64>>,
    ) -> Vec<Figure> {
        let compute_figure = |key: FigureKey| {
            let values = get_values(key.1)?;
            let estimate = match self.origin.is_version_1 {
                true => v1::estimate_figure(key.0, layout.brackets(), &values)?,
                false => {
                    RoundedEstimate::round(layout.assign_weights(key.0).compute_mean(&values)?.estimate_proportion())
                }
            };
            Some(Figure(key, estimate))
        };
        keys.into_iter().filter_map(compute_figure).collect()
    }

    fn has_distinct_count_of(&self, layout: &PuzzleLayout) -> bool {
        self.origin.is_version_1
            || self.distinct_positions.unwrap_or(self.spec.puzzle_count) == layout.count_distinct_positions()
    }

    /// The verdict if the link contradicts itself, or names other inputs than `planned` does.
    pub fn reject_before_rerun(&self, planned: &TacticsSpec) -> Option<Verdict> {
        let agreement = if self.is_edited() {
            Agreement::Edited
        } else if !self.spec.has_same_model(planned) {
            Agreement::OtherModel
        } else if !self.spec.has_same_puzzles(planned) {
            Agreement::OtherPuzzles
        } else {
            return None;
        };
        Some(Verdict::without_rerun(agreement, Unit::Puzzles, self.spec.puzzle_count))
    }

    /// Whether `run` has this claim's settings, samples and figures.
    pub fn matches_run(&self, run: &Run<TacticsSpec>) -> bool {
        let is_whole = run.records().len() == self.spec.puzzle_count;
        let has_same_settings = self.spec.settings == run.spec.settings && self.spec.compute == run.spec.compute;
        is_whole && has_same_settings && self.verify(run, None).agreement == Agreement::Identical
    }

    /// Verifies the claim by a rerun of all of its puzzles, or of some of those that it gives counts for.
    ///
    /// A spot check recomputes the pass@k figures if `layout` describes all the puzzles and the link has every count.
    pub fn verify(&self, rerun: &Run<TacticsSpec>, layout: Option<&PuzzleLayout>) -> Verdict {
        if let Some(verdict) = self.reject_before_rerun(&rerun.spec) {
            return verdict;
        }
        let total_count = self.spec.puzzle_count;
        let edited = Verdict::without_rerun(Agreement::Edited, Unit::Puzzles, total_count);
        let is_whole = rerun.records().len() == total_count;
        let rerun_layout = is_whole.then(|| PuzzleLayout::from_records(rerun.records()));
        let layout = rerun_layout.as_ref().or(layout);
        let Some(recomputed) = layout.map_or(Some(Vec::new()), |layout| self.recompute_from_counts(layout)) else {
            return edited;
        };
        let count_gaps: Vec<f64> = self
            .iter_counts()
            .filter_map(|(index, count)| Some(count as f64 - rerun.record(index)?.num_correct as f64))
            .collect();
        let mut verdict = Verdict {
            rerun_count: rerun.records().len(),
            changed_count: count_gaps.iter().filter(|&&gap| gap != 0.0).count(),
            ..edited
        };
        if let Some(layout) = &rerun_layout {
            self.compare_whole_rerun(rerun, layout, &count_gaps, &mut verdict);
        } else {
            verdict.agreement = match verdict.changed_count {
                0 => Agreement::SpotCheckPassed,
                _ if self.are_rounding_gaps(&count_gaps, rerun) => Agreement::WithinRounding,
                _ => Agreement::Differs,
            };
            let unchecked = self.iter_figures().map(Figure::key).filter(|key| !recomputed.contains(key));
            mark_unverified(&mut verdict, unchecked);
            if layout.is_none() && self.distinct_positions.is_some() {
                verdict.unverified.push(Unverified::DistinctPositions);
            }
            verdict.recomputed = recomputed.into_iter().filter(|key| !key.is_by_bracket()).collect();
        }
        if self.origin.is_version_1 && layout.is_some_and(|layout| layout.count_distinct_positions() < total_count) {
            verdict.unverified.push(Unverified::RepeatedPositionIntervals);
        }
        self.compare_attributes(rerun, &mut verdict);
        verdict
    }

    /// Returns the keys of the figures that the counts determine, or `None` if the link contradicts them or `layout`.
    fn recompute_from_counts(&self, layout: &PuzzleLayout) -> Option<Vec<FigureKey>> {
        if !self.has_distinct_count_of(layout) {
            return None;
        }
        if !self.has_every_count() {
            return Some(Vec::new());
        }
        let expected = self.compute_figures(self.list_keys(layout), layout, |metric| match metric {
            Metric::Pass(k) => Some(self.compute_pass_values(k)),
            _ => None,
        });
        let claimed = self.iter_figures().filter(|figure| matches!(figure.key().1, Metric::Pass(_)));
        claimed.eq(&expected).then(|| expected.iter().map(Figure::key).collect())
    }

    fn compare_whole_rerun(
        &self,
        rerun: &Run<TacticsSpec>,
        layout: &PuzzleLayout,
        count_gaps: &[f64],
        verdict: &mut Verdict,
    ) {
        let get_values = |metric: Metric| rerun.records().map(|record| metric.of(record)).collect();
        let actual = self.compute_figures(self.list_keys(layout), layout, get_values);
        if !self.iter_figures().map(Figure::key).eq(actual.iter().map(Figure::key)) {
            verdict.agreement = Agreement::Edited;
            return;
        }
        let get_claimed = |figure: &Figure| self.find_figure(figure.key()).expect("same keys");
        let get_gap = |figure: &Figure| compute_gap(get_claimed(figure), figure);
        let max_gap = actual.iter().map(get_gap).fold(0.0, f64::max);
        verdict.max_figure_gap = Some(max_gap);
        // Flipping a fraction r of n puzzles, in either direction, moves a mean by about √(r / n).
        let are_figures_near = |flip_rate: f64| {
            actual.iter().all(|figure| {
                let weights = layout.assign_weights(figure.key().0);
                let spread = 2.0 * (flip_rate / weights.get_effective_count()).sqrt();
                let margin = MIN_ALLOWED_FLIPS * weights.get_max_relative_weight() + 2.0 * ROUNDING_ERROR;
                let tolerance = spread + margin;
                let value_gap = (get_claimed(figure).estimate().value - figure.estimate().value).abs();
                // Near 0 and 1 the interval's width changes too, so a bound moves further than the value.
                value_gap <= tolerance && get_gap(figure) <= 2.0 * tolerance
            })
        };
        let flip_rate = self.get_flip_rate(rerun);
        verdict.agreement = if compute_digest(rerun) == self.digest {
            // The digest covers first moves, which determine neither the best legal move nor the whole line.
            let is_determined = |metric| matches!(metric, Metric::Pass(_) | Metric::LegalSamples);
            let mut sampled = actual.iter().filter(|figure| is_determined(figure.key().1));
            let contradicts_samples = verdict.changed_count > 0 || sampled.any(|figure| get_gap(figure) > 0.0);
            match flip_rate {
                _ if contradicts_samples => Agreement::Edited,
                _ if max_gap == 0.0 => Agreement::Identical,
                // An engine or a server need not be deterministic.
                None if self.spec.solver.is_some() => Agreement::Differs,
                None => Agreement::Edited,
                Some(rate) if self.spec.reasoning.is_some() && are_figures_near(rate) => Agreement::WithinRounding,
                Some(_) if are_figures_near(Precision::F32.get_flip_rate()) => Agreement::WithinRounding,
                Some(_) => Agreement::Differs,
            }
        } else if self.are_rounding_gaps(count_gaps, rerun) && flip_rate.is_some_and(are_figures_near) {
            Agreement::WithinRounding
        } else {
            Agreement::Differs
        };
        // A tolerance cannot tell rounding from a small edit, so only equal figures count as verified.
        let changed = actual.iter().filter(|figure| get_gap(figure) > 0.0);
        mark_unverified(verdict, changed.map(Figure::key));
    }

    /// Whether rounding explains the differences between the claimed and the rerun's counts.
    fn are_rounding_gaps(&self, count_gaps: &[f64], rerun: &Run<TacticsSpec>) -> bool {
        let Some(flip_rate) = self.get_flip_rate(rerun) else { return false };
        are_rounding_gaps(count_gaps, flip_rate * (self.spec.settings.samples * count_gaps.len()) as f64)
    }

    fn has_same_device_as(&self, rerun: &Run<TacticsSpec>) -> bool {
        let computes = self.spec.compute.as_ref().zip(rerun.spec.compute.as_ref());
        let is_same_kind = computes.is_some_and(|(claimed, actual)| claimed.is_same_kind(actual));
        is_same_kind && !self.mixed_devices && !rerun.has_mixed_devices()
    }

    /// The fraction of samples that may differ between the claim and the rerun, or `None` if they must be identical.
    fn get_flip_rate(&self, rerun: &Run<TacticsSpec>) -> Option<f64> {
        if self.has_same_device_as(rerun) && self.spec.header.release == rerun.spec.header.release {
            return None;
        }
        let rate = self.spec.compute.as_ref()?.precision.get_flip_rate();
        // That rate is for an answer of a few tokens, and one changed token changes the rest of a trace.
        let trace_factor =
            self.spec.reasoning.as_ref().map_or(1, |_| self.spec.settings.get_max_trace_tokens().div_ceil(20));
        Some((rate * trace_factor as f64).min(1.0))
    }

    fn compare_attributes(&self, rerun: &Run<TacticsSpec>, verdict: &mut Verdict) {
        let get_drift = |spec: &TacticsSpec| spec.compute.as_ref()?.int8_drift;
        if get_drift(&self.spec).is_some() && get_drift(&self.spec) != get_drift(&rerun.spec) {
            verdict.unverified.push(Unverified::Int8Drift(get_drift(&rerun.spec)));
        }
        let get_device = |spec: &TacticsSpec| spec.compute.as_ref().map(|compute| compute.device.clone());
        match &self.spec.solver {
            Some(SolverSpec::Server { .. }) => verdict.mark_unconfirmed(Attribute::EngineName),
            Some(_) if self.spec.model == rerun.spec.model => {}
            _ => verdict.compare_names(&self.spec.model, &rerun.spec.model),
        }
        let has_same_device = self.has_same_device_as(rerun) && get_device(&self.spec) == get_device(&rerun.spec);
        if self.spec.solver.is_none() && !has_same_device {
            verdict.mark_unconfirmed(Attribute::Device);
        }
        if self.spec.detected_notation != rerun.spec.detected_notation || !self.spec.has_same_notation(&rerun.spec) {
            verdict.mark_unconfirmed(Attribute::Notation);
        }
        verdict.compare_names(&self.spec.puzzles, &rerun.spec.puzzles);
        verdict.compare_releases(&self.spec.header, &rerun.spec.header);
    }
}
