//! A file or a directory for each page.

mod analysis;
mod benchmark;
mod chat;
mod compare;
mod evaluate;
mod explain;
mod go;
mod match_setup;
mod models;
mod overlap;
mod play;
mod puzzles;
mod result;
mod run;
mod runs;

use leptos::prelude::*;
use plyglass_site_state::route::Route;

use self::analysis::{AnalysisPage, NewAnalysisPage};
use self::benchmark::BenchmarkPage;
use self::chat::ChatSetupPage;
use self::compare::ComparePage;
use self::evaluate::{EvaluatePage, SuitePage, WholeGamesPage};
use self::explain::ExplainPage;
use self::go::GoPage;
use self::match_setup::{MatchSetupPage, TournamentPage};
use self::models::ModelsPage;
use self::overlap::OverlapPage;
use self::play::{PlayModelPage, PlayPage, SharedGamePage};
use self::puzzles::{PuzzlesPage, SharedPuzzlePage};
use self::result::SharedResultPage;
use self::run::RunPage;
use self::runs::{ExampleRunPage, RunsPage, ServedRunsPage};

#[component]
pub fn Page(route: Route) -> impl IntoView {
    match route {
        Route::Puzzles(_) => view! { <PuzzlesPage /> }.into_any(),
        Route::SharedPuzzle { payload } => view! { <SharedPuzzlePage payload /> }.into_any(),
        Route::Analysis { game, variations } => view! { <AnalysisPage game variations /> }.into_any(),
        Route::NewAnalysis => view! { <NewAnalysisPage /> }.into_any(),
        Route::Explain { payload } => view! { <ExplainPage payload /> }.into_any(),
        Route::Evaluate => view! { <EvaluatePage /> }.into_any(),
        Route::Play => view! { <PlayPage /> }.into_any(),
        Route::PlayModel { model_key } => view! { <PlayModelPage model_key /> }.into_any(),
        Route::SharedGame { payload } => view! { <SharedGamePage payload /> }.into_any(),
        Route::Suite => view! { <SuitePage /> }.into_any(),
        Route::Tournament => view! { <TournamentPage /> }.into_any(),
        Route::Match => view! { <MatchSetupPage /> }.into_any(),
        Route::Go { set_key, problem_id } => view! { <GoPage set_key problem_id /> }.into_any(),
        Route::WholeGames => view! { <WholeGamesPage /> }.into_any(),
        Route::Overlap => view! { <OverlapPage /> }.into_any(),
        Route::Chat => view! { <ChatSetupPage /> }.into_any(),
        Route::Runs => view! { <RunsPage /> }.into_any(),
        Route::Run { id } => view! { <RunPage id /> }.into_any(),
        Route::ServedRuns { count } => view! { <ServedRunsPage count /> }.into_any(),
        Route::ExampleRun { name } => view! { <ExampleRunPage name /> }.into_any(),
        Route::Compare { first_id, second_id } => view! { <ComparePage first_id second_id /> }.into_any(),
        Route::SharedResult { path } => view! { <SharedResultPage path /> }.into_any(),
        Route::Models => view! { <ModelsPage /> }.into_any(),
        Route::Benchmark => view! { <BenchmarkPage /> }.into_any(),
        Route::NotFound { .. } => view! { <NotFoundPage /> }.into_any(),
    }
}

#[component]
fn NotFoundPage() -> impl IntoView {
    view! {
        <h1>"There is no such page"</h1>
        <p>"The link may be cut short, or from a newer Plyglass."</p>
    }
}
