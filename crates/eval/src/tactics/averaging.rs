//! How per-puzzle values are weighted and clustered into a figure.

use std::collections::{BTreeMap, HashMap};

use plyglass_games::Bracket;
use serde::{Deserialize, Serialize};

use crate::statistics::Mean;

/// The puzzles that a figure covers, and their weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Average {
    /// Every puzzle, weighted equally.
    Micro,
    /// The brackets B1 to B5 that have puzzles, weighted equally.
    Macro,
    B1ToB4,
    Bracket(Bracket),
}

/// Removes the move counters from a FEN, so that equal positions compare equal.
pub fn strip_move_counters(fen: &str) -> &str {
    fen.match_indices(' ').nth(3).map_or(fen, |(end, _)| &fen[..end])
}

/// The bracket of each puzzle in a run, and which puzzles repeat one position.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PuzzleLayout {
    brackets: Vec<Option<Bracket>>,
    /// For each puzzle, the index of its position among the distinct ones.
    clusters: Vec<usize>,
    cluster_count: usize,
    bracket_sizes: BTreeMap<Bracket, usize>,
}

impl PuzzleLayout {
    /// Takes each puzzle's bracket and FEN.
    pub fn new<'a>(puzzles: impl IntoIterator<Item = (Option<Bracket>, &'a str)>) -> Self {
        let mut layout = Self::default();
        let mut cluster_by_position = HashMap::new();
        for (bracket, fen) in puzzles {
            let next_cluster = cluster_by_position.len();
            layout.clusters.push(*cluster_by_position.entry(strip_move_counters(fen)).or_insert(next_cluster));
            layout.brackets.push(bracket);
            if let Some(bracket) = bracket {
                *layout.bracket_sizes.entry(bracket).or_default() += 1;
            }
        }
        layout.cluster_count = cluster_by_position.len();
        layout
    }

    pub fn brackets(&self) -> &[Option<Bracket>] {
        &self.brackets
    }

    pub fn count_distinct_positions(&self) -> usize {
        self.cluster_count
    }

    /// The brackets that have puzzles, in order.
    pub fn list_brackets(&self) -> impl Iterator<Item = Bracket> {
        self.bracket_sizes.keys().copied()
    }

    /// The index and the weight of each puzzle that `average` covers, with equal positions adjacent.
    pub fn assign_weights(&self, average: Average) -> PuzzleWeights {
        let get_weight = |bracket: Option<Bracket>| match (average, bracket) {
            (Average::Micro, _) => Some(1.0),
            (Average::Macro, Some(bracket)) if bracket >= Bracket::B1 => {
                Some(1.0 / self.bracket_sizes[&bracket] as f64)
            }
            (Average::B1ToB4, Some(bracket)) if (Bracket::B1..=Bracket::B4).contains(&bracket) => Some(1.0),
            (Average::Bracket(expected), Some(bracket)) if bracket == expected => Some(1.0),
            _ => None,
        };
        let mut entries = Vec::new();
        for (index, (&bracket, &cluster)) in self.brackets.iter().zip(&self.clusters).enumerate() {
            entries.extend(get_weight(bracket).map(|weight| WeightedPuzzle { index, cluster, weight }));
        }
        PuzzleWeights::new(entries)
    }

    /// Equal weights for the puzzles at `indices`.
    pub fn select_puzzles(&self, indices: impl IntoIterator<Item = usize>) -> PuzzleWeights {
        let to_entry = |index| WeightedPuzzle { index, cluster: self.clusters[index], weight: 1.0 };
        PuzzleWeights::new(indices.into_iter().map(to_entry).collect())
    }
}

struct WeightedPuzzle {
    index: usize,
    cluster: usize,
    weight: f64,
}

/// One [`Average`] over a [`PuzzleLayout`], ready to apply to any per-puzzle values.
pub struct PuzzleWeights(Vec<WeightedPuzzle>);

impl PuzzleWeights {
    fn new(mut entries: Vec<WeightedPuzzle>) -> Self {
        entries.sort_by_key(|entry| entry.cluster);
        Self(entries)
    }

    /// The values that `get_value` gives for the puzzles' indices, grouped by position. Weights are ignored.
    pub fn collect_clusters<T>(&self, get_value: impl Fn(usize) -> Option<T>) -> Vec<Vec<T>> {
        let clusters = self.0.chunk_by(|a, b| a.cluster == b.cluster);
        let values = clusters.map(|cluster| cluster.iter().filter_map(|puzzle| get_value(puzzle.index)).collect());
        values.filter(|values: &Vec<T>| !values.is_empty()).collect()
    }

    pub fn count_puzzles(&self) -> usize {
        self.0.len()
    }

    fn sum_weights(&self) -> f64 {
        self.0.iter().map(|puzzle| puzzle.weight).sum()
    }

    /// Kish's effective number of puzzles, which is their count when their weights are equal.
    pub fn get_effective_count(&self) -> f64 {
        self.sum_weights().powi(2) / self.0.iter().map(|puzzle| puzzle.weight.powi(2)).sum::<f64>()
    }

    /// The most that one puzzle can move the mean.
    pub fn get_max_relative_weight(&self) -> f64 {
        self.0.iter().map(|puzzle| puzzle.weight).fold(0.0, f64::max) / self.sum_weights()
    }

    /// `values` has an entry for every puzzle of the layout. Returns `None` if the average covers no puzzle.
    pub fn compute_mean(&self, values: &[f64]) -> Option<Mean> {
        let mut mean = Mean::default();
        for cluster in self.0.chunk_by(|a, b| a.cluster == b.cluster) {
            let weight = cluster.iter().map(|puzzle| puzzle.weight).sum();
            let weighted_sum = cluster.iter().map(|puzzle| puzzle.weight * values[puzzle.index]).sum();
            mean.add_cluster(weight, weighted_sum);
        }
        (mean.count > 0).then_some(mean)
    }
}

#[test]
fn repeating_every_puzzle_leaves_the_interval_unchanged() {
    let estimate = |copy_count: usize| {
        let rows = || (0..20 * copy_count).map(|row| (row % 20, row / 20));
        let fens: Vec<_> = rows().map(|(puzzle, copy)| format!("{puzzle} w - - 0 {copy}")).collect();
        let values: Vec<_> = rows().map(|(puzzle, _)| (puzzle % 5) as f64 / 4.0).collect();
        let layout = PuzzleLayout::new(fens.iter().map(|fen| (None, fen.as_str())));
        assert_eq!(layout.count_distinct_positions(), 20);
        layout.assign_weights(Average::Micro).compute_mean(&values).unwrap().estimate_proportion().to_string()
    };
    assert_eq!(estimate(10), estimate(1));
}
