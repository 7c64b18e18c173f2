//! A saved run on whole games.

use leptos::prelude::*;
use plyglass_report::Reported;
use plyglass_report::whole_games::{to_csv, to_jsonl};
use plyglass_runs::{ResultLink, Run, SolverSpec, WholeGameClaim, WholeGameSpec};

use super::exports::Export;
use super::header::RunHeader;
use crate::components::document::DocumentView;
use crate::execution::handle::RunHandle;
use crate::state::use_app_state;

#[component]
pub fn WholeGameRun(handle: RunHandle<WholeGameSpec>) -> impl IntoView {
    let library = use_app_state().library;
    let create_link = move |run: &Run<WholeGameSpec>| {
        let mut claim = WholeGameClaim::new(run)?;
        claim.spec.games = library.with_public_address(&claim.spec.games);
        if let SolverSpec::Model { model, .. } = &mut claim.spec.solver {
            *model = library.with_public_address(model);
        }
        Ok(ResultLink::WholeGames(claim.into()))
    };
    let exports =
        vec![Export::text("JSONL", "jsonl", to_jsonl), Export::text("CSV", "csv", to_csv), Export::parquet(to_jsonl)];
    let document = Memo::new(move |_| WholeGameSpec::create_document(&handle.run.read()));
    view! {
        <RunHeader handle create_link exports />
        <DocumentView document />
    }
}
