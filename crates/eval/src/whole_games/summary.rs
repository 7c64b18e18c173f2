//! The means over a run's positions, by the mover's rating and by ply. Each game is one cluster in every interval.

use std::collections::BTreeMap;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use super::{PlyScore, SkipReason, WholeGameRecord};
use crate::statistics::{ClusteredMean, Estimate};

/// A range of the mover's rating, by its index. The index after the highest range is for unrated movers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RatingBand(u8);

impl RatingBand {
    const WIDTH: u32 = 200;
    /// The lowest band is under 800, and the highest is from 2800.
    const MIN_INDEX: u8 = 3;
    const MAX_INDEX: u8 = 14;

    fn from_rating(rating: Option<u32>) -> Self {
        let clamp_index = |rating: u32| (rating / Self::WIDTH).clamp(Self::MIN_INDEX.into(), Self::MAX_INDEX.into());
        Self(rating.map_or(Self::MAX_INDEX + 1, |rating| clamp_index(rating) as u8))
    }

    /// The inclusive bounds. An open end has none, and neither has the band of unrated movers.
    pub fn get_bounds(self) -> (Option<u32>, Option<u32>) {
        let min = u32::from(self.0) * Self::WIDTH;
        let has_min = (Self::MIN_INDEX + 1..=Self::MAX_INDEX).contains(&self.0);
        (has_min.then_some(min), (self.0 < Self::MAX_INDEX).then_some(min + Self::WIDTH - 1))
    }

    /// The rating at which a chart draws the band. `None` for unrated movers.
    pub fn get_midpoint(self) -> Option<u32> {
        (self.0 <= Self::MAX_INDEX).then(|| u32::from(self.0) * Self::WIDTH + Self::WIDTH / 2)
    }
}

/// A range of plies, by its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PlyBand(u8);

impl PlyBand {
    const WIDTH: usize = 10;
    /// The last band is from ply 151.
    const MAX_INDEX: u8 = 15;

    fn from_ply(ply: usize) -> Self {
        Self(((ply - 1) / Self::WIDTH).min(Self::MAX_INDEX.into()) as u8)
    }

    /// The inclusive bounds. The last band has no upper one.
    pub fn get_bounds(self) -> (usize, Option<usize>) {
        let offset = usize::from(self.0) * Self::WIDTH;
        (offset + 1, (self.0 < Self::MAX_INDEX).then_some(offset + Self::WIDTH))
    }

    /// The ply at which a chart draws the band.
    pub fn get_midpoint(self) -> usize {
        usize::from(self.0) * Self::WIDTH + Self::WIDTH / 2
    }
}

/// Every figure over some positions. One that the solver cannot give is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct GameFigures {
    /// How many games have one of the positions.
    pub games: usize,
    pub positions: usize,
    pub move_match: Option<Estimate>,
    /// In nats a move.
    pub loss: Option<Estimate>,
    pub legal_probability: Option<Estimate>,
}

impl Serialize for GameFigures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("games", &self.games)?;
        map.serialize_entry("positions", &self.positions)?;
        let mut intervals = BTreeMap::new();
        for (key, estimate) in ["move_match", "loss", "legal_probability"].into_iter().zip(self.list_estimates()) {
            if let Some(estimate) = estimate {
                map.serialize_entry(key, &estimate.value)?;
                intervals.insert(key, [estimate.low, estimate.high]);
            }
        }
        map.serialize_entry("intervals", &intervals)?;
        map.end()
    }
}

#[derive(Default)]
struct Accumulator {
    move_match: ClusteredMean,
    loss: ClusteredMean,
    legal_probability: ClusteredMean,
}

impl Accumulator {
    /// Adds some positions of one game as a cluster.
    fn add_game<'a>(&mut self, scores: impl Iterator<Item = &'a PlyScore> + Clone) {
        self.move_match.add_cluster(scores.clone().map(|score| score.is_match.into()));
        self.loss.add_cluster(scores.clone().filter_map(PlyScore::compute_loss));
        self.legal_probability.add_cluster(scores.filter_map(|score| Some(score.legal_probability?.min(1.0).into())));
    }

    fn compute_figures(&self) -> GameFigures {
        GameFigures {
            games: self.move_match.count_clusters(),
            positions: self.move_match.count_observations(),
            move_match: self.move_match.estimate_proportion(),
            loss: self.loss.estimate_number(),
            legal_probability: self.legal_probability.estimate_proportion(),
        }
    }
}

impl GameFigures {
    /// Takes the scores of each game.
    pub fn compute<'a>(games: impl IntoIterator<Item = impl Iterator<Item = &'a PlyScore> + Clone>) -> Self {
        let mut accumulator = Accumulator::default();
        for scores in games {
            accumulator.add_game(scores);
        }
        accumulator.compute_figures()
    }

    /// Move match, loss and legal mass, in that order.
    pub fn list_estimates(&self) -> [Option<Estimate>; 3] {
        [self.move_match, self.loss, self.legal_probability]
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GameSummary {
    pub overall: GameFigures,
    pub by_rating: Vec<(RatingBand, GameFigures)>,
    pub by_ply: Vec<(PlyBand, GameFigures)>,
    /// How many games have a ply without a score, by the last reason in each.
    pub partial_games: BTreeMap<SkipReason, usize>,
    /// How many plies have no score, and so are in no figure.
    pub skipped_positions: usize,
}

impl<'a> FromIterator<&'a WholeGameRecord> for GameSummary {
    fn from_iter<I: IntoIterator<Item = &'a WholeGameRecord>>(records: I) -> Self {
        let mut summary = Self::default();
        let mut overall = Accumulator::default();
        let mut by_rating = BTreeMap::<_, Accumulator>::new();
        let mut by_ply = BTreeMap::<_, Accumulator>::new();
        for WholeGameRecord { game, scores, .. } in records {
            overall.add_game(scores.plies.iter());
            // The bands of the movers of even and of odd plies.
            let bands = [2, 1].map(|ply| RatingBand::from_rating(game.get_mover_rating(ply)));
            for band in bands.chunk_by(PartialEq::eq).map(|equal| equal[0]) {
                by_rating
                    .entry(band)
                    .or_default()
                    .add_game(scores.plies.iter().filter(|score| bands[score.ply % 2] == band));
            }
            for chunk in scores.plies.chunk_by(|a, b| PlyBand::from_ply(a.ply) == PlyBand::from_ply(b.ply)) {
                by_ply.entry(PlyBand::from_ply(chunk[0].ply)).or_default().add_game(chunk.iter());
            }
            if let Some(reason) = scores.skip_reason {
                *summary.partial_games.entry(reason).or_default() += 1;
                summary.skipped_positions += game.count_plies() - scores.plies.len();
            }
        }
        by_rating.retain(|_, accumulator| accumulator.move_match.count_clusters() > 0);
        Self {
            overall: overall.compute_figures(),
            by_rating: by_rating.iter().map(|(&band, accumulator)| (band, accumulator.compute_figures())).collect(),
            by_ply: by_ply.iter().map(|(&band, accumulator)| (band, accumulator.compute_figures())).collect(),
            ..summary
        }
    }
}

#[test]
fn bands_begin_at_their_bounds() {
    let get_bounds = |rating| RatingBand::from_rating(rating).get_bounds();
    assert_eq!([Some(799), Some(800)].map(get_bounds), [(None, Some(799)), (Some(800), Some(999))]);
    assert_eq!([Some(3300), None].map(get_bounds), [(Some(2800), None), (None, None)]);
    let get_bounds = |ply| PlyBand::from_ply(ply).get_bounds();
    assert_eq!([10, 11, 400].map(get_bounds), [(1, Some(10)), (11, Some(20)), (151, None)]);
}
