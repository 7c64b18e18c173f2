//! Fitting a probe and its untrained control, in steps that a caller runs on its own threads or between messages.

use plyglass_games::Game;

use super::{GameSamples, Probe, ProbeDataset, ProbeError, ProbeSummary, StageAccuracy, StageProbe};
use crate::{Interpreter, StageKind};

/// The names that a probe's summary carries.
pub struct ProbeSources {
    pub model: String,
    pub model_sha256: String,
    pub games: String,
}

/// One game's samples, from the model and from its untrained control.
pub struct SamplePair([GameSamples; 2]);

/// One stage's probe, with its accuracy and that of the control.
pub struct FittedStage(StageProbe, StageAccuracy);

/// A model, and the same architecture with random weights.
pub struct ProbeSampler([Interpreter; 2]);

impl ProbeSampler {
    pub fn new(interpreter: Interpreter) -> Result<Self, ProbeError> {
        if !interpreter.notation.needs_history() {
            return Err(ProbeError::ReadsBoard);
        }
        let untrained = interpreter.create_untrained();
        Ok(Self([interpreter, untrained]))
    }

    /// `game` must begin at the standard start.
    pub async fn sample_game(&self, game: &Game) -> Result<SamplePair, ProbeError> {
        Ok(SamplePair([self.0[0].sample_game(game).await?, self.0[1].sample_game(game).await?]))
    }

    pub fn start_fitting(&self) -> ProbeFitting {
        let stages = self.0[0].model.config.list_stages(None).into_iter().map(|stage| stage.kind).collect();
        ProbeFitting { stages, trained: ProbeDataset::default(), untrained: ProbeDataset::default() }
    }
}

pub struct ProbeFitting {
    stages: Vec<StageKind>,
    trained: ProbeDataset,
    untrained: ProbeDataset,
}

impl ProbeFitting {
    /// The order of the games decides which are held out.
    pub fn add_samples(&mut self, SamplePair([trained, untrained]): SamplePair) -> Result<(), ProbeError> {
        self.trained.add_game(trained)?;
        self.untrained.add_game(untrained)
    }

    pub fn get_stage_count(&self) -> usize {
        self.stages.len()
    }

    pub fn fit_stage(&self, stage_index: usize) -> Result<FittedStage, ProbeError> {
        self.trained.check_game_count()?;
        let (probe, trained) = self.trained.fit_stage(stage_index);
        let (_, untrained) = self.untrained.fit_stage(stage_index);
        Ok(FittedStage(probe, StageAccuracy { stage: self.stages[stage_index], trained, untrained }))
    }

    /// `fitted` has the result of [`Self::fit_stage`] for each stage, in order.
    pub fn create_probe(&self, fitted: Vec<FittedStage>, sources: ProbeSources) -> Probe {
        let (stages, accuracies) = fitted.into_iter().map(|FittedStage(probe, accuracy)| (probe, accuracy)).unzip();
        let summary = ProbeSummary {
            model: sources.model,
            model_sha256: sources.model_sha256,
            games: sources.games,
            training_games: self.trained.iter_games(false).count(),
            held_out_games: self.trained.iter_games(true).count(),
            baseline: self.trained.measure_baseline(),
            stages: accuracies,
        };
        Probe { summary, stages }
    }

    /// The model's states and their labels, as safetensors.
    pub fn export_states(&self) -> Vec<u8> {
        self.trained.to_safetensors()
    }
}
