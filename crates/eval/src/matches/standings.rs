//! The score of a match, from its games' results alone.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::{Elo, GameRecord, GameResult, Pair};
use crate::statistics::{Estimate, Mean};

/// What one game contributes to the score. The model has White in the games with an even `index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GameOutcome {
    pub index: usize,
    pub result: GameResult,
    /// The index of an earlier game that ended in the same position, with the model on the same side.
    pub repeats: Option<usize>,
}

impl GameOutcome {
    /// `games` are in order of index.
    pub fn list(games: &[&GameRecord]) -> Vec<Self> {
        let mut first_by_ending = HashMap::new();
        let mut outcomes = Vec::new();
        for game in games {
            let mut repeats = None;
            if !game.result.is_failure() {
                let ending = (game.model_is_white, game.get_final_position());
                let first = *first_by_ending.entry(ending).or_insert(game.index);
                repeats = (first != game.index).then_some(first);
            }
            outcomes.push(Self { index: game.index, result: game.result, repeats });
        }
        outcomes
    }

    /// Groups the games into independent clusters: an opening's two games, joined with any that they repeat.
    pub fn group_into_clusters(outcomes: &[Self]) -> Vec<Vec<Self>> {
        // A union-find forest over openings, in which an absent key is a root.
        let mut parents = HashMap::<usize, usize>::new();
        let find_root = |parents: &HashMap<usize, usize>, game_index: usize| {
            let ancestors = std::iter::successors(Some(game_index / 2), |opening| parents.get(opening).copied());
            ancestors.last().expect("the chain starts with the opening itself")
        };
        for outcome in outcomes {
            let Some(earlier) = outcome.repeats else { continue };
            let [a, b] = [outcome.index, earlier].map(|index| find_root(&parents, index));
            if a != b {
                parents.insert(a.max(b), a.min(b));
            }
        }
        let mut clusters = BTreeMap::<usize, Vec<Self>>::new();
        for &outcome in outcomes {
            clusters.entry(find_root(&parents, outcome.index)).or_default().push(outcome);
        }
        clusters.into_values().collect()
    }
}

impl Pair {
    /// One pair for each opening. A game that repeats an earlier one is left out, as it is no new evidence.
    pub fn list(outcomes: &[GameOutcome]) -> Vec<Self> {
        let to_pair = |games: &[GameOutcome]| {
            let points = games.iter().filter(|game| game.repeats.is_none()).filter_map(|game| game.result.points());
            Self { points: points.clone().sum(), games: points.count() }
        };
        outcomes.chunk_by(|a, b| a.index / 2 == b.index / 2).map(to_pair).collect()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Score {
    pub wins: usize,
    pub draws: usize,
    pub losses: usize,
    pub unfinished: usize,
}

impl Score {
    fn tally<'a>(outcomes: impl Iterator<Item = &'a GameOutcome>) -> Self {
        let mut score = Self::default();
        for outcome in outcomes {
            match outcome.result {
                GameResult::Win => score.wins += 1,
                GameResult::Draw => score.draws += 1,
                GameResult::Loss => score.losses += 1,
                GameResult::Unfinished => score.unfinished += 1,
                GameResult::Failed | GameResult::Timeout => {}
            }
        }
        score
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ByColour {
    pub white: Score,
    pub black: Score,
}

/// The model's score in some games.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Standings {
    #[serde(flatten)]
    pub total: Score,
    pub by_colour: ByColour,
    /// The fraction of the points in the terminal games. Its interval allows any result for each failed game.
    pub score: Option<Estimate>,
    /// Has only bounds when a game failed, since a player may fail more often when it is losing.
    pub elo: Option<Elo>,
    /// The terminal and capped games that do not repeat an earlier one.
    pub distinct_games: usize,
}

impl Standings {
    pub fn new(outcomes: &[GameOutcome]) -> Self {
        let clusters = GameOutcome::group_into_clusters(outcomes);
        let estimate_score = |failure_points: Option<f64>| {
            let get_points = |game: &GameOutcome| {
                if game.result.is_failure() { failure_points } else { game.result.points() }
            };
            let mut mean = Mean::default();
            for cluster in &clusters {
                let points = cluster.iter().filter_map(get_points);
                mean.add_cluster(points.clone().count() as f64, points.sum());
            }
            (mean.count > 0).then(|| mean.estimate_proportion())
        };
        let score = try_join_bounds(estimate_score(None), estimate_score(Some(0.0)), estimate_score(Some(1.0)));
        let has_failure = outcomes.iter().any(|game| game.result.is_failure());
        let elo = score.map(Elo::from).map(|elo| Elo { value: elo.value.filter(|_| !has_failure), ..elo });
        let tally_colour = |parity| Score::tally(outcomes.iter().filter(|game| game.index % 2 == parity));
        Self {
            total: Score::tally(outcomes.iter()),
            by_colour: ByColour { white: tally_colour(0), black: tally_colour(1) },
            score,
            elo,
            distinct_games: outcomes.iter().filter(|game| !game.result.is_failure() && game.repeats.is_none()).count(),
        }
    }
}

/// The value of `terminal`, between the lower bound of `worst_case` and the upper bound of `best_case`.
fn try_join_bounds(
    terminal: Option<Estimate>,
    worst_case: Option<Estimate>,
    best_case: Option<Estimate>,
) -> Option<Estimate> {
    Some(Estimate { value: terminal?.value, low: worst_case?.low, high: best_case?.high })
}

#[cfg(test)]
mod tests {
    use GameResult::{Draw, Failed, Loss, Win};

    use super::*;

    /// `counts` are of openings that gave 0, ½, 1, 1½ and 2 points.
    fn list_outcomes(counts: [usize; 5]) -> Vec<GameOutcome> {
        let pairs = [[Loss, Loss], [Draw, Loss], [Win, Loss], [Win, Draw], [Win, Win]];
        let results = pairs.into_iter().zip(counts).flat_map(|(pair, count)| pair.repeat(count));
        results.enumerate().map(|(index, result)| GameOutcome { index, result, repeats: None }).collect()
    }

    fn compute_elo(outcomes: &[GameOutcome]) -> Elo {
        Standings::new(outcomes).elo.unwrap()
    }

    #[test]
    fn three_wins_in_twenty_are_301_down_and_none_is_a_bound() {
        assert_eq!(compute_elo(&list_outcomes([7, 0, 3, 0, 0])).to_string(), "-301 [-531, -72]");
        assert_eq!(compute_elo(&list_outcomes([10, 0, 0, 0, 0])).to_string(), "below -166");
        assert_eq!(Standings::new(&[]).score, None);
    }

    /// The counts and figures are those of fastchess's own tests.
    #[test]
    fn elo_agrees_with_fastchess() {
        for (counts, value, error) in [([34, 54, 63, 64, 75], 55.58, 27.65), ([332, 433, 498, 333, 334], -8.64, 10.33)]
        {
            let elo = compute_elo(&list_outcomes(counts));
            let [actual, low, high] = [elo.value, elo.low, elo.high].map(Option::unwrap);
            assert!((actual - value).abs() < 0.01 && ((high - low) / 2.0 / error - 1.0).abs() < 0.01, "{elo}");
        }
    }

    #[test]
    fn repeated_games_do_not_narrow_the_interval() {
        let mut outcomes = list_outcomes([0, 36, 0, 0, 0]);
        for outcome in &mut outcomes[2..] {
            outcome.repeats = Some(outcome.index % 2);
        }
        assert_eq!(Standings::new(&outcomes).distinct_games, 2);
        assert_eq!(compute_elo(&outcomes), compute_elo(&outcomes[..2]));
        assert_eq!(Pair::list(&outcomes).iter().map(|pair| pair.games).sum::<usize>(), 2);
    }

    #[test]
    fn failing_instead_of_losing_gains_no_elo() {
        let honest = list_outcomes([0, 0, 6, 0, 4]);
        let mut quitting = honest.clone();
        for outcome in quitting.iter_mut().filter(|outcome| outcome.result == Loss).take(4) {
            outcome.result = Failed;
        }
        assert_eq!(compute_elo(&quitting).value, None);
        assert_eq!(compute_elo(&quitting).low, compute_elo(&honest).low);
    }
}
