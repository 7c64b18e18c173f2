//! A shared run of chat models.

use leptos::prelude::*;
use plyglass_report::chat::create_claim_table;
use plyglass_report::conditions::describe_chat;
use plyglass_runs::ChatClaim;
use plyglass_site_state::library::ArtifactKind;

use super::inputs::LinkInputs;
use super::verdicts::VerdictBanner;
use crate::components::figures::PropertyList;
use crate::components::messages::TaskStatus;
use crate::components::tables::ReportTable;
use crate::execution::handle::RunExecutor;
use crate::services::puzzles::read_questions;
use crate::services::remote::ensure_available;
use crate::state::use_app_state;
use crate::task::Task;

#[component]
pub fn SharedChat(claim: ChatClaim) -> impl IntoView {
    let library = use_app_state().library;
    let title = claim.spec.format_title();
    let is_edited = claim.is_edited();
    let table = create_claim_table(&claim);
    let conditions = describe_chat(&claim.spec);
    let inputs = vec![(ArtifactKind::Problems, claim.spec.puzzles.clone())];
    let task = Task::new();
    let verdicts = RwSignal::new(Vec::new());
    let rescore_answers = move |_| {
        let claim = claim.clone();
        task.run("Rescoring…", async move {
            let puzzles = &claim.spec.puzzles;
            ensure_available(library, ArtifactKind::Problems, puzzles, task).await?;
            let (questions, _, sha256) = read_questions(library, puzzles, claim.spec.selection.clone()).await?;
            verdicts.set(vec![(None, claim.verify(&questions, &puzzles.with_hash(sha256)))]);
            Ok(())
        });
    };
    view! {
        <div class="stack column">
            <h1>{title}</h1>
            <section class="card stack" aria-label="Verification">
                <VerdictBanner is_edited verdicts />
                <div class="row">
                    <button class="primary" on:click=rescore_answers>
                        "Rescore its answers"
                    </button>
                    <span class="quiet">"No model is asked, so it costs nothing."</span>
                </div>
                <TaskStatus task />
                <LinkInputs inputs />
            </section>
            <div class="card stack">
                <ReportTable label="Claimed figures" table />
                <PropertyList properties=conditions />
            </div>
        </div>
    }
}
