//! Why a model chose its move: attention, the logit lens, ablations and probes, all from captured passes on the CPU.

mod ablation;
mod activations;
mod capture_predictor;
mod interpreter;
mod lens;
mod lens_accuracy;
pub mod probe;
mod tensor_file;
mod tokens;

pub use ablation::{PieceRemoval, create_position};
pub use activations::{Activations, AttentionQuery};
pub use interpreter::{Interpreter, convert_inference_error, convert_parents};
pub use lens::LensStage;
pub use lens_accuracy::{LensSummary, StageScore, StageSummary};
pub use plyglass_models::{Block, HeadIndex, Stack, Stage, StageKind};
pub use tokens::InputToken;
