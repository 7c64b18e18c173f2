use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::SpendingCap;

/// What was read, and what became of every row: `benchmark_manifest.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub files: Vec<FileEntry>,
    pub rows_read: usize,
    pub rows_kept: usize,
    /// `rows_kept` for each of the puzzle files, which are the first of `files`. Empty for one file, and in old runs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rows_kept_by_file: Vec<usize>,
    /// Those that a filter or a sample passed over.
    pub rows_not_selected: usize,
    pub excluded: Vec<Exclusion>,
    /// In a chat run, the most that requests without a saved answer may have cost. It counts towards the cap.
    #[serde(skip_serializing_if = "is_zero")]
    pub unanswered_cost: f64,
    /// `unanswered_cost` for each of the spec's models. Empty when it is 0, and in format 1.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unanswered_cost_by_model: Vec<f64>,
    /// A chat run's cap. Format 1 did not store it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spending_cap: Option<SpendingCap>,
    /// In a suite, each cell's manifest by its run id. The counts above are then their sums.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parts: BTreeMap<String, Manifest>,
}

impl Manifest {
    pub fn set_unanswered_costs(&mut self, (total, by_model): (f64, Vec<f64>)) {
        self.unanswered_cost = total;
        self.unanswered_cost_by_model = if total == 0.0 { Vec::new() } else { by_model };
    }
}

fn is_zero(cost: &f64) -> bool {
    *cost == 0.0
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileEntry {
    pub name: String,
    pub sha256: String,
    pub bytes: usize,
}

impl FileEntry {
    /// One file's hash, or the hash of several files' hashes in order.
    pub fn compute_joint_sha256(files: &[Self]) -> String {
        match files {
            [only] => only.sha256.clone(),
            several => crate::sha256(several.iter().map(|file| &*file.sha256).collect::<String>()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exclusion {
    /// Such as `puzzles.csv, line 12`.
    #[serde(rename = "place")]
    pub location: String,
    pub puzzle_id: Option<String>,
    pub reason: String,
}

impl std::fmt::Display for Exclusion {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let id = self.puzzle_id.as_ref().map(|id| format!(" ({id})")).unwrap_or_default();
        write!(formatter, "{}{id}: {}", self.location, self.reason)
    }
}
