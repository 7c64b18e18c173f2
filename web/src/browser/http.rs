//! Requests to hosts that the user chose.

use gloo::net::http::{Method, RequestBuilder};
use gloo::timers::callback::Timeout;
use gloo::timers::future::TimeoutFuture;
use js_sys::{Array, Uint8Array};
use plyglass_remote::{Http, Request, Response, TransportError};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortController, Blob, ReadableStreamDefaultReader, ReadableStreamReadResult, RequestCredentials};

use super::error::BrowserError;
use super::system::get_time_seconds;

/// A download's chunks move into a blob, which is outside the page's memory, each time that they reach this size.
const MAX_BUFFERED_BYTES: f64 = 8e6;

#[derive(Clone, Copy)]
pub struct BrowserHttp;

/// Dropping a connection aborts its request.
struct Connection(AbortController);

impl Drop for Connection {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Connection {
    fn new() -> Self {
        Self(AbortController::new().expect("AbortController's constructor does not throw"))
    }

    fn abort_after(&self, seconds: u32) -> Timeout {
        let controller = self.0.clone();
        Timeout::new(seconds.saturating_mul(1000), move || controller.abort())
    }

    async fn open(&self, request: &Request) -> Result<Response<gloo::net::http::Response>, TransportError> {
        let mut builder = RequestBuilder::new(&request.url)
            .abort_signal(Some(&self.0.signal()))
            .credentials(RequestCredentials::Omit);
        if let Some(key) = &request.key {
            if !key.chars().all(|character| character.is_ascii_graphic()) {
                return Err(TransportError::Refused("the key holds characters that no key has".into()));
            }
            builder = builder.header("authorization", &format!("Bearer {key}"));
        }
        let built = match &request.body {
            Some((content_type, text)) => builder.method(Method::POST).header("content-type", content_type).body(text),
            None => builder.build(),
        };
        let request = built.map_err(|error| TransportError::Refused(error.to_string()))?;
        let describe_failure =
            |_| TransportError::NoResponse("it is offline, too slow, or does not let web pages call it".into());
        let body = request.send().await.map_err(describe_failure)?;
        let headers = body.headers();
        Ok(Response::new(body.status(), |name| headers.get(name), body))
    }
}

impl Http for BrowserHttp {
    async fn send(&self, request: &Request) -> Result<Response, TransportError> {
        let connection = Connection::new();
        let _timeout = connection.abort_after(request.timeout_seconds);
        let (head, body) = connection.open(request).await?.split();
        Ok(head.with_body(body.text().await.map_err(|error| TransportError::Interrupted(error.to_string()))?))
    }

    async fn sleep(&self, seconds: u32) {
        TimeoutFuture::new(seconds * 1000).await;
    }

    fn clock(&self) -> f64 {
        get_time_seconds()
    }
}

/// Calls `on_progress` with the number of bytes received so far. An error from it aborts the download.
pub async fn fetch_blob(
    request: &Request,
    on_progress: impl Fn(f64) -> Result<(), TransportError>,
) -> Result<Response<Blob>, TransportError> {
    let to_interrupted = |error| TransportError::Interrupted(BrowserError::from(error).to_string());
    let connection = Connection::new();
    let create_blob = |parts: &Array| Blob::new_with_u8_array_sequence(parts).map_err(to_interrupted);
    let mut parts = Array::new();
    let mut blob_byte_count = 0.0;
    let mut byte_count = 0.0;
    let mut _timeout = connection.abort_after(request.timeout_seconds);
    let (head, body) = connection.open(request).await?.split();
    if let Some(stream) = body.body() {
        let reader: ReadableStreamDefaultReader = stream.get_reader().unchecked_into();
        while let Ok(chunk) = JsFuture::from(reader.read())
            .await
            .map_err(to_interrupted)?
            .unchecked_into::<ReadableStreamReadResult>()
            .get_value()
            .dyn_into::<Uint8Array>()
        {
            _timeout = connection.abort_after(request.timeout_seconds);
            byte_count += f64::from(chunk.length());
            parts.push(&chunk);
            if byte_count - blob_byte_count >= MAX_BUFFERED_BYTES {
                parts = Array::of1(&create_blob(&parts)?.into());
                blob_byte_count = byte_count;
            }
            on_progress(byte_count)?;
        }
    }
    Ok(head.with_body(create_blob(&parts)?))
}
