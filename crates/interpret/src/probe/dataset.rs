//! The samples of a game collection, split by game into training and held-out ones.

use plyglass_eval::statistics::{Estimate, Mean};
use plyglass_models::Matrix;
use safetensors::Dtype;
use serde::{Deserialize, Serialize};
use shakmaty::Color;

use super::classifier::BoardClassifier;
use super::{BoardLabels, GameSamples, ProbeError, StageProbe};
use crate::tensor_file::write_tensors;

/// One game in this many is held out.
const HELD_OUT_STRIDE: usize = 5;
const MIN_GAME_COUNT: usize = 20;
/// 1 GiB of f32.
const MAX_VALUE_COUNT: usize = 1 << 28;
pub const PLY_BAND_WIDTH: usize = 10;

/// The fraction of squares that are read correctly. Each game is one cluster in an interval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BoardAccuracy {
    pub all_squares: Estimate,
    pub occupied_squares: Estimate,
    /// All squares, after 1 to 10 plies, 11 to 20, and so on.
    pub by_ply: Vec<Option<Estimate>>,
}

#[derive(Default)]
pub struct ProbeDataset {
    games: Vec<GameSamples>,
    value_count: usize,
}

fn get_turn(ply: usize) -> Color {
    Color::from_white(ply.is_multiple_of(2))
}

impl ProbeDataset {
    /// Ignores a game that has no sample.
    pub fn add_game(&mut self, samples: GameSamples) -> Result<(), ProbeError> {
        self.value_count += samples.states.iter().map(|state| state.values.len()).sum::<usize>();
        if self.value_count > MAX_VALUE_COUNT {
            return Err(ProbeError::TooManyStates { game_count: self.games.len() + 1 });
        }
        if !samples.positions.is_empty() {
            self.games.push(samples);
        }
        Ok(())
    }

    /// Call this before any method that fits or measures.
    pub fn check_game_count(&self) -> Result<(), ProbeError> {
        let actual = self.games.len();
        if actual < MIN_GAME_COUNT { Err(ProbeError::TooFewGames { min: MIN_GAME_COUNT, actual }) } else { Ok(()) }
    }

    pub fn iter_games(&self, is_held_out: bool) -> impl Iterator<Item = &GameSamples> + Clone {
        let is_selected = move |(index, _): &(usize, _)| index.is_multiple_of(HELD_OUT_STRIDE) == is_held_out;
        self.games.iter().enumerate().filter(is_selected).map(|(_, game)| game)
    }

    /// Builds each side's classifier from the training games' states at `stage_index`, and measures the two.
    fn create_probe(
        &self,
        stage_index: usize,
        create_classifier: impl Fn(&Matrix, &[BoardLabels]) -> BoardClassifier,
    ) -> (StageProbe, BoardAccuracy) {
        let probe = StageProbe([Color::White, Color::Black].map(|turn| {
            let (features, labels) = self.gather_examples(self.iter_games(false), stage_index, turn);
            create_classifier(&features, &labels)
        }));
        let accuracy = self.measure_accuracy(&probe, stage_index);
        (probe, accuracy)
    }

    pub(super) fn fit_stage(&self, stage_index: usize) -> (StageProbe, BoardAccuracy) {
        self.create_probe(stage_index, BoardClassifier::fit)
    }

    /// The accuracy of guessing each square's most frequent contents.
    pub fn measure_baseline(&self) -> BoardAccuracy {
        self.create_probe(0, |features, labels| BoardClassifier::from_frequencies(labels, features.columns)).1
    }

    fn gather_examples<'a>(
        &self,
        games: impl Iterator<Item = &'a GameSamples>,
        stage_index: usize,
        turn: Color,
    ) -> (Matrix, Vec<BoardLabels>) {
        let mut features = Matrix::zeros(0, self.games[0].states[stage_index].columns);
        let mut labels = Vec::new();
        for (state, (ply, board)) in games.flat_map(|game| game.states[stage_index].rows().zip(&game.positions)) {
            if get_turn(*ply) == turn {
                features.values.extend(state);
                labels.push(*board);
            }
        }
        (features, labels)
    }

    fn measure_accuracy(&self, probe: &StageProbe, stage_index: usize) -> BoardAccuracy {
        let mut all_squares = Vec::new();
        let mut occupied_squares = Vec::new();
        let mut by_ply: Vec<Vec<SquareCounts>> = Vec::new();
        for game in self.iter_games(true) {
            let mut all = SquareCounts::default();
            let mut occupied = SquareCounts::default();
            let mut bands: Vec<SquareCounts> = Vec::new();
            let [white, black] = probe.0.each_ref().map(|classifier| classifier.predict(&game.states[stage_index]));
            for (index, (ply, board)) in game.positions.iter().enumerate() {
                let band = (ply - 1) / PLY_BAND_WIDTH;
                bands.resize(band + 1, SquareCounts::default());
                for (&label, (predicted, _)) in board.iter().zip(get_turn(*ply).fold_wb(white[index], black[index])) {
                    all.add(predicted == label);
                    bands[band].add(predicted == label);
                    if label != 0 {
                        occupied.add(predicted == label);
                    }
                }
            }
            by_ply.resize(by_ply.len().max(bands.len()), Vec::new());
            for (games, band) in by_ply.iter_mut().zip(bands).filter(|(_, band)| band.total > 0.0) {
                games.push(band);
            }
            all_squares.push(all);
            occupied_squares.push(occupied);
        }
        BoardAccuracy {
            all_squares: estimate_accuracy(&all_squares),
            occupied_squares: estimate_accuracy(&occupied_squares),
            by_ply: by_ply.iter().map(|games| (games.len() > 1).then(|| estimate_accuracy(games))).collect(),
        }
    }

    /// For `training` and `held_out`: `SPLIT.plies` `[positions]`, `SPLIT.labels` `[positions, 64]` and each stage's
    /// `SPLIT.hidden_states.N` `[positions, hidden_size]`.
    pub fn to_safetensors(&self) -> Vec<u8> {
        let mut tensors = Vec::new();
        for (split, is_held_out) in [("training", false), ("held_out", true)] {
            let games = self.iter_games(is_held_out);
            let (plies, labels): (Vec<u8>, Vec<BoardLabels>) =
                games.clone().flat_map(|game| &game.positions).map(|(ply, board)| (*ply as u8, board)).unzip();
            let count = plies.len();
            tensors.push((format!("{split}.plies"), Dtype::U8, vec![count], plies));
            tensors.push((format!("{split}.labels"), Dtype::U8, vec![count, 64], labels.concat()));
            for (index, state) in self.games[0].states.iter().enumerate() {
                let bytes = games.clone().flat_map(|game| bytemuck::cast_slice(&game.states[index].values)).copied();
                tensors.push((
                    format!("{split}.hidden_states.{index}"),
                    Dtype::F32,
                    vec![count, state.columns],
                    bytes.collect(),
                ));
            }
        }
        write_tensors(&tensors, &serde_json::json!({"classes": ".PNBRQKpnbrqk"}))
    }
}

#[derive(Clone, Copy, Default)]
struct SquareCounts {
    total: f64,
    correct: f64,
}

impl SquareCounts {
    fn add(&mut self, is_correct: bool) {
        self.total += 1.0;
        self.correct += f64::from(is_correct);
    }
}

/// Student's interval over games. Each game averages hundreds of squares, so a proportion's would be far too wide.
fn estimate_accuracy(games: &[SquareCounts]) -> Estimate {
    let accuracy =
        games.iter().map(|game| game.correct).sum::<f64>() / games.iter().map(|game| game.total).sum::<f64>();
    let mut deviations = Mean::default();
    for game in games {
        deviations.add_cluster(game.total, game.correct - accuracy * game.total);
    }
    deviations.estimate_difference(1.0 / 64.0).map(|deviation| (accuracy + deviation).clamp(0.0, 1.0))
}
