//! Every request to a worker, with the type of its response.

use plyglass_eval::chat::Question;
use plyglass_eval::model::{Inspection, MovePrediction};
use plyglass_eval::reasoning::InspectedTrace;
use plyglass_eval::tactics::{Record, Settings};
use plyglass_eval::whole_games::GameScores;
use plyglass_games::{GameText, PuzzleText};
use plyglass_report::Document;
use plyglass_report::export::ExportRequest;
use plyglass_runs::{
    ArtifactRef, CorpusScan, GameSet, GpuProfile, Manifest, ModelCard, Precision, Preview, PuzzleRequirements,
    Selection, TraceColumns,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wasm_bindgen::JsValue;

use crate::error::WorkerError;
use crate::interpret_requests::InterpretRequest;
use crate::json::ViaJson;
use crate::messages::{ModelSummary, NamedBlob, PuzzleList, RunTexts, to_message};

pub trait Request {
    /// The enum of every request that the same worker takes.
    type Message: Serialize;
    type Response: Serialize + DeserializeOwned;

    fn into_message(self) -> Self::Message;

    /// The message that reports a success.
    fn encode_response(response: Self::Response) -> JsValue {
        to_message(&Ok::<_, WorkerError>(response))
    }
}

/// Defines a struct for each request, and the enum that carries any of them to one worker.
macro_rules! define_requests {
    ($message:ident: $($(#[$doc:meta])* $name:ident { $($field:ident: $kind:ty),* $(,)? } -> $response:ty;)*) => {
        #[derive(Serialize, Deserialize)]
        pub enum $message {
            $($name($name)),*
        }
        $(
            $(#[$doc])*
            #[derive(Serialize, Deserialize)]
            pub struct $name {
                $(pub $field: $kind),*
            }

            impl Request for $name {
                type Message = $message;
                type Response = $response;

                fn into_message(self) -> $message {
                    $message::$name(self)
                }
            }
        )*
    };
}

pub(crate) use define_requests;

define_requests! {
    ModelRequest:
    /// The response is `None` if the checkpoint or the device needs a larger build.
    ///
    /// `verified_sha256` and `earlier_card` spare the worker hashing, detection and the drift check.
    LoadModel {
        files: Vec<NamedBlob>,
        precision: Option<Precision>,
        on_gpu: bool,
        verified_sha256: Option<String>,
        earlier_card: Option<Box<ModelCard>>,
    } -> Option<ModelSummary>;
    PreviewModel {} -> Preview;
    Evaluate { puzzles: ViaJson<Vec<(usize, PuzzleText)>>, settings: Settings } -> ViaJson<Vec<Record>>;
    /// Evaluates `puzzles` with each dispatch timed. The response is `None` without a GPU that has timestamp queries.
    ProfileGpu { puzzles: Vec<PuzzleText>, settings: Settings } -> Option<GpuProfile>;
    Inspect { id: String, game: GameText, settings: Settings } -> Inspection;
    /// For a model that reasons. `puzzle` is absent in a position that has no solution. The response is a batch's id.
    StartTraces { game: GameText, puzzle: Option<PuzzleText>, settings: Settings } -> Option<u32>;
    /// The response is the traces so far, or `None` once the batch has finished or was replaced.
    ContinueTraces { batch_id: u32 } -> Option<Vec<InspectedTrace>>;
    /// Send an `Interpretation`, which has the response type of `request`.
    Interpret { request: InterpretRequest } -> ();
    /// With a seed, the move is sampled.
    PredictMove { game: GameText, seed: Option<u64> } -> MovePrediction;
    /// The best legal move and the played move's probability at each ply.
    ScoreGame { game: GameText } -> GameScores;
}

define_requests! {
    FileRequest:
    /// Excludes the puzzles that do not meet `requirements`.
    ReadPuzzles { files: Vec<NamedBlob>, selection: Selection, requirements: PuzzleRequirements } -> PuzzleList;
    /// With `needs_history`, games from a set-up position are excluded.
    ReadGames { files: Vec<NamedBlob>, selection: Selection, needs_history: bool } -> GameSet;
    /// Streams `file`, which may have any size, and looks for the positions `fens`. A README gives `None`.
    ScanCorpus { file: NamedBlob, fens: Vec<String> } -> Option<CorpusScan>;
    /// The response ends with the files' hash.
    ReadQuestions { files: Vec<NamedBlob>, selection: Selection } -> (Vec<Question>, Manifest, String);
    /// The response is an SGF file.
    GenerateProblems { seed: u64, count: usize } -> NamedBlob;
    ReadOpenings { file: NamedBlob } -> Vec<GameText>;
    /// The response has a run for each checkpoint.
    ScoreTraces {
        traces: NamedBlob,
        columns: TraceColumns,
        puzzles: ArtifactRef,
        files: Vec<NamedBlob>,
        selection: Selection,
    } -> Vec<RunTexts>;
    HashFile { file: NamedBlob } -> String;
    HashModel { files: Vec<NamedBlob> } -> String;
    HashPuzzles { files: Vec<NamedBlob> } -> String;
    /// Replaces each zip with its files.
    Unzip { files: Vec<NamedBlob> } -> Vec<NamedBlob>;
    ExportDocument { name: String, document: Document, request: ExportRequest } -> NamedBlob;
    Zip { name: String, files: Vec<NamedBlob> } -> NamedBlob;
    /// `rows` is lines of JSON.
    WriteParquet { name: String, rows: String } -> NamedBlob;
}
