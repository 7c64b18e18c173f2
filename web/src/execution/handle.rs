//! A run of any kind in this tab: saved as it progresses, and executed whichever page is open.

use std::time::Duration;

use futures::future::{AbortHandle, abortable};
use leptos::prelude::*;
use leptos::task::spawn_local;
use plyglass_report::Reported;
use plyglass_runs::{Run, Spec};
use wasm_bindgen::JsValue;

use crate::browser::storage::Durability;
use crate::browser::storage::changes::Change;
use crate::browser::storage::schema::{SPEC_INDEX, Store};
use crate::browser::system::get_time_seconds;
use crate::error::AppError;
use crate::services::runs::open_run::{OpenRun, SyncScope};
use crate::state::AppState;

/// The page is notified of new records at this interval, plus a time for each record that it must summarize.
const MIN_PUBLISH_INTERVAL_SECONDS: f64 = 0.2;
const PUBLISH_SECONDS_PER_RECORD: f64 = 0.0002;

/// An evaluation that the site can run.
pub trait RunExecutor: Reported<Record: Send + Sync> + Send + Sync + 'static {
    /// The plural noun for what a run counts, such as `puzzles`.
    const UNIT_NAME: &str;

    fn format_title(&self) -> String;
    /// The result that the list of runs shows.
    fn format_summary(run: &Run<Self>) -> String;
    /// Adds the records that remain.
    async fn execute(handle: RunHandle<Self>) -> Result<(), AppError>;
}

/// When the first new records arrived. A run's throughput is measured from there.
#[derive(Clone, Copy)]
pub struct Baseline {
    pub time_seconds: f64,
    pub record_count: usize,
}

#[derive(Clone)]
pub enum RunStatus {
    Idle,
    Running(Option<Baseline>),
    Failed(AppError),
    /// Resuming was refused, because another tab holds the run's lock.
    Locked,
    /// Final: the run takes no more records.
    Deleted,
}

#[derive(Default)]
struct HandleState {
    /// Aborts the executor, and with it the workers that it owns.
    abort_handle: Option<AbortHandle>,
    /// When the page was last notified of new records, in seconds.
    last_publish_time: f64,
    is_publish_scheduled: bool,
    /// Whether the records were dropped from memory.
    is_unloaded: bool,
    is_syncing: bool,
    pending_sync: Option<SyncScope>,
    /// Records that are appended without a yield between them share one transaction.
    unsaved_records: Vec<(Store, usize, JsValue)>,
}

/// A record as the database stores it.
pub(super) fn encode_record<S: Spec>(record: &S::Record) -> (Store, usize, JsValue) {
    (Store::Records, S::index(record), Run::<S>::line(record).into())
}

pub struct RunHandle<S: RunExecutor> {
    pub run: RwSignal<Run<S>>,
    pub status: RwSignal<RunStatus>,
    /// A message about a change during the run, such as a fallback to the CPU.
    pub notice: RwSignal<Option<String>>,
    /// The transactions of records that have not completed.
    pending_write_count: RwSignal<usize>,
    id: StoredValue<Option<String>>,
    state: StoredValue<HandleState>,
    app: StoredValue<AppState>,
}

impl<S: RunExecutor> Clone for RunHandle<S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: RunExecutor> Copy for RunHandle<S> {}

impl<S: RunExecutor> RunHandle<S> {
    /// A run without an `id` is never saved.
    pub fn new(app: AppState, id: Option<String>, run: Run<S>) -> Self {
        app.with_root_owner(|| Self {
            run: RwSignal::new(run),
            status: RwSignal::new(RunStatus::Idle),
            notice: RwSignal::default(),
            pending_write_count: RwSignal::new(0),
            id: StoredValue::new(id),
            state: StoredValue::default(),
            app: StoredValue::new(app),
        })
    }

    /// Wraps a run that was read from storage.
    pub(super) fn from_saved(app: AppState, id: &str, run: Run<S>) -> Self {
        let handle = Self::new(app, Some(id.into()), run);
        // A tab that was closed may have saved more records than the entry counts.
        handle.publish_progress();
        handle
    }

    pub fn id(self) -> Option<String> {
        self.id.get_value()
    }

    pub(super) fn app(self) -> AppState {
        self.app.get_value()
    }

    pub fn is_running(self) -> bool {
        matches!(*self.status.read(), RunStatus::Running(_))
    }

    pub fn is_saving(self) -> bool {
        self.pending_write_count.get() > 0
    }

    fn is_deleted(self) -> bool {
        matches!(*self.status.read_untracked(), RunStatus::Deleted)
    }

    /// Returns the status in which the run stops.
    async fn lock_and_execute(self) -> Result<RunStatus, AppError> {
        let Some(id) = self.id() else { return S::execute(self).await.map(|()| RunStatus::Idle) };
        let AppState { locks, runs, storage, .. } = self.app();
        let Some(_lock) = locks.try_acquire(&id).await else {
            runs.refresh_locks().await;
            return Ok(RunStatus::Locked);
        };
        storage.changes.publish(&Change { name: id, stores: Vec::new() });
        // Another tab may have added records.
        self.load_saved(SyncScope::Records).await?;
        let result = S::execute(self).await;
        // Transactions complete in order, so the lock is held until every record is saved.
        self.save_records().await;
        result.map(|()| RunStatus::Idle)
    }

    pub fn resume(self) {
        if untrack(|| self.is_running()) || self.is_deleted() {
            return;
        }
        let (execution, abort_handle) = abortable(self.lock_and_execute());
        self.state.write_value().abort_handle = Some(abort_handle);
        self.set_status(RunStatus::Running(None));
        spawn_local(async move {
            if let Ok(result) = execution.await {
                self.stop(result.unwrap_or_else(RunStatus::Failed));
            }
        });
    }

    pub fn pause(self) {
        self.stop(RunStatus::Idle);
    }

    fn set_status(self, status: RunStatus) {
        if let Some(id) = self.id() {
            self.app().runs.set_running(&id, matches!(status, RunStatus::Running(_)));
        }
        self.status.set(status);
    }

    fn stop(self, status: RunStatus) {
        if self.is_deleted() {
            return;
        }
        if let Some(abort_handle) = self.state.write_value().abort_handle.take() {
            abort_handle.abort();
        }
        self.set_status(status);
        self.publish_progress();
    }

    /// Notifies the page of the records in memory, and saves their summary in the run's entry.
    fn publish_progress(self) {
        self.state.write_value().last_publish_time = get_time_seconds();
        self.run.notify();
        if let Some(id) = self.id()
            && !self.is_deleted()
            && !self.state.read_value().is_unloaded
        {
            let run = self.run.read_untracked();
            self.app().runs.save_progress(id, run.records().len(), run.count_progress(), S::format_summary(&run));
        }
    }

    /// A failure is reported through `Storage::has_unsaved_data`.
    async fn save_values(self, values: Vec<(Store, usize, JsValue)>, durability: Durability) {
        if let Some(id) = self.id() {
            drop(self.app().storage.put_run_values(&id, values, durability).await);
        }
    }

    async fn save_records(self) {
        let values = std::mem::take(&mut self.state.write_value().unsaved_records);
        self.save_values(values, Durability::Relaxed).await;
    }

    /// Changes the spec, and saves it.
    pub(super) fn update_spec(self, update: impl FnOnce(&mut S)) {
        update(&mut self.run.write().spec);
        let [(_, spec), _] = self.run.read_untracked().headers();
        spawn_local(self.save_values(vec![(Store::Headers, SPEC_INDEX, spec.into())], Durability::Strict));
    }

    /// Saves `records` and shows them. A deleted run ignores them.
    pub(super) fn append_records(self, records: Vec<S::Record>) {
        if self.is_deleted() {
            return;
        }
        if self.state.read_value().unsaved_records.is_empty() {
            *self.pending_write_count.write() += 1;
            spawn_local(async move {
                self.save_records().await;
                *self.pending_write_count.write() -= 1;
            });
        }
        self.state.write_value().unsaved_records.extend(records.iter().map(encode_record::<S>));
        self.show_records(records);
    }

    /// Shows records that the caller saves itself, and any other change to the run.
    pub(super) fn show_records(self, records: Vec<S::Record>) {
        let has_records = !records.is_empty();
        self.run.write_untracked().extend(records);
        let record_count = self.run.read_untracked().records().len();
        if has_records && matches!(self.status.get_untracked(), RunStatus::Running(None)) {
            self.status.set(RunStatus::Running(Some(Baseline { time_seconds: get_time_seconds(), record_count })));
        }
        self.schedule_publish(record_count);
    }

    fn schedule_publish(self, record_count: usize) {
        let mut state = self.state.write_value();
        if std::mem::replace(&mut state.is_publish_scheduled, true) {
            return;
        }
        let interval = MIN_PUBLISH_INTERVAL_SECONDS + record_count as f64 * PUBLISH_SECONDS_PER_RECORD;
        let delay = state.last_publish_time + interval - get_time_seconds();
        let publish = move || {
            self.state.write_value().is_publish_scheduled = false;
            self.publish_progress();
        };
        set_timeout(publish, Duration::from_secs_f64(delay.max(0.0)));
    }

    /// Reads the saved run, if there is one, and keeps any record that only this tab has.
    async fn load_saved(self, scope: SyncScope) -> Result<(), AppError> {
        let runs = self.app().runs;
        let Some(id) = self.id().filter(|id| !runs.is_unsaved(id)) else { return Ok(()) };
        let mut saved = runs.read_run::<S>(&id).await?;
        self.run.update(|run| {
            saved.extend(run.records().cloned());
            if scope == SyncScope::Records {
                saved.spec = run.spec.clone();
                saved.manifest = run.manifest.clone();
            }
            *run = saved;
        });
        self.state.write_value().is_unloaded = false;
        Ok(())
    }

    /// Reverses [`OpenRun::unload`].
    pub(super) async fn ensure_loaded(self) -> Result<(), AppError> {
        if self.state.read_value().is_unloaded {
            self.load_saved(SyncScope::RecordsAndHeaders).await?;
            self.publish_progress();
        }
        Ok(())
    }

    async fn drain_pending_syncs(self) {
        let take_pending = || self.state.write_value().pending_sync.take();
        while let Some(scope) = take_pending() {
            if let Err(error) = self.load_saved(scope).await {
                // A deletion also makes the read fail.
                self.app().runs.refresh().await;
                if !self.is_deleted() {
                    self.notice.set(Some(format!("Another tab changed this run, and reading it failed: {error}.")));
                }
            }
        }
        self.state.write_value().is_syncing = false;
    }
}

impl<S: RunExecutor> OpenRun for RunHandle<S> {
    fn count_progress(&self) -> (usize, usize) {
        self.run.read_untracked().count_progress()
    }

    fn sync(&self, scope: SyncScope) {
        let mut state = self.state.write_value();
        if state.is_unloaded || state.abort_handle.is_some() || self.is_deleted() {
            return;
        }
        state.pending_sync = state.pending_sync.max(Some(scope));
        if !std::mem::replace(&mut state.is_syncing, true) {
            spawn_local(self.drain_pending_syncs());
        }
    }

    fn handle_unlock(&self) {
        if matches!(self.status.get_untracked(), RunStatus::Locked) {
            self.status.set(RunStatus::Idle);
        }
        self.sync(SyncScope::Records);
    }

    fn mark_deleted(&self) {
        self.stop(RunStatus::Deleted);
    }

    fn unload(&self) {
        let mut state = self.state.write_value();
        if state.is_unloaded || state.abort_handle.is_some() || state.is_syncing || state.is_publish_scheduled {
            return;
        }
        state.is_unloaded = true;
        let mut run = self.run.write_untracked();
        *run = Run::new(run.spec.clone(), run.manifest.clone());
    }
}
