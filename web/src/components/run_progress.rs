//! A run's progress, with the buttons that pause, resume and cancel it.

use leptos::prelude::*;
use leptos::task::spawn_local;
use plyglass_site_state::formatting::format_duration;
use plyglass_site_state::route::Route;

use super::messages::ErrorMessage;
use crate::browser::address::navigate;
use crate::browser::dialogs::confirm;
use crate::browser::system::get_time_seconds;
use crate::execution::handle::{Baseline, RunExecutor, RunHandle, RunStatus};
use crate::services::runs::store::RunStore;
use crate::state::use_app_state;

/// Deletes the run `id` if the user confirms, and returns whether they did.
pub fn confirm_and_delete_run(runs: RunStore, id: String) -> bool {
    let name = runs.find_entry_untracked(&id).map(|entry| entry.name).unwrap_or_default();
    let is_confirmed = confirm(&format!("Delete “{name}” and all its results?"));
    if is_confirmed {
        spawn_local(runs.delete(id));
    }
    is_confirmed
}

fn format_activity(status: &RunStatus, (done_count, unit_count): (usize, usize), is_running_elsewhere: bool) -> String {
    match *status {
        RunStatus::Running(Some(Baseline { time_seconds, record_count })) if done_count > record_count => {
            let seconds_per_unit = (get_time_seconds() - time_seconds) / (done_count - record_count) as f64;
            format!("about {} left", format_duration(seconds_per_unit * (unit_count - done_count) as f64))
        }
        RunStatus::Running(_) => "starting".into(),
        RunStatus::Deleted => "deleted".into(),
        _ if is_running_elsewhere => "running in another tab".into(),
        RunStatus::Idle | RunStatus::Locked => "paused".into(),
        RunStatus::Failed(_) => "stopped".into(),
    }
}

fn format_error(status: &RunStatus, is_running_elsewhere: bool) -> Option<String> {
    match status {
        RunStatus::Failed(error) => Some(error.to_string()),
        RunStatus::Locked if is_running_elsewhere => {
            Some("this run is going on in another tab: pause it there first".into())
        }
        RunStatus::Deleted => {
            Some("this run was deleted. What this page shows can be exported until you leave it".into())
        }
        _ => None,
    }
}

#[component]
pub fn RunProgress<S: RunExecutor>(handle: RunHandle<S>) -> impl IntoView {
    let progress = Memo::new(move |_| handle.run.read().count_progress());
    let is_saving = Memo::new(move |_| handle.is_saving());
    let on_toggle = Callback::new(move |()| if handle.is_running() { handle.pause() } else { handle.resume() });
    view! {
        <ProgressRow run_id=handle.id() unit_name=S::UNIT_NAME progress is_saving status=handle.status on_toggle />
        {move || handle.notice.get().map(|notice| view! { <p class="notice">{notice}</p> })}
        <RunError run_id=handle.id() status=handle.status />
    }
}

#[component]
fn RunError(run_id: Option<String>, status: RwSignal<RunStatus>) -> impl IntoView {
    let runs = use_app_state().runs;
    let message = Memo::new(move |_| {
        format_error(&status.read(), run_id.as_ref().is_some_and(|id| runs.is_running_elsewhere(id)))
    });
    move || message.get().map(|message| view! { <ErrorMessage message /> })
}

#[component]
fn ProgressRow(
    run_id: Option<String>,
    unit_name: &'static str,
    /// How many units are done, and of how many.
    progress: Memo<(usize, usize)>,
    is_saving: Memo<bool>,
    status: RwSignal<RunStatus>,
    /// Pauses or resumes the run.
    on_toggle: Callback<()>,
) -> impl IntoView {
    let runs = use_app_state().runs;
    let is_saved = run_id.is_some();
    let run_id = StoredValue::new(run_id);
    let is_finished = move || progress.get().0 == progress.get().1;
    let format_progress = move || {
        let (done_count, unit_count) = progress.get();
        if is_finished() {
            let activity = if is_saving.get() { "Saving" } else { "Finished" };
            return format!("{activity}: {unit_count} {unit_name}");
        }
        let is_running_elsewhere = run_id.read_value().as_ref().is_some_and(|id| runs.is_running_elsewhere(id));
        let activity = format_activity(&status.read(), progress.get(), is_running_elsewhere);
        format!("{done_count} of {unit_count} {unit_name}, {activity}")
    };
    let cancel_run = move |_| {
        if run_id.get_value().is_some_and(|id| confirm_and_delete_run(runs, id)) {
            navigate(&Route::Runs);
        }
    };
    view! {
        <div class="row progress">
            <span role="status" aria-live="off">
                {format_progress}
            </span>
            <Show when=move || !is_finished() && !matches!(status.get(), RunStatus::Deleted)>
                <progress aria-label="Progress" max=move || progress.get().1 value=move || progress.get().0 />
                <button on:click=move |_| {
                    on_toggle.run(())
                }>{move || if matches!(status.get(), RunStatus::Running(_)) { "Pause" } else { "Resume" }}</button>
                {is_saved.then(|| view! { <button on:click=cancel_run>"Cancel"</button> })}
            </Show>
        </div>
    }
}
