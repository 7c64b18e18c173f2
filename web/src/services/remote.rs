//! Downloading models and puzzles from the Hub, Lichess or a URL.

use leptos::prelude::*;
use plyglass_remote::{
    Address, Download, Http, Hub, RemoteFile, Request, Response, TransportError, get_host, with_retries,
};
use plyglass_runs::{ArtifactRef, ModelFiles};
use plyglass_site_state::formatting::{format_byte_count, trim_to_option};
use plyglass_site_state::library::ArtifactKind;
use plyglass_worker::requests::HashFile;
use plyglass_worker::{NamedBlob, RemoteParquet};

use super::library::Library;
use super::library::grouping::read_named_bases;
use crate::browser::dialogs::warn_before_unload;
use crate::browser::error::BrowserError;
use crate::browser::http::{BrowserHttp, fetch_blob};
use crate::browser::preference::{self, Scope};
use crate::browser::worker::send_file_request;
use crate::error::{AppError, LibraryError};
use crate::task::Task;

/// The preference that holds a mirror's URL.
pub const HUB_PREFERENCE: &str = "hub";
/// How much of a response is read to tell a web page from the expected file.
const HEAD_BYTES: i32 = 200;

/// The Hub's own endpoint if `mirror` is blank.
pub fn resolve_hub_endpoint(mirror: &str) -> String {
    trim_to_option(mirror.trim().trim_end_matches('/')).unwrap_or(Hub::ENDPOINT.into())
}

fn create_hub() -> Hub {
    let endpoint = resolve_hub_endpoint(&preference::get::<String>(HUB_PREFERENCE, Scope::Browser).unwrap_or_default());
    Hub { token: preference::get_secret(&endpoint), endpoint, cache: None }
}

/// Names the host that a download from `address` would contact.
pub fn describe_origin(address: &str) -> String {
    match address.parse() {
        Ok(Address::Hub(repository)) => format!("{} on {}", repository.id, get_host(&create_hub().endpoint)),
        _ => get_host(address).into(),
    }
}

/// The browser's HTTP client, which shows each delay before a retry as the status of its task.
struct ReportingHttp(Task);

impl Http for ReportingHttp {
    async fn send(&self, request: &Request) -> Result<Response, TransportError> {
        BrowserHttp.send(request).await
    }

    async fn sleep(&self, seconds: u32) {
        let Self(task) = self;
        let previous_text = task.status_text.try_get_untracked().flatten();
        for remaining in (1..=seconds).rev() {
            task.report_progress(format!("The host is busy or is limiting requests. Trying again in {remaining} s…"));
            BrowserHttp.sleep(1).await;
        }
        task.report_progress(previous_text.unwrap_or_default());
    }

    fn clock(&self) -> f64 {
        BrowserHttp.clock()
    }
}

/// Lists what is at `address`, and downloads nothing.
pub async fn find_downloads(kind: ArtifactKind, address: &str, task: Task) -> Result<Vec<Download>, AppError> {
    let address = address.parse()?;
    let http = ReportingHttp(task);
    Ok(match kind {
        ArtifactKind::Model => Download::find_checkpoints(&http, &create_hub(), &address).await?,
        ArtifactKind::Puzzles | ArtifactKind::Problems | ArtifactKind::Games => {
            vec![Download::find_puzzles(&http, &create_hub(), &address).await?]
        }
    })
}

/// Returns `None` for an optional file that does not exist.
async fn fetch_file(file: &RemoteFile, task: Task) -> Result<Option<NamedBlob>, AppError> {
    let total = file.size.map(|size| format!(" of {}", format_byte_count(size as f64))).unwrap_or_default();
    let on_progress = |byte_count| {
        task.report_progress(format!("Downloading {}: {}{total}…", file.name, format_byte_count(byte_count)));
        NamedBlob::check_size(&file.name, byte_count).map_err(|error| TransportError::Refused(error.to_string()))
    };
    let Response { status, body: blob, .. } =
        with_retries(&ReportingHttp(task), &file.request.url, async || fetch_blob(&file.request, on_progress).await)
            .await?;
    let head = blob.slice_with_i32_and_i32(0, HEAD_BYTES).map_err(BrowserError::from)?;
    let head = NamedBlob { name: file.name.clone(), blob: head };
    if !file.check_exists(status, &head.read_bytes().await?)? {
        return Ok(None);
    }
    let downloaded = NamedBlob { blob, ..head };
    let sha256 = match file.sha256 {
        Some(_) => send_file_request(HashFile { file: downloaded.clone() }).await?,
        None => String::new(),
    };
    file.check_integrity(downloaded.blob.size() as u64, &sha256)?;
    Ok(Some(downloaded))
}

pub async fn download_url(url: &str, task: Task) -> Result<NamedBlob, AppError> {
    Ok(fetch_file(&RemoteFile::from_url(url.parse()?, false), task)
        .await?
        .expect("a missing required file is an error"))
}

/// Whether the library stores references to the files, of which each run downloads the parts that it reads.
///
/// A reference holds no token, so a set that may be private is downloaded whole if it fits.
pub fn is_stored_by_reference(download: &Download) -> bool {
    let has_token = download.files.iter().any(|file| file.request.key.is_some());
    download.is_read_on_demand() && (!has_token || download.get_size() as f64 > NamedBlob::MAX_BYTES)
}

fn create_reference(file: &RemoteFile) -> Option<NamedBlob> {
    let remote = RemoteParquet { url: file.request.url.clone(), size: file.size?, sha256: file.sha256.clone()? };
    Some(remote.to_blob(&file.name))
}

/// If `files` are an adapter that names a base model on the Hub, downloads the files that it needs from that model.
async fn fetch_base_files(files: &[NamedBlob], task: Task) -> Result<Vec<NamedBlob>, AppError> {
    let names: Vec<_> = files.iter().map(|file| file.name.as_str()).collect();
    let mut base_files = Vec::new();
    if ModelFiles::needs_base(&names)
        && let Some(base) = read_named_bases(files).await?.values().next()
        && let Some(download) = Download::find_base(&ReportingHttp(task), &create_hub(), base).await?
    {
        NamedBlob::check_size(&download.artifact.name, download.get_size() as f64)?;
        for file in download.files.iter().filter(|file| ModelFiles::is_inherited(&file.name, &names)) {
            base_files.extend(fetch_file(file, task).await?);
        }
    }
    Ok(base_files)
}

/// Returns at least one artifact. A zip may hold several checkpoints.
pub async fn download_to_library(
    library: Library,
    kind: ArtifactKind,
    download: &Download,
    task: Task,
) -> Result<Vec<ArtifactRef>, AppError> {
    let address = &download.artifact.address;
    let is_pinned = download.files.iter().all(|file| file.cache_path.is_some());
    let source = address.clone().filter(|_| is_pinned);
    if let Some(source) = &source
        && let Some(files) = library.store.find_downloaded(source).await
    {
        return Ok(vec![library.add(kind, download.artifact.clone(), files, None).await?]);
    }
    if is_stored_by_reference(download) {
        let references = download.files.iter().filter_map(create_reference).collect();
        return Ok(vec![library.add(kind, download.artifact.clone(), references, None).await?]);
    }
    NamedBlob::check_size(&download.artifact.name, download.get_size() as f64)?;
    let _unload_warning = warn_before_unload();
    let mut files = Vec::new();
    for file in &download.files {
        files.extend(fetch_file(file, task).await?);
    }
    files.extend(fetch_base_files(&files, task).await?);
    if files[0].name.ends_with(".zip") {
        library.import_files(kind, files, address.clone()).await
    } else {
        Ok(vec![library.add(kind, download.artifact.clone(), files, source).await?])
    }
}

/// Downloads an input of a link, unless the library has it.
pub async fn ensure_available(
    library: Library,
    kind: ArtifactKind,
    artifact: &ArtifactRef,
    task: Task,
) -> Result<(), AppError> {
    library.store.refresh().await;
    if library.contains_untracked(artifact) {
        return Ok(());
    }
    let address = artifact.address.as_ref().ok_or_else(|| LibraryError::NoAddress { name: artifact.name.clone() })?;
    let downloads = find_downloads(kind, address, task).await?;
    let download = downloads.iter().find(|download| download.artifact.address == artifact.address);
    let added = download_to_library(library, kind, download.unwrap_or(&downloads[0]), task).await?;
    Ok(check_link_hash(kind, &added, &artifact.sha256)?)
}

/// Fails unless one of `added` has the hash that a link names.
pub fn check_link_hash(kind: ArtifactKind, added: &[ArtifactRef], expected_sha256: &str) -> Result<(), LibraryError> {
    let has_match = added.iter().any(|artifact| artifact.sha256 == expected_sha256);
    if has_match { Ok(()) } else { Err(LibraryError::LinkMismatch(kind)) }
}
