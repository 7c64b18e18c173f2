//! A shared suite.

use leptos::prelude::*;
use plyglass_pipeline::{Device, Scope, SolverSource, SuiteInputs};
use plyglass_report::suite::{create_claim_document, describe_table_agreement, list_cell_labels};
use plyglass_runs::{ArtifactRef, SolverSpec, SuiteClaim, TableAgreement, Verdict};
use plyglass_site_state::library::ArtifactKind;

use super::inputs::LinkInputs;
use super::verdicts::{NamedVerdict, VerdictBanner};
use crate::browser::system::generate_seed;
use crate::components::document::DocumentView;
use crate::components::export_menu::ExportMenu;
use crate::components::messages::TaskStatus;
use crate::error::AppError;
use crate::services::external_solver::BrowserSolver;
use crate::services::host::BrowserHost;
use crate::services::library::Library;
use crate::services::remote::ensure_available;
use crate::state::use_app_state;
use crate::task::Task;

/// Returns `None` for an engine or a server that only the command line can rerun.
fn find_source(solver: &SolverSpec) -> Option<SolverSource<BrowserHost>> {
    match solver.model() {
        Some((model, _)) => Some(SolverSource::Model(model.clone())),
        None => BrowserSolver::find_local(solver).map(|solver| SolverSource::External(solver.into())),
    }
}

/// The files that the cells with a result were computed from.
fn list_inputs(claim: &SuiteClaim) -> Vec<(ArtifactKind, ArtifactRef)> {
    let mut inputs = Vec::new();
    for spec in claim.iter_claims().map(|cell| &cell.spec) {
        let model = spec.compute.as_ref().map(|_| (ArtifactKind::Model, spec.model.clone()));
        for input in model.into_iter().chain([(ArtifactKind::Puzzles, spec.puzzles.clone())]) {
            if !inputs.contains(&input) {
                inputs.push(input);
            }
        }
    }
    inputs
}

#[derive(Clone, Copy)]
struct SuiteChecker {
    task: Task,
    verdicts: RwSignal<Vec<NamedVerdict>>,
    table_agreement: RwSignal<Option<TableAgreement>>,
    claim: StoredValue<SuiteClaim>,
    library: Library,
}

impl SuiteChecker {
    fn start_rerun(self, scope: Scope) {
        self.verdicts.set(Vec::new());
        self.table_agreement.set(None);
        self.task.run("Loading…", self.rerun_cells(scope));
    }

    async fn rerun_cells(self, scope: Scope) -> Result<(), AppError> {
        let Self { task, library, .. } = self;
        let claim = self.claim.get_value();
        for (kind, artifact) in list_inputs(&claim) {
            ensure_available(library, kind, &artifact, task).await?;
        }
        let host = BrowserHost::new(library).with_notice(task.status_text);
        let solvers = claim.suite.solvers.iter().map(find_source).collect();
        let inputs = SuiteInputs {
            host: &host,
            solvers,
            sets: claim.suite.sets.iter().map(Some).collect(),
            device: Device::Auto,
        };
        let labels = list_cell_labels(&claim.suite);
        let on_progress =
            |index: usize, done, total| task.report_progress(format!("{}: {done} of {total} puzzles…", labels[index]));
        let on_verdict = |index: usize, verdict: &Verdict| {
            self.verdicts.write().push((Some(labels[index].clone()), verdict.clone()))
        };
        self.table_agreement.set(Some(inputs.verify_suite(&claim, scope, on_progress, on_verdict).await?));
        Ok(())
    }
}

fn render_table_agreement(agreement: TableAgreement) -> impl IntoView {
    let class = match agreement {
        TableAgreement::Identical => "verdict correct",
        TableAgreement::NotRerun | TableAgreement::OtherRounding => "verdict",
        TableAgreement::Differs => "verdict wrong",
    };
    view! { <p class=class>{describe_table_agreement(agreement)}</p> }
}

#[component]
pub fn SharedSuite(claim: SuiteClaim) -> impl IntoView {
    let document = create_claim_document(&claim);
    let title = document.title.clone();
    let document = Signal::stored(document);
    let export_task = Task::new();
    let is_edited = claim.is_edited();
    let claim_count = claim.iter_claims().count();
    let inputs = list_inputs(&claim);
    let needs_command_line = claim.suite.solvers.iter().any(|solver| find_source(solver).is_none());
    let task = Task::new();
    let checker = SuiteChecker {
        task,
        verdicts: RwSignal::default(),
        table_agreement: RwSignal::new(None),
        claim: StoredValue::new(claim),
        library: use_app_state().library,
    };
    view! {
        <div class="stack">
            <h1>{title}</h1>
            <div class="card stack">
                <LinkInputs inputs />
                <div class="row">
                    <button
                        class="primary"
                        on:click=move |_| {
                            checker
                                .start_rerun(Scope::SpotCheck {
                                    seed: generate_seed(),
                                })
                        }
                    >
                        "Spot-check each cell"
                    </button>
                    <button on:click=move |_| checker.start_rerun(Scope::Whole)>"Rerun it all"</button>
                    <Show when=move || task.is_busy()>
                        <button on:click=move |_| task.cancel()>"Cancel"</button>
                    </Show>
                </div>
                <TaskStatus task />
                <Show when=move || needs_command_line>
                    <p class="quiet">
                        "Its engines and servers do not run here: give this link to " <code>"plyglass verify"</code> "."
                    </p>
                </Show>
            </div>
            <div role="status">{move || checker.table_agreement.get().map(render_table_agreement)}</div>
            <VerdictBanner is_edited verdicts=checker.verdicts claim_count part_name="cells" />
            <DocumentView document />
            <div class="row">
                <ExportMenu document task=export_task />
                <TaskStatus task=export_task />
            </div>
        </div>
    }
}
