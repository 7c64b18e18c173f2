//! The web workers: the runner and the file formats behind typed messages.
//!
//! Each feature is one worker's build. A worker handles requests one at a time, in order.

#[cfg(any(feature = "files", feature = "cpu"))]
mod blob_source;
mod error;
#[cfg(feature = "files")]
mod files;
pub mod interpret_requests;
#[cfg(feature = "full")]
mod interpretation;
mod json;
mod messages;
#[cfg(feature = "cpu")]
mod model;
#[cfg(feature = "files")]
mod range_request;
mod remote_parquet;
pub mod requests;
#[cfg(any(feature = "files", feature = "cpu"))]
mod serving;
#[cfg(feature = "cpu")]
mod traces;

pub use error::WorkerError;
pub use json::ViaJson;
pub use messages::{ModelSummary, NamedBlob, PuzzleList, RunTexts, from_message, to_message};
pub use remote_parquet::RemoteParquet;
#[cfg(any(feature = "files", feature = "cpu"))]
pub use serving::serve;
