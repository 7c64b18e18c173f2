//! Looks up an address, shows its size, and downloads it on a second click.

use leptos::prelude::*;
use plyglass_remote::Download;
use plyglass_runs::ArtifactRef;
use plyglass_site_state::formatting::format_byte_count;

use crate::components::fields::{TextField, handle_submit};
use crate::components::messages::TaskStatus;
use crate::services::downloads::Downloader;
use crate::services::remote::{find_downloads, is_stored_by_reference};
use crate::task::Task;

#[component]
fn DownloadButton(downloader: Downloader, name: String, downloads: Vec<Download>) -> impl IntoView {
    let label = match downloads.iter().map(Download::get_size).sum() {
        0u64 => format!("Download {name}"),
        byte_count if downloads.iter().all(is_stored_by_reference) => {
            format!("Add {name} ({}, downloaded as far as a run needs)", format_byte_count(byte_count as f64))
        }
        byte_count => format!("Download {name} ({})", format_byte_count(byte_count as f64)),
    };
    view! {
        <button disabled=move || downloader.task.is_busy() on:click=move |_| downloader.start(downloads.clone())>
            {label}
        </button>
    }
}

/// A button for each of `downloads`, after one for all of them if there are several.
#[component]
fn DownloadButtons(downloader: Downloader, downloads: Vec<Download>) -> impl IntoView {
    let sweep_button = (downloads.len() > 1).then(|| {
        let name = format!("all {} checkpoints, for a sweep", downloads.len());
        view! { <DownloadButton downloader name downloads=downloads.clone() /> }
    });
    let buttons = downloads.into_iter().map(|download| {
        let name = download.artifact.name.clone();
        view! { <DownloadButton downloader name downloads=vec![download] /> }
    });
    view! {
        {sweep_button}
        {buttons.collect_view()}
    }
}

#[component]
pub fn AddressForm(
    label: &'static str,
    placeholder: &'static str,
    /// Published addresses, each with its label.
    suggestions: Vec<(&'static str, &'static str)>,
    downloader: Downloader,
    /// Set to what a download added.
    value: RwSignal<ArtifactRef>,
) -> impl IntoView {
    let address = RwSignal::new(String::new());
    let downloads = RwSignal::new(Vec::new());
    let lookup_task = Task::new();
    let look_up_address = move || {
        downloads.set(Vec::new());
        downloader.dismiss();
        lookup_task.run("Looking…", async move {
            downloads.set(find_downloads(downloader.kind, &address.get_untracked(), lookup_task).await?);
            Ok(())
        });
    };
    Effect::new(move || {
        if let Some(artifact) = downloader.completed.get() {
            value.set(artifact);
            downloads.set(Vec::new());
            downloader.dismiss();
        }
    });
    let discard_lookup = move |_| {
        lookup_task.cancel();
        downloads.set(Vec::new());
    };
    let cancel_tasks = move |_| {
        lookup_task.cancel();
        downloader.task.cancel();
    };
    let suggestion_buttons = suggestions.into_iter().map(|(suggestion, label)| {
        let look_up_suggestion = move |_| {
            address.set(suggestion.into());
            look_up_address();
        };
        view! {
            <button class="plain" on:click=look_up_suggestion>
                {label}
            </button>
        }
    });
    view! {
        <form class="row" on:submit=handle_submit(look_up_address) on:input=discard_lookup>
            <TextField label value=address placeholder />
            <button>"Look it up"</button>
        </form>
        <div class="row">
            <span class="quiet">"Published:"</span>
            {suggestion_buttons.collect_view()}
        </div>
        {move || view! { <DownloadButtons downloader downloads=downloads.get() /> }}
        <TaskStatus task=lookup_task />
        <TaskStatus task=downloader.task />
        <Show when=move || lookup_task.is_busy() || downloader.task.is_busy()>
            <button on:click=cancel_tasks>"Cancel"</button>
        </Show>
    }
}
