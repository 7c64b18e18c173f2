//! The worker that holds a model.

use js_sys::{ArrayBuffer, WebAssembly};
use plyglass_eval::model::{ModelError, SeededRng};
use plyglass_games::{ChessError, Game, Puzzle};
use plyglass_runner::{Hardware, KnownResults, LocalModel, ModelLoadError, ModelPlayer};
use wasm_bindgen::{JsCast, JsValue};

use crate::blob_source::open_model_files;
use crate::error::WorkerError;
use crate::json::ViaJson;
use crate::messages::ModelSummary;
use crate::requests::{
    ContinueTraces, Evaluate, Inspect, LoadModel, ModelRequest, PredictMove, PreviewModel, ProfileGpu, Request,
    ScoreGame, StartTraces,
};
use crate::traces::TraceBatches;

struct LoadedModel {
    model: LocalModel,
    player: ModelPlayer,
    trace_batches: TraceBatches,
    #[cfg(feature = "full")]
    interpretation: crate::interpretation::InterpretState,
}

#[derive(Default)]
pub struct Handler {
    loaded: Option<LoadedModel>,
}

impl From<ModelLoadError> for WorkerError {
    fn from(error: ModelLoadError) -> Self {
        if error.is_device_error() { Self::device(error) } else { Self::invalid_input(error) }
    }
}

impl From<ModelError> for WorkerError {
    fn from(error: ModelError) -> Self {
        Self::device(error)
    }
}

impl From<ChessError> for WorkerError {
    fn from(error: ChessError) -> Self {
        Self::invalid_input(error)
    }
}

fn get_memory_byte_count() -> f64 {
    let buffer = wasm_bindgen::memory().unchecked_into::<WebAssembly::Memory>().buffer();
    buffer.unchecked_into::<ArrayBuffer>().byte_length().into()
}

/// Returns `None` if the checkpoint or the device needs a larger build.
async fn load_model(request: LoadModel) -> Result<Option<LoadedModel>, WorkerError> {
    let LoadModel { files, precision, on_gpu, verified_sha256, earlier_card } = request;
    let hardware = match on_gpu {
        false => Hardware::Cpu,
        true => cfg_select! {
            feature = "full" => Hardware::Gpu(plyglass_runner::Gpu::open().await.map_err(WorkerError::device)?),
            _ => return Ok(None),
        },
    };
    let known = KnownResults { sha256: verified_sha256, card: earlier_card.map(|card| *card) };
    match LocalModel::load_with_known_results(&open_model_files(files).await?, &hardware, precision, known).await {
        Ok(model) => Ok(Some(LoadedModel {
            player: ModelPlayer::new(model.clone()),
            trace_batches: TraceBatches::default(),
            #[cfg(feature = "full")]
            interpretation: Default::default(),
            model,
        })),
        Err(ModelLoadError::NeedsFormats) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

impl Handler {
    fn get_loaded(&mut self) -> Result<&mut LoadedModel, WorkerError> {
        self.loaded.as_mut().ok_or(WorkerError::NoModel)
    }

    pub async fn handle_request(&mut self, request: ModelRequest) -> Result<JsValue, WorkerError> {
        Ok(match request {
            ModelRequest::LoadModel(request) => {
                // The previous model's memory is freed before the next one is read.
                self.loaded = None;
                self.loaded = load_model(request).await?;
                let card = self.loaded.as_ref().map(|loaded| loaded.model.card.clone());
                LoadModel::encode_response(
                    card.map(|card| ModelSummary { card, memory_byte_count: get_memory_byte_count() }),
                )
            }
            ModelRequest::PreviewModel(PreviewModel {}) => {
                PreviewModel::encode_response(self.get_loaded()?.model.preview().await?)
            }
            ModelRequest::Evaluate(Evaluate { puzzles: ViaJson(puzzles), settings }) => {
                let (indices, texts): (Vec<_>, Vec<_>) = puzzles.into_iter().unzip();
                let puzzles = texts.into_iter().map(Puzzle::try_from).collect::<Result<Vec<_>, _>>()?;
                let batch: Vec<_> = indices.into_iter().zip(&puzzles).collect();
                Evaluate::encode_response(ViaJson(self.get_loaded()?.model.evaluate(&batch, &settings).await?))
            }
            #[cfg(feature = "full")]
            ModelRequest::ProfileGpu(ProfileGpu { puzzles, settings }) => {
                let puzzles = puzzles.into_iter().map(Puzzle::try_from).collect::<Result<Vec<_>, _>>()?;
                let batch: Vec<_> = puzzles.iter().enumerate().collect();
                ProfileGpu::encode_response(self.get_loaded()?.model.profile_gpu(&batch, &settings).await?)
            }
            #[cfg(not(feature = "full"))]
            ModelRequest::ProfileGpu(_) => ProfileGpu::encode_response(None),
            ModelRequest::Inspect(Inspect { id, game, settings }) => {
                let model = &self.get_loaded()?.model;
                let segments = model.card.segments.map(|default| settings.sampling.segments.unwrap_or(default));
                let mut decoder = model.tree_decoder(settings.sampling);
                Inspect::encode_response(decoder.inspect(&id, &game.try_into()?, &settings, segments).await?)
            }
            ModelRequest::StartTraces(StartTraces { game, puzzle, settings }) => {
                let loaded = self.get_loaded()?;
                let puzzle = puzzle.map(Puzzle::try_from).transpose()?;
                let (id, solution) = puzzle.map(|puzzle| (puzzle.id, puzzle.solution)).unwrap_or_default();
                let batch = loaded.model.start_traces(&id, &game.try_into()?, &solution, &settings)?;
                StartTraces::encode_response(batch.map(|batch| loaded.trace_batches.insert(batch)))
            }
            ModelRequest::ContinueTraces(ContinueTraces { batch_id }) => {
                ContinueTraces::encode_response(self.get_loaded()?.trace_batches.advance(batch_id).await?)
            }
            ModelRequest::ScoreGame(ScoreGame { game }) => {
                ScoreGame::encode_response(self.get_loaded()?.model.score_game(&game.try_into()?).await?)
            }
            #[cfg(feature = "full")]
            ModelRequest::Interpret(message) => {
                let loaded = self.get_loaded()?;
                loaded.interpretation.handle_request(&loaded.model, message.request).await?
            }
            #[cfg(not(feature = "full"))]
            ModelRequest::Interpret(_) => {
                return Err(WorkerError::InvalidMessage("Interpret needs the full build".into()));
            }
            ModelRequest::PredictMove(PredictMove { game, seed }) => {
                let game = Game::try_from(game)?;
                let rng = seed.map(|seed| SeededRng::new(seed, "game", game.moves().len()));
                PredictMove::encode_response(self.get_loaded()?.player.predict_move(&game, rng).await?)
            }
        })
    }
}
