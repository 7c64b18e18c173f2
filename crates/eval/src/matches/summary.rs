//! The totals of a match's games.

use serde::Serialize;

use super::{GameOutcome, GameRecord, GameResult, MoveMetadata, Standings};

/// The model's side of some games.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MatchSummary {
    #[serde(flatten)]
    pub standings: Standings,
    /// Terminal or capped.
    pub completed_games: usize,
    pub terminal_games: usize,
    pub capped_games: usize,
    pub failed_games: usize,
    pub timeout_games: usize,
    /// Games that failed, and were played again when the match was resumed.
    pub replayed_games: usize,
    pub model_queries: usize,
    pub overrides: usize,
    pub wins_with_an_override: usize,
    /// The model's moves that replaced a repetition.
    pub avoided_repetitions: usize,
    pub raw_greedy_legal: usize,
    pub mean_raw_legal_probability: Option<f64>,
    pub tactical_unknown: usize,
    /// Queries in which the game had outgrown the model's context.
    pub truncated_queries: usize,
    pub opponent_reported_nodes: Option<[u64; 2]>,
    pub total_game_seconds: f64,
    /// Includes the time of its mate helper.
    pub model_seconds: f64,
}

impl MatchSummary {
    /// `games` are in order.
    pub fn of(games: &[&GameRecord]) -> Self {
        let iter_moves = |by_model: bool| {
            games.iter().flat_map(|game| &game.move_metadata).filter(move |metadata| metadata.by_model == by_model)
        };
        let queries: Vec<_> = iter_moves(true).filter_map(|metadata| metadata.diagnostics.as_ref()).collect();
        let nodes = || iter_moves(false).filter_map(|metadata| metadata.nodes);
        let count = |result| games.iter().filter(|game| game.result == result).count();
        let is_override = |metadata: &MoveMetadata| metadata.by_model && metadata.overridden;
        let standings = Standings::new(&GameOutcome::list(games));
        let total = standings.total;
        let terminal_games = total.wins + total.draws + total.losses;
        let legal_mass: f64 = queries.iter().map(|query| query.raw_legal_probability).sum();
        Self {
            standings,
            completed_games: terminal_games + total.unfinished,
            terminal_games,
            capped_games: total.unfinished,
            failed_games: count(GameResult::Failed),
            timeout_games: count(GameResult::Timeout),
            replayed_games: games.iter().filter(|game| game.failed_attempts > 0 && !game.result.is_failure()).count(),
            // An engine that plays as the model has no diagnostics, and is still asked.
            model_queries: iter_moves(true).filter(|metadata| !metadata.overridden).count(),
            overrides: iter_moves(true).filter(|metadata| metadata.overridden).count(),
            wins_with_an_override: games
                .iter()
                .filter(|game| game.result == GameResult::Win && game.move_metadata.iter().any(is_override))
                .count(),
            avoided_repetitions: iter_moves(true).filter(|metadata| metadata.avoided_repetition).count(),
            raw_greedy_legal: queries.iter().filter(|query| query.raw_greedy_legal).count(),
            mean_raw_legal_probability: (!queries.is_empty()).then(|| legal_mass / queries.len() as f64),
            tactical_unknown: iter_moves(true).filter(|metadata| metadata.tactical_unknown).count(),
            truncated_queries: queries.iter().filter(|query| query.dropped_plies > 0).count(),
            opponent_reported_nodes: nodes().min().zip(nodes().max()).map(Into::into),
            total_game_seconds: games.iter().fold(0.0, |sum, game| sum + game.seconds),
            model_seconds: iter_moves(true).fold(0.0, |sum, metadata| sum + metadata.seconds),
        }
    }
}
