//! The site's own files, and files that the user saves.

use std::time::Duration;

use gloo::net::http::Request;
use leptos::prelude::*;
use plyglass_worker::NamedBlob;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, HtmlAnchorElement, RequestCache, Url};

use super::error::BrowserError;

/// How long the browser has to start saving a file.
const OBJECT_URL_LIFETIME: Duration = Duration::from_secs(60);

/// The URL of a file that the build put beside the page.
pub fn get_site_file_url(path: &str) -> String {
    let tag = document().query_selector("meta[name=plyglass-files]").ok().flatten();
    let directory = tag.and_then(|tag| tag.get_attribute("content")).expect("index.html has the plyglass-files tag");
    format!("{directory}/{path}")
}

/// Fetches `url` from the site's own server. `path` names the file in an error.
async fn fetch_own_blob(url: &str, path: &str, cache: RequestCache) -> Result<Blob, BrowserError> {
    let create_error = || BrowserError::SiteFileUnavailable { path: path.into() };
    let response = Request::get(url).cache(cache).send().await.map_err(|_| create_error())?;
    // Some hosts answer an unknown path with a page and status 200.
    let is_page = response.headers().get("content-type").is_some_and(|value| value.starts_with("text/html"));
    if !response.ok() || is_page {
        return Err(create_error());
    }
    Ok(JsFuture::from(web_sys::Response::from(response).blob()?).await.map_err(|_| create_error())?.unchecked_into())
}

pub async fn fetch_site_file(path: &str) -> Result<NamedBlob, BrowserError> {
    let blob = fetch_own_blob(&get_site_file_url(path), path, RequestCache::Default).await?;
    Ok(NamedBlob { name: path.rsplit('/').next().unwrap_or(path).into(), blob })
}

/// The current text of a file that may change, at a `url` relative to the page.
pub async fn fetch_text(url: &str) -> Result<String, BrowserError> {
    read_text(&fetch_own_blob(url, url, RequestCache::NoCache).await?).await
}

/// Saves `file` as a download.
pub fn save_file(file: &NamedBlob) {
    let anchor: HtmlAnchorElement = document().create_element("a").expect("`a` is a valid tag").unchecked_into();
    let url = Url::create_object_url_with_blob(&file.blob).expect("any blob can have an object URL");
    anchor.set_href(&url);
    anchor.set_download(&file.name);
    anchor.click();
    set_timeout(move || drop(Url::revoke_object_url(&url)), OBJECT_URL_LIFETIME);
}

pub async fn read_text(blob: &Blob) -> Result<String, BrowserError> {
    Ok(JsFuture::from(blob.text()).await?.as_string().unwrap_or_default())
}
