//! The library's stored files, keyed by their hash.

use std::collections::HashMap;

use futures::FutureExt;
use futures::future::{LocalBoxFuture, Shared, WeakShared};
use leptos::prelude::*;
use plyglass_runs::ArtifactRef;
use plyglass_site_state::library::{ArtifactKind, FileSetMetadata, LibraryItem};
use plyglass_worker::requests::{HashModel, HashPuzzles};
use plyglass_worker::{NamedBlob, WorkerError, from_message, to_message};
use serde::{Deserialize, Serialize};
use wasm_bindgen::JsValue;

use crate::browser::storage::schema::{StorageError, Store};
use crate::browser::storage::{Durability, Storage};
use crate::browser::worker::send_file_request;
use crate::error::{AppError, LibraryError};

/// The database's value for one hash.
#[derive(Clone, Serialize, Deserialize)]
struct FileSet(FileSetMetadata, Vec<NamedBlob>);

type FileLoad = LocalBoxFuture<'static, Result<Vec<NamedBlob>, LibraryError>>;

/// Each map's key is a hash.
#[derive(Default)]
struct Cache {
    /// The last successful read of the store, and this tab's writes since.
    saved: HashMap<String, FileSetMetadata>,
    /// What exists only in this tab's memory, because saving it failed.
    unsaved: HashMap<String, FileSet>,
    /// A run's workers load one model at the same time, and share its verification.
    pending_loads: HashMap<String, WeakShared<FileLoad>>,
}

#[derive(Clone, Copy)]
pub struct FileStore {
    /// What the user added, in any tab.
    pub items: RwSignal<Vec<LibraryItem>>,
    /// Whether the first read of the store has ended.
    pub is_loaded: RwSignal<bool>,
    /// Why the last read of the store failed.
    pub read_error: RwSignal<Option<StorageError>>,
    /// The keys of the stored values that cannot be parsed.
    pub damaged_hashes: RwSignal<Vec<String>>,
    cache: StoredValue<Cache, LocalStorage>,
    storage: Storage,
}

fn parse_file_set(sha256: &str, value: JsValue) -> Option<FileSet> {
    let file_set: FileSet = from_message(value).ok()?;
    (file_set.0.artifact.sha256 == sha256).then_some(file_set)
}

pub async fn compute_hash(kind: ArtifactKind, files: &[NamedBlob]) -> Result<String, WorkerError> {
    let files = files.to_vec();
    match kind {
        ArtifactKind::Model => send_file_request(HashModel { files }).await,
        ArtifactKind::Puzzles | ArtifactKind::Problems | ArtifactKind::Games => {
            send_file_request(HashPuzzles { files }).await
        }
    }
}

impl FileStore {
    pub(super) fn new(storage: Storage) -> Self {
        Self {
            items: RwSignal::default(),
            is_loaded: RwSignal::new(false),
            read_error: RwSignal::new(None),
            damaged_hashes: RwSignal::default(),
            cache: StoredValue::new_local(Cache::default()),
            storage,
        }
    }

    fn list_metadata(self) -> Vec<FileSetMetadata> {
        let cache = self.cache.read_value();
        let saved = cache.saved.iter().filter(|(sha256, _)| !cache.unsaved.contains_key(*sha256));
        let unsaved = cache.unsaved.values().map(|FileSet(metadata, _)| metadata);
        saved.map(|(_, metadata)| metadata).chain(unsaved).cloned().collect()
    }

    fn publish_items(self) {
        let mut items: Vec<_> = self.list_metadata().iter().flat_map(FileSetMetadata::list_items).collect();
        items.sort_by_cached_key(|item| (item.artifact.get_sort_key(), item.artifact.sha256.clone(), item.kind));
        if *self.items.read_untracked() != items {
            self.items.set(items);
        }
    }

    /// Reads what any tab has saved. A failure leaves `items` as it is, and sets `read_error`.
    pub async fn refresh(self) {
        match self.storage.read_store(Store::Library).await {
            Ok(values) => {
                let mut saved = HashMap::new();
                let mut damaged_hashes = Vec::new();
                for (sha256, value) in values {
                    if let Some(FileSet(metadata, _)) = parse_file_set(&sha256, value) {
                        saved.insert(sha256, metadata);
                    } else {
                        damaged_hashes.push(sha256);
                    }
                }
                self.cache.write_value().saved = saved;
                self.damaged_hashes.set(damaged_hashes);
                self.read_error.set(None);
                self.publish_items();
            }
            Err(error) => self.read_error.set(Some(error)),
        }
        self.is_loaded.set(true);
    }

    /// Replaces the value under `sha256` by the result of `update`, within one transaction. `None` deletes it.
    async fn update_saved(
        self,
        sha256: &str,
        update: impl FnOnce(Option<FileSet>) -> Option<FileSet> + 'static,
    ) -> Result<Option<FileSetMetadata>, StorageError> {
        let key = sha256.to_owned();
        let write = self.storage.write(sha256, Durability::Strict, async move |transaction| {
            let existing = transaction.get(Store::Library).await?.and_then(|value| parse_file_set(&key, value));
            let updated = update(existing);
            match &updated {
                Some(file_set) => transaction.put_all(&[(Store::Library, 0, to_message(file_set))])?,
                None => transaction.delete(&[Store::Library])?,
            }
            Ok(updated.map(|FileSet(metadata, _)| metadata))
        });
        let metadata = write.await?;
        match &metadata {
            Some(metadata) => self.cache.write_value().saved.insert(sha256.into(), metadata.clone()),
            None => self.cache.write_value().saved.remove(sha256),
        };
        self.damaged_hashes.write().retain(|damaged| damaged != sha256);
        Ok(metadata)
    }

    /// Updates an existing item, saved or not. An item that another tab has removed stays removed.
    async fn update_existing(
        self,
        sha256: &str,
        update: impl FnOnce(FileSetMetadata) -> Option<FileSetMetadata> + 'static,
    ) -> Result<(), StorageError> {
        let update = |existing: Option<FileSet>| {
            let FileSet(metadata, files) = existing?;
            Some(FileSet(update(metadata)?, files))
        };
        let unsaved = self.cache.write_value().unsaved.remove(sha256);
        if unsaved.is_some() {
            self.cache.write_value().unsaved.extend(update(unsaved).map(|file_set| (sha256.into(), file_set)));
        } else {
            self.update_saved(sha256, update).await?;
        }
        self.publish_items();
        Ok(())
    }

    /// Stores `files`, and returns the artifact that lists them. Earlier names and addresses of that hash are kept.
    pub(super) async fn insert(
        self,
        mut item: LibraryItem,
        files: Vec<NamedBlob>,
        source: Option<String>,
    ) -> ArtifactRef {
        self.storage.request_persistence();
        item.artifact.name = item.choose_unique_name(&self.items.read_untracked());
        let sha256 = item.artifact.sha256.clone();
        let added = item.clone();
        let merge = move |existing| FileSet(FileSetMetadata::merge(existing, &added, source.as_ref()), files.clone());
        let merge_saved = merge.clone();
        let update = move |existing: Option<FileSet>| Some(merge_saved(existing.map(|FileSet(metadata, _)| metadata)));
        let metadata = if let Ok(Some(metadata)) = self.update_saved(&sha256, update).await {
            self.cache.write_value().unsaved.remove(&sha256);
            metadata
        } else {
            let file_set = merge(self.list_metadata().into_iter().find(|metadata| metadata.artifact.sha256 == sha256));
            self.cache.write_value().unsaved.insert(sha256, file_set.clone());
            file_set.0
        };
        self.publish_items();
        metadata.find_item(&item).expect("the merged metadata lists the item").artifact
    }

    /// The files are deleted with their last item.
    pub async fn remove(self, item: LibraryItem) -> Result<(), StorageError> {
        let sha256 = item.artifact.sha256.clone();
        self.update_existing(&sha256, move |metadata| metadata.remove_item(&item)).await
    }

    /// Deletes one of `damaged_hashes`, unless its files have been added again.
    pub async fn delete_damaged(self, sha256: &str) -> Result<(), StorageError> {
        self.update_existing(sha256, Some).await
    }

    pub(super) async fn set_address(self, sha256: &str, address: Option<String>) -> Result<(), StorageError> {
        self.update_existing(sha256, move |mut metadata| {
            metadata.artifact.address = address;
            Some(metadata)
        })
        .await
    }

    async fn read_and_verify(
        self,
        ArtifactRef { name, sha256, .. }: ArtifactRef,
    ) -> Result<Vec<NamedBlob>, LibraryError> {
        let to_unreadable = |cause: AppError| LibraryError::Unreadable { name: name.clone(), cause: cause.into() };
        let unsaved = self.cache.read_value().unsaved.get(&sha256).cloned();
        let FileSet(metadata, files) = match unsaved {
            Some(file_set) => file_set,
            None => {
                let values = self.storage.read_values(Store::Library, &sha256).await;
                let value = values.map_err(|error| to_unreadable(error.into()))?.pop();
                let value = value.ok_or_else(|| LibraryError::Missing { name: name.clone() })?;
                parse_file_set(&sha256, value).ok_or_else(|| LibraryError::Damaged { name: name.clone() })?
            }
        };
        let actual = compute_hash(metadata.kind, &files).await.map_err(|error| to_unreadable(error.into()))?;
        if actual == sha256 { Ok(files) } else { Err(LibraryError::HashMismatch { name, expected: sha256, actual }) }
    }

    pub(super) fn load_verified(self, artifact: &ArtifactRef) -> Shared<FileLoad> {
        let pending_loads = &mut self.cache.write_value().pending_loads;
        let pending = pending_loads.get(&artifact.sha256).and_then(WeakShared::upgrade);
        let pending = pending.unwrap_or_else(|| self.read_and_verify(artifact.clone()).boxed_local().shared());
        pending_loads.extend(pending.downgrade().map(|weak| (artifact.sha256.clone(), weak)));
        pending
    }

    /// The intact files that were downloaded from the pinned address `source`, if there are any.
    pub async fn find_downloaded(self, source: &String) -> Option<Vec<NamedBlob>> {
        let metadata = self.list_metadata().into_iter().find(|metadata| metadata.sources.contains(source))?;
        self.load_verified(&metadata.artifact).await.ok()
    }
}
