//! Messages about storage, downloads and redirects, which are shown above any page.

use leptos::prelude::*;
use plyglass_site_state::route::Route;

use crate::browser::dialogs::warn_before_unload;
use crate::components::messages::TaskStatus;
use crate::services::downloads::Downloader;
use crate::state::{AppState, use_app_state};

#[component]
pub fn RedirectNotice() -> impl IntoView {
    let AppState { router, redirect_notice, .. } = use_app_state();
    move || {
        let (_, text) = redirect_notice.get().filter(|(route, _)| *route == *router.route().read())?;
        Some(view! {
            <p class="notice" role="status">
                {text}
            </p>
        })
    }
}

#[component]
pub fn StorageWarning() -> impl IntoView {
    let AppState { storage, library, runs, .. } = use_app_state();
    // The effect's result holds the listener.
    Effect::new(move |_: Option<Option<_>>| storage.has_unsaved_data.get().then(warn_before_unload));
    move || {
        let read_errors = [("saved runs", runs.read_error), ("kept models and puzzles", library.store.read_error)];
        let mut sentences: Vec<_> = read_errors
            .into_iter()
            .filter_map(|(contents, error)| Some(format!("The {contents} could not be read: {}.", error.get()?)))
            .collect();
        if storage.has_unsaved_data.get() {
            sentences.push("The browser's storage is full or forbidden, so nothing new is saved.".into());
            sentences.push("Export what you need before you close this tab.".into());
        } else if !sentences.is_empty() {
            sentences.push("Nothing was changed. Reload the page to try again.".into());
        }
        (!sentences.is_empty()).then(|| {
            view! {
                <p class="notice" role="alert">
                    {sentences.join(" ")}
                </p>
            }
        })
    }
}

#[component]
fn DownloadBanner(downloader: Downloader) -> impl IntoView {
    let Downloader { task, completed, .. } = downloader;
    let is_finished = move || completed.read().is_some() || task.error.read().is_some();
    let format_completion =
        move || completed.get().map(|artifact| format!("{} is downloaded, and kept in this browser.", artifact.name));
    let close_banner = move |_| {
        task.cancel();
        downloader.dismiss();
    };
    view! {
        <Show when=move || task.is_busy() || is_finished()>
            <section class="card row" aria-label="Download">
                <TaskStatus task />
                {move || format_completion().map(|text| view! { <p role="status">{text}</p> })}
                <button class="plain" on:click=close_banner>
                    {move || if is_finished() { "Dismiss" } else { "Cancel the download" }}
                </button>
            </section>
        </Show>
    }
}

/// The Models page shows its downloads itself.
#[component]
pub fn DownloadBanners() -> impl IntoView {
    let AppState { router, downloads, .. } = use_app_state();
    let route = router.route();
    view! {
        <Show when=move || *route.read() != Route::Models>
            <DownloadBanner downloader=downloads.models />
            <DownloadBanner downloader=downloads.puzzles />
        </Show>
    }
}
