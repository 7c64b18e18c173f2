//! What a link claims about a tactics run, or about one checkpoint of a sweep.

mod figures;
mod verify;

pub use figures::{Figure, FigureKey};
use plyglass_eval::tactics::{Metric, PuzzleLayout, Record};
use serde::{Deserialize, Serialize};

use super::rounding::sample_spot_check_indices;
use super::{InvalidClaim, LinkError, Origin, ResultLink, check_spec, payload};
use crate::{Run, Shard, SweepSpec, TacticsSpec, sha256};

/// Leaves room for a site's URL within 2,000 characters.
const PAYLOAD_BUDGET: usize = 1_920;
/// A sweep's link gives counts for about this many puzzles of each checkpoint.
const SWEEP_COUNTS_PER_CHECKPOINT: usize = 24;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TacticsClaim {
    pub spec: TacticsSpec,
    pub figures: Vec<Figure>,
    /// pass@k in each rating bracket. A sweep's claims have none, and neither have earlier releases' links.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub brackets: Vec<Figure>,
    /// Given only when some puzzles share a position.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub distinct_positions: Option<usize>,
    /// `counts` covers every `stride`-th puzzle, from the first.
    pub(super) stride: usize,
    /// A hash of every puzzle's id and sampled moves.
    pub(super) digest: String,
    /// Whether some records came from another device than the spec's, which no rerun can match exactly.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub mixed_devices: bool,
    /// The URL of the run's zip, if someone hosts it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub export: Option<String>,
    /// Each number of correct samples, as that many code points past `a`.
    pub(super) counts: String,
    #[serde(skip)]
    pub(super) origin: Origin,
}

fn compute_digest(run: &Run<TacticsSpec>) -> String {
    let to_json =
        |record: &Record| serde_json::to_string(&(&record.puzzle.id, &record.predicted_uci)).expect("no maps");
    sha256(run.records().map(to_json).collect::<String>())[..32].into()
}

impl TacticsClaim {
    /// Gives as many counts as fit in a link of 2,000 characters.
    pub fn new(run: &Run<TacticsSpec>) -> Result<Self, LinkError> {
        let mut claim = Self::with_stride(run, (run.spec.puzzle_count / 2000).max(1))?;
        let layout = PuzzleLayout::from_records(run.records());
        let get_values = |metric: Metric| run.records().map(|record| metric.of(record)).collect();
        claim.brackets = claim.compute_figures(FigureKey::list_by_bracket(&run.spec, &layout), &layout, get_values);
        while payload::encode_with_checksum(&claim).len() > PAYLOAD_BUDGET && claim.stride < run.spec.puzzle_count {
            claim.set_stride(claim.stride + 1 + claim.stride / 4, run);
        }
        Ok(claim)
    }

    /// For a checkpoint of a sweep or a cell of a suite, which shares its link with many others.
    pub(super) fn for_part(run: &Run<TacticsSpec>) -> Result<Self, LinkError> {
        Self::with_stride(run, run.spec.puzzle_count.div_ceil(SWEEP_COUNTS_PER_CHECKPOINT))
    }

    fn with_stride(run: &Run<TacticsSpec>, stride: usize) -> Result<Self, LinkError> {
        if run.spec.shard != Shard::WHOLE {
            return Err(LinkError::Shard(run.spec.shard));
        }
        if !run.remaining().is_empty() {
            return Err(LinkError::Unfinished);
        }
        let summary = run.summary();
        let mut claim = Self {
            spec: run.spec.clone(),
            figures: Figure::list(&summary, &run.spec),
            brackets: Vec::new(),
            distinct_positions: Some(summary.distinct_positions).filter(|&count| count < run.spec.puzzle_count),
            stride,
            digest: compute_digest(run),
            mixed_devices: run.has_mixed_devices(),
            export: None,
            counts: String::new(),
            origin: Origin::default(),
        };
        claim.set_stride(stride, run);
        Ok(claim)
    }

    fn set_stride(&mut self, stride: usize, run: &Run<TacticsSpec>) {
        let to_symbol = |record: &Record| char::from_u32(u32::from('a') + record.num_correct as u32);
        self.stride = stride;
        self.counts = run.records().step_by(stride).filter_map(to_symbol).collect();
    }

    pub(super) fn check(&self) -> Result<(), LinkError> {
        check_spec(&self.spec, &self.spec.header)?;
        let TacticsSpec { puzzle_count, shard, settings, .. } = self.spec;
        let stride = self.stride;
        let actual_length = self.counts.chars().count();
        let cause = if shard != Shard::WHOLE {
            InvalidClaim::Shard(shard)
        } else if stride == 0 || stride > puzzle_count || actual_length != puzzle_count.div_ceil(stride) {
            InvalidClaim::CountsLength { actual: actual_length, puzzle_count, stride }
        } else if self.iter_counts().any(|(_, count)| count > settings.samples) {
            InvalidClaim::CountOutOfRange { samples: settings.samples }
        } else {
            return Ok(());
        };
        Err(LinkError::Invalid(cause))
    }

    /// Whether the link gives a count for every puzzle, so that its pass@k figures can be recomputed.
    pub fn has_every_count(&self) -> bool {
        self.stride == 1
    }

    /// Puzzles' indices, each with its claimed number of correct samples.
    fn iter_counts(&self) -> impl Iterator<Item = (usize, usize)> {
        let counts = self.counts.chars().map(|symbol| u32::from(symbol).wrapping_sub('a'.into()) as usize);
        (0..).step_by(self.stride).zip(counts)
    }

    /// Draws the indices of 20 puzzles that the link gives counts for.
    pub fn sample_spot_check(&self, seed: u64) -> Vec<usize> {
        sample_spot_check_indices(self.iter_counts().map(|(index, _)| index).collect(), seed)
    }
}

impl Run<TacticsSpec> {
    pub fn to_link(&self) -> Result<ResultLink, LinkError> {
        Ok(ResultLink::Tactics(TacticsClaim::new(self)?.into()))
    }
}

impl Run<SweepSpec> {
    pub fn to_link(&self) -> Result<ResultLink, LinkError> {
        let to_claim = |checkpoint_index| TacticsClaim::for_part(&self.part(checkpoint_index));
        Ok(ResultLink::Sweep((0..self.spec.checkpoints.len()).map(to_claim).collect::<Result<_, _>>()?))
    }
}
