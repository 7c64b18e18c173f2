//! A saved run of chat models.

use leptos::prelude::*;
use plyglass_eval::chat::Question;
use plyglass_report::chat::{create_chart, create_leaderboard, to_csv};
use plyglass_report::conditions::describe_chat_run;
use plyglass_runs::{ChatSpec, Run, SpendingCap};
use plyglass_site_state::route::Route;

use super::chat_answers::AnswerGrid;
use super::exports::Export;
use super::header::RunHeader;
use crate::browser::address::navigate;
use crate::components::fields::{NumberField, SecretField};
use crate::components::figures::{ChartFigure, ExclusionList, PropertyList};
use crate::components::tables::ReportTable;
use crate::execution::handle::RunHandle;
use crate::execution::lifecycle::create_run;
use crate::state::use_app_state;
use crate::task::Task;

/// The key and the cap that a resume uses. They are shown only while the run can be resumed.
#[component]
fn ResumeFields(handle: RunHandle<ChatSpec>) -> impl IntoView {
    let executor = use_app_state().executor;
    let run = handle.run;
    let endpoint = StoredValue::new(run.read_untracked().spec.endpoint.clone());
    let can_resume = move || !handle.is_running() && !run.read().remaining().is_empty();
    let stored_cap =
        Memo::new(move |_| run.read().manifest.spending_cap.map(|cap| cap.to_string()).unwrap_or_default());
    let requested_cap = RwSignal::new(None::<SpendingCap>);
    Effect::new(move || executor.write_value().requested_cap = handle.id().zip(requested_cap.get()));
    on_cleanup(move || executor.write_value().requested_cap = None);
    view! {
        <Show when=can_resume>
            <div class="card stack">
                <p>{format!("Resuming asks {}.", endpoint.get_value())}</p>
                <div class="row">
                    <SecretField label="Key" endpoint=endpoint.get_value() />
                    {move || {
                        view! {
                            <NumberField label="Spending cap, $" value=requested_cap placeholder=stored_cap.get() />
                        }
                    }}
                </div>
            </div>
        </Show>
    }
}

/// Shown only for chess puzzles.
#[component]
fn SaveAsTacticsButton(run: RwSignal<Run<ChatSpec>>) -> impl IntoView {
    let app = use_app_state();
    let task = Task::new();
    let is_chess =
        move || run.read().records().next().is_some_and(|record| matches!(record.question, Question::Chess(_)));
    let save_runs = move |_| {
        task.run("Saving…", async move {
            for tactics_run in run.with_untracked(Run::to_tactics_run) {
                create_run(app, tactics_run).await;
            }
            navigate(&Route::Runs);
            Ok(())
        });
    };
    view! {
        <Show when=is_chess>
            <button class="plain" on:click=save_runs>
                "Save each model as a tactics run, to compare with any other"
            </button>
        </Show>
    }
}

#[component]
pub fn ChatRun(handle: RunHandle<ChatSpec>) -> impl IntoView {
    let run = handle.run;
    let manifest = run.read_untracked().manifest.clone();
    let conditions = Memo::new(move |_| describe_chat_run(&run.read()));
    let chart = Signal::derive(move || run.with(create_chart));
    let create_link = Run::<ChatSpec>::to_link;
    let exports = vec![Export::text("CSV", "csv", to_csv)];
    view! {
        <RunHeader handle create_link exports />
        <ResumeFields handle />
        <div class="card stack">
            {move || view! { <ReportTable label="Leaderboard" table=create_leaderboard(&run.read()) /> }}
            <PropertyList properties=conditions /> <ChartFigure chart conditions /> <SaveAsTacticsButton run />
        </div>
        <ExclusionList manifest />
        <AnswerGrid run />
    }
}
