//! The available models and puzzle sets: the bundled ones, and copies of those that the user added.

pub mod grouping;
pub mod store;

use futures::future::try_join_all;
use leptos::prelude::*;
use plyglass_remote::Address;
use plyglass_runs::{ArtifactRef, bundled};
use plyglass_site_state::formatting::trim_to_option;
use plyglass_site_state::library::{ArtifactKind, LibraryItem, get_artifact_key};
use plyglass_worker::NamedBlob;
use plyglass_worker::requests::Unzip;

use self::grouping::group_files;
use self::store::{FileStore, compute_hash};
use super::model_workers::ModelWorkers;
use crate::browser::dialogs::warn_before_unload;
use crate::browser::files::fetch_site_file;
use crate::browser::storage::Storage;
use crate::browser::system::spawn_detached;
use crate::browser::worker::send_file_request;
use crate::error::AppError;

/// Queries are reactive, unless their name says otherwise.
#[derive(Clone, Copy)]
pub struct Library {
    pub store: FileStore,
    pub(super) workers: ModelWorkers,
}

fn get_bundled_paths(artifact: &ArtifactRef) -> Option<Vec<String>> {
    let model_paths = bundled::get_model_directory(&artifact.name)
        .map(|directory| bundled::MODEL_FILES.map(|name| format!("{directory}/{name}")).into());
    model_paths.or(bundled::puzzle_set(&artifact.name).map(|set| vec![set.path.into()])).filter(|_| artifact.bundled)
}

impl Library {
    pub fn new(storage: Storage) -> Self {
        Self { store: FileStore::new(storage), workers: ModelWorkers::new() }
    }

    fn list_stored(self, kind: ArtifactKind) -> impl Iterator<Item = ArtifactRef> {
        self.store.items.get().into_iter().filter(move |item| item.kind == kind).map(|item| item.artifact)
    }

    /// The bundled artifacts of `kind`, and then the stored ones.
    pub fn list_artifacts(self, kind: ArtifactKind) -> Vec<ArtifactRef> {
        kind.list_bundled().iter().map(|item| ArtifactRef::bundled(item.name)).chain(self.list_stored(kind)).collect()
    }

    /// The artifact that a route names by `key`, or the default one for `None`.
    pub fn find_by_key(self, kind: ArtifactKind, key: Option<&str>) -> Option<ArtifactRef> {
        self.list_artifacts(kind).into_iter().find(|artifact| key.is_none_or(|key| key == get_artifact_key(artifact)))
    }

    /// Every available checkpoint in the series of `model`.
    pub fn list_checkpoints(self, model: &ArtifactRef) -> Vec<ArtifactRef> {
        let series = model.get_series();
        match bundled::find(bundled::MODELS, series).filter(|_| model.bundled) {
            Some(bundled) => bundled.checkpoints().map(|name| ArtifactRef::bundled(&name)).collect(),
            None => self.list_stored(ArtifactKind::Model).filter(|stored| stored.get_series() == series).collect(),
        }
    }

    pub fn contains(self, artifact: &ArtifactRef) -> bool {
        get_bundled_paths(artifact).is_some()
            || self.store.items.read().iter().any(|item| item.artifact.sha256 == artifact.sha256)
    }

    pub fn contains_untracked(self, artifact: &ArtifactRef) -> bool {
        untrack(|| self.contains(artifact))
    }

    /// Whether `artifact` is known to be absent, which it is not while the library is still being read.
    pub fn is_missing(self, artifact: &ArtifactRef) -> bool {
        !self.contains(artifact) && self.store.is_loaded.get()
    }

    /// `artifact` with the public address that the user has since given its files.
    pub fn with_public_address(self, artifact: &ArtifactRef) -> ArtifactRef {
        let stored = self.store.items.get().into_iter().find(|item| item.artifact.sha256 == artifact.sha256);
        let address = stored.and_then(|item| item.artifact.address).or(artifact.address.clone());
        ArtifactRef { address, ..artifact.clone() }
    }

    /// Sets the address that links will give for the files `sha256`. A blank `address` clears it.
    pub async fn set_public_address(self, sha256: &str, address: &str) -> Result<(), AppError> {
        let address = trim_to_option(address);
        if let Some(address) = &address {
            address.parse::<Address>()?;
        }
        Ok(self.store.set_address(sha256, address).await?)
    }

    /// Stored files are checked against `artifact.sha256` on each call.
    pub async fn load_files(self, artifact: &ArtifactRef) -> Result<Vec<NamedBlob>, AppError> {
        Ok(match get_bundled_paths(artifact) {
            Some(paths) => try_join_all(paths.iter().map(|path| fetch_site_file(path))).await?,
            None => self.store.load_verified(artifact).await?,
        })
    }

    /// Stores one model's or one puzzle set's files. If they are stored already, the result may have their first name.
    ///
    /// `source` is the pinned address that the files were downloaded from, for [`FileStore::find_downloaded`].
    pub async fn add(
        self,
        kind: ArtifactKind,
        mut artifact: ArtifactRef,
        files: Vec<NamedBlob>,
        source: Option<String>,
    ) -> Result<ArtifactRef, AppError> {
        let byte_count = files.iter().map(|file| file.blob.size()).sum();
        NamedBlob::check_size(&artifact.name, byte_count)?;
        artifact.sha256 = compute_hash(kind, &files).await?;
        Ok(spawn_detached(self.store.insert(LibraryItem { kind, artifact, byte_count }, files, source)).await)
    }

    /// Stores every checkpoint among `files`, or all of `files` as one puzzle set. Returns at least one artifact.
    ///
    /// It continues if its caller is dropped, as a page may be left before the last checkpoint is stored.
    pub async fn import_files(
        self,
        kind: ArtifactKind,
        files: Vec<NamedBlob>,
        address: Option<String>,
    ) -> Result<Vec<ArtifactRef>, AppError> {
        spawn_detached(async move {
            let _unload_warning = warn_before_unload();
            let files = send_file_request(Unzip { files }).await?;
            let mut artifacts = Vec::new();
            for (artifact, files) in group_files(kind, &files).await? {
                artifacts
                    .push(self.add(kind, ArtifactRef { address: address.clone(), ..artifact }, files, None).await?);
            }
            artifacts.sort_by_key(ArtifactRef::get_sort_key);
            Ok(artifacts)
        })
        .await
    }
}
