//! A shared link of any kind: what it claims, under which conditions, and whether that holds here.

mod chat;
mod comparison;
mod inputs;
mod matches;
mod suite;
mod tactics;
mod tactics_checks;
mod tournament;
mod verdicts;
mod whole_games;

use leptos::prelude::*;
use plyglass_runs::ResultLink;

use self::chat::SharedChat;
use self::comparison::SharedComparison;
use self::matches::SharedMatch;
use self::suite::SharedSuite;
use self::tactics::SharedTactics;
use self::tournament::SharedTournament;
use self::whole_games::SharedWholeGames;
use crate::components::messages::ErrorMessage;

#[component]
pub fn SharedResultPage(
    /// Such as `result/2.eNo…`.
    path: String,
) -> impl IntoView {
    match ResultLink::parse(&path) {
        Ok(ResultLink::Tactics(claim)) => view! { <SharedTactics claims=vec![*claim] /> }.into_any(),
        Ok(ResultLink::Sweep(claims)) => view! { <SharedTactics claims /> }.into_any(),
        Ok(ResultLink::WholeGames(claim)) => view! { <SharedWholeGames claim=*claim /> }.into_any(),
        Ok(ResultLink::Suite(claim)) => view! { <SharedSuite claim=*claim /> }.into_any(),
        Ok(ResultLink::Tournament(claim)) => view! { <SharedTournament claim=*claim /> }.into_any(),
        Ok(ResultLink::Match(claim)) => view! { <SharedMatch claim=*claim /> }.into_any(),
        Ok(ResultLink::Chat(claim)) => view! { <SharedChat claim=*claim /> }.into_any(),
        Ok(ResultLink::Comparison(claim)) => view! { <SharedComparison claim=*claim /> }.into_any(),
        Err(error) => view! { <ErrorMessage message=error.to_string() /> }.into_any(),
    }
}
