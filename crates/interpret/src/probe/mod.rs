//! Linear probes: the board that can be read from a history model's hidden states.
//!
//! Each stage has a multinomial logistic regression for each square and each side to move. It reads the state from
//! which the model begins to predict the next move.

mod classifier;
mod dataset;
mod file;
mod fitting;
mod samples;
mod whitening;

use classifier::BoardClassifier;
use dataset::ProbeDataset;
pub use dataset::{BoardAccuracy, PLY_BAND_WIDTH};
pub use fitting::{FittedStage, ProbeFitting, ProbeSampler, ProbeSources, SamplePair};
use plyglass_eval::model::{ModelError, Sampling};
use plyglass_games::Game;
use plyglass_models::{Matrix, StageKind};
use samples::GameSamples;
use serde::{Deserialize, Serialize};
use shakmaty::{Color, Piece, Position, Role};
use thiserror::Error;

use crate::Interpreter;

/// An empty square, White's six roles, and then Black's.
const CLASS_COUNT: usize = 13;

/// Each square's class, from a1 to h8.
type BoardLabels = [u8; 64];

fn encode_piece(piece: Option<Piece>) -> u8 {
    piece.map_or(0, |piece| piece.role as u8 + piece.color.fold_wb(0, 6))
}

fn decode_piece(class: u8) -> Option<Piece> {
    let index = usize::from(class.checked_sub(1)?);
    Some(Role::ALL[index % 6].of(Color::from_white(index < 6)))
}

#[derive(Debug, Error)]
pub enum ProbeError {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("this model is given the board itself, so there is nothing to probe: use a model that reads the game")]
    ReadsBoard,
    #[error("a probe needs at least {min} games that the model can read; found {actual}")]
    TooFewGames { min: usize, actual: usize },
    #[error("the hidden states of {game_count} games are over the limit of 1 GiB: use fewer games")]
    TooManyStates { game_count: usize },
    #[error("this is not a probe that `plyglass probe` wrote: {0}")]
    InvalidFile(String),
    #[error("this probe was fitted on other weights ({model_name}): fit one for this model")]
    OtherModel { model_name: String },
}

/// Held-out accuracy at one stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StageAccuracy {
    pub stage: StageKind,
    pub trained: BoardAccuracy,
    /// The same probe on the same architecture with random weights.
    pub untrained: BoardAccuracy,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProbeSummary {
    pub model: String,
    pub model_sha256: String,
    pub games: String,
    pub training_games: usize,
    pub held_out_games: usize,
    /// Of guessing each square's most frequent contents.
    pub baseline: BoardAccuracy,
    pub stages: Vec<StageAccuracy>,
}

impl ProbeSummary {
    /// The index of the stage with the highest accuracy.
    pub fn find_best_stage(&self) -> usize {
        let get_accuracy = |index: &usize| self.stages[*index].trained.all_squares.value;
        (0..self.stages.len()).max_by(|a, b| get_accuracy(a).total_cmp(&get_accuracy(b))).unwrap_or(0)
    }
}

/// One stage's classifiers, for White to move and for Black to move.
#[derive(Clone)]
struct StageProbe([BoardClassifier; 2]);

impl StageProbe {
    fn get_classifier(&self, turn: Color) -> &BoardClassifier {
        &self.0[turn.fold_wb(0, 1)]
    }
}

pub struct Probe {
    pub summary: ProbeSummary,
    /// One for each of `summary.stages`.
    stages: Vec<StageProbe>,
}

/// A square's likeliest contents.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BelievedSquare {
    /// The piece's FEN letter.
    pub piece: Option<char>,
    pub probability: f32,
}

impl Probe {
    /// Refuses a model other than the one that this probe was fitted on.
    pub fn check_model(&self, model_sha256: &str) -> Result<(), ProbeError> {
        if model_sha256 != self.summary.model_sha256 {
            return Err(ProbeError::OtherModel { model_name: self.summary.model.clone() });
        }
        Ok(())
    }

    /// For each stage, the squares from a1 to h8 as this probe reads them after `game`.
    pub async fn read_boards(
        &self,
        interpreter: &Interpreter,
        game: &Game,
    ) -> Result<Vec<Vec<BelievedSquare>>, ProbeError> {
        let states = interpreter.capture_answer_states(std::slice::from_ref(game), Sampling::default()).await?;
        let fits = |(probe, state): (&StageProbe, &Matrix)| probe.0[0].weights.columns == state.columns + 1;
        if self.stages.len() != states.len() || !self.stages.iter().zip(&states).all(fits) {
            return Err(ProbeError::InvalidFile("its shapes are not this model's".into()));
        }
        let mut boards = Vec::new();
        for (probe, state) in self.stages.iter().zip(&states) {
            let classifier = probe.get_classifier(game.position().turn());
            let to_square =
                |(class, probability)| BelievedSquare { piece: decode_piece(class).map(Piece::char), probability };
            boards.push(classifier.predict(state)[0].map(to_square).into());
        }
        Ok(boards)
    }
}

#[test]
fn every_class_is_one_piece() {
    assert!((0..CLASS_COUNT as u8).all(|class| encode_piece(decode_piece(class)) == class));
    assert_eq!([0, 1, 12].map(|class| decode_piece(class).map(Piece::char)), [None, Some('P'), Some('k')]);
}
