//! A scripted [`Http`] for tests.

use std::cell::RefCell;
use std::task::Poll;

use crate::{Http, Request, Response, TransportError};

pub type Reply = Result<Response, TransportError>;

pub fn respond(status: u16, body: impl ToString) -> Reply {
    Ok(Response::new(status, |_| None, body.to_string()))
}

pub struct MockHttp<Script> {
    /// Takes a request and its index.
    script: Script,
    pub requests: RefCell<Vec<Request>>,
    pub sleeps: RefCell<Vec<u32>>,
}

impl<Script: Fn(&Request, usize) -> Reply> MockHttp<Script> {
    pub fn new(script: Script) -> Self {
        Self { script, requests: RefCell::default(), sleeps: RefCell::default() }
    }
}

/// Returns to the executor once, so that concurrent requests overlap.
async fn yield_once() {
    let mut has_yielded = false;
    std::future::poll_fn(|context| {
        context.waker().wake_by_ref();
        if std::mem::replace(&mut has_yielded, true) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

impl<Script: Fn(&Request, usize) -> Reply> Http for MockHttp<Script> {
    async fn send(&self, request: &Request) -> Reply {
        let index = self.requests.borrow().len();
        self.requests.borrow_mut().push(request.clone());
        yield_once().await;
        (self.script)(request, index)
    }

    async fn sleep(&self, seconds: u32) {
        self.sleeps.borrow_mut().push(seconds);
    }

    fn clock(&self) -> f64 {
        0.0
    }
}
