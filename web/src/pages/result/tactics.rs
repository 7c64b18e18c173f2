//! A shared tactics run or sweep.

use leptos::prelude::*;
use plyglass_pipeline::Scope;
use plyglass_report::claim::create_document;
use plyglass_runs::TacticsClaim;
use plyglass_site_state::library::ArtifactKind;

use super::inputs::LinkInputs;
use super::tactics_checks::{ClaimChecker, EvidenceRun};
use super::verdicts::VerdictBanner;
use crate::browser::system::generate_seed;
use crate::components::document::DocumentView;
use crate::components::messages::TaskStatus;
use crate::components::tactics_results::TacticsResults;
use crate::execution::tactics::format_deviations;
use crate::services::external_solver::BrowserSolver;
use crate::services::remote::describe_origin;

#[component]
fn CheckButtons(checker: ClaimChecker, can_rerun: bool, export_url: Option<String>) -> impl IntoView {
    let task = checker.task;
    let spot_check = move |_| checker.start_rerun(Scope::SpotCheck { seed: generate_seed() });
    let rerun_all = move |_| checker.start_rerun(Scope::Whole);
    let hosted_run_button = export_url.map(|url| {
        let label = format!("Open its traces from {}", describe_origin(&url));
        view! { <button on:click=move |_| checker.open_hosted_run(url.clone())>{label}</button> }
    });
    view! {
        <div class="row">
            <button class="primary" disabled=!can_rerun on:click=spot_check>
                "Spot-check 20 puzzles"
            </button>
            <button disabled=!can_rerun on:click=rerun_all>
                "Rerun it all"
            </button>
            {hosted_run_button}
            <Show when=move || task.is_busy()>
                <button on:click=move |_| task.cancel()>"Cancel"</button>
            </Show>
        </div>
        <TaskStatus task />
    }
}

#[component]
pub fn SharedTactics(
    /// One claim, or one for each checkpoint of a sweep.
    claims: Vec<TacticsClaim>,
) -> impl IntoView {
    let first = claims[0].clone();
    let claim_count = claims.len();
    let is_edited = claims.iter().any(TacticsClaim::is_edited);
    let has_model = first.spec.compute.is_some();
    let can_rerun = has_model || first.spec.solver.as_ref().and_then(BrowserSolver::find_local).is_some();
    let needs_command_line = !can_rerun && first.spec.solver.is_some();
    let export_url = first.export.clone();
    let model_name = if claim_count == 1 { &first.spec.model.name } else { "A sweep" };
    let title = format!("{model_name} on {}{}", first.spec.puzzles.name, format_deviations(&first.spec));
    let mut inputs: Vec<_> = claims.iter().map(|claim| (ArtifactKind::Model, claim.spec.model.clone())).collect();
    inputs.retain(|_| has_model);
    inputs.push((ArtifactKind::Puzzles, first.spec.puzzles.clone()));
    let document = Signal::stored(create_document(&claims, &title));
    let checker = ClaimChecker::new(claims);
    let evidence = move || {
        let EvidenceRun { title, run } = checker.evidence.get()?;
        Some(view! {
            <h2>{title}</h2>
            <TacticsResults run=Signal::stored(run) />
        })
    };
    view! {
        <div class="stack">
            <h1>{title}</h1>
            <section class="card stack" aria-label="Verification">
                <VerdictBanner is_edited verdicts=checker.verdicts claim_count />
                <CheckButtons checker can_rerun export_url />
                {can_rerun.then(|| view! { <LinkInputs inputs /> })}
                <Show when=move || needs_command_line>
                    <p class="quiet">
                        "Rerunning it needs its engine or server: give this link to " <code>"plyglass verify"</code> "."
                    </p>
                </Show>
            </section>
            <DocumentView document />
            {evidence}
        </div>
    }
}
