//! The buttons that save a run as files.

use leptos::prelude::*;
use plyglass_report::{Document, list_files};
use plyglass_runs::{Run, sanitize_file_name};
use plyglass_worker::NamedBlob;
use plyglass_worker::requests::{WriteParquet, Zip};

use crate::browser::files::save_file;
use crate::browser::worker::send_file_request;
use crate::components::export_menu::{ExportMenu, MenuButton};
use crate::error::AppError;
use crate::execution::handle::{RunExecutor, RunHandle};
use crate::task::Task;

#[derive(Clone, Copy, PartialEq)]
enum ExportFormat {
    Text {
        extension: &'static str,
    },
    /// Converted from lines of JSON.
    Parquet,
}

impl ExportFormat {
    async fn create_file(self, stem: &str, text: String) -> Result<NamedBlob, AppError> {
        Ok(match self {
            Self::Text { extension } => NamedBlob::new(format!("{stem}.{extension}"), text.as_bytes()),
            Self::Parquet => send_file_request(WriteParquet { name: format!("{stem}.parquet"), rows: text }).await?,
        })
    }
}

pub struct Export<S: RunExecutor> {
    label: &'static str,
    format: ExportFormat,
    write_text: fn(&Run<S>) -> String,
}

impl<S: RunExecutor> Export<S> {
    pub fn text(label: &'static str, extension: &'static str, write_text: fn(&Run<S>) -> String) -> Self {
        Self { label, format: ExportFormat::Text { extension }, write_text }
    }

    /// The run's zip then has a Parquet file too.
    pub fn parquet(write_jsonl: fn(&Run<S>) -> String) -> Self {
        Self { label: "Parquet", format: ExportFormat::Parquet, write_text: write_jsonl }
    }
}

/// A menu of the run's reports, its zip and each of `exports`.
#[component]
pub fn RunExportMenu<S: RunExecutor>(
    handle: RunHandle<S>,
    exports: Vec<Export<S>>,
    run_name: Memo<String>,
    url: Signal<Option<String>>,
    task: Task,
) -> impl IntoView {
    let run = handle.run;
    let get_stem = move || sanitize_file_name(&run_name.get_untracked());
    let write_jsonl =
        exports.iter().find(|export| export.format == ExportFormat::Parquet).map(|export| export.write_text);
    let save_zip = move || {
        task.run("Packing…", async move {
            let texts = list_files(&run.read_untracked());
            let mut files: Vec<_> = texts.iter().map(|(name, text)| NamedBlob::new(name, text.as_bytes())).collect();
            if let Some(write_jsonl) = write_jsonl {
                files.push(ExportFormat::Parquet.create_file("traces", run.with_untracked(write_jsonl)).await?);
            }
            save_file(&send_file_request(Zip { name: format!("{}.zip", get_stem()), files }).await?);
            Ok(())
        });
    };
    let buttons = exports.into_iter().map(move |Export { label, format, write_text }| {
        let save_export = move || {
            task.run("Writing…", async move {
                save_file(&format.create_file(&get_stem(), run.with_untracked(write_text)).await?);
                Ok(())
            });
        };
        view! { <MenuButton label on_click=save_export /> }
    });
    let document =
        Signal::derive(move || Document { title: run_name.get_untracked(), ..run.with_untracked(S::create_document) });
    view! {
        <ExportMenu document url task>
            <MenuButton label="Zip" on_click=save_zip />
            {buttons.collect_view()}
        </ExportMenu>
    }
}
