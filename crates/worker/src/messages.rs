//! The values that cross between the page and a worker. Every response is a `Result<T, WorkerError>`.

use js_sys::{Array, Uint8Array};
use plyglass_games::PuzzleText;
use plyglass_runs::{Manifest, ModelCard};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::JsFuture;
use web_sys::Blob;

use crate::error::WorkerError;

/// A file that is posted to a worker without being copied.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NamedBlob {
    /// May be a path with slashes.
    pub name: String,
    #[serde(with = "serde_wasm_bindgen::preserve")]
    pub blob: Blob,
}

impl NamedBlob {
    /// A worker has a 4 GB address space, for the file and for the data parsed from it.
    pub const MAX_BYTES: f64 = 1.5e9;

    pub fn new(name: impl Into<String>, bytes: &[u8]) -> Self {
        let blob = Blob::new_with_u8_array_sequence(&Array::of1(&Uint8Array::from(bytes)));
        Self { name: name.into(), blob: blob.expect("a byte array is a valid blob part") }
    }

    /// Rejects a file named `name` whose size is over [`MAX_BYTES`](Self::MAX_BYTES).
    pub fn check_size(name: &str, byte_count: f64) -> Result<(), WorkerError> {
        if byte_count > Self::MAX_BYTES { Err(WorkerError::FileTooLarge { name: name.into() }) } else { Ok(()) }
    }

    pub async fn read_bytes(&self) -> Result<Vec<u8>, WorkerError> {
        Self::check_size(&self.name, self.blob.size())?;
        let buffer = JsFuture::from(self.blob.array_buffer()).await;
        let buffer = buffer.map_err(|_| WorkerError::FileUnreadable { name: self.name.clone() })?;
        Ok(Uint8Array::new(&buffer).to_vec())
    }
}

/// A model that a worker has loaded.
#[derive(Clone, Serialize, Deserialize)]
pub struct ModelSummary {
    pub card: ModelCard,
    /// The size of the worker's WebAssembly memory, which never shrinks.
    pub memory_byte_count: f64,
}

#[derive(Serialize, Deserialize)]
pub struct PuzzleList {
    pub puzzles: Vec<PuzzleText>,
    pub manifest: Manifest,
    pub sha256: String,
}

/// A run's spec, manifest and records, as its directory holds them.
pub type RunTexts = [String; 3];

pub fn to_message(value: &impl Serialize) -> JsValue {
    value
        .serialize(&serde_wasm_bindgen::Serializer::json_compatible())
        .expect("numbers are checked to fit JavaScript's")
}

pub fn from_message<T: DeserializeOwned>(message: JsValue) -> Result<T, WorkerError> {
    serde_wasm_bindgen::from_value(message).map_err(|error| WorkerError::InvalidMessage(error.to_string()))
}
