//! The table of saved runs.

use leptos::prelude::*;
use plyglass_runs::{Spec, TacticsSpec};
use plyglass_site_state::route::Route;

use crate::browser::address::navigate;
use crate::browser::system::format_timestamp;
use crate::components::fields::apply_checkbox;
use crate::components::run_progress::confirm_and_delete_run;
use crate::components::tables::{ScrollTable, TableHeader};
use crate::services::runs::store::{RunEntry, RunStore};
use crate::state::use_app_state;

fn format_state(runs: RunStore, entry: &RunEntry) -> String {
    if entry.is_damaged {
        return "its stored entry is damaged".into();
    }
    if entry.is_finished() {
        return "finished".into();
    }
    let activity = if runs.running_ids.read().contains(&entry.id) {
        ", running"
    } else if runs.is_running_elsewhere(&entry.id) {
        ", running in another tab"
    } else {
        ""
    };
    let (done_count, unit_count) = entry.progress;
    format!("{done_count} of {unit_count}{activity}")
}

#[component]
fn RunRow(initial_entry: RunEntry, selected_ids: RwSignal<Vec<String>>) -> impl IntoView {
    let runs = use_app_state().runs;
    let RunEntry { id, evaluation, created, is_damaged, .. } = initial_entry;
    let href = Route::Run { id: id.clone() }.to_href();
    let id = StoredValue::new(id);
    let entry = Memo::new(move |_| runs.find_entry(&id.read_value()));
    let get_name = move || {
        entry.get().map(|entry| entry.name).filter(|name| !name.trim().is_empty()).unwrap_or("Unnamed run".into())
    };
    let toggle_selection = move |event| apply_checkbox(&event, &mut selected_ids.write(), id.get_value());
    let compare_checkbox = (evaluation == TacticsSpec::EVALUATION).then(|| {
        view! { <input type="checkbox" aria-label=move || format!("Compare {}", get_name()) on:change=toggle_selection /> }
    });
    let delete_run = move |_| {
        confirm_and_delete_run(runs, id.get_value());
    };
    view! {
        <tr>
            <th scope="row">
                <a href=href>{get_name}</a>
            </th>
            <td>{move || entry.get().map(|entry| entry.summary)}</td>
            <td>{move || entry.get().map(|entry| format_state(runs, &entry))}</td>
            <td>{(!is_damaged).then(|| format_timestamp(created))}</td>
            <td>{compare_checkbox}</td>
            <td>
                <button class="plain" on:click=delete_run>
                    "Delete"
                </button>
            </td>
        </tr>
    }
}

#[component]
fn RunTable() -> impl IntoView {
    let runs = use_app_state().runs;
    let selected_ids = RwSignal::new(Vec::<String>::new());
    Effect::new(move || {
        runs.entries.track();
        selected_ids.write().retain(|id| runs.find_entry_untracked(id).is_some());
    });
    let compare_runs = move |_| {
        if let Ok([first_id, second_id]) = <[String; 2]>::try_from(selected_ids.get()) {
            navigate(&Route::Compare { first_id, second_id });
        }
    };
    view! {
        <ScrollTable label="Runs">
            <TableHeader columns=["Run", "Result", "State", "Started", "Compare", "Delete"] />
            <tbody>
                <For each=move || runs.entries.get().unwrap_or_default() key=|entry| entry.id.clone() let:initial_entry>
                    <RunRow initial_entry selected_ids />
                </For>
            </tbody>
        </ScrollTable>
        <div class="row">
            <button disabled=move || selected_ids.read().len() != 2 on:click=compare_runs>
                "Compare the two ticked"
            </button>
        </div>
    }
}

#[component]
pub fn RunList() -> impl IntoView {
    let runs = use_app_state().runs;
    let is_empty = move || runs.read_error.read().is_none() && runs.entries.read().as_ref().is_some_and(Vec::is_empty);
    view! {
        <Show when=is_empty fallback=RunTable>
            <p>
                "Nothing yet. Your runs will be kept here, in this browser. Open an example below, or "
                <a href=Route::Evaluate.to_href()>"evaluate a model"</a>"."
            </p>
        </Show>
    }
}
