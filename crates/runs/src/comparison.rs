//! Two tactics runs, puzzle by puzzle.

use std::collections::HashMap;

use plyglass_eval::statistics::Estimate;
use plyglass_eval::tactics::{Average, Metric, PuzzleLayout, PuzzleWeights, Record};
use serde::{Deserialize, Serialize};

use crate::{Run, TacticsSpec};

/// The puzzles that both runs have: the same id, position and target.
pub struct Comparison<'a> {
    pub runs: [&'a Run<TacticsSpec>; 2],
    pub pairs: Vec<[&'a Record; 2]>,
}

/// One metric on the common puzzles.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PairedDifference {
    pub metric: Metric,
    pub means: [f64; 2],
    /// The second run's mean less the first's.
    pub difference: Estimate,
}

/// Every figure of a comparison.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PairedFigures {
    pub pair_count: usize,
    /// See [`Comparison::list_discordant_pairs`].
    pub flipped_count: usize,
    pub differences: Vec<PairedDifference>,
    pub agreement: Option<Estimate>,
    pub kl_divergences: Option<[Estimate; 2]>,
}

impl<'a> Comparison<'a> {
    pub fn new(first: &'a Run<TacticsSpec>, second: &'a Run<TacticsSpec>) -> Self {
        let get_key = |record: &'a Record| (&record.puzzle.id, &record.fen, record.target_uci);
        let others: HashMap<_, _> = second.records().map(|record| (get_key(record), record)).collect();
        let pairs = first.records().filter_map(|record| Some([record, *others.get(&get_key(record))?])).collect();
        Self { runs: [first, second], pairs }
    }

    /// Whether both runs are one computation, so that no other puzzle could tell them apart either.
    fn is_same_computation(&self) -> bool {
        let [first, second] = self.runs.map(|run| &run.spec);
        let is_same_result = |[a, b]: &[&Record; 2]| {
            a.outcomes == b.outcomes
                && a.whole_line_samples == b.whole_line_samples
                && a.probabilities == b.probabilities
        };
        first.has_same_model(second) && first.settings == second.settings && self.pairs.iter().all(is_same_result)
    }

    fn assign_weights(&self) -> PuzzleWeights {
        PuzzleLayout::from_records(self.pairs.iter().map(|pair| pair[0])).assign_weights(Average::Micro)
    }

    /// Every metric that both runs have.
    pub fn list_differences(&self) -> Vec<PairedDifference> {
        let weights = self.assign_weights();
        let [first_samples, second_samples] = self.runs.map(|run| run.spec.settings.samples);
        let sample_count = first_samples.min(second_samples);
        let is_same_computation = self.is_same_computation();
        let compare = |metric: Metric| {
            let list_values =
                |side: usize| self.pairs.iter().map(|pair| metric.of(pair[side])).collect::<Option<Vec<_>>>();
            let first = list_values(0)?;
            let second = list_values(1)?;
            let differences: Vec<_> = first.iter().zip(&second).map(|(a, b)| b - a).collect();
            let resolution = if is_same_computation { 0.0 } else { metric.get_resolution(sample_count) };
            Some(PairedDifference {
                metric,
                means: [weights.compute_mean(&first)?.value(), weights.compute_mean(&second)?.value()],
                difference: metric.estimate_difference(&weights.compute_mean(&differences)?, resolution),
            })
        };
        // With probabilities, the whole line is that of the best legal moves. Without them, it is that of the samples.
        let has_one_whole_line_rule =
            self.pairs.iter().all(|[a, b]| a.probabilities.is_some() == b.probabilities.is_some());
        let is_comparable = |metric: &Metric| has_one_whole_line_rule || *metric != Metric::WholeLine;
        Metric::list_displayed(sample_count).filter(is_comparable).filter_map(compare).collect()
    }

    /// The mean KL divergence over legal moves, in nats: KL(first ‖ second), and then KL(second ‖ first).
    ///
    /// Returns `None` unless both runs have move probabilities for every common puzzle.
    pub fn compute_kl_divergences(&self) -> Option<[Estimate; 2]> {
        let weights = self.assign_weights();
        let estimate_divergence = |from: usize, to: usize| {
            let compute_divergence = |pair: &[&Record; 2]| {
                pair[from].move_probabilities.as_ref()?.compute_kl_divergence(pair[to].move_probabilities.as_ref()?)
            };
            let values: Vec<_> = self.pairs.iter().map(compute_divergence).collect::<Option<_>>()?;
            Some(weights.compute_mean(&values)?.estimate_number(0.0))
        };
        Some([estimate_divergence(0, 1)?, estimate_divergence(1, 0)?])
    }

    /// The fraction of puzzles on which both runs have the same best legal move. `None` unless both have probabilities.
    pub fn compute_agreement(&self) -> Option<Estimate> {
        let get_best_move = |record: &Record| Some(record.probabilities.as_ref()?.best_legal_uci);
        let compare = |[a, b]: &[&Record; 2]| Some(f64::from(get_best_move(a)? == get_best_move(b)?));
        let values: Vec<_> = self.pairs.iter().map(compare).collect::<Option<_>>()?;
        Some(self.assign_weights().compute_mean(&values)?.estimate_proportion())
    }

    pub fn compute_figures(&self) -> PairedFigures {
        PairedFigures {
            pair_count: self.pairs.len(),
            flipped_count: self.list_discordant_pairs().len(),
            differences: self.list_differences(),
            agreement: self.compute_agreement(),
            kl_divergences: self.compute_kl_divergences(),
        }
    }

    /// The puzzles that some sample solved in one run, and none in the other, the largest gap first.
    pub fn list_discordant_pairs(&self) -> Vec<[&'a Record; 2]> {
        let mut discordant: Vec<_> =
            self.pairs.iter().copied().filter(|[a, b]| (a.num_correct == 0) != (b.num_correct == 0)).collect();
        discordant.sort_by_key(|[a, b]| std::cmp::Reverse(a.num_correct.abs_diff(b.num_correct)));
        discordant
    }
}
