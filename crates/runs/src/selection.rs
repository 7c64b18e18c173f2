//! Which of a file's puzzles a run takes.

use plyglass_games::Puzzle;
use plyglass_games::go::Problem;
use serde::{Deserialize, Serialize};

/// Whose move a puzzle file's lines begin with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FirstMove {
    Solver,
    Opponent,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// Keep at most this many: the first, or with a seed a random sample.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample_seed: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_rating: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_rating: Option<u32>,
    /// A chess puzzle's theme, or a Go problem's subset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub theme: Option<String>,
    /// Keep only the chess puzzle that has this id in a run of the whole file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// For files in which the first move is ambiguous.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_move: Option<FirstMove>,
}

impl Selection {
    /// The maximum number of puzzles in a run.
    pub const MAX_PUZZLES: usize = 1_000_000;

    pub fn first(limit: usize) -> Self {
        Self { limit: Some(limit), ..Self::default() }
    }

    fn matches_filters<'a>(&self, rating: Option<u32>, mut themes: impl Iterator<Item = &'a String>) -> bool {
        self.min_rating.is_none_or(|min| rating.is_some_and(|rating| rating >= min))
            && self.max_rating.is_none_or(|max| rating.is_some_and(|rating| rating <= max))
            && self.theme.as_ref().is_none_or(|expected| themes.any(|theme| theme.eq_ignore_ascii_case(expected)))
    }

    /// Ignores `id`, which only the reader can match, as it derives the missing ones.
    pub fn matches(&self, puzzle: &Puzzle) -> bool {
        self.matches_filters(puzzle.rating, puzzle.themes.iter())
    }

    /// Whether both `ratings` of a game's players pass the filters.
    pub fn matches_players(&self, ratings: [Option<u32>; 2]) -> bool {
        ratings.into_iter().all(|rating| self.matches_filters(rating, [].iter()))
    }

    pub fn matches_problem(&self, problem: &Problem) -> bool {
        self.matches_filters(None, problem.subset.iter())
    }

    /// A sample keeps the puzzles of the lowest ranks, so it does not depend on the order of the rows.
    pub fn rank(&self, identity: &str) -> Option<String> {
        self.sample_seed.map(|seed| crate::sha256(format!("{seed}:{identity}")))
    }
}

/// The column names of a trace file, where they differ from the defaults.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TraceColumns {
    pub id: Option<String>,
    pub text: Option<String>,
}
