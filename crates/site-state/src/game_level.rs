//! How the model chooses its moves in a game against the user.

use std::fmt;

use plyglass_eval::matches::Assistance;
use plyglass_eval::model::{MovePrediction, SeededRng};
use serde::{Deserialize, Serialize};

/// A way to choose moves. It is not a rating.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    HighTemperature,
    Sampled,
    #[default]
    BestMove,
    MateHelper,
}

impl Level {
    pub const ALL: [Self; 4] = [Self::HighTemperature, Self::Sampled, Self::BestMove, Self::MateHelper];

    pub fn get_number(self) -> usize {
        self as usize + 1
    }

    /// What the model plays.
    pub fn label(self) -> &'static str {
        match self {
            Self::HighTemperature => "a legal move sampled at temperature 2",
            Self::Sampled => "a legal move sampled at temperature 1",
            Self::BestMove => "its best legal move",
            Self::MateHelper => "its best legal move, with the mate helper",
        }
    }

    /// What that means for the user.
    pub fn get_explanation(self) -> &'static str {
        match self {
            Self::HighTemperature => "It often plays moves that it finds unlikely.",
            Self::Sampled => "It plays each move as often as it expects it.",
            Self::BestMove => "This is the model alone, with no search.",
            Self::MateHelper => "A search plays any mate in one or two for it.",
        }
    }

    fn get_temperature(self) -> Option<f64> {
        match self {
            Self::HighTemperature => Some(2.0),
            Self::Sampled => Some(1.0),
            Self::BestMove | Self::MateHelper => None,
        }
    }

    pub fn is_sampled(self) -> bool {
        self.get_temperature().is_some()
    }

    /// At a level that samples, replaces the chosen move of `prediction`. The temperature applies to whole moves.
    pub fn apply_sampling(self, prediction: &mut MovePrediction, seed: u64) {
        let Some(temperature) = self.get_temperature() else { return };
        let log_weights: Vec<_> =
            prediction.candidates.iter().map(|(_, probability)| probability.ln() / temperature).collect();
        if let Some(index) = SeededRng::new(seed, "level", 0).sample(&log_weights) {
            prediction.chosen = prediction.candidates[index].0;
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpponentSettings {
    pub level: Level,
    pub avoids_repetition: bool,
}

impl OpponentSettings {
    pub fn get_assistance(self) -> Assistance {
        Assistance { has_mate_helper: self.level == Level::MateHelper, avoids_repetition: self.avoids_repetition }
    }
}

impl fmt::Display for OpponentSettings {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let repetition = if self.avoids_repetition { ", avoiding repetition" } else { "" };
        write!(formatter, "level {}: {}{repetition}", self.level.get_number(), self.level.label())
    }
}

#[test]
fn each_level_samples_at_its_temperature() {
    let [best, other] = ["e2e4", "d2d4"].map(|text| text.parse().unwrap());
    let diagnostics = plyglass_eval::model::Diagnostics {
        raw_greedy: Some(best),
        raw_greedy_legal: true,
        raw_legal_probability: 0.5,
        dropped_plies: 0,
    };
    let prediction = MovePrediction { chosen: best, candidates: vec![(best, 0.45), (other, 0.05)], diagnostics };
    // At temperature 2, odds of 9 to 1 become 3 to 1.
    for (level, expected) in Level::ALL.into_iter().zip([0.25, 0.1, 0.0, 0.0]) {
        let is_other = |&seed: &u64| {
            let mut sampled = prediction.clone();
            level.apply_sampling(&mut sampled, seed);
            sampled.chosen == other
        };
        let actual = (0..4000).filter(is_other).count() as f64 / 4000.0;
        assert!((actual - expected).abs() < 0.025, "{level:?}: {actual}");
    }
}
