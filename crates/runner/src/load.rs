//! From a checkpoint's files to a model that is ready to answer.

use std::sync::Arc;

use plyglass_eval::model::{ModelError, Predictor, Sampling, TokenParent, TreeDecoder, compute_min_context};
use plyglass_eval::reasoning::ReasoningProtocol;
use plyglass_games::Game;
use plyglass_games::notation::{Notation, ReasoningMarkers};
use plyglass_interpret::Interpreter;
use plyglass_models::{Bits, Checkpoint, Cpu, LoadError, Model, instruction_set};
use plyglass_runs::{Compute, DeviceKind, ModelCard, ModelFiles, Precision, Preview};

use crate::checks::ReferenceProbabilities;
use crate::converted_checkpoint::ConvertedCheckpoint;
use crate::detection::{Detector, ResolvedNotation};
use crate::notation::NotationFiles;
use crate::predictor::{Weights, get_shape};
use crate::weights_loader::WeightsLoader;
use crate::{LocalPredictor, ModelLoadError, checks};

const IN_BROWSER: bool = cfg!(target_arch = "wasm32");

#[derive(Clone)]
pub enum Hardware {
    Cpu,
    #[cfg(feature = "gpu")]
    Gpu(crate::Gpu),
}

impl Hardware {
    fn describe(&self) -> (DeviceKind, String) {
        match self {
            Self::Cpu if IN_BROWSER => (DeviceKind::BrowserCpu, format!("the browser's CPU ({})", instruction_set())),
            Self::Cpu => (DeviceKind::Cpu, format!("CPU ({})", instruction_set())),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => {
                // A browser leaves the name empty, and wgpu passes on neither its vendor nor its architecture.
                let is_unnamed = IN_BROWSER && gpu.adapter.name.is_empty();
                let name = if is_unnamed { "the browser's GPU" } else { &gpu.adapter.name };
                let software = if gpu.adapter.software { ", in software" } else { "" };
                (
                    if IN_BROWSER { DeviceKind::BrowserGpu } else { DeviceKind::Gpu },
                    format!("WebGPU ({name}{software})"),
                )
            }
        }
    }

    pub(crate) fn load_on_device(&self, checkpoint: &Checkpoint, precision: Precision) -> Result<Weights, LoadError> {
        Ok(match self {
            Self::Cpu => Weights::Cpu(Arc::new(Model::load(Cpu, checkpoint, get_quantization_bits(precision))?)),
            #[cfg(feature = "gpu")]
            Self::Gpu(gpu) => {
                Weights::Gpu(Arc::new(Model::load(gpu.clone(), checkpoint, get_quantization_bits(precision))?))
            }
        })
    }
}

pub(crate) fn get_quantization_bits(precision: Precision) -> Option<Bits> {
    match precision {
        Precision::F32 => None,
        Precision::Int8 => Some(Bits::Eight),
        Precision::Int4 => Some(Bits::Four),
    }
}

/// What the caller already knows about a checkpoint's files, so that a load does not compute it again.
#[derive(Default)]
pub struct KnownResults {
    /// The hash of the files, if the caller has just verified it.
    pub sha256: Option<String>,
    /// The card of an earlier load. Its notation applies if its hash is the files', and its drift if the device is too.
    pub card: Option<ModelCard>,
}

/// Finds the notation. `precision` is the one that `loader` is asked for next.
async fn resolve_notation(
    files: NotationFiles,
    loader: &mut WeightsLoader<'_>,
    precision: Precision,
) -> Result<ResolvedNotation, ModelLoadError> {
    let mut detector = Detector::new(files)?;
    if detector.may_confirm_standard()
        && let Some(standard) = detector.confirm_standard(loader.get_or_load(precision)?).await?
    {
        return Ok(standard);
    }
    detector.detect(&loader.load_f32_on_cpu()?).await
}

/// Clones share their weights.
#[derive(Clone)]
pub struct LocalModel {
    pub card: ModelCard,
    /// Present if the model reasons before it moves.
    pub(crate) reasoning: Option<Arc<ReasoningProtocol>>,
    notation: Arc<dyn Notation>,
    weights: Weights,
}

impl LocalModel {
    /// Without a precision, it takes int8 unless that distorts the checkpoint. One that is asked for is never replaced.
    pub async fn load(
        files: &ModelFiles,
        hardware: &Hardware,
        precision: Option<Precision>,
    ) -> Result<Self, ModelLoadError> {
        Self::load_with_known_results(files, hardware, precision, KnownResults::default()).await
    }

    /// Gives the same model as [`Self::load`].
    pub async fn load_with_known_results(
        files: &ModelFiles,
        hardware: &Hardware,
        precision: Option<Precision>,
        known: KnownResults,
    ) -> Result<Self, ModelLoadError> {
        let converted = ConvertedCheckpoint::of(files)?;
        let checkpoint = converted.checkpoint()?;
        let model_info = checkpoint.config.model_info();
        let sha256 = known.sha256.map_or_else(|| files.compute_sha256(), Ok).map_err(LoadError::Read)?;
        let known_card = known.card.filter(|card| card.sha256 == sha256);
        let (device_kind, device) = hardware.describe();
        let known_compute = known_card.as_ref().map(|card| &card.compute).filter(|compute| {
            compute.int8_drift.is_some() && compute.device_kind == device_kind && compute.device == device
        });
        let (chosen_precision, mut int8_drift) = match known_compute {
            Some(compute) if precision.is_none() => (Some(compute.precision), compute.int8_drift),
            _ => (precision, None),
        };
        // The drift check starts in f32, as detection does.
        let mut used_precision = chosen_precision.unwrap_or(Precision::F32);
        let mut loader = WeightsLoader::new(&checkpoint, hardware);
        let ResolvedNotation { spec, notation, choice } = match known_card {
            Some(ModelCard { notation: spec, notation_choice: choice, .. }) => {
                ResolvedNotation { notation: spec.build()?, spec, choice }
            }
            None => resolve_notation(NotationFiles::read(&converted, model_info)?, &mut loader, used_precision).await?,
        };
        let create_protocol =
            |markers: &ReasoningMarkers| ReasoningProtocol::new(notation.clone(), spec.notation, markers.clone());
        let reasoning = spec.get_reasoning_markers().map(create_protocol).transpose()?.map(Arc::new);
        let probe = |weights: &Weights| TreeDecoder::new(weights.predictor(), notation.clone(), checks::SAMPLING);

        if chosen_precision.is_none() {
            let reference = ReferenceProbabilities::compute(probe(loader.get_or_load(Precision::F32)?)).await?;
            let drift = reference.measure_drift(probe(loader.get_or_load(Precision::Int8)?)).await?;
            used_precision = if drift > Compute::MAX_INT8_DRIFT { Precision::F32 } else { Precision::Int8 };
            int8_drift = Some((drift * 1e4).round() / 1e4);
        }
        let weights = loader.get_or_load(used_precision)?.clone();
        if device_kind.is_gpu() {
            let expected =
                Weights::Cpu(Arc::new(Model::load_rounded(Cpu, &checkpoint, get_quantization_bits(used_precision))?));
            if !checks::matches_cpu(probe(&weights), probe(&expected)).await? {
                return Err(ModelLoadError::WrongOnGpu);
            }
        }
        let card = ModelCard {
            sha256,
            parameters: checkpoint.parameter_count(),
            shape: get_shape(model_info),
            min_context: compute_min_context(&*notation, Sampling::default().new_tokens),
            segments: model_info.segments,
            notation: spec,
            notation_choice: choice,
            slot_token: model_info.segments.and(notation.get_slot_token()),
            compute: Compute { precision: used_precision, int8_drift, device_kind, device },
            batch_tokens: weights.batch_tokens(),
        };
        Ok(Self { card, reasoning, notation, weights })
    }

    pub async fn preview(&self) -> Result<Preview, ModelError> {
        let game = Game::from_movetext("e4 e5").expect("a real game");
        let name = |token| {
            let listed = self.card.notation.ids.iter().find(|&(_, &id)| id == token);
            listed.map_or_else(|| self.notation.get_prompt_token_text(game.position(), token), |(name, _)| name.clone())
        };
        let start_tokens = self.reasoning.iter().flat_map(|protocol| protocol.get_start_tokens()).copied();
        let tokens = self.notation.prompt(&game, 0).into_iter().chain(start_tokens).map(|token| (name(token), token));
        Ok(Preview {
            tokens: tokens.collect(),
            legal_mass: checks::measure_legal_mass(self.tree_decoder(checks::SAMPLING)).await?,
            notation_choice: self.card.notation_choice.clone(),
            reasoning: self.card.notation.get_reasoning_markers().cloned(),
        })
    }

    pub async fn compute_last_logits(&self, tokens: &[u32]) -> Result<Vec<f32>, ModelError> {
        if self.card.is_board() && tokens.len() != 64 {
            return Err(ModelError::BoardLength { expected: 64, actual: tokens.len() });
        }
        let parents: Vec<_> = (0..tokens.len())
            .map(|index| if index == 0 { TokenParent::PromptStart } else { TokenParent::InPrompt })
            .collect();
        let mut rows = match self.card.shape.causal {
            true => self.weights.predictor().forward_causal(tokens, &parents, &[tokens.len() as u32 - 1]).await?,
            false => self.weights.predictor().forward_bidirectional(&[tokens.into()], 1, None).await?,
        };
        Ok(rows.remove(0))
    }

    /// How far another model's move probabilities are from this one's, from 0 to 1.
    pub async fn measure_drift(&self, other: &Self) -> Result<f64, ModelError> {
        let reference = ReferenceProbabilities::compute(self.tree_decoder(checks::SAMPLING)).await?;
        reference.measure_drift(other.tree_decoder(checks::SAMPLING)).await
    }

    /// Returns `None` for a model on a GPU, whose passes cannot be captured.
    pub fn create_interpreter(&self) -> Option<Interpreter> {
        match &self.weights {
            Weights::Cpu(model) => Some(Interpreter::new(model.clone(), self.card.shape, self.notation.clone())),
            #[cfg(feature = "gpu")]
            Weights::Gpu(_) => None,
        }
    }

    /// A predictor that holds no tokens yet.
    pub(crate) fn create_predictor(&self) -> LocalPredictor {
        self.weights.predictor()
    }

    pub fn tree_decoder(&self, sampling: Sampling) -> TreeDecoder<LocalPredictor> {
        TreeDecoder::new(self.weights.predictor(), self.notation.clone(), sampling)
    }
}
