//! A saved tactics run.

use leptos::prelude::*;
use plyglass_report::tactics::{to_csv, to_jsonl};
use plyglass_runs::{ResultLink, Run, TacticsClaim, TacticsSpec};
use plyglass_site_state::formatting::trim_to_option;

use super::exports::Export;
use super::header::RunHeader;
use crate::components::fields::TextField;
use crate::components::tactics_results::TacticsResults;
use crate::execution::handle::RunHandle;
use crate::state::use_app_state;

#[component]
pub fn TacticsRun(handle: RunHandle<TacticsSpec>) -> impl IntoView {
    let library = use_app_state().library;
    let export_url = RwSignal::new(String::new());
    let create_link = move |run: &Run<TacticsSpec>| {
        let mut claim = TacticsClaim::new(run)?;
        claim.export = trim_to_option(&export_url.read());
        claim.spec.model = library.with_public_address(&claim.spec.model);
        claim.spec.puzzles = library.with_public_address(&claim.spec.puzzles);
        Ok(ResultLink::Tactics(claim.into()))
    };
    let exports =
        vec![Export::text("JSONL", "jsonl", to_jsonl), Export::text("CSV", "csv", to_csv), Export::parquet(to_jsonl)];
    view! {
        <RunHeader handle create_link exports />
        <TacticsResults run=handle.run.into() />
        <details class="card">
            <summary>"Let the link open every sample"</summary>
            <p class="quiet">
                "Host the zip anywhere that allows other sites to fetch it, and give its address. The link then opens the traces with no model."
            </p>
            <TextField label="Address of the zip" value=export_url placeholder="https://…/run.zip" />
        </details>
    }
}
