//! The few figures that stand for a tactics run, on its page and in its link.

use plyglass_eval::statistics::Estimate;
use plyglass_eval::tactics::{Average, Metric, PuzzleLayout, Summary};
use serde::{Deserialize, Serialize};

use crate::link::RoundedEstimate;
use crate::{SampleSource, TacticsSpec};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FigureKey(pub Average, pub Metric);

impl FigureKey {
    /// The keys in display order. A run has those that its summary has.
    pub(super) fn list(spec: &TacticsSpec) -> Vec<Self> {
        let sample_count = spec.settings.samples;
        let mut keys = Vec::new();
        for average in [Average::Micro, Average::Macro] {
            keys.push(Self(average, Metric::Pass(1)));
            if sample_count > 1 {
                keys.push(Self(average, Metric::Pass(sample_count)));
            }
        }
        keys.push(Self(Average::Micro, Metric::LegalSamples));
        let last_metric = match (spec.get_sample_source(), &spec.reasoning) {
            (SampleSource::Model(_), None) => Some(Metric::BestLegalMove),
            (SampleSource::Model(_), Some(markers)) => markers.turn_end.as_ref().map(|_| Metric::WholeLine),
            (SampleSource::Solver(_), _) => Some(Metric::WholeLine),
            (SampleSource::Imported, _) => None,
        };
        keys.extend(last_metric.map(|metric| Self(Average::Micro, metric)));
        keys
    }

    /// The first and the last pass@k of each bracket in `layout`.
    pub(super) fn list_by_bracket(spec: &TacticsSpec, layout: &PuzzleLayout) -> Vec<Self> {
        let sample_count = spec.settings.samples;
        let list_keys = |bracket| [1, sample_count].map(|k| Self(Average::Bracket(bracket), Metric::Pass(k)));
        let mut keys: Vec<_> = layout.list_brackets().flat_map(list_keys).collect();
        keys.dedup();
        keys
    }

    pub(super) fn is_by_bracket(&self) -> bool {
        matches!(self.0, Average::Bracket(_))
    }
}

/// In a link: `[["micro", "pass@1"], [826, 810, 841]]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figure(pub FigureKey, pub(in crate::link) RoundedEstimate);

impl Figure {
    pub fn list(summary: &Summary, spec: &TacticsSpec) -> Vec<Self> {
        let to_figure = |key: FigureKey| Some(Self(key, RoundedEstimate::round(summary.get_estimate(key.0, key.1)?)));
        FigureKey::list(spec).into_iter().filter_map(to_figure).collect()
    }

    pub fn key(&self) -> FigureKey {
        self.0
    }

    pub fn estimate(&self) -> Estimate {
        self.1.0
    }
}
