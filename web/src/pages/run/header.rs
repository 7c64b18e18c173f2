//! What every kind of run has: a name, progress, a link and exports.

use leptos::prelude::*;
use plyglass_runs::{LinkError, ResultLink, Run};
use web_sys::HtmlInputElement;

use super::exports::{Export, RunExportMenu};
use crate::browser::address::get_site_url;
use crate::components::messages::TaskStatus;
use crate::components::result_url::ResultUrl;
use crate::components::run_progress::RunProgress;
use crate::execution::handle::{RunExecutor, RunHandle};
use crate::state::use_app_state;
use crate::task::Task;

/// The run's name, which is edited in place.
#[component]
fn RunTitle(
    run_id: String,
    name: Memo<String>,
    /// Replaces a blank name.
    default_name: String,
) -> impl IntoView {
    let runs = use_app_state().runs;
    let rename_run = move |event| {
        let input = event_target::<HtmlInputElement>(&event);
        if input.value().trim().is_empty() {
            input.set_value(&default_name);
        }
        runs.rename(run_id.clone(), input.value());
    };
    view! {
        <h1>
            <span class="unseen">{name}</span>
            <input class="title" aria-label="Name of the run" maxlength=200 prop:value=name on:change=rename_run />
        </h1>
    }
}

#[component]
pub fn RunHeader<S, CreateLink>(
    handle: RunHandle<S>,
    /// Called only while the run is not running.
    create_link: CreateLink,
    exports: Vec<Export<S>>,
) -> impl IntoView
where
    S: RunExecutor,
    CreateLink: Fn(&Run<S>) -> Result<ResultLink, LinkError> + Send + Sync + 'static,
{
    let runs = use_app_state().runs;
    let task = Task::new();
    let get_id = move || handle.id().unwrap_or_default();
    let format_default_name = move || handle.run.read_untracked().spec.format_title();
    // A deleted run keeps its last name.
    let name = Memo::new(move |previous: Option<&String>| {
        let stored = runs.find_entry(&get_id()).map(|entry| entry.name).filter(|name| !name.trim().is_empty());
        stored.or(previous.cloned()).unwrap_or_else(format_default_name)
    });
    let url = Memo::new(move |_| {
        if handle.is_running() {
            return Err(LinkError::Unfinished);
        }
        create_link(&handle.run.read())?.to_url(&get_site_url())
    });
    view! {
        <RunTitle run_id=get_id() name default_name=format_default_name() />
        <RunProgress handle />
        <div class="row">
            <ResultUrl url />
            <RunExportMenu handle exports run_name=name url=Signal::derive(move || url.get().ok()) task />
        </div>
        <TaskStatus task />
    }
}
