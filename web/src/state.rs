//! The state that outlives a page.

use std::collections::HashMap;

use futures::future::{LocalBoxFuture, Shared};
use leptos::prelude::*;
use plyglass_games::Game;
use plyglass_pipeline::Plan;
use plyglass_runs::SpendingCap;
use plyglass_site_state::route::Route;

use crate::browser::locks::Locks;
use crate::browser::router::Router;
use crate::browser::storage::Storage;
use crate::services::downloads::Downloads;
use crate::services::host::BrowserHost;
use crate::services::library::Library;
use crate::services::model_cache::ModelCache;
use crate::services::runs::store::RunStore;

/// A match's game in progress.
#[derive(Clone)]
pub struct LiveGame {
    /// `None` for the replay of a link.
    pub run_id: Option<String>,
    pub index: usize,
    pub game: Game,
}

/// What pages and the executors of runs pass to each other.
#[derive(Default)]
pub struct ExecutorState {
    /// Saves a new tactics run from loading its model and reading its puzzles again.
    pub cached_plan: Option<Plan<BrowserHost>>,
    /// By run id. Chat requests outlive a pause, as they are paid for.
    pub pending_chat_requests: HashMap<String, Shared<LocalBoxFuture<'static, ()>>>,
    /// A chat run's id, and the cap that its next resume stores.
    pub requested_cap: Option<(String, SpendingCap)>,
}

/// Every field is a `Copy` handle, so asynchronous code takes what it needs by value and never reads the context.
#[derive(Clone, Copy)]
pub struct AppState {
    pub router: Router,
    pub storage: Storage,
    pub locks: Locks,
    pub library: Library,
    pub downloads: Downloads,
    pub models: ModelCache,
    pub runs: RunStore,
    /// Why the user was sent to a route. It is shown on that route only.
    pub redirect_notice: RwSignal<Option<(Route, &'static str)>>,
    pub live_game: RwSignal<Option<LiveGame>>,
    pub executor: StoredValue<ExecutorState, LocalStorage>,
    root_owner: StoredValue<Owner>,
}

impl AppState {
    /// Creates the state under the current owner, which must last as long as the tab, and provides it as context.
    pub fn provide() -> Self {
        let storage = Storage::new();
        let locks = Locks::new();
        let library = Library::new(storage);
        let state = Self {
            router: Router::new(),
            storage,
            locks,
            library,
            downloads: Downloads::new(library),
            models: ModelCache::new(library),
            runs: RunStore::new(storage, locks),
            redirect_notice: RwSignal::new(None),
            live_game: RwSignal::new(None),
            executor: StoredValue::new_local(ExecutorState::default()),
            root_owner: StoredValue::new(Owner::current().expect("a mounted component has an owner")),
        };
        provide_context(state);
        state
    }

    /// Runs `create` so that the signals that it creates last as long as the tab.
    pub fn with_root_owner<T>(&self, create: impl FnOnce() -> T) -> T {
        self.root_owner.get_value().with(create)
    }
}

/// Call it in a component's body, where the context is available.
pub fn use_app_state() -> AppState {
    expect_context()
}
