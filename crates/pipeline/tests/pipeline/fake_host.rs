//! A host whose models draw seeded samples, and whose GPU can round differently or fail.

use std::cell::{Cell, RefCell};
use std::sync::LazyLock;

use plyglass_eval::model::{SeededRng, Shape};
use plyglass_eval::solver::RandomMover;
use plyglass_eval::tactics::{Outcome, Probabilities, Record, Settings, evaluate_with_solver};
use plyglass_games::{Puzzle, PuzzleText, list_legal_moves, uci};
use plyglass_pipeline::{
    Device, EvalRequest, ExternalSolver, GpuSupport, Host, HostError, LoadedModel, PipelineError, Plan, PuzzleList,
    RecordStore, Replanner, Scope, plan_sweep,
};
use plyglass_runs::{
    ArtifactRef, Compute, DeviceKind, Exclusion, Manifest, ModelCard, Precision, PuzzleRequirements, Run, Selection,
    SolverSpec, SweepRecord, SweepSpec, TacticsClaim, TacticsSpec, Verdict, sha256,
};
use pollster::block_on;

static PUZZLES: LazyLock<Vec<Puzzle>> = LazyLock::new(|| {
    let parse = |line| serde_json::from_str::<PuzzleText>(line).unwrap().try_into().unwrap();
    let mut puzzles: Vec<Puzzle> =
        include_str!("../../../../assets/puzzles/mined.jsonl").lines().take(300).map(parse).collect();
    puzzles.insert(5, Puzzle { id: "repeat".into(), ..puzzles[2].clone() });
    puzzles
});

/// A checkpoint. One named `short…` has a context of 200 tokens, and int8 distorts one named `…fragile`.
pub type Source = &'static str;

pub struct FakeModel {
    artifact: ArtifactRef,
    card: ModelCard,
}

impl LoadedModel for FakeModel {
    fn artifact(&self) -> &ArtifactRef {
        &self.artifact
    }

    fn card(&self) -> &ModelCard {
        &self.card
    }
}

/// Plays random moves under the given spec.
pub struct FakeSolver(pub SolverSpec);

impl ExternalSolver for FakeSolver {
    fn describe(&self) -> Result<SolverSpec, HostError> {
        Ok(self.0.clone())
    }

    fn needs_history(&self) -> bool {
        false
    }
}

#[derive(Default)]
pub struct FakeHost {
    pub has_gpu: bool,
    pub is_browser: bool,
    /// Seeds the rounding of this host's GPU.
    pub gpu_seed: u64,
    /// The GPU fails once it has given this many records.
    pub gpu_lifetime: Cell<Option<usize>>,
    /// Raising these changes every checkpoint's or the puzzle file's hash.
    pub model_revision: Cell<u32>,
    pub puzzle_revision: Cell<u32>,
    pub load_count: Cell<usize>,
    pub fallbacks: RefCell<Vec<String>>,
}

fn create_artifact(name: &str, revision: u32) -> ArtifactRef {
    ArtifactRef { sha256: sha256(format!("{name} {revision}")), ..ArtifactRef::bundled(name) }
}

impl FakeHost {
    pub fn with_gpu() -> Self {
        Self { has_gpu: true, ..Self::default() }
    }

    /// Counts one record against the GPU's lifetime.
    pub fn use_device(&self, model: &FakeModel) -> Result<(), HostError> {
        if model.card.compute.device_kind.is_gpu() {
            if self.gpu_lifetime.get() == Some(0) {
                return Err(HostError { message: "device lost".into(), is_device_error: true });
            }
            self.gpu_lifetime.update(|lifetime| lifetime.map(|count| count - 1));
        }
        Ok(())
    }

    fn sample_record(&self, card: &ModelCard, index: usize, puzzle: &Puzzle, settings: &Settings) -> Record {
        let key = format!("{} {settings:?} {} {}", card.sha256, card.compute.precision, puzzle.id);
        let mut rng = SeededRng::new(settings.seed, &key, 0);
        let mut rounding = SeededRng::new(self.gpu_seed, &key, 1);
        let is_rounded = card.compute.device_kind.is_gpu();
        let moves = list_legal_moves(puzzle.game.position());
        let skill = rng.sample_index(11);
        let mut sample_move = || {
            let is_flipped = is_rounded && rounding.sample_index(100) == 0;
            let other = moves[rng.sample_index(moves.len())];
            if (rng.sample_index(10) < skill) != is_flipped { puzzle.target() } else { other }
        };
        let samples = (0..settings.samples).map(|_| (Some(uci(sample_move())), String::new())).collect();
        let best_legal_uci = uci(sample_move());
        let best_legal_outcome = Outcome::of(puzzle, Some(best_legal_uci));
        let probabilities = Probabilities {
            target_probability: skill as f64 / 10.0,
            legal_probability: 1.0,
            best_legal_uci,
            best_legal_outcome,
            decoding: settings.decoding,
            whole_line: best_legal_outcome == Outcome::Correct,
        };
        Record {
            probabilities: Some(probabilities),
            device: Some(card.compute.device.clone()),
            ..Record::judge(index, puzzle, Vec::new(), samples)
        }
    }
}

impl Host for FakeHost {
    type ModelSource = Source;
    type PuzzleSource = ();
    type Model = FakeModel;
    type ExternalSolver = FakeSolver;
    type Puzzle = Puzzle;

    async fn find_gpu(&self, _: &Source) -> GpuSupport {
        if self.has_gpu { GpuSupport::Fast } else { GpuSupport::Missing }
    }

    async fn load_model(
        &self,
        name: &Source,
        precision: Option<Precision>,
        on_gpu: bool,
    ) -> Result<FakeModel, HostError> {
        self.load_count.update(|count| count + 1);
        let is_fragile = name.ends_with("fragile");
        let device_kind = match (self.is_browser, on_gpu) {
            (false, false) => DeviceKind::Cpu,
            (false, true) => DeviceKind::Gpu,
            (true, false) => DeviceKind::BrowserCpu,
            (true, true) => DeviceKind::BrowserGpu,
        };
        let compute = Compute {
            precision: precision.unwrap_or(if is_fragile { Precision::F32 } else { Precision::Int8 }),
            int8_drift: precision.is_none().then_some(if is_fragile { 0.2 } else { 0.01 }),
            device_kind,
            device: if on_gpu { "GPU" } else { "CPU" }.into(),
        };
        let artifact = create_artifact(name, self.model_revision.get());
        let card = ModelCard {
            sha256: artifact.sha256.clone(),
            parameters: 1,
            shape: Shape {
                causal: true,
                extends_prompts: true,
                context: if name.starts_with("short") { 200 } else { 4096 },
            },
            segments: None,
            notation: plyglass_games::notation::NotationSpec {
                ids: plyglass_games::notation::NotationKind::Lan.standard_ids(),
                ..Default::default()
            },
            notation_choice: None,
            slot_token: None,
            compute,
            batch_tokens: 1,
            min_context: 30,
        };
        Ok(FakeModel { artifact, card })
    }

    async fn read_puzzles(
        &self,
        (): &(),
        selection: &Selection,
        requirements: &PuzzleRequirements,
    ) -> Result<PuzzleList<Puzzle>, HostError> {
        let validate = requirements.create_validator();
        let mut candidates: Vec<_> = PUZZLES.iter().filter(|puzzle| selection.matches(puzzle)).collect();
        candidates.sort_by_cached_key(|puzzle| selection.rank(&puzzle.id));
        let mut manifest = Manifest::default();
        let is_usable = |puzzle: &&Puzzle| {
            let exclusion = validate(puzzle).err().map(|reason| Exclusion {
                location: String::new(),
                puzzle_id: None,
                reason: reason.to_string(),
            });
            let is_usable = exclusion.is_none();
            manifest.excluded.extend(exclusion);
            is_usable
        };
        let puzzles: Vec<_> =
            candidates.into_iter().filter(is_usable).take(selection.limit.unwrap_or(usize::MAX)).cloned().collect();
        if puzzles.is_empty() {
            return Err(HostError::new("no puzzle is left"));
        }
        Ok(PuzzleList { artifact: create_artifact("puzzles", self.puzzle_revision.get()), puzzles, manifest })
    }

    async fn evaluate(
        &self,
        model: &FakeModel,
        puzzles: &[Puzzle],
        indices: Vec<usize>,
        settings: Settings,
        mut on_records: impl FnMut(Vec<Record>) -> Result<(), HostError>,
    ) -> Result<(), HostError> {
        for index in indices {
            self.use_device(model)?;
            on_records(vec![self.sample_record(&model.card, index, &puzzles[index], &settings)])?;
        }
        Ok(())
    }

    async fn evaluate_external(
        &self,
        _: &FakeSolver,
        puzzles: &[Puzzle],
        indices: Vec<usize>,
        settings: Settings,
        mut on_record: impl FnMut(Record) -> Result<(), HostError>,
    ) -> Result<(), HostError> {
        let mut solver = RandomMover::default();
        for index in indices {
            on_record(evaluate_with_solver(&mut solver, index, &puzzles[index], &settings).await.unwrap())?;
        }
        Ok(())
    }

    fn report_fallback(&self, cause: &HostError) {
        self.fallbacks.borrow_mut().push(cause.message.clone());
    }
}

pub struct MemoryStore(pub Run<TacticsSpec>);

impl RecordStore for MemoryStore {
    fn add_records(&mut self, records: Vec<Record>) -> Result<(), HostError> {
        self.0.extend(records);
        Ok(())
    }

    fn replace_compute(&mut self, compute: Compute) -> Result<(), HostError> {
        self.0.spec.compute = Some(compute);
        Ok(())
    }
}

pub fn create_request(limit: usize) -> EvalRequest {
    EvalRequest {
        selection: Selection::first(limit),
        settings: Settings::default(),
        precision: None,
        device: Device::Auto,
    }
}

pub fn finish_run(
    host: &FakeHost,
    plan: &Plan<FakeHost>,
    run: Run<TacticsSpec>,
) -> Result<Run<TacticsSpec>, PipelineError> {
    let spec = run.spec.clone();
    let remaining = run.remaining();
    let mut store = MemoryStore(run);
    block_on(plan.finish(host, &spec, remaining, &mut store))?;
    Ok(store.0)
}

pub fn run_eval(host: &FakeHost, model: Source, request: &EvalRequest) -> Result<Run<TacticsSpec>, PipelineError> {
    let plan = block_on(Plan::new(host, &model, &(), request))?;
    finish_run(host, &plan, plan.create_run())
}

pub fn run_sweep(host: &FakeHost, models: &[Source], request: &EvalRequest) -> Result<Run<SweepSpec>, PipelineError> {
    let (mut sweep, sources) = block_on(plan_sweep(host, models.to_vec(), &(), request, |_| {}))?;
    let mut replanner = Replanner::new(host, sources.into_iter().map(Some).collect(), &(), request.device);
    for checkpoint_index in 0..models.len() {
        let part = sweep.part(checkpoint_index);
        let plan = block_on(replanner.plan(checkpoint_index, &part.spec))?;
        let part = finish_run(host, &plan, part)?;
        sweep.extend(part.records().cloned().map(|record| SweepRecord { checkpoint_index, record }));
    }
    Ok(sweep)
}

/// Verifies each claim with the one of `models` that has its name.
pub fn verify_claims(
    host: &FakeHost,
    models: &[Source],
    claims: &[TacticsClaim],
    scope: Scope,
) -> Result<Vec<Verdict>, PipelineError> {
    let find_source = |claim: &TacticsClaim| models.iter().copied().find(|&name| name == claim.spec.model.name);
    let mut replanner = Replanner::new(host, claims.iter().map(find_source).collect(), &(), Device::Auto);
    let verify = |(index, claim)| Ok(block_on(replanner.verify(index, claim, scope, |_, _| {}))?.verdict);
    claims.iter().enumerate().map(verify).collect()
}
