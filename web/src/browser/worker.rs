//! A web worker that responds to requests in order.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use futures::channel::oneshot;
use gloo::events::EventListener;
use js_sys::{Uint8Array, WebAssembly};
use leptos::prelude::window;
use plyglass_worker::requests::{FileRequest, Request};
use plyglass_worker::{WorkerError, from_message, to_message};
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use web_sys::{MessageEvent, WorkerOptions, WorkerType};

use super::error::BrowserError;
use super::files::get_site_file_url;

/// Whether a module of one relaxed swizzle is valid. A browser without relaxed SIMD rejects any module that has one.
fn has_relaxed_simd() -> bool {
    const MODULE: &[u8] = &[
        0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 123, 3, 2, 1, 0, 10, 15, 1, 13, 0, 65, 1, 253, 15, 65, 2, 253,
        15, 253, 128, 2, 11,
    ];
    WebAssembly::validate(&Uint8Array::from(MODULE)).unwrap_or(false)
}

#[derive(Clone, Copy)]
pub enum WorkerKind {
    /// The readers and writers of file formats.
    Files,
    /// The small build for inference, which reads safetensors and runs on the CPU.
    Cpu,
    /// Inference on any checkpoint, on the CPU.
    Formats,
    /// Inference on any checkpoint and any device.
    Full,
    Sunfish,
    Stockfish,
}

impl WorkerKind {
    /// `worker.js` loads the build that has its worker's name.
    fn name(self) -> &'static str {
        match self {
            Self::Files => "files",
            Self::Cpu if has_relaxed_simd() => "relaxed",
            Self::Cpu => "cpu",
            Self::Formats if has_relaxed_simd() => "formats",
            Self::Formats | Self::Full => "full",
            Self::Sunfish => "sunfish",
            Self::Stockfish => "stockfish",
        }
    }

    fn get_script_name(self) -> &'static str {
        match self {
            Self::Files | Self::Cpu | Self::Formats | Self::Full => "worker.js",
            Self::Sunfish => "sunfish.js",
            Self::Stockfish => "stockfish.js",
        }
    }
}

/// A sender for each request that awaits its response, or `None` once the worker has failed.
type PendingResponses = Rc<RefCell<Option<VecDeque<oneshot::Sender<JsValue>>>>>;

/// Dropping a worker terminates it.
pub struct Worker {
    worker: web_sys::Worker,
    pending: PendingResponses,
    _listeners: [EventListener; 2],
}

impl Worker {
    pub async fn start(kind: WorkerKind) -> Result<Self, WorkerError> {
        // `start.js` reports this mark to the service worker, which cannot see a worker's requests on a first visit.
        if let Some(performance) = window().performance() {
            let _ = performance.mark(&format!("worker:{}", kind.name()));
        }
        let options = WorkerOptions::new();
        options.set_type(WorkerType::Module);
        options.set_name(kind.name());
        let worker = web_sys::Worker::new_with_options(&get_site_file_url(kind.get_script_name()), &options)
            .map_err(|_| WorkerError::StartFailed)?;
        let pending: PendingResponses = Rc::new(RefCell::new(Some(VecDeque::new())));
        let on_message = EventListener::new(&worker, "message", {
            let pending = pending.clone();
            move |event| {
                if let Some(sender) = pending.borrow_mut().as_mut().and_then(VecDeque::pop_front) {
                    let _ = sender.send(event.unchecked_ref::<MessageEvent>().data());
                }
            }
        });
        let on_error = EventListener::new(&worker, "error", {
            let pending = pending.clone();
            move |_| drop(pending.take())
        });
        let worker = Self { worker, pending, _listeners: [on_message, on_error] };
        worker.receive_response::<()>().await.map_err(|_| WorkerError::StartFailed)?;
        Ok(worker)
    }

    pub fn has_failed(&self) -> bool {
        self.pending.borrow().is_none()
    }

    async fn receive_response<T: DeserializeOwned>(&self) -> Result<T, WorkerError> {
        let (sender, receiver) = oneshot::channel();
        self.pending.borrow_mut().as_mut().ok_or(WorkerError::Stopped)?.push_back(sender);
        from_message(receiver.await.map_err(|_| WorkerError::Stopped)?)?
    }

    pub async fn send<R: Request>(&self, request: R) -> Result<R::Response, WorkerError> {
        self.worker
            .post_message(&to_message(&request.into_message()))
            .map_err(|exception| WorkerError::InvalidMessage(BrowserError::from(exception).to_string()))?;
        self.receive_response().await
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.worker.terminate();
    }
}

/// A worker's memory never shrinks, so each request gets a new worker.
pub async fn send_file_request<R: Request<Message = FileRequest>>(request: R) -> Result<R::Response, WorkerError> {
    Worker::start(WorkerKind::Files).await?.send(request).await
}
