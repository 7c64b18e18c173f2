//! A target for files or a directory, dropped or picked.

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use leptos::ev::{DragEvent, Event};
use leptos::prelude::*;
use plyglass_worker::NamedBlob;
use web_sys::HtmlInputElement;

use super::messages::TaskStatus;
use crate::browser::dropped::{read_drop, read_file_list};
use crate::error::AppError;
use crate::task::Task;

pub type FileHandler = Callback<Vec<NamedBlob>, LocalBoxFuture<'static, Result<(), AppError>>>;

pub fn create_file_handler<Fut>(handler: impl Fn(Vec<NamedBlob>) -> Fut + Send + Sync + 'static) -> FileHandler
where
    Fut: Future<Output = Result<(), AppError>> + 'static,
{
    Callback::new(move |files| handler(files).boxed_local())
}

#[component]
pub fn DropZone(
    /// What the files are for, as screen readers announce it.
    label: &'static str,
    hint: &'static str,
    /// Its progress and its error are shown below the zone.
    on_files: FileHandler,
) -> impl IntoView {
    let task = Task::new();
    let is_hovered = RwSignal::new(false);
    let on_change = move |event: Event| {
        let input = event_target::<HtmlInputElement>(&event);
        let files = input.files().map(|list| read_file_list(&list)).unwrap_or_default();
        input.set_value("");
        if !files.is_empty() {
            task.run("Reading…", on_files.run(files));
        }
    };
    let on_drop = move |event: DragEvent| {
        is_hovered.set(false);
        if let Some(files) = event.data_transfer().map(|transfer| read_drop(&transfer)) {
            task.run("Reading…", async move { on_files.run(files.await?).await });
        }
    };
    // Leptos has no typed attribute for `webkitdirectory`.
    let directory_input = view! { <input type="file" aria-label=format!("{label}: directory") on:change=on_change /> };
    view! {
        <div
            class="drop"
            class:over=is_hovered
            on:dragover=move |_| is_hovered.set(true)
            on:dragleave=move |_| is_hovered.set(false)
            on:drop=on_drop
        >
            <span class="quiet">{hint}</span>
            <div class="drop-buttons">
                <label class="button">
                    "Files…"<input type="file" multiple aria-label=format!("{label}: files") on:change=on_change />
                </label>
                <label class="button">"Directory…"{directory_input.attr("webkitdirectory", "")}</label>
            </div>
        </div>
        <TaskStatus task />
    }
}
