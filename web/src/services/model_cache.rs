//! The models that answer single positions. They run on the CPU, as a GPU's round trips would only slow them.

use std::rc::Rc;

use futures::FutureExt;
use futures::future::{LocalBoxFuture, Shared};
use leptos::prelude::*;
use plyglass_runs::ArtifactRef;

use super::host::BrowserHost;
use super::library::Library;
use super::model::Model;
use crate::browser::system::spawn_detached;
use crate::error::AppError;

const CAPACITY: usize = 3;

type PendingModel = Shared<LocalBoxFuture<'static, Result<Rc<Model>, AppError>>>;

/// A least-recently-used cache. A model that failed to load, or whose worker has stopped, is loaded again.
#[derive(Clone, Copy)]
pub struct ModelCache {
    library: Library,
    /// The most recently used is first.
    entries: StoredValue<Vec<(ArtifactRef, PendingModel)>, LocalStorage>,
}

impl ModelCache {
    pub fn new(library: Library) -> Self {
        Self { library, entries: StoredValue::new_local(Vec::new()) }
    }

    fn start_loading(self, artifact: ArtifactRef) -> PendingModel {
        let host = BrowserHost::new(self.library);
        let load = async move {
            let model = host.load_on_cpu(&artifact, None).await?;
            // A large model's worker is kept by `ModelWorkers`, which can end it to make room for another.
            if model.is_large() {
                self.entries.write_value().retain(|(cached, _)| *cached != artifact);
            }
            Ok(Rc::new(model))
        };
        // Other loads of this model wait for this one, so it must finish even if no page awaits it.
        spawn_detached(load).boxed_local().shared()
    }

    pub fn get_or_load(self, artifact: &ArtifactRef) -> PendingModel {
        let mut entries = self.entries.write_value();
        entries.retain(|(_, pending)| {
            pending.peek().is_none_or(|result| result.as_ref().is_ok_and(|model| !model.has_failed()))
        });
        let cached = entries.extract_if(.., |(cached, _)| cached == artifact).next();
        let pending = cached.map_or_else(|| self.start_loading(artifact.clone()), |(_, pending)| pending);
        entries.insert(0, (artifact.clone(), pending.clone()));
        entries.truncate(CAPACITY);
        pending
    }
}
