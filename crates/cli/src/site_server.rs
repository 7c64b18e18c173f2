//! A loopback server for the site and the runs that the user named.
//!
//! The servable files are listed at the start. A request's path is only ever a key into that list.

use std::collections::HashMap;
use std::fs::File;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use plyglass_runs::{MANIFEST_FILE, RECORDS_FILE, SPEC_FILE, SpecHeader};
use tiny_http::{Header, Method, Request, Response, ResponseBox, Server};

use crate::files::{list_files, read_optional};
use crate::inputs::find_asset;

/// The prefix of the site's directory of workers and assets. The rest of its name is the build's hash.
const BUILD_DIRECTORY_PREFIX: &str = "files-";

/// Each file on disk, by its URL path without the leading slash.
pub struct SiteFiles(HashMap<String, PathBuf>);

impl SiteFiles {
    pub fn list(site_directory: &Path, run_directories: &[PathBuf]) -> Result<Self> {
        ensure!(
            site_directory.join("index.html").is_file(),
            "there is no site in {}: install Plyglass's wheel or archive, or run `cargo xtask site` in its repository \
             and pass --site-directory dist",
            site_directory.display()
        );
        let mut files = HashMap::new();
        for path in list_files(site_directory)? {
            let segments: Vec<_> =
                path.strip_prefix(site_directory)?.iter().map(|name| name.to_string_lossy()).collect();
            files.insert(segments.join("/"), path.clone());
        }
        for (index, directory) in run_directories.iter().enumerate() {
            let spec = read_optional(&directory.join(SPEC_FILE))?
                .with_context(|| format!("{} is not a run directory: it has no {SPEC_FILE}", directory.display()))?;
            SpecHeader::read(&spec).with_context(|| format!("in {}", directory.display()))?;
            for name in [SPEC_FILE, MANIFEST_FILE, RECORDS_FILE] {
                files.insert(format!("runs/{index}/{name}"), directory.join(name));
            }
        }
        Ok(Self(files))
    }

    fn open(&self, url_path: &str) -> Option<ResponseBox> {
        if let Some(path) = self.0.get(url_path) {
            return Some(Response::from_file(File::open(path).ok()?).boxed());
        }
        // An installed site omits the assets that the executable embeds.
        let (_, asset_path) = url_path.strip_prefix(BUILD_DIRECTORY_PREFIX)?.split_once('/')?;
        Some(Response::from_data(find_asset(asset_path)?).boxed())
    }

    fn create_response(&self, request: &Request) -> ResponseBox {
        if !names_loopback_host(request) {
            return Response::empty(403).boxed();
        }
        if !matches!(request.method(), Method::Get | Method::Head) {
            return Response::empty(405).boxed();
        }
        let mut url_path = request.url().split('?').next().unwrap_or_default().to_owned();
        if url_path.ends_with('/') {
            url_path.push_str("index.html");
        }
        let Some(response) = self.open(url_path.trim_start_matches('/')) else { return Response::empty(404).boxed() };
        let content_type = mime_guess::from_path(&url_path).first_or_octet_stream();
        response
            // The site reads Content-Length to show a download's progress.
            .with_chunked_threshold(usize::MAX)
            .with_header(create_header("Content-Type", content_type.as_ref()))
            .with_header(create_header("Cache-Control", "no-store"))
            .with_header(create_header("Cross-Origin-Resource-Policy", "same-origin"))
    }
}

fn create_header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).expect("the name and the value are ASCII")
}

/// A page whose own domain resolves to 127.0.0.1 could otherwise read the runs. Any port is accepted, for SSH tunnels.
fn names_loopback_host(request: &Request) -> bool {
    let host = request.headers().iter().find(|header| header.field.equiv("Host"));
    matches!(host.and_then(|header| header.value.as_str().split(':').next()), Some("localhost" | "127.0.0.1"))
}

pub struct SiteServer {
    files: SiteFiles,
    server: Server,
    port: u16,
}

impl SiteServer {
    pub fn bind(files: SiteFiles, port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .with_context(|| format!("cannot listen on port {port}: choose another --port"))?;
        let port = listener.local_addr()?.port();
        let server = Server::from_listener(listener, None).map_err(|error| anyhow!(error))?;
        Ok(Self { files, server, port })
    }

    pub fn get_port(&self) -> u16 {
        self.port
    }

    /// Answers each request on a thread of its own, so that a paused download blocks no other.
    pub fn serve(&self) {
        std::thread::scope(|scope| {
            for request in self.server.incoming_requests() {
                scope.spawn(|| {
                    let response = self.files.create_response(&request);
                    // An error means that the browser closed the connection.
                    let _ = request.respond(response);
                });
            }
        });
    }
}
