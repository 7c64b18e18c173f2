//! The one place that joins models to evaluations. The CLI and the web workers are shells around it.

mod checks;
mod converted_checkpoint;
mod detection;
mod error;
#[cfg(feature = "gpu")]
mod gpu_profile;
mod load;
mod notation;
mod player;
mod predictor;
mod protocol;
mod special_tokens;
mod tactics;
mod weights_loader;
mod whole_games;

pub use converted_checkpoint::quantize;
pub use error::ModelLoadError;
pub use load::{Hardware, KnownResults, LocalModel};
pub use player::ModelPlayer;
#[cfg(feature = "gpu")]
pub use plyglass_models::Gpu;
pub use predictor::LocalPredictor;
