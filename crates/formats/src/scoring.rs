//! Someone else's samples, judged by the tactics protocol.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::ControlFlow;

use plyglass_eval::tactics::Settings;
use plyglass_games::Puzzle;
use plyglass_runs::{ArtifactRef, Exclusion, Manifest, Run, Selection, TacticsSpec, TraceColumns, sha256};

use crate::puzzle_set::derive_id;
use crate::set_files::select_data_files;
use crate::trace_judging::judge_traces;
use crate::traces::{Trace, TraceFile, Traces};
use crate::{FormatError, InputFile, PuzzleSet, for_each_puzzle};

/// A finished run for each checkpoint in `traces`.
///
/// Its manifest counts each puzzle row, each trace without a puzzle and each malformed trace row.
pub fn score_traces(
    (traces, columns): (&InputFile, &TraceColumns),
    puzzles: ArtifactRef,
    files: &[InputFile],
    selection: &Selection,
) -> Result<Vec<Run<TacticsSpec>>, FormatError> {
    let mut trace_file = TraceFile::read(traces, columns)?;
    let entry = traces.entry();
    let set = PuzzleSet::read(files, selection, |_| Ok(()))?;
    let puzzles = ArtifactRef { sha256: set.sha256.clone(), ..puzzles };
    let kept_ids: HashSet<_> = set.puzzles.iter().map(|puzzle| &*puzzle.id).collect();
    for traces in trace_file.checkpoints.values_mut() {
        remove_formula_guards(traces, &kept_ids);
    }
    let trace_ids = trace_file.checkpoints.values().flat_map(Traces::keys).map(String::as_str);
    let unused_ids = trace_ids.filter(|id| !kept_ids.contains(id)).collect();
    let unselected_rows = find_puzzle_rows(files, selection, &unused_ids)?;

    let mut runs = Vec::new();
    let mut has_moves = false;
    for (name, checkpoint) in &trace_file.checkpoints {
        let mut manifest = set.manifest.clone();
        manifest.files.push(entry.clone());
        manifest.excluded.extend(trace_file.excluded.iter().cloned());
        let matched = match_puzzles(&set, checkpoint, &traces.name, &mut manifest);
        let Some((_, first_trace)) = matched.first() else {
            let file = format!("{} {name}", traces.name).trim_end().into();
            return Err(FormatError::NoMatchingIds { file, puzzles: puzzles.name });
        };
        for (id, trace) in checkpoint.iter().filter(|(id, _)| !kept_ids.contains(id.as_str())) {
            match unselected_rows.get(id.as_str()) {
                // The puzzle reader has counted the rows up to where a limit stopped it.
                Some(&row_number) => manifest.rows_not_selected += usize::from(row_number > set.manifest.rows_read),
                None => manifest.excluded.push(Exclusion {
                    location: trace.location.clone(),
                    puzzle_id: Some(id.clone()),
                    reason: "the puzzle files have no such puzzle".into(),
                }),
            }
        }
        manifest.rows_kept = matched.len();
        manifest.rows_read = manifest.rows_kept + manifest.excluded.len() + manifest.rows_not_selected;

        let settings = Settings { samples: first_trace.samples.len(), ..Settings::default() };
        if settings.check().is_err() {
            return Err(FormatError::SampleCount { file: traces.name.clone(), actual: settings.samples });
        }
        let judged = judge_traces(&matched);
        has_moves |= judged.has_moves;
        let records = judged.records;

        let display_name = if name.is_empty() { &traces.name } else { name };
        let identity = serde_json::json!([entry.sha256, name, trace_file.columns]);
        let model = ArtifactRef { sha256: sha256(identity.to_string()), ..ArtifactRef::files([display_name.as_str()]) };
        let spec = TacticsSpec::new(model, None, (puzzles.clone(), records.len()), selection.clone(), settings);
        let mut run = Run::new(spec, manifest);
        run.extend(records);
        runs.push(run);
    }
    if !has_moves {
        let mut samples = runs.iter().flat_map(Run::records).flat_map(|record| &record.generated_text);
        let first_sample = samples.find(|text| !text.is_empty()).map_or(String::new(), |text| format!("{text:.40}"));
        return Err(FormatError::NoMoves { file: traces.name.clone(), first_sample });
    }
    Ok(runs)
}

/// A CSV export puts an apostrophe before an id that a spreadsheet would evaluate, such as `-1`.
fn remove_formula_guards(traces: &mut Traces, puzzle_ids: &HashSet<&str>) {
    let is_guarded =
        |id: &str| !puzzle_ids.contains(id) && id.strip_prefix('\'').is_some_and(|id| puzzle_ids.contains(id));
    let guarded_ids: Vec<_> =
        traces.keys().filter(|id| is_guarded(id) && !traces.contains_key(&id[1..])).cloned().collect();
    for id in guarded_ids {
        let trace = traces.remove(&id).expect("the id is a key");
        traces.insert(id[1..].into(), trace);
    }
}

/// The row number, from 1 and across `files`, of each of `ids` that the files have.
fn find_puzzle_rows(
    files: &[InputFile],
    selection: &Selection,
    ids: &HashSet<&str>,
) -> Result<HashMap<String, usize>, FormatError> {
    let mut row_numbers = HashMap::new();
    let mut row_count = 0;
    for file in select_data_files(files) {
        if row_numbers.len() == ids.len() {
            break;
        }
        for_each_puzzle(file, selection.first_move, |_, row| {
            row_count += 1;
            let id = match row {
                Ok(puzzle) if puzzle.id.is_empty() => derive_id(&puzzle),
                Ok(puzzle) => puzzle.id,
                Err(exclusion) => exclusion.puzzle_id.unwrap_or_default(),
            };
            if ids.contains(&*id) {
                row_numbers.entry(id).or_insert(row_count);
            }
            if row_numbers.len() == ids.len() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
    }
    Ok(row_numbers)
}

/// The puzzles whose traces have the most common sample count. The others are added to the exclusions.
fn match_puzzles<'a>(
    set: &'a PuzzleSet,
    traces: &'a Traces,
    file_name: &str,
    manifest: &mut Manifest,
) -> Vec<(&'a Puzzle, &'a Trace)> {
    let mut histogram = BTreeMap::<usize, usize>::new();
    for trace in set.puzzles.iter().filter_map(|puzzle| traces.get(&puzzle.id)) {
        *histogram.entry(trace.samples.len()).or_default() += 1;
    }
    let expected_count = histogram.into_iter().max_by_key(|&(_, frequency)| frequency).map_or(0, |(count, _)| count);
    let mut matched = Vec::new();
    let file_counts = set.manifest.rows_kept_by_file.iter().enumerate();
    let mut file_indices = file_counts.flat_map(|(file_index, &count)| std::iter::repeat_n(file_index, count));
    for puzzle in &set.puzzles {
        let file_index = file_indices.next();
        let mut exclude = |location: &str, reason| {
            if let Some(file_index) = file_index {
                manifest.rows_kept_by_file[file_index] -= 1;
            }
            manifest.excluded.push(Exclusion { location: location.into(), puzzle_id: Some(puzzle.id.clone()), reason });
        };
        match traces.get(&puzzle.id) {
            None => exclude(file_name, "the traces have no samples for it".into()),
            Some(trace) if trace.samples.len() != expected_count => exclude(
                &trace.location,
                format!("it has {} samples, and the others have {expected_count}", trace.samples.len()),
            ),
            Some(trace) => matched.push((puzzle, trace)),
        }
    }
    matched
}
