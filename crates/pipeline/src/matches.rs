//! Planning a match, and accounting for its games. Each host plays them on its own threads or workers.

use plyglass_eval::matches::{GameRecord, MatchSettings};
use plyglass_games::GameText;
use plyglass_runs::{
    CompositeSpec, Manifest, MatchSpec, ModelCard, PartRecord, Run, SolverSpec, Spec, SpecHeader, TournamentSpec,
};

use crate::{LoadedModel, PipelineError};

/// Sets the number of games and their openings. Without `game_count`, every opening of a custom book is played.
pub fn schedule_games(
    settings: MatchSettings,
    game_count: Option<usize>,
    mut openings: Option<Vec<GameText>>,
) -> Result<MatchSettings, PipelineError> {
    let games = game_count.or(openings.as_ref().map(|openings| 2 * openings.len())).unwrap_or(settings.games);
    if let Some(openings) = &mut openings {
        openings.truncate(games.div_ceil(2));
    }
    let settings = MatchSettings { games, openings, ..settings };
    settings.check()?;
    Ok(settings)
}

/// Refuses a model that could not play under `settings`.
pub fn check_model(card: &ModelCard, settings: &MatchSettings) -> Result<(), PipelineError> {
    settings.check_history_support(card.needs_history())?;
    Ok(card.check_match(settings)?)
}

pub fn describe_model(model: &impl LoadedModel) -> SolverSpec {
    SolverSpec::Model { model: model.artifact().clone(), compute: model.card().compute.clone() }
}

pub fn create_run([model, opponent]: [SolverSpec; 2], settings: MatchSettings) -> Run<MatchSpec> {
    Run::new(MatchSpec { header: SpecHeader::of::<MatchSpec>(), model, opponent, settings }, Manifest::default())
}

/// Refuses to continue the match `stored` between `players`, if they or this release would play other games.
pub fn check_resumable(stored: &MatchSpec, players: [SolverSpec; 2]) -> Result<(), PipelineError> {
    let conflicts = stored.find_resume_conflicts(&create_run(players, stored.settings.clone()).spec);
    if conflicts.is_empty() { Ok(()) } else { Err(PipelineError::NotResumable(conflicts)) }
}

/// Ties a game that was just played to `spec`, and counts the failed attempts up to the one that it replaces.
fn tie_to_match(spec: &MatchSpec, replaced: Option<&GameRecord>, record: GameRecord) -> GameRecord {
    let failed_attempts = replaced.map_or(0, |failed| failed.failed_attempts + 1);
    GameRecord { failed_attempts, provenance: spec.get_provenance(), ..record }
}

/// The record that `run` stores for a game that was just played.
pub fn complete_record(run: &Run<MatchSpec>, record: GameRecord) -> GameRecord {
    tie_to_match(&run.spec, run.record(record.index), record)
}

/// As [`complete_record`], for a game of the match at `match_index`.
pub fn complete_tournament_record(
    run: &Run<TournamentSpec>,
    match_index: usize,
    record: GameRecord,
) -> PartRecord<GameRecord> {
    let spec = run.spec.get_part(match_index).expect("the match was played");
    let replaced = run.get_part_record(match_index, record.index);
    TournamentSpec::wrap_record(match_index, tie_to_match(&spec, replaced, record))
}

/// Whether no more games should start, now that `run` has the game at `index`.
///
/// A sequential test cannot read past a failed game, so playing on would be wasted.
pub fn should_stop(run: &Run<MatchSpec>, index: usize) -> bool {
    let has_failed = run.record(index).is_some_and(|game| game.result.is_failure());
    has_failed && run.spec.settings.sprt.is_some() || run.remaining().is_empty()
}

/// Refuses to call a match finished while one of its games has failed.
pub fn check_finished(run: &Run<MatchSpec>) -> Result<(), PipelineError> {
    let failed: Vec<_> = run.games().into_iter().filter(|game| game.result.is_failure()).collect();
    let Some(first) = failed.first() else { return Ok(()) };
    let first = format!("in game {}, {}", first.index + 1, first.termination());
    Err(PipelineError::GamesFailed { count: failed.len(), first })
}

/// Refuses to call a tournament finished while one of its games has failed.
pub fn check_tournament_finished(run: &Run<TournamentSpec>) -> Result<(), PipelineError> {
    let failed: Vec<_> = run.records().filter(|row| row.record.result.is_failure()).collect();
    let Some(PartRecord { part_index, record }) = failed.first() else { return Ok(()) };
    let spec = run.spec.get_part(*part_index).expect("the record was checked");
    let [model, opponent] = spec.players().map(SolverSpec::name);
    let first = format!("in game {} of {model} against {opponent}, {}", record.index + 1, record.termination());
    Err(PipelineError::GamesFailed { count: failed.len(), first })
}
