//! Which evaluation positions occur in a training corpus, and the scores with and without them.

use plyglass_eval::tactics::Summary;
use plyglass_eval::whole_games::GameFigures;
use plyglass_games::{ChessError, Game, Puzzle, fen};
use serde::{Deserialize, Serialize};
use thiserror::Error;

use crate::{Exclusion, Run, TacticsSpec, WholeGameSpec};

/// What a pass over a corpus found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CorpusScan {
    pub file_names: Vec<String>,
    /// How many games, puzzles and single positions were read.
    pub entry_count: u64,
    /// How many positions those hold, with repeats.
    pub position_count: u64,
    /// How many entries have an error. A game's positions before its error are still compared.
    pub unreadable_count: u64,
    pub first_unreadable: Option<Exclusion>,
    /// For each evaluation position, its first location in the corpus.
    pub locations: Vec<Option<String>>,
}

impl CorpusScan {
    /// Adds the scan of later files for the same evaluation positions.
    pub fn append(&mut self, later: Self) {
        self.file_names.extend(later.file_names);
        self.entry_count += later.entry_count;
        self.position_count += later.position_count;
        self.unreadable_count += later.unreadable_count;
        self.first_unreadable = self.first_unreadable.take().or(later.first_unreadable);
        self.locations.resize(later.locations.len(), None);
        for (location, later_location) in self.locations.iter_mut().zip(later.locations) {
            *location = location.take().or(later_location);
        }
    }
}

/// A position in which a solver is asked for a move.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct EvaluationPosition {
    /// The id of its puzzle or game.
    pub id: String,
    /// In a game, the ply that is played in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ply: Option<usize>,
    pub fen: String,
}

/// What is compared with a corpus.
pub enum OverlapSubject {
    /// A puzzle set's name and positions.
    Puzzles(String, Vec<EvaluationPosition>),
    Tactics(Box<Run<TacticsSpec>>),
    WholeGames(Box<Run<WholeGameSpec>>),
}

/// Figures over every position, over those that are not in the corpus, and over those that are.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SplitScores<T> {
    pub all: T,
    pub unseen: T,
    pub seen: T,
}

impl<T> SplitScores<T> {
    /// `compute` takes a predicate on whether a position is in the corpus.
    fn compute(compute: impl Fn(fn(bool) -> bool) -> T) -> Self {
        Self { all: compute(|_| true), unseen: compute(|is_seen| !is_seen), seen: compute(|is_seen| is_seen) }
    }

    pub fn to_array(&self) -> [&T; 3] {
        [&self.all, &self.unseen, &self.seen]
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum OverlapScores {
    Tactics(Box<SplitScores<Summary>>),
    WholeGames(Box<SplitScores<GameFigures>>),
}

/// Why a run has no positions to look for.
#[derive(Clone, Debug, Error)]
pub enum OverlapError {
    #[error("this run has no results yet: resume it first")]
    NoRecords,
    #[error("a record of this run is damaged: {0}")]
    InvalidGame(#[from] ChessError),
}

impl OverlapSubject {
    pub fn from_puzzles(name: String, puzzles: impl IntoIterator<Item = Puzzle>) -> Self {
        let to_position =
            |puzzle: Puzzle| EvaluationPosition { fen: fen(puzzle.game.position()), id: puzzle.id, ply: None };
        Self::Puzzles(name, puzzles.into_iter().map(to_position).collect())
    }

    /// Each puzzle's first position, or each scored position of each game, in order.
    pub fn list_positions(&self) -> Result<Vec<EvaluationPosition>, OverlapError> {
        let mut positions = Vec::new();
        match self {
            Self::Puzzles(_, listed) => positions.clone_from(listed),
            Self::Tactics(run) => {
                for record in run.records() {
                    positions.push(EvaluationPosition {
                        id: record.puzzle.id.clone(),
                        ply: None,
                        fen: record.fen.clone(),
                    });
                }
            }
            Self::WholeGames(run) => {
                for record in run.records() {
                    let boards: Vec<_> = Game::try_from(record.game.game.clone())?.positions().collect();
                    for score in &record.scores.plies {
                        let fen = fen(&boards[score.ply - 1]);
                        positions.push(EvaluationPosition { id: record.game.id.clone(), ply: Some(score.ply), fen });
                    }
                }
            }
        }
        if positions.is_empty() { Err(OverlapError::NoRecords) } else { Ok(positions) }
    }

    /// `scan` is of the positions of [`Self::list_positions`]. Returns `None` for puzzles without a run.
    pub fn compute_scores(&self, scan: &CorpusScan) -> Option<OverlapScores> {
        let iter_flags = || scan.locations.iter().map(Option::is_some);
        match self {
            Self::Puzzles(..) => None,
            Self::Tactics(run) => {
                let scores = SplitScores::compute(|is_kept| {
                    let kept = run.records().zip(iter_flags()).filter(|&(_, is_seen)| is_kept(is_seen));
                    kept.map(|(record, _)| record).collect()
                });
                Some(OverlapScores::Tactics(scores.into()))
            }
            Self::WholeGames(run) => {
                let scores = SplitScores::compute(|is_kept| {
                    let mut flags = iter_flags();
                    GameFigures::compute(run.records().map(|record| {
                        let kept = record.scores.plies.iter().filter(|_| flags.next().is_some_and(is_kept));
                        kept.collect::<Vec<_>>().into_iter()
                    }))
                });
                Some(OverlapScores::WholeGames(scores.into()))
            }
        }
    }
}
