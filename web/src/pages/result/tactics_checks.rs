//! Checking a tactics link or a sweep link, by a rerun or against its hosted traces.

use leptos::prelude::*;
use plyglass_pipeline::{Device, Plan, Replanner, Scope};
use plyglass_runs::{Run, TacticsClaim, TacticsSpec};
use plyglass_site_state::library::ArtifactKind;
use plyglass_worker::NamedBlob;

use super::verdicts::NamedVerdict;
use crate::error::{AppError, InputError};
use crate::services::external_solver::BrowserSolver;
use crate::services::host::BrowserHost;
use crate::services::library::Library;
use crate::services::remote::{download_url, ensure_available};
use crate::services::runs::directories::read_run_directories;
use crate::state::use_app_state;
use crate::task::Task;

/// A run to show below the claim.
#[derive(Clone)]
pub struct EvidenceRun {
    pub title: &'static str,
    pub run: Run<TacticsSpec>,
}

#[derive(Clone, Copy)]
pub struct ClaimChecker {
    pub task: Task,
    pub verdicts: RwSignal<Vec<NamedVerdict>>,
    pub evidence: RwSignal<Option<EvidenceRun>>,
    /// Not empty.
    claims: StoredValue<Vec<TacticsClaim>>,
    library: Library,
}

impl ClaimChecker {
    pub fn new(claims: Vec<TacticsClaim>) -> Self {
        Self {
            task: Task::new(),
            verdicts: RwSignal::default(),
            evidence: RwSignal::new(None),
            claims: StoredValue::new(claims),
            library: use_app_state().library,
        }
    }

    pub fn start_rerun(self, scope: Scope) {
        self.verdicts.set(Vec::new());
        self.evidence.set(None);
        self.task.run("Loading…", self.rerun_claims(scope));
    }

    pub async fn rerun_claims(self, scope: Scope) -> Result<(), AppError> {
        let Self { task, library, .. } = self;
        let claims = self.claims.get_value();
        let is_sweep = claims.len() > 1;
        let puzzles = &claims[0].spec.puzzles;
        ensure_available(library, ArtifactKind::Puzzles, puzzles, task).await?;
        let mut sources = Vec::new();
        for model in claims.iter().map(|claim| &claim.spec.model) {
            // A checkpoint without an address is requested from the user only when it is reached.
            if model.address.is_some() {
                ensure_available(library, ArtifactKind::Model, model, task).await?;
            }
            sources.push(library.contains_untracked(model).then(|| model.clone()));
        }
        let host = BrowserHost::new(library).with_notice(task.status_text);
        let mut replanner = Replanner::new(&host, sources, puzzles, Device::Auto);
        for (index, claim) in claims.iter().enumerate() {
            let name = &claim.spec.model.name;
            let on_progress = |done, total| task.report_progress(format!("{name}: {done} of {total} puzzles…"));
            let verification = match claim.spec.solver.as_ref().and_then(BrowserSolver::find_local) {
                Some(solver) => {
                    let TacticsSpec { ref selection, settings, .. } = claim.spec;
                    let plan = Plan::with_external_solver(&host, solver, puzzles, selection, settings).await?;
                    plan.verify(&host, claim, scope, on_progress).await?
                }
                None => {
                    ensure_available(library, ArtifactKind::Model, &claim.spec.model, task).await?;
                    replanner.verify(index, claim, scope, on_progress).await?
                }
            };
            self.verdicts.write().push((is_sweep.then(|| name.clone()), verification.verdict));
            let rerun = verification.rerun.filter(|run| !is_sweep && run.remaining().is_empty());
            self.evidence.set(rerun.map(|run| EvidenceRun { title: "Your rerun", run }));
        }
        Ok(())
    }

    /// Downloads the zip at `url`, and shows its run if it matches the claim.
    pub fn open_hosted_run(self, url: String) {
        self.task.run("Downloading…", async move {
            let zip = NamedBlob { name: "run.zip".into(), ..download_url(&url, self.task).await? };
            let [spec, manifest, records] =
                read_run_directories(vec![zip]).await?.pop().ok_or(InputError::NoHostedRun)?;
            let run = Run::read(&spec, &manifest, &records)?;
            if !self.claims.read_value()[0].matches_run(&run) {
                return Err(InputError::HostedRunMismatch.into());
            }
            self.evidence.set(Some(EvidenceRun { title: "The hosted traces, which match the link", run }));
            Ok(())
        });
    }
}
