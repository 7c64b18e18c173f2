//! The list of saved runs, kept in step with other tabs.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use leptos::prelude::*;
use leptos::task::spawn_local;
use plyglass_site_state::route::Route;
use plyglass_worker::{from_message, to_message};
use serde::{Deserialize, Serialize};
use wasm_bindgen::JsValue;

use super::open_run::{OpenRun, SyncScope};
use crate::browser::locks::Locks;
use crate::browser::preference::{self, Scope};
use crate::browser::storage::changes::Change;
use crate::browser::storage::schema::{StorageError, Store};
use crate::browser::storage::{Durability, Storage};
use crate::browser::system::spawn_detached;

const RUNNING_PREFERENCE: &str = "running";

/// A run's row in the list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunEntry {
    pub id: String,
    pub name: String,
    pub evaluation: String,
    /// In milliseconds since 1970.
    pub created: f64,
    /// How many units are done, and of how many.
    pub progress: (usize, usize),
    #[serde(rename = "headline")]
    pub summary: String,
    /// Whether this is a placeholder for a stored value that could not be parsed. That value is never overwritten.
    #[serde(skip)]
    pub is_damaged: bool,
}

impl RunEntry {
    pub fn is_finished(&self) -> bool {
        let (done_count, unit_count) = self.progress;
        done_count >= unit_count
    }
}

#[derive(Clone, Copy)]
pub struct RunStore {
    /// Newest first, and `None` until they are read.
    pub entries: RwSignal<Option<Vec<RunEntry>>>,
    /// Why the last read of the entries failed.
    pub read_error: RwSignal<Option<StorageError>>,
    /// The ids of the runs that this tab is running. They outlive a reload.
    pub running_ids: RwSignal<BTreeSet<String>>,
    /// The locks that other tabs hold. A running run's lock is named by its id.
    foreign_locks: RwSignal<BTreeSet<String>>,
    open_runs: StoredValue<HashMap<String, Rc<dyn OpenRun>>, LocalStorage>,
    /// The ids of the runs that exist only in this tab's memory, because saving them failed.
    unsaved_ids: StoredValue<BTreeSet<String>>,
    pub(super) storage: Storage,
    locks: Locks,
}

impl RunStore {
    pub fn new(storage: Storage, locks: Locks) -> Self {
        Self {
            entries: RwSignal::new(None),
            read_error: RwSignal::new(None),
            running_ids: RwSignal::new(preference::get(RUNNING_PREFERENCE, Scope::Tab).unwrap_or_default()),
            foreign_locks: RwSignal::default(),
            open_runs: StoredValue::new_local(HashMap::new()),
            unsaved_ids: StoredValue::default(),
            storage,
            locks,
        }
    }

    pub fn find_entry(self, id: &str) -> Option<RunEntry> {
        self.entries.read().iter().flatten().find(|entry| entry.id == id).cloned()
    }

    pub fn find_entry_untracked(self, id: &str) -> Option<RunEntry> {
        untrack(|| self.find_entry(id))
    }

    pub fn get_open_run(self, id: &str) -> Option<Rc<dyn OpenRun>> {
        self.open_runs.read_value().get(id).cloned()
    }

    pub fn register_open_run(self, id: String, open_run: Rc<dyn OpenRun>) {
        self.open_runs.write_value().insert(id, open_run);
    }

    /// Whether the run `id` exists only in this tab, as saving it failed.
    pub fn is_unsaved(self, id: &str) -> bool {
        self.unsaved_ids.read_value().contains(id)
    }

    pub fn is_running_elsewhere(self, id: &str) -> bool {
        self.foreign_locks.read().contains(id)
    }

    /// Whether a run is running in any tab.
    pub fn is_any_running(self) -> bool {
        !self.running_ids.read_untracked().is_empty() || !self.foreign_locks.read_untracked().is_empty()
    }

    pub fn set_running(self, id: &str, is_running: bool) {
        let mut ids = self.running_ids.write();
        if is_running {
            ids.insert(id.into());
        } else {
            ids.remove(id);
        }
        preference::set(RUNNING_PREFERENCE, Scope::Tab, &*ids);
    }

    fn parse_entry(self, id: String, value: JsValue) -> RunEntry {
        from_message(value).ok().filter(|entry: &RunEntry| entry.id == id).unwrap_or_else(|| RunEntry {
            name: format!("Run {id}"),
            // Empty until `read_evaluation` has read it from the spec.
            evaluation: self.find_entry_untracked(&id).map(|entry| entry.evaluation).unwrap_or_default(),
            id,
            created: 0.0,
            progress: (0, 0),
            summary: String::new(),
            is_damaged: true,
        })
    }

    /// Reads the entries that any tab has saved. A failure leaves `entries` as it is, and sets `read_error`.
    pub async fn refresh(self) {
        // If the caller were dropped after the read, the open runs would miss a deletion.
        spawn_detached(async move { self.read_error.set(self.read_entries().await.err()) }).await;
        self.refresh_locks().await;
    }

    async fn read_entries(self) -> Result<(), StorageError> {
        let stored = self.storage.read_store(Store::Entries).await?;
        let mut entries: Vec<_> = stored.into_iter().map(|(id, value)| self.parse_entry(id, value)).collect();
        entries.extend(self.entries.get_untracked().into_iter().flatten().filter(|entry| self.is_unsaved(&entry.id)));
        entries.sort_by(|first, second| second.created.total_cmp(&first.created));
        for (id, open_run) in self.open_runs.get_value() {
            if entries.iter().all(|entry| entry.id != id) {
                open_run.mark_deleted();
            }
        }
        self.entries.set(Some(entries));
        Ok(())
    }

    pub async fn refresh_locks(self) {
        let current = self.locks.list_foreign().await;
        let previous = self.foreign_locks.get_untracked();
        for open_run in previous.difference(&current).filter_map(|id| self.get_open_run(id)) {
            open_run.handle_unlock();
        }
        if current != previous {
            self.foreign_locks.set(current);
        }
    }

    /// Brings this tab up to date with another tab's write.
    pub async fn apply_change(self, Change { name: id, stores }: Change) {
        self.refresh().await;
        let Some((open_run, entry)) = self.get_open_run(&id).zip(self.find_entry_untracked(&id)) else { return };
        // While this tab awaits requests of its own, its manifest is newer than the stored one.
        if stores.contains(&Store::Headers) && !self.locks.holds_prefix(&id) {
            open_run.sync(SyncScope::RecordsAndHeaders);
        } else if entry.progress != open_run.count_progress() || self.foreign_locks.read_untracked().contains(&id) {
            open_run.sync(SyncScope::Records);
        }
    }

    /// Frees the records of each run that `route` does not show and that can receive no more.
    pub fn unload_unused(self, route: &Route) {
        if self.storage.has_unsaved_data.get_untracked() {
            return;
        }
        for (id, open_run) in self.open_runs.read_value().iter() {
            // Requests that outlive a pause hold a lock whose name begins with the run's id.
            if !route.shows_run(id) && !self.locks.holds_prefix(id) {
                open_run.unload();
            }
        }
    }

    /// Applies `update` to the stored entry within one transaction, so that another tab's changes are kept.
    ///
    /// Nothing is changed if storage holds more than `max_record_count` records.
    async fn update_entry(
        self,
        id: String,
        durability: Durability,
        max_record_count: Option<usize>,
        update: impl Fn(&mut RunEntry) + Clone + 'static,
    ) {
        let update_stored = update.clone();
        let stored_id = id.clone();
        let write = self.storage.write(&id, durability, async move |transaction| {
            let value = transaction.get(Store::Entries).await?.ok_or(StorageError::RunDeleted)?;
            let stored = self.parse_entry(stored_id, value);
            if let Some(max_record_count) = max_record_count
                && transaction.count(Store::Records).await? > max_record_count
            {
                return Ok(stored);
            }
            let mut updated = stored.clone();
            update_stored(&mut updated);
            if updated != stored && !stored.is_damaged {
                transaction.put_all(&[(Store::Entries, 0, to_message(&updated))])?;
            }
            Ok(updated)
        });
        let result = write.await;
        if let Some(entry) = self.entries.write().iter_mut().flatten().find(|entry| entry.id == id) {
            match result {
                Ok(stored) => *entry = stored,
                Err(_) => update(entry),
            }
        }
    }

    pub fn rename(self, id: String, name: String) {
        spawn_local(self.update_entry(id, Durability::Strict, None, move |entry| entry.name.clone_from(&name)));
    }

    /// Saves this tab's summary of a run, unless storage has more than `record_count` records, from another tab.
    pub fn save_progress(self, id: String, record_count: usize, progress: (usize, usize), summary: String) {
        let (done_count, unit_count) = progress;
        let durability = if done_count == unit_count { Durability::Strict } else { Durability::Relaxed };
        spawn_local(self.update_entry(id, durability, Some(record_count), move |entry| {
            entry.progress = progress;
            entry.summary.clone_from(&summary);
        }));
    }

    /// Saves a new run, whose headers and records are `values`. If that fails, the run is kept in memory.
    pub async fn insert(self, entry: RunEntry, mut values: Vec<(Store, usize, JsValue)>, open_run: Rc<dyn OpenRun>) {
        self.storage.request_persistence();
        values.push((Store::Entries, 0, to_message(&entry)));
        let write =
            self.storage.write(&entry.id, Durability::Strict, async move |transaction| transaction.put_all(&values));
        if write.await.is_err() {
            self.unsaved_ids.write_value().insert(entry.id.clone());
        }
        self.register_open_run(entry.id.clone(), open_run);
        let mut entries = self.entries.write();
        let entries = entries.get_or_insert_default();
        // A refresh may have listed it already.
        entries.retain(|other| other.id != entry.id);
        entries.insert(0, entry);
    }

    pub async fn delete(self, id: String) {
        let stores = [Store::Entries, Store::Headers, Store::Records];
        let write = self.storage.write(&id, Durability::Strict, async move |transaction| transaction.delete(&stores));
        if write.await.is_ok() || self.is_unsaved(&id) {
            self.entries.write().get_or_insert_default().retain(|entry| entry.id != id);
            if let Some(open_run) = self.get_open_run(&id) {
                open_run.mark_deleted();
            }
        }
    }
}
