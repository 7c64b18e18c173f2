//! The requests that look inside a model. Only the full build answers them, for a model on the CPU.

use plyglass_eval::model::Sampling;
use plyglass_games::{GameText, PuzzleText};
use plyglass_interpret::probe::{BelievedSquare, ProbeSummary};
use plyglass_interpret::{AttentionQuery, HeadIndex, InputToken, LensStage, PieceRemoval, Stage, StageScore};
use serde::{Deserialize, Serialize};
use shakmaty::uci::UciMove;

use crate::messages::NamedBlob;
use crate::requests::{Interpret, ModelRequest, Request, define_requests};

/// What a position's pass consists of.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PassLayout {
    pub tokens: Vec<InputToken>,
    /// The token whose logits begin the move, unless the model has a pointer head.
    pub answer_row: Option<usize>,
    pub stages: Vec<Stage>,
    pub head_count: usize,
}

define_requests! {
    InterpretRequest:
    DescribePass { game: GameText, sampling: Sampling } -> PassLayout;
    /// The response has a weight for each token, or is `None` if an index is out of range.
    ComputeAttention { game: GameText, sampling: Sampling, query: AttentionQuery, row: usize } -> Option<Vec<f32>>;
    ExportActivations { game: GameText, sampling: Sampling } -> NamedBlob;
    ComputeLens { game: GameText, sampling: Sampling } -> Vec<LensStage>;
    ScoreStages { puzzle: PuzzleText, sampling: Sampling } -> Vec<StageScore>;
    RankMoves { game: GameText, sampling: Sampling, ablated_head: Option<HeadIndex> } -> Vec<(UciMove, f64)>;
    /// `square` counts from a1 to h8.
    RemovePiece { game: GameText, sampling: Sampling, square: u8, target: UciMove } -> Option<PieceRemoval>;
    LoadProbe { file: NamedBlob } -> ProbeSummary;
    /// The response has the 64 squares for each stage of the probe that was last loaded.
    ReadBelievedBoards { game: GameText } -> Vec<Vec<BelievedSquare>>;
    /// Discards any unfinished fit. The response is the number of stages.
    StartProbe {} -> usize;
    AddProbeGame { game: GameText } -> ();
    /// Call it once for each stage.
    FitProbeStage {} -> ();
    /// The response is the probe's file.
    FinishProbe { model: String, games: String } -> NamedBlob;
}

/// An [`InterpretRequest`], as a request to the worker that holds the model.
pub struct Interpretation<R>(pub R);

impl<R: Request<Message = InterpretRequest>> Request for Interpretation<R> {
    type Message = ModelRequest;
    type Response = R::Response;

    fn into_message(self) -> ModelRequest {
        Interpret { request: self.0.into_message() }.into_message()
    }
}
