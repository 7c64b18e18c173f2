//! A shared comparison of two tactics runs.

use leptos::prelude::*;
use plyglass_pipeline::Scope;
use plyglass_report::comparison::{create_claim_document, describe_paired_agreement};
use plyglass_runs::{Agreement, ComparisonClaim, TacticsClaim};
use plyglass_site_state::library::ArtifactKind;

use super::inputs::LinkInputs;
use super::tactics_checks::ClaimChecker;
use super::verdicts::{NamedVerdict, VerdictBanner};
use crate::browser::system::generate_seed;
use crate::components::document::DocumentView;
use crate::components::export_menu::ExportMenu;
use crate::components::messages::TaskStatus;
use crate::services::external_solver::BrowserSolver;
use crate::task::Task;

fn can_rerun(claim: &TacticsClaim) -> bool {
    claim.spec.compute.is_some() || claim.spec.solver.as_ref().and_then(BrowserSolver::find_local).is_some()
}

/// The verdict on the paired figures, which are unchecked until both runs have whole reruns that hold.
fn check_figures(claim: &ComparisonClaim, checkers: [ClaimChecker; 2]) -> Agreement {
    let [first, second] = checkers.map(|checker| {
        let (_, verdict) = checker.verdicts.get().pop().filter(|(_, verdict)| verdict.is_verified())?;
        Some((checker.evidence.get()?, verdict))
    });
    match (first, second) {
        (Some((first, first_verdict)), Some((second, second_verdict))) => {
            claim.verify_figures([&first.run, &second.run], [&first_verdict, &second_verdict])
        }
        _ => Agreement::SpotCheckPassed,
    }
}

fn render_agreement(agreement: Agreement) -> impl IntoView {
    let class = match agreement {
        Agreement::Identical => "verdict correct",
        Agreement::Differs => "verdict wrong",
        _ => "verdict",
    };
    view! { <p class=class>{describe_paired_agreement(agreement)}</p> }
}

#[component]
pub fn SharedComparison(claim: ComparisonClaim) -> impl IntoView {
    let task = Task::new();
    let export_task = Task::new();
    let document = create_claim_document(&claim);
    let title = document.title.clone();
    let document = Signal::stored(document);
    let is_edited = claim.is_edited();
    let is_runnable = claim.runs.iter().all(can_rerun);
    let mut inputs = Vec::new();
    for TacticsClaim { spec, .. } in &claim.runs {
        inputs.extend(spec.compute.as_ref().map(|_| (ArtifactKind::Model, spec.model.clone())));
        inputs.push((ArtifactKind::Puzzles, spec.puzzles.clone()));
    }
    let checkers = claim.runs.clone().map(|run| {
        let mut checker = ClaimChecker::new(vec![run]);
        checker.task = task;
        checker
    });
    let verdicts = Signal::derive(move || -> Vec<NamedVerdict> {
        let name_verdict =
            |(side, checker): (&str, ClaimChecker)| Some((Some(side.into()), checker.verdicts.get().pop()?.1));
        ["A", "B"].into_iter().zip(checkers).filter_map(name_verdict).collect()
    });
    let agreement = Memo::new(move |_| (!verdicts.read().is_empty()).then(|| check_figures(&claim, checkers)));
    let start_rerun = move |scope| {
        for checker in checkers {
            checker.verdicts.write().clear();
            checker.evidence.set(None);
        }
        task.run("Loading…", async move {
            checkers[0].rerun_claims(scope).await?;
            checkers[1].rerun_claims(scope).await
        });
    };
    let is_disabled = !is_runnable || is_edited;
    view! {
        <div class="stack">
            <h1>{title}</h1>
            <section class="card stack" aria-label="Verification">
                <div role="status">{move || agreement.get().map(render_agreement)}</div>
                <VerdictBanner is_edited verdicts />
                <div class="row">
                    <button class="primary" disabled=is_disabled on:click=move |_| start_rerun(Scope::Whole)>
                        "Rerun both"
                    </button>
                    <button
                        disabled=is_disabled
                        on:click=move |_| start_rerun(Scope::SpotCheck {
                            seed: generate_seed(),
                        })
                    >
                        "Spot-check 20 puzzles"
                    </button>
                    <Show when=move || task.is_busy()>
                        <button on:click=move |_| task.cancel()>"Cancel"</button>
                    </Show>
                    <ExportMenu document task=export_task />
                </div>
                <TaskStatus task />
                <TaskStatus task=export_task />
                {is_runnable.then(|| view! { <LinkInputs inputs /> })}
                <Show when=move || !is_runnable>
                    <p class="quiet">
                        "A run by an engine or a server is checked with " <code>"plyglass verify"</code>
                        ", and scored traces cannot be rerun."
                    </p>
                </Show>
            </section>
            <DocumentView document />
        </div>
    }
}
