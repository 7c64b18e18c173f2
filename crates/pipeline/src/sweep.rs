//! Planning and evaluating a sweep: many checkpoints, on the same puzzles and at one precision.

use plyglass_runs::{ModelCard, Precision, PuzzleRequirements, Run, Spec, SpecHeader, SweepSpec, TacticsSpec};

use crate::composite::finish_part;
use crate::{EvalRequest, Host, LoadedModel, PipelineError, Replanner, RunStore, load_model};

/// Whether two models can be given exactly the same puzzles.
pub(crate) fn have_same_inputs(a: &ModelCard, b: &ModelCard) -> bool {
    a.notation == b.notation && a.shape == b.shape
}

/// Adds `card` unless one in `cards` can be given the same puzzles.
pub(crate) fn add_distinct_card(cards: &mut Vec<ModelCard>, card: &ModelCard) {
    if !cards.iter().any(|other| have_same_inputs(other, card)) {
        cards.push(card.clone());
    }
}

/// Loads every checkpoint, so that a bad one fails now, and keeps the puzzles that all of them can be given.
///
/// Returns the run, and `sources` in the order of its checkpoints. `on_checkpoint` is called before each load.
pub async fn plan_sweep<H: Host>(
    host: &H,
    sources: Vec<H::ModelSource>,
    puzzle_source: &H::PuzzleSource,
    request: &EvalRequest,
    on_checkpoint: impl Fn(&H::ModelSource),
) -> Result<(Run<SweepSpec>, Vec<H::ModelSource>), PipelineError> {
    let EvalRequest { ref selection, settings, precision, device } = *request;
    SweepSpec::check_checkpoint_count(sources.len())?;
    settings.check()?;
    let mut checkpoints = Vec::new();
    let mut distinct_cards = Vec::new();
    for source in sources {
        on_checkpoint(&source);
        let model = load_model(host, &source, precision, device).await?;
        settings.check_for_model(model.card().is_reasoning())?;
        add_distinct_card(&mut distinct_cards, model.card());
        checkpoints.push((model.artifact().clone(), model.card().clone(), source));
    }
    checkpoints.sort_by_key(|(artifact, ..)| artifact.get_sort_key());
    let needs_f32 = checkpoints.iter().any(|(_, card, _)| card.compute.precision == Precision::F32);

    let list =
        host.read_puzzles(puzzle_source, selection, &PuzzleRequirements::for_models(distinct_cards, settings)).await?;
    let mut spec = SweepSpec { header: SpecHeader::of::<SweepSpec>(), checkpoints: Vec::new() };
    let mut ordered_sources = Vec::new();
    for (artifact, mut card, source) in checkpoints {
        if needs_f32 {
            card.compute.precision = Precision::F32;
        }
        spec.checkpoints.push(list.create_spec(&artifact, Some(&card), selection, settings));
        ordered_sources.push(source);
    }
    spec.check()?;
    Ok((Run::new(spec, list.manifest), ordered_sources))
}

/// Adds the records that `store` lacks. `on_checkpoint` is called before each checkpoint that has puzzles left.
///
/// A checkpoint that is no longer available does not stop the others.
pub async fn finish_sweep<H: Host>(
    mut replanner: Replanner<'_, H>,
    store: &mut impl RunStore<SweepSpec>,
    on_checkpoint: impl Fn(&TacticsSpec),
) -> Result<(), PipelineError> {
    let host = replanner.host;
    let mut outcome = Ok(());
    for checkpoint_index in 0..store.read_run(|run| run.spec.checkpoints.len()) {
        let create_plan = async |spec: &TacticsSpec| {
            on_checkpoint(spec);
            replanner.plan(checkpoint_index, spec).await
        };
        match finish_part(host, store, checkpoint_index, create_plan).await {
            Err(error @ PipelineError::MissingCheckpoint(_)) => outcome = Err(error),
            result => result?,
        }
    }
    outcome
}
