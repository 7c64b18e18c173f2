//! The list of runs, and importing.

mod import;
mod run_list;
mod served;

use leptos::prelude::*;
use leptos::task::spawn_local;

use self::import::{ImportRunCard, ScoreTracesCard};
use self::run_list::RunList;
use self::served::ExampleCards;
pub use self::served::{ExampleRunPage, ServedRunsPage};
use crate::state::{AppState, use_app_state};

#[component]
pub fn RunsPage() -> impl IntoView {
    let AppState { runs, storage, .. } = use_app_state();
    spawn_local(runs.refresh());
    view! {
        <div class="stack column">
            <h1>"Results"</h1>
            <div class="card stack">
                <RunList />
                <Show when=move || storage.is_evictable.get()>
                    <p class="quiet">
                        "This browser did not grant persistent storage, so it may delete runs when disk space is low. Export those that you need."
                    </p>
                </Show>
            </div>
            <ExampleCards />
            <h2 class="section-title">"Results from elsewhere"</h2>
            <ImportRunCard />
            <ScoreTracesCard />
        </div>
    }
}
