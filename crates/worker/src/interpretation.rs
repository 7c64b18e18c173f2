//! Answers the requests that look inside a model.

use plyglass_eval::model::Sampling;
use plyglass_games::{Game, GameText};
use plyglass_interpret::probe::{FittedStage, Probe, ProbeError, ProbeFitting, ProbeSampler, ProbeSources};
use plyglass_interpret::{Activations, Interpreter};
use plyglass_runner::LocalModel;
use shakmaty::Square;
use wasm_bindgen::JsValue;

use crate::error::WorkerError;
use crate::interpret_requests::*;
use crate::messages::NamedBlob;
use crate::requests::Request;

impl From<ProbeError> for WorkerError {
    fn from(error: ProbeError) -> Self {
        Self::invalid_input(error)
    }
}

struct UnfinishedProbe {
    sampler: ProbeSampler,
    fitting: ProbeFitting,
    stages: Vec<FittedStage>,
}

#[derive(Default)]
pub struct InterpretState {
    /// The last captured pass, with its input.
    activations: Option<((GameText, Sampling), Activations)>,
    probe: Option<Probe>,
    unfinished_probe: Option<UnfinishedProbe>,
}

fn create_order_error(expected: &str) -> WorkerError {
    WorkerError::InvalidMessage(format!("{expected} must precede this request"))
}

impl InterpretState {
    fn get_or_capture(
        &mut self,
        interpreter: &Interpreter,
        input: (GameText, Sampling),
    ) -> Result<&Activations, WorkerError> {
        let activations = match self.activations.take().filter(|(captured, _)| *captured == input) {
            Some((_, activations)) => activations,
            None => interpreter.capture_activations(&input.0.clone().try_into()?, input.1)?,
        };
        Ok(&self.activations.insert((input, activations)).1)
    }

    fn get_unfinished_probe(&mut self) -> Result<&mut UnfinishedProbe, WorkerError> {
        self.unfinished_probe.as_mut().ok_or_else(|| create_order_error("StartProbe"))
    }

    pub async fn handle_request(
        &mut self,
        model: &LocalModel,
        request: InterpretRequest,
    ) -> Result<JsValue, WorkerError> {
        let interpreter = model.create_interpreter().ok_or_else(|| create_order_error("LoadModel on the CPU"))?;
        let model_sha256 = &model.card.sha256;
        Ok(match request {
            InterpretRequest::DescribePass(DescribePass { game, sampling }) => {
                let activations = self.get_or_capture(&interpreter, (game, sampling))?;
                DescribePass::encode_response(PassLayout {
                    tokens: activations.tokens.clone(),
                    answer_row: activations.answer_row,
                    stages: activations.get_stages().into(),
                    head_count: interpreter.get_head_count(),
                })
            }
            InterpretRequest::ComputeAttention(ComputeAttention { game, sampling, query, row }) => {
                let activations = self.get_or_capture(&interpreter, (game, sampling))?;
                ComputeAttention::encode_response(activations.compute_attention(query, row))
            }
            InterpretRequest::ExportActivations(ExportActivations { game, sampling }) => {
                let bytes = self.get_or_capture(&interpreter, (game, sampling))?.to_safetensors();
                ExportActivations::encode_response(NamedBlob::new("activations.safetensors", &bytes))
            }
            InterpretRequest::ComputeLens(ComputeLens { game, sampling }) => {
                ComputeLens::encode_response(interpreter.compute_lens(&game.try_into()?, sampling).await?)
            }
            InterpretRequest::ScoreStages(ScoreStages { puzzle, sampling }) => {
                ScoreStages::encode_response(interpreter.score_stages(&puzzle.try_into()?, sampling).await?)
            }
            InterpretRequest::RankMoves(RankMoves { game, sampling, ablated_head }) => {
                RankMoves::encode_response(interpreter.rank_moves(&game.try_into()?, sampling, ablated_head).await?)
            }
            InterpretRequest::RemovePiece(RemovePiece { game, sampling, square, target }) => {
                let game = Game::try_from(game)?;
                let square = Square::new(square.into());
                RemovePiece::encode_response(
                    interpreter.measure_piece_removal(game.position(), square, target, sampling).await?,
                )
            }
            InterpretRequest::LoadProbe(LoadProbe { file }) => {
                let probe = Probe::from_safetensors(&file.read_bytes().await?)?;
                probe.check_model(model_sha256)?;
                LoadProbe::encode_response(self.probe.insert(probe).summary.clone())
            }
            InterpretRequest::ReadBelievedBoards(ReadBelievedBoards { game }) => {
                let probe = self.probe.as_ref().ok_or_else(|| create_order_error("LoadProbe"))?;
                ReadBelievedBoards::encode_response(probe.read_boards(&interpreter, &game.try_into()?).await?)
            }
            InterpretRequest::StartProbe(StartProbe {}) => {
                let sampler = ProbeSampler::new(interpreter)?;
                let fitting = sampler.start_fitting();
                let stage_count = fitting.get_stage_count();
                self.unfinished_probe = Some(UnfinishedProbe { sampler, fitting, stages: Vec::new() });
                StartProbe::encode_response(stage_count)
            }
            InterpretRequest::AddProbeGame(AddProbeGame { game }) => {
                let UnfinishedProbe { sampler, fitting, .. } = self.get_unfinished_probe()?;
                fitting.add_samples(sampler.sample_game(&game.try_into()?).await?)?;
                AddProbeGame::encode_response(())
            }
            InterpretRequest::FitProbeStage(FitProbeStage {}) => {
                let UnfinishedProbe { fitting, stages, .. } = self.get_unfinished_probe()?;
                stages.push(fitting.fit_stage(stages.len())?);
                FitProbeStage::encode_response(())
            }
            InterpretRequest::FinishProbe(FinishProbe { model, games }) => {
                let unfinished = self.unfinished_probe.take().ok_or_else(|| create_order_error("StartProbe"))?;
                let sources = ProbeSources { model, model_sha256: model_sha256.clone(), games };
                let probe = unfinished.fitting.create_probe(unfinished.stages, sources);
                FinishProbe::encode_response(NamedBlob::new("probe.safetensors", &probe.to_safetensors()))
            }
        })
    }
}
