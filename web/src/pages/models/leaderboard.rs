//! The bundled models' measured results.

use leptos::prelude::*;
use plyglass_report::leaderboard::{Entry, Leaderboard, create_leaderboards};

use crate::browser::files::{fetch_site_file, read_text};
use crate::components::loader::Loader;
use crate::components::term::{Term, TextWithTerms};

#[component]
fn EntryRow(entry: Entry, column_count: usize) -> impl IntoView {
    let cells = (0..column_count).map(|index| {
        let (value, interval) = entry.cells.get(index).cloned().unwrap_or_default().format_parts();
        view! { <td>{value}<small>{interval}</small></td> }
    });
    let cells = cells.collect_view();
    let link_label = format!("Verify {}", entry.name);
    view! {
        <tr>
            <th scope="row">
                <Term text=entry.name />
                <a href=entry.link aria-label=link_label>
                    "Verify"
                </a>
            </th>
            {cells}
        </tr>
    }
}

#[component]
fn LeaderboardCard(leaderboard: Leaderboard) -> impl IntoView {
    let Leaderboard { title, description, columns, entries } = leaderboard;
    let column_count = columns.len();
    let header_cells = columns.into_iter().map(|text| {
        view! {
            <th scope="col">
                <Term text />
            </th>
        }
    });
    let rows = entries.into_iter().map(|entry| view! { <EntryRow entry column_count /> });
    let label = title.clone();
    view! {
        <section class="card stack leaderboard">
            <div>
                <h3>{title}</h3>
                <p class="quiet">
                    <TextWithTerms text=description />
                </p>
            </div>
            <div class="scroll" role="region" aria-label=label tabindex="0">
                <table>
                    <thead>
                        <tr>
                            <th scope="col">"Model"</th>
                            {header_cells.collect_view()}
                        </tr>
                    </thead>
                    <tbody>{rows.collect_view()}</tbody>
                </table>
            </div>
        </section>
    }
}

#[component]
pub fn Leaderboards() -> impl IntoView {
    let future = async {
        let file = fetch_site_file("gallery/leaderboard.txt").await?;
        Ok(create_leaderboards(&read_text(&file.blob).await?)?)
    };
    let render = |leaderboards: Vec<Leaderboard>| {
        leaderboards.into_iter().map(|leaderboard| view! { <LeaderboardCard leaderboard /> }).collect_view()
    };
    view! {
        <h2 class="section-title">"Leaderboard"</h2>
        <p>
            "In percent, with 95% " <Term text="intervals" /> ". Verify reruns a row on your device. "
            "Only the default model was trained on puzzles, so this does not rank architectures."
        </p>
        <div class="split leaderboards">
            <Loader future render />
        </div>
    }
}
