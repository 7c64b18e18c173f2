//! A shared run on whole games.

use leptos::prelude::*;
use plyglass_pipeline::{Device, Scope};
use plyglass_report::whole_games::create_claim_document;
use plyglass_runs::WholeGameClaim;
use plyglass_site_state::library::ArtifactKind;

use super::inputs::LinkInputs;
use super::verdicts::VerdictBanner;
use crate::browser::system::generate_seed;
use crate::components::document::DocumentView;
use crate::components::messages::TaskStatus;
use crate::execution::whole_games::restore_plan;
use crate::services::external_solver::BrowserSolver;
use crate::services::host::BrowserHost;
use crate::services::remote::ensure_available;
use crate::state::use_app_state;
use crate::task::Task;

#[component]
pub fn SharedWholeGames(claim: WholeGameClaim) -> impl IntoView {
    let library = use_app_state().library;
    let task = Task::new();
    let verdicts = RwSignal::new(Vec::new());
    let document = create_claim_document(&claim);
    let is_edited = claim.is_edited();
    let solver = &claim.spec.solver;
    let can_rerun = solver.model().is_some() || BrowserSolver::find_local(solver).is_some();
    let mut inputs = Vec::from_iter(solver.model().map(|(model, _)| (ArtifactKind::Model, model.clone())));
    inputs.push((ArtifactKind::Games, claim.spec.games.clone()));
    let inputs = StoredValue::new(inputs);
    let claim = StoredValue::new(claim);
    let start_rerun = move |scope| {
        verdicts.set(Vec::new());
        task.run("Loading…", async move {
            for (kind, artifact) in inputs.get_value() {
                ensure_available(library, kind, &artifact, task).await?;
            }
            let claim = claim.get_value();
            let host = BrowserHost::new(library).with_notice(task.status_text);
            let plan = restore_plan(&host, &claim.spec, Device::Auto).await?;
            let on_progress = |done, total| task.report_progress(format!("{done} of {total} games…"));
            verdicts.set(vec![(None, plan.verify(&host, &claim, scope, on_progress).await?)]);
            Ok(())
        });
    };
    let command_line_note = || {
        view! {
            <p class="quiet">
                "Rerunning it needs its engine or server: give this link to " <code>"plyglass verify"</code> "."
            </p>
        }
    };
    view! {
        <div class="stack">
            <h1>{document.title.clone()}</h1>
            <section class="card stack" aria-label="Verification">
                <VerdictBanner is_edited verdicts />
                <Show when=move || can_rerun fallback=command_line_note>
                    <div class="row">
                        <button
                            class="primary"
                            on:click=move |_| start_rerun(Scope::SpotCheck {
                                seed: generate_seed(),
                            })
                        >
                            "Spot-check up to 20 games"
                        </button>
                        <button on:click=move |_| start_rerun(Scope::Whole)>"Rerun it all"</button>
                        <Show when=move || task.is_busy()>
                            <button on:click=move |_| task.cancel()>"Cancel"</button>
                        </Show>
                    </div>
                    <TaskStatus task />
                    <LinkInputs inputs=inputs.get_value() />
                </Show>
            </section>
            <DocumentView document />
        </div>
    }
}
