//! Planning again from a stored spec, to resume it or to verify its link.

use std::rc::Rc;

use plyglass_runs::{ModelCard, Precision, PuzzleRequirements, TacticsSpec};

use crate::plan::PlannedSolver;
use crate::sweep::{add_distinct_card, have_same_inputs};
use crate::{Device, Host, LoadedModel, PipelineError, Plan, PuzzleList, load_model};

/// Rebuilds the plan of a run, or of each checkpoint of one sweep.
///
/// A plan's spec has the hashes of what was actually loaded, which its user compares with the stored spec's.
pub struct Replanner<'a, H: Host> {
    pub(crate) host: &'a H,
    /// Each checkpoint's source, if it is available.
    sources: Vec<Option<H::ModelSource>>,
    /// Whether the checkpoints were given only the puzzles that all of them can read.
    has_common_puzzles: bool,
    pub(crate) puzzle_source: &'a H::PuzzleSource,
    pub(crate) device: Device,
    cached: Option<CachedPuzzles<H::Puzzle>>,
}

/// A sweep's puzzles, which are read once, and the models that they were validated for.
struct CachedPuzzles<P> {
    list: Rc<PuzzleList<P>>,
    cards: Vec<ModelCard>,
}

impl<'a, H: Host> Replanner<'a, H> {
    pub fn new(
        host: &'a H,
        sources: Vec<Option<H::ModelSource>>,
        puzzle_source: &'a H::PuzzleSource,
        device: Device,
    ) -> Self {
        Self { host, has_common_puzzles: sources.len() > 1, sources, puzzle_source, device, cached: None }
    }

    /// For the models of a suite, each of which has all the puzzles that it can read.
    pub(crate) fn with_separate_puzzles(self) -> Self {
        Self { has_common_puzzles: false, ..self }
    }

    /// Plans `spec`, which is that of the checkpoint at `index`, at its own precision.
    pub async fn plan(&mut self, index: usize, spec: &TacticsSpec) -> Result<Plan<H>, PipelineError> {
        let compute = spec.compute.as_ref().ok_or(PipelineError::NoModel)?;
        let model = self.load_checkpoint(index, spec, Some(compute.precision)).await?;
        self.plan_with_model(index, spec, model).await
    }

    fn get_source(&self, index: usize, spec: &TacticsSpec) -> Result<&H::ModelSource, PipelineError> {
        self.sources[index].as_ref().ok_or_else(|| PipelineError::MissingCheckpoint(spec.model.name.clone()))
    }

    /// A spec that names a CPU stays on one, unless a GPU was demanded.
    fn choose_device(&self, spec: &TacticsSpec) -> Device {
        let was_on_gpu = spec.compute.as_ref().is_some_and(|compute| compute.device_kind.is_gpu());
        if was_on_gpu || self.device == Device::Gpu { self.device } else { Device::Cpu }
    }

    pub(crate) async fn load_checkpoint(
        &self,
        index: usize,
        spec: &TacticsSpec,
        precision: Option<Precision>,
    ) -> Result<H::Model, PipelineError> {
        load_model(self.host, self.get_source(index, spec)?, precision, self.choose_device(spec)).await
    }

    pub(crate) async fn plan_with_model(
        &mut self,
        index: usize,
        spec: &TacticsSpec,
        model: H::Model,
    ) -> Result<Plan<H>, PipelineError> {
        let list = self.get_puzzles(spec, model.card()).await?;
        let source = self.get_source(index, spec)?.clone();
        Ok(Plan {
            spec: list.create_spec(model.artifact(), Some(model.card()), &spec.selection, spec.settings),
            solver: PlannedSolver::Model { model, source, device: self.choose_device(spec) },
            list,
        })
    }

    /// Validates the puzzles for `card` alone, and for the whole sweep only if that gives other puzzles than the spec's.
    async fn get_puzzles(
        &mut self,
        spec: &TacticsSpec,
        card: &ModelCard,
    ) -> Result<Rc<PuzzleList<H::Puzzle>>, PipelineError> {
        if let Some(cached) = &self.cached
            && cached.cards.iter().any(|other| have_same_inputs(other, card))
        {
            return Ok(cached.list.clone());
        }
        let read = async |cards: &[ModelCard]| {
            let requirements = PuzzleRequirements::for_models(cards.into(), spec.settings);
            self.host.read_puzzles(self.puzzle_source, &spec.selection, &requirements).await
        };
        let mut cards = vec![card.clone()];
        let mut list = read(&cards).await?;
        let has_other_ids = spec.puzzle_ids_hash.as_ref().is_some_and(|expected| *expected != list.hash_ids());
        if has_other_ids && list.artifact.sha256 == spec.puzzles.sha256 && self.has_common_puzzles {
            for source in &self.sources {
                let source = source.as_ref().ok_or(PipelineError::NeedsAllCheckpoints)?;
                add_distinct_card(&mut cards, self.host.load_model(source, Some(Precision::F32), false).await?.card());
            }
            list = read(&cards).await?;
        }
        let list = Rc::new(list);
        self.cached = Some(CachedPuzzles { list: list.clone(), cards });
        Ok(list)
    }
}
