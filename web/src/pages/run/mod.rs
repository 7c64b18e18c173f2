//! A saved run of any kind.

mod chat;
mod chat_answers;
mod exports;
mod header;
mod suite;
mod sweep;
mod tactics;
mod whole_games;

use leptos::prelude::*;
use plyglass_report::matches::to_pgn;
use plyglass_report::tournament;
use plyglass_runs::{ChatSpec, MatchSpec, Run, SuiteSpec, SweepSpec, TacticsSpec, TournamentSpec, WholeGameSpec};

use self::chat::ChatRun;
use self::exports::Export;
use self::header::RunHeader;
use self::suite::SuiteRun;
use self::sweep::SweepRun;
use self::tactics::TacticsRun;
use self::whole_games::WholeGameRun;
use crate::components::loader::Loader;
use crate::components::match_games::MatchGames;
use crate::components::tournament_results::TournamentResults;
use crate::error::AppError;
use crate::execution::handle::{RunExecutor, RunHandle};
use crate::execution::lifecycle::{match_evaluation, open_run};
use crate::state::{AppState, use_app_state};

/// Selects the component for an evaluation's runs.
trait RunView: RunExecutor {
    fn render(handle: RunHandle<Self>) -> AnyView;
}

impl RunView for TacticsSpec {
    fn render(handle: RunHandle<Self>) -> AnyView {
        view! { <TacticsRun handle /> }.into_any()
    }
}

impl RunView for SweepSpec {
    fn render(handle: RunHandle<Self>) -> AnyView {
        view! { <SweepRun handle /> }.into_any()
    }
}

impl RunView for WholeGameSpec {
    fn render(handle: RunHandle<Self>) -> AnyView {
        view! { <WholeGameRun handle /> }.into_any()
    }
}

impl RunView for SuiteSpec {
    fn render(handle: RunHandle<Self>) -> AnyView {
        view! { <SuiteRun handle /> }.into_any()
    }
}

impl RunView for TournamentSpec {
    fn render(handle: RunHandle<Self>) -> AnyView {
        view! { <TournamentRun handle /> }.into_any()
    }
}

impl RunView for MatchSpec {
    fn render(handle: RunHandle<Self>) -> AnyView {
        view! { <MatchRun handle /> }.into_any()
    }
}

impl RunView for ChatSpec {
    fn render(handle: RunHandle<Self>) -> AnyView {
        view! { <ChatRun handle /> }.into_any()
    }
}

#[component]
fn MatchRun(handle: RunHandle<MatchSpec>) -> impl IntoView {
    let create_link = Run::<MatchSpec>::to_link;
    let exports = vec![Export::text("PGN", "pgn", to_pgn)];
    view! {
        <RunHeader handle create_link exports />
        <MatchGames handle />
    }
}

#[component]
fn TournamentRun(handle: RunHandle<TournamentSpec>) -> impl IntoView {
    let create_link = Run::<TournamentSpec>::to_link;
    let exports = vec![Export::text("PGN", "pgn", tournament::to_pgn)];
    view! {
        <RunHeader handle create_link exports />
        <TournamentResults run=handle.run />
    }
}

/// The view is returned as a function, so that it is built under the page's owner.
async fn open_view(app: AppState, id: String) -> Result<ViewFnOnce, AppError> {
    app.runs.refresh().await;
    let evaluation = app.runs.read_evaluation(&id).await?;
    match_evaluation!(evaluation, S => {
        let handle = open_run::<S>(app, &id).await?;
        Ok(ViewFnOnce::from(move || <S as RunView>::render(handle)))
    })
}

#[component]
pub fn RunPage(id: String) -> impl IntoView {
    let future = open_view(use_app_state(), id);
    view! {
        <div class="stack">
            <Loader future render=ViewFnOnce::run />
        </div>
    }
}
