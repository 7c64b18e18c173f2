//! Planning, finishing and verifying a run on whole games.

use std::collections::BTreeSet;

use plyglass_eval::SettingsError;
use plyglass_eval::whole_games::{GameScores, WholeGameRecord};
use plyglass_runs::{
    Compute, GameSet, Precision, Run, Selection, Shard, Spec, SpecHeader, Verdict, WholeGameClaim, WholeGameSpec,
};

use crate::fallback::{find_replacement_compute, run_with_fallback};
use crate::loading::check_hash;
use crate::matches::describe_model;
use crate::{Device, ExternalSolver, GameHost, HostError, LoadedModel, PipelineError, RecordStore, Scope, load_model};

/// What predicts the moves.
pub enum GameSolver<H: GameHost> {
    /// A `precision` of `None` means `auto`.
    Model {
        source: H::ModelSource,
        precision: Option<Precision>,
        device: Device,
    },
    External(H::ExternalSolver),
}

impl<H: GameHost> GameSolver<H> {
    /// The model of a stored spec, at its precision. One that ran on a CPU stays on one, unless a GPU is demanded.
    pub fn restore_model(source: H::ModelSource, compute: &Compute, device: Device) -> Self {
        let device = if compute.device_kind.is_gpu() || device == Device::Gpu { device } else { Device::Cpu };
        Self::Model { source, precision: Some(compute.precision), device }
    }
}

/// A spec, with the solver and the games that it names.
pub struct WholeGamePlan<H: GameHost> {
    pub spec: WholeGameSpec,
    solver: GameSolver<H>,
    /// Present if the solver is a model.
    model: Option<H::Model>,
    set: GameSet,
}

fn check_selection(selection: &Selection) -> Result<(), SettingsError> {
    let setting = match selection {
        Selection { theme: Some(_), .. } => "a theme",
        Selection { first_move: Some(_), .. } => "the choice of a first move",
        Selection { id: Some(_), .. } => "a puzzle id",
        _ => return Ok(()),
    };
    Err(SettingsError::NotApplicable { setting, solver: "whole games" })
}

impl<H: GameHost> WholeGamePlan<H> {
    pub async fn new(
        host: &H,
        solver: GameSolver<H>,
        game_source: &H::PuzzleSource,
        selection: &Selection,
    ) -> Result<Self, PipelineError> {
        check_selection(selection)?;
        let (solver_spec, needs_history, model) = match &solver {
            GameSolver::Model { source, precision, device } => {
                let model = load_model(host, source, *precision, *device).await?;
                model.card().check_context()?;
                (describe_model(&model), model.card().needs_history(), Some(model))
            }
            GameSolver::External(external) => (external.describe()?, external.needs_history(), None),
        };
        let (artifact, set) = host.read_games(game_source, selection, needs_history).await?;
        let spec = WholeGameSpec {
            header: SpecHeader::of::<WholeGameSpec>(),
            solver: solver_spec,
            detected_notation: model.as_ref().and_then(|model| model.card().notation_choice.clone()),
            games: artifact.with_hash(set.sha256.clone()),
            selection: selection.clone(),
            game_count: set.games.len(),
            shard: Shard::WHOLE,
        };
        Ok(Self { spec, solver, model, set })
    }

    pub fn get_model(&self) -> Option<&H::Model> {
        self.model.as_ref()
    }

    /// A run with no records yet.
    pub fn create_run(&self) -> Run<WholeGameSpec> {
        Run::new(self.spec.clone(), self.set.manifest.clone())
    }

    /// Adds the records of `remaining` to `store`, if this plan continues the run whose spec is `stored`.
    pub async fn finish(
        &self,
        host: &H,
        stored: &WholeGameSpec,
        remaining: Vec<usize>,
        store: &mut impl RecordStore<WholeGameRecord>,
    ) -> Result<(), PipelineError> {
        check_hash(&stored.games, &self.spec.games)?;
        let conflicts = stored.find_resume_conflicts(&WholeGameSpec { shard: stored.shard, ..self.spec.clone() });
        if !conflicts.is_empty() {
            return Err(PipelineError::NotResumable(conflicts));
        }
        let is_new_run = remaining.len() == stored.units().count();
        self.evaluate(host, stored, remaining, is_new_run, store).await
    }

    async fn evaluate(
        &self,
        host: &H,
        spec: &WholeGameSpec,
        indices: Vec<usize>,
        mut is_new_run: bool,
        store: &mut impl RecordStore<WholeGameRecord>,
    ) -> Result<(), PipelineError> {
        let games = &self.set.games;
        let provenance = spec.get_provenance();
        let create_record = |index: usize, scores: GameScores, device: Option<String>| WholeGameRecord {
            index,
            game: games[index].clone(),
            scores,
            device,
            provenance: provenance.clone(),
        };
        let (source, device) = match &self.solver {
            GameSolver::Model { source, device, .. } => (source, *device),
            GameSolver::External(solver) => {
                let on_scores = |index, scores| store.add_records(vec![create_record(index, scores, None)]);
                return Ok(host.score_games_externally(solver, games, indices, on_scores).await?);
            }
        };
        let mut pending = BTreeSet::from_iter(indices);
        let evaluate_pending = async |model: &H::Model| {
            let indices = pending.iter().copied().collect();
            let on_scores = |index, scores| {
                if std::mem::take(&mut is_new_run)
                    && let Some(compute) = find_replacement_compute(spec.get_compute(), model)
                {
                    store.replace_compute(compute)?;
                }
                pending.remove(&index);
                store.add_records(vec![create_record(index, scores, Some(model.card().compute.device.clone()))])
            };
            host.score_games(model, games, indices, on_scores).await
        };
        let model = self.model.as_ref().expect("a model is loaded when it is planned");
        run_with_fallback(host, model, source, device, evaluate_pending).await
    }

    /// Reruns `claim` under this plan. `on_progress` takes the number of games done and their total.
    pub async fn verify(
        &self,
        host: &H,
        claim: &WholeGameClaim,
        scope: Scope,
        mut on_progress: impl FnMut(usize, usize),
    ) -> Result<Verdict, PipelineError> {
        if let Some(verdict) = claim.reject_before_rerun(&self.spec) {
            return Ok(verdict);
        }
        let indices = match scope {
            Scope::Whole => (0..self.spec.game_count).collect(),
            Scope::SpotCheck { seed } => claim.sample_spot_check(seed),
        };
        let total_count = indices.len();
        let mut store = RerunStore { run: self.create_run(), on_progress: |done| on_progress(done, total_count) };
        self.evaluate(host, &self.spec, indices, true, &mut store).await?;
        Ok(claim.verify(&store.run))
    }
}

/// Keeps a rerun in memory, and reports how many records it has.
struct RerunStore<F> {
    run: Run<WholeGameSpec>,
    on_progress: F,
}

impl<F: FnMut(usize)> RecordStore<WholeGameRecord> for RerunStore<F> {
    fn add_records(&mut self, records: Vec<WholeGameRecord>) -> Result<(), HostError> {
        self.run.extend(records);
        (self.on_progress)(self.run.records().len());
        Ok(())
    }

    fn replace_compute(&mut self, compute: Compute) -> Result<(), HostError> {
        self.run.spec.replace_compute(compute);
        Ok(())
    }
}
