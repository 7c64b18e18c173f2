//! Opening the runs that the site's own server has: those of `plyglass view`, and the examples.

use leptos::prelude::*;
use plyglass_site_state::route::Route;

use crate::browser::address::redirect;
use crate::browser::files::get_site_file_url;
use crate::components::messages::{ErrorMessage, TaskStatus};
use crate::execution::served_runs::RunImporter;
use crate::state::use_app_state;
use crate::task::Task;

/// Each example's directory in `assets/gallery`, its title and its description.
const EXAMPLES: [(&str, &str, &str); 3] = [
    ("puzzles", "Rated puzzles", "The default model's score by rating, with its answer to each puzzle."),
    ("sweep", "A training curve", "Three checkpoints of one model, scored on the same puzzles."),
    ("match", "Games against Sunfish", "The default model plays a small engine. Step through any game."),
];

/// Goes on to the run, or to the list if there are several. A run that fails does not stop the others.
#[component]
fn OpenDirectories(directory_urls: Vec<String>) -> impl IntoView {
    let app = use_app_state();
    let task = Task::new();
    let failures = RwSignal::new(Vec::new());
    task.run("Opening…", async move {
        let mut importer = RunImporter::new(app).await;
        let mut ids = Vec::new();
        for (number, url) in (1..).zip(&directory_urls) {
            let count = directory_urls.len();
            task.report_progress(format!("Opening run {number} of {count}…"));
            match importer.import(url).await {
                Ok(id) => ids.push(id),
                Err(error) => failures.write().push(format!("Run {number} of {count}: {error}")),
            }
        }
        if failures.read_untracked().is_empty() {
            redirect(&<[String; 1]>::try_from(ids).map_or(Route::Runs, |[id]| Route::Run { id }));
        }
        Ok(())
    });
    view! {
        <div class="stack column">
            <h1>"Results"</h1>
            <TaskStatus task />
            <Show when=move || !failures.read().is_empty()>
                <a href=Route::Runs.to_href()>"See the runs in this browser"</a>
            </Show>
            {move || failures.get().into_iter().map(|message| view! { <ErrorMessage message /> }).collect_view()}
        </div>
    }
}

#[component]
pub fn ServedRunsPage(count: usize) -> impl IntoView {
    let directory_urls = (0..count).map(|index| format!("runs/{index}")).collect();
    view! { <OpenDirectories directory_urls /> }
}

#[component]
pub fn ExampleRunPage(name: String) -> impl IntoView {
    if EXAMPLES.iter().all(|&(known, ..)| known != name) {
        return view! { <ErrorMessage message="there is no such example" /> }.into_any();
    }
    view! { <OpenDirectories directory_urls=vec![get_site_file_url(&format!("gallery/{name}"))] /> }.into_any()
}

#[component]
pub fn ExampleCards() -> impl IntoView {
    let cards = EXAMPLES.map(|(name, title, description)| {
        let href = Route::ExampleRun { name: name.into() }.to_href();
        view! {
            <article class="card stack">
                <h3>{title}</h3>
                <p class="quiet">{description}</p>
                <div>
                    <a class="button" href=href aria-label=format!("Open the example: {title}")>
                        "Open the example"
                    </a>
                </div>
            </article>
        }
    });
    view! {
        <h2 class="section-title">"Examples"</h2>
        <div class="gallery">{cards.collect_view()}</div>
    }
}
