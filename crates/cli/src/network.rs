//! HTTP, and downloads into the cache that the Hub's clients share.

use std::fs;
use std::io::Read;
use std::ops::Range;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use plyglass_formats::InputFile;
use plyglass_remote::{
    Download, DownloadError, Http, RemoteFile, Request, Response, TransportError, Url, UrlError, with_retries,
};
use plyglass_runs::{RELEASE, sha256};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, AsSendBody, Body, http};

use crate::files::write_cache_file;
use crate::hub_cache::{find_file_path, find_range_path, is_offline};
use crate::progress::{print_message, show_progress_bar};
use crate::table::escape_control_characters;

const MAX_TEXT_BYTES: u64 = 256 << 20;
const MAX_REDIRECTS: u32 = 10;

static AGENT: LazyLock<Agent> = LazyLock::new(|| {
    Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        // Lichess refuses a library's default name.
        .user_agent(format!("plyglass/{RELEASE}"))
        .http_status_as_error(false)
        .timeout_connect(Some(Duration::from_secs(30)))
        .build()
        .into()
});

#[derive(Clone, Copy)]
pub struct Network;

/// `timeout_seconds` bounds each read, and with `has_deadline` the whole exchange too.
fn send_once(
    request: &Request,
    range: Option<&Range<u64>>,
    has_deadline: bool,
) -> Result<http::Response<Body>, ureq::Error> {
    fn run(
        built: http::Request<impl AsSendBody>,
        request: &Request,
        has_deadline: bool,
    ) -> Result<http::Response<Body>, ureq::Error> {
        let timeout = Duration::from_secs(request.timeout_seconds.into());
        // ureq would keep a key across a change of port, so `open` follows a keyed request's redirects itself.
        let max_redirects = if request.key.is_some() { 0 } else { MAX_REDIRECTS };
        let configured = AGENT
            .configure_request(built)
            .max_redirects(max_redirects)
            .timeout_global(has_deadline.then_some(timeout))
            .timeout_per_read(Some(timeout));
        AGENT.run(configured.build())
    }
    let mut builder = http::Request::builder().uri(&request.url);
    if let Some(key) = &request.key {
        builder = builder.header("authorization", format!("Bearer {key}"));
    }
    if let Some(range) = range {
        builder = builder.header("range", format!("bytes={}-{}", range.start, range.end - 1));
    }
    match &request.body {
        Some((content_type, text)) => run(
            builder.method("POST").header("content-type", *content_type).body(text.as_str())?,
            request,
            has_deadline,
        ),
        None => run(builder.body(())?, request, has_deadline),
    }
}

/// Follows redirects, and keeps the key only while they stay on its origin.
fn open(request: &Request, range: Option<&Range<u64>>, has_deadline: bool) -> Result<Response<Body>, TransportError> {
    let refuse_url = |error: UrlError| TransportError::Refused(error.to_string());
    let mut request = request.clone();
    let first_url: Url = request.url.parse().map_err(refuse_url)?;
    let mut url = first_url.clone();
    for _ in 0..=MAX_REDIRECTS {
        let response =
            send_once(&request, range, has_deadline).map_err(|error| TransportError::NoResponse(error.to_string()))?;
        let (head, body) = response.into_parts();
        let get_header = |name: &str| Some(head.headers.get(name)?.to_str().ok()?.to_owned());
        let location = get_header("location").filter(|_| head.status.is_redirection() && request.body.is_none());
        let Some(location) = location else { return Ok(Response::new(head.status.as_u16(), get_header, body)) };
        url = url.resolve(&location).map_err(refuse_url)?;
        request.url = url.to_string();
        if !url.has_same_origin(&first_url) {
            request.key = None;
        }
    }
    Err(TransportError::Refused(format!("{} redirects more than {MAX_REDIRECTS} times", first_url.get_host())))
}

/// Refuses a body over `max_bytes`, by its declared length if it has one.
fn read_body(reader: impl Read, declared_length: Option<u64>, max_bytes: u64) -> Result<Vec<u8>, TransportError> {
    let too_large = TransportError::Refused(format!("the response is over the limit of {} MB", max_bytes >> 20));
    if declared_length.is_some_and(|length| length > max_bytes) {
        return Err(too_large);
    }
    let mut bytes = Vec::new();
    reader
        .take(max_bytes + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| TransportError::Interrupted(error.to_string()))?;
    if bytes.len() as u64 > max_bytes { Err(too_large) } else { Ok(bytes) }
}

impl Http for Network {
    async fn send(&self, request: &Request) -> Result<Response, TransportError> {
        let (head, body) = open(request, None, true)?.split();
        let declared_length = body.content_length();
        let bytes = read_body(body.into_reader(), declared_length, MAX_TEXT_BYTES)?;
        Ok(head.with_body(String::from_utf8_lossy_owned(bytes)))
    }

    async fn sleep(&self, seconds: u32) {
        if seconds >= 10 {
            print_message(&format!("Waiting {seconds} s before trying again."));
        }
        std::thread::sleep(Duration::from_secs(seconds.into()));
    }

    fn clock(&self) -> f64 {
        crate::clock::clock()
    }
}

/// Downloads `range` of `file`, or all of it, into the cache. A server that ignores `range` gives the whole file.
///
/// Returns `None` for an optional file that does not exist.
pub fn download_file(file: &RemoteFile, range: Option<&Range<u64>>) -> Result<Option<Vec<u8>>> {
    ensure!(file.cache_path.is_none() || !is_offline(), DownloadError::NotCached { name: file.name.clone() });
    let attempt = async || {
        let (head, body) = open(&file.request, range, false)?.split();
        let length = body.content_length().or(file.size);
        let bar = show_progress_bar(0, length.unwrap_or(0) as usize, "bytes")
            .with_message(escape_control_characters(&file.name));
        Ok(head.with_body(read_body(bar.wrap_read(body.into_reader()), length, InputFile::MAX_BYTES)?))
    };
    let Response { status, body, .. } = pollster::block_on(with_retries(&Network, &file.request.url, attempt))?;
    let cache_path = if let Some(range) = range.filter(|_| status == http::StatusCode::PARTIAL_CONTENT) {
        find_range_path(file, range)
    } else if file.check_exists(status, &body)? {
        file.check_integrity(body.len() as u64, &sha256(&body))?;
        find_file_path(file)
    } else {
        return Ok(None);
    };
    if let Some(path) = cache_path {
        write_cache_file(&path, &body);
    }
    Ok(Some(body))
}

/// The whole of `file`, from the cache if it is intact there.
pub fn fetch_file(file: &RemoteFile) -> Result<Option<Vec<u8>>> {
    match find_file_path(file).and_then(|path| fs::read(path).ok()) {
        Some(cached) if file.check_integrity(cached.len() as u64, &sha256(&cached)).is_ok() => Ok(Some(cached)),
        _ => download_file(file, None),
    }
}

/// Each file's name and contents.
pub fn fetch(download: &Download) -> Result<Vec<(String, Vec<u8>)>> {
    ensure!(download.get_size() <= InputFile::MAX_BYTES, "{} is over the limit of 8 GB", download.artifact.name);
    let mut files = Vec::new();
    for file in &download.files {
        let bytes = fetch_file(file).with_context(|| format!("cannot download {}", download.artifact.name))?;
        files.extend(bytes.map(|bytes| (file.name.clone(), bytes)));
    }
    Ok(files)
}
