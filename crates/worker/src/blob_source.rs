//! Blocking reads of a file, so that neither a corpus nor a model's weights are held in memory. A worker may block,
//! unlike a page.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use js_sys::{ArrayBuffer, Uint8Array};
use plyglass_runs::{FileContents, ModelFiles};
use wasm_bindgen::prelude::*;
use web_sys::Blob;

use crate::error::WorkerError;
use crate::messages::NamedBlob;

const MAX_UNUSED_BUFFER_BYTES: u32 = 8 << 20;

// Bound here, because another feature of `web-sys` would compile wgpu again.
#[wasm_bindgen]
extern "C" {
    type FileReaderSync;
    #[wasm_bindgen(constructor)]
    fn new() -> FileReaderSync;
    #[wasm_bindgen(method, catch, js_name = readAsArrayBuffer)]
    fn read_as_array_buffer(this: &FileReaderSync, blob: &Blob) -> Result<ArrayBuffer, JsValue>;
}

/// Returns `None` if the file has changed or gone.
fn read_blob_range(blob: &Blob, range: Range<u64>) -> Option<Vec<u8>> {
    let slice = blob.slice_with_f64_and_f64(range.start as f64, range.end as f64).ok()?;
    let buffer = FileReaderSync::new().read_as_array_buffer(&slice).ok()?;
    // Only the garbage collector frees `buffer`, and Chromium runs it by the size of the buffers allocated. An unused
    // buffer counts towards that and is never resident, which lowers a load's garbage from about 200 MB to 40 MB.
    drop(ArrayBuffer::new(4 * buffer.byte_length().min(MAX_UNUSED_BUFFER_BYTES / 4)));
    Some(Uint8Array::new(&buffer).to_vec())
}

pub fn open_on_demand(NamedBlob { name, blob }: NamedBlob) -> FileContents {
    let size = blob.size() as u64;
    let create_error = move || io::Error::other(WorkerError::FileUnreadable { name: name.clone() });
    let read_range = move |range| read_blob_range(&blob, range).ok_or_else(&create_error);
    FileContents::OnDemand { size, read_range: Arc::new(read_range) }
}

pub async fn open_model_files(files: Vec<NamedBlob>) -> Result<ModelFiles, WorkerError> {
    let mut model_files = ModelFiles::default();
    for file in files {
        NamedBlob::check_size(&file.name, file.blob.size())?;
        let name = file.name.clone();
        let contents = match ModelFiles::is_read_on_demand(&name, file.blob.size() as u64) {
            true => open_on_demand(file),
            false => file.read_bytes().await?.into(),
        };
        model_files.0.push((name, contents));
    }
    Ok(model_files)
}

#[cfg(feature = "files")]
pub struct BlobSource(pub Blob);

#[cfg(feature = "files")]
impl plyglass_formats::RangeSource for BlobSource {
    fn read_range(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        read_blob_range(&self.0, range).ok_or_else(|| io::Error::other("it has changed or gone since it was added"))
    }
}
