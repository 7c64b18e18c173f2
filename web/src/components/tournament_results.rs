//! A tournament's ratings, and the games of one of its matches.

use leptos::prelude::*;
use plyglass_report::Reported;
use plyglass_report::tournament::list_match_labels;
use plyglass_runs::{Run, TournamentSpec};

use super::document::DocumentView;
use super::fields::{SelectField, create_options};
use super::match_games::MatchGames;
use crate::execution::handle::RunHandle;
use crate::state::use_app_state;

#[component]
fn MatchDetail(tournament: RwSignal<Run<TournamentSpec>>, match_index: usize) -> impl IntoView {
    let handle = RunHandle::new(use_app_state(), None, tournament.read_untracked().part(match_index));
    Effect::new(move || handle.run.set(tournament.read().part(match_index)));
    let has_games = Memo::new(move |_| handle.run.read().records().len() > 0);
    view! {
        <Show
            when=move || has_games.get()
            fallback=|| view! { <p class="quiet">"This match has no finished game yet."</p> }
        >
            <MatchGames handle />
        </Show>
    }
}

#[component]
pub fn TournamentResults(run: RwSignal<Run<TournamentSpec>>) -> impl IntoView {
    let labels = list_match_labels(&run.read_untracked().spec).into_iter().enumerate();
    let options =
        create_options([(None, "none".into())].into_iter().chain(labels.map(|(index, label)| (Some(index), label))));
    let selected_index = RwSignal::new(None);
    let document = Memo::new(move |_| TournamentSpec::create_document(&run.read()));
    view! {
        <DocumentView document />
        <div class="card">
            <SelectField label="Look inside a match" value=selected_index options />
        </div>
        {move || selected_index.get().map(|match_index| view! { <MatchDetail tournament=run match_index /> })}
    }
}
