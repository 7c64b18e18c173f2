//! The ratings of a round robin's players.

use std::cmp::Reverse;

use serde::Serialize;

use super::GameOutcome;
use super::bradley_terry::{Edge, Likelihood, compute_dot_product};
use crate::statistics::{Mean, Z_95};

const ELO_PER_LOGIT: f64 = 400.0 / std::f64::consts::LN_10;

/// The games between two players, with their results for the first.
#[derive(Clone, Debug, PartialEq)]
pub struct PairingOutcomes {
    pub players: [usize; 2],
    pub outcomes: Vec<GameOutcome>,
}

impl PairingOutcomes {
    /// Returns `None` if no game has a score.
    fn to_edge(&self) -> Option<Edge> {
        let mut mean = Mean::default();
        for cluster in GameOutcome::group_into_clusters(&self.outcomes) {
            let points = cluster.iter().filter_map(|game| game.result.points());
            mean.add_cluster(points.clone().count() as f64, points.sum());
        }
        let points = self.outcomes.iter().filter_map(|game| game.result.points());
        let games = points.clone().count() as f64;
        let design_effect = games / mean.compute_binomial_count();
        (mean.count > 0).then(|| Edge { players: self.players, games, points: points.sum(), design_effect })
    }
}

/// An Elo rating with its 95% interval. A bound is absent where the games give none, as after winning them all.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rating {
    pub value: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

/// Bradley-Terry ratings, with a draw as half a point.
///
/// Each player has one virtual draw, divided among its opponents, so that every rating is finite.
#[derive(Clone, Debug, PartialEq)]
pub struct Ratings {
    /// `None` for a player that no scored games connect to the anchors.
    pub players: Vec<Option<Rating>>,
    /// The players whose mean rating is 0: the largest strongly connected component of "took points from".
    ///
    /// The mean of all the players would have no finite bounds once one of them wins every game.
    pub anchors: Vec<usize>,
}

/// Entry `[a][b]` is whether a chain of players, each of which took points from the next, leads from `a` to `b`.
fn compute_reachability(player_count: usize, edges: &[Edge]) -> Vec<Vec<bool>> {
    let mut reaches: Vec<Vec<_>> = (0..player_count).map(|a| (0..player_count).map(|b| a == b).collect()).collect();
    for &Edge { players: [a, b], games, points, .. } in edges {
        reaches[a][b] = points > 0.0;
        reaches[b][a] = points < games;
    }
    for middle in 0..player_count {
        let onward = reaches[middle].clone();
        for row in reaches.iter_mut().filter(|row| row[middle]) {
            for (entry, &is_reached) in row.iter_mut().zip(&onward) {
                *entry |= is_reached;
            }
        }
    }
    reaches
}

/// The likelihood of the games and the virtual draws, over indices into `rated`.
fn create_likelihood(rated: &[usize], played: &[Edge]) -> Likelihood {
    let virtual_games = 1.0 / (rated.len() - 1) as f64;
    let mut edges = Vec::new();
    for second in 0..rated.len() {
        for first in 0..second {
            let unplayed = Edge { players: [first, second], games: 0.0, points: 0.0, design_effect: 1.0 };
            let edge = played.iter().find(|edge| edge.players == [rated[first], rated[second]]).unwrap_or(&unplayed);
            edges.push(Edge {
                players: [first, second],
                games: edge.games + virtual_games,
                points: edge.points + virtual_games / 2.0,
                ..*edge
            });
        }
    }
    Likelihood { player_count: rated.len(), edges }
}

impl Ratings {
    /// `pairings` has each pair of players at most once, the lower index first.
    pub fn fit(player_count: usize, pairings: &[PairingOutcomes]) -> Self {
        let edges: Vec<_> = pairings.iter().filter_map(PairingOutcomes::to_edge).collect();
        let has_games = |player: &usize| edges.iter().any(|edge| edge.players.contains(player));
        let rated: Vec<_> = (0..player_count).filter(has_games).collect();
        let reaches = compute_reachability(player_count, &edges);
        let list_component = |&a: &usize| (0..player_count).filter(|&b| reaches[a][b] && reaches[b][a]).collect();
        let largest = rated.iter().map(list_component).min_by_key(|component: &Vec<_>| Reverse(component.len()));
        let mut players = vec![None; player_count];
        let Some(anchors) = largest else { return Self { players, anchors: Vec::new() } };
        let likelihood = create_likelihood(&rated, &edges);
        let strengths = likelihood.fit_strengths();
        for &player in &rated {
            let get_coefficient =
                |other: &usize| f64::from(*other == player) - f64::from(anchors.contains(other)) / anchors.len() as f64;
            let contrast: Vec<_> = rated.iter().map(get_coefficient).collect();
            let find_bound = |z_score| match anchors == [player] {
                true => 0.0,
                false => ELO_PER_LOGIT * likelihood.find_bound(&strengths, &contrast, z_score),
            };
            let low = reaches[player][anchors[0]].then(|| find_bound(-Z_95));
            let high = reaches[anchors[0]][player].then(|| find_bound(Z_95));
            let value = ELO_PER_LOGIT * compute_dot_product(&contrast, &strengths) + 0.0;
            players[player] = low.or(high).map(|_| Rating { value, low, high });
        }
        Self { players, anchors }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matches::GameResult::{self, Draw, Loss, Unfinished, Win};
    use crate::model::SeededRng;

    fn create_pairing(players: [usize; 2], results: impl IntoIterator<Item = GameResult>) -> PairingOutcomes {
        let to_outcome = |(index, result)| GameOutcome { index, result, repeats: None };
        PairingOutcomes { players, outcomes: results.into_iter().enumerate().map(to_outcome).collect() }
    }

    #[test]
    fn two_players_differ_by_their_log_odds_with_one_virtual_draw() {
        let ratings = Ratings::fit(2, &[create_pairing([0, 1], [Win, Draw].repeat(10))]).players;
        let expected = 400.0 * (15.5_f64 / 5.5).log10();
        assert!((ratings[0].unwrap().value - ratings[1].unwrap().value - expected).abs() < 1e-6);
    }

    #[test]
    fn a_player_that_wins_everything_has_only_a_lower_bound_and_is_no_anchor() {
        let pairings = [
            create_pairing([0, 1], [Win; 20]),
            create_pairing([0, 2], [Win; 20]),
            create_pairing([1, 2], [Win, Loss].repeat(10)),
            create_pairing([2, 3], [Unfinished; 20]),
        ];
        let Ratings { players, anchors } = Ratings::fit(4, &pairings);
        let winner = players[0].unwrap();
        assert!(winner.high.is_none() && (200.0..winner.value).contains(&winner.low.unwrap()), "{winner:?}");
        assert_eq!(anchors, [1, 2]);
        assert_eq!(players[3], None);
    }

    #[test]
    fn repeated_games_do_not_narrow_an_interval() {
        let get_width = |pairing| {
            let rating = Ratings::fit(2, &[pairing]).players[0].unwrap();
            rating.high.unwrap() - rating.low.unwrap()
        };
        let mut repeated = create_pairing([0, 1], [Win, Loss].repeat(50));
        for outcome in &mut repeated.outcomes[2..] {
            outcome.repeats = Some(outcome.index % 2);
        }
        assert!(get_width(repeated) >= get_width(create_pairing([0, 1], [Win, Loss])));
    }

    #[test]
    fn intervals_cover_the_true_ratings_when_an_opening_decides_both_games() {
        let true_ratings = [-240.0, -40.0, 40.0, 240.0];
        let mut rng = SeededRng::new(0, "ratings", 0);
        let mut covered_count = 0;
        for _ in 0..500 {
            let pairings = [[0, 1], [0, 2], [1, 2], [0, 3], [1, 3], [2, 3]].map(|[a, b]| {
                let probability = 1.0 / (1.0 + 10_f64.powf((true_ratings[b] - true_ratings[a]) / 400.0));
                let sample_pair =
                    |_| [if (rng.sample_index(10_000) as f64) < probability * 1e4 { Win } else { Loss }; 2];
                create_pairing([a, b], (0..10).flat_map(sample_pair))
            });
            let Ratings { players, anchors } = Ratings::fit(4, &pairings);
            let offset = anchors.iter().map(|&anchor| true_ratings[anchor]).sum::<f64>() / anchors.len() as f64;
            for (Rating { low, high, .. }, actual) in players.into_iter().flatten().zip(true_ratings) {
                let interval = low.unwrap_or(f64::NEG_INFINITY)..=high.unwrap_or(f64::INFINITY);
                covered_count += usize::from(interval.contains(&(actual - offset)));
            }
        }
        assert!((1850..=1970).contains(&covered_count), "{covered_count} of 2000");
    }
}
