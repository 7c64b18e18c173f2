//! A model's speed on this device's CPU and on its WebGPU adapter.

mod steps;

use leptos::html::Textarea;
use leptos::prelude::*;
use plyglass_report::Document;
use plyglass_report::export::Format;
use plyglass_site_state::benchmark::BenchmarkReport;
use plyglass_site_state::library::ArtifactKind;
use plyglass_worker::requests::ExportDocument;

use self::steps::run_benchmark;
use crate::browser::files::read_text;
use crate::browser::form_memory::remember_field;
use crate::browser::worker::send_file_request;
use crate::components::copy_button::CopyButton;
use crate::components::document::DocumentView;
use crate::components::messages::TaskStatus;
use crate::components::pickers::{ArtifactSelect, reset_when_removed};
use crate::error::AppError;
use crate::services::host::BrowserHost;
use crate::state::use_app_state;
use crate::task::Task;

/// The files worker has the writer, which keeps it out of the page's download.
async fn format_markdown(document: Document) -> Result<String, AppError> {
    let request = ExportDocument { name: "benchmark.md".into(), document, request: Format::Markdown.into() };
    Ok(read_text(&send_file_request(request).await?.blob).await?)
}

#[component]
fn ReportCard(#[prop(into)] markdown: Signal<String>) -> impl IntoView {
    let textarea = NodeRef::<Textarea>::new();
    let select_text = move || {
        if let Some(textarea) = textarea.get_untracked() {
            textarea.select();
        }
    };
    view! {
        <section class="card stack">
            <h2>"Report"</h2>
            <textarea node_ref=textarea readonly rows="8" aria-label="Report in Markdown" prop:value=markdown />
            <div class="row">
                <CopyButton label="Copy report" text=markdown select_text />
            </div>
        </section>
    }
}

#[component]
pub fn BenchmarkPage() -> impl IntoView {
    let host = BrowserHost::new(use_app_state().library);
    let model = remember_field("model", ArtifactKind::Model.get_default());
    reset_when_removed(ArtifactKind::Model, model);
    let task = Task::new();
    let document = RwSignal::new(Document::default());
    let markdown = RwSignal::new(String::new());
    let clear_results = move || {
        task.cancel();
        document.set(Document::default());
        markdown.set(String::new());
    };
    Effect::new(move || {
        model.track();
        clear_results();
    });
    let start_or_cancel = move |_| {
        if task.is_busy() {
            return task.cancel();
        }
        clear_results();
        let model = model.get();
        task.run("Loading the model on the CPU…", async move {
            let show_report = |report: &BenchmarkReport| document.set(report.create_document());
            run_benchmark(host, &model, task, &show_report).await?;
            markdown.set(format_markdown(document.get_untracked()).await?);
            Ok(())
        });
    };
    view! {
        <div class="benchmark stack column wide">
            <h1>"Benchmark"</h1>
            <p>
                "See how fast a model runs in this browser, on the CPU and on the graphics card (WebGPU). "
                "Its runs then take the faster of the two. Nothing is uploaded."
            </p>
            <div class="card stack">
                <div class="row">
                    <ArtifactSelect label="Model" kind=ArtifactKind::Model value=model />
                    <button class:primary=move || !task.is_busy() on:click=start_or_cancel>
                        {move || if task.is_busy() { "Cancel" } else { "Measure this device" }}
                    </button>
                </div>
                <p class="quiet">"Keep this tab in front, and pause other runs while it measures."</p>
                <TaskStatus task />
            </div>
            <DocumentView document />
            <Show when=move || !markdown.read().is_empty()>
                <ReportCard markdown />
            </Show>
        </div>
    }
}
