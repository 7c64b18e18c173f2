//! Puzzle files into the puzzles of a run, with an account of every row.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;

use plyglass_games::{Puzzle, PuzzleText, fen, uci};
use plyglass_runs::{Exclusion, FileEntry, FirstMove, Manifest, Selection, sha256};
use serde::Serialize;
use shakmaty::uci::UciMove;

use crate::puzzle_row::{ID, is_puzzle_header, parse_puzzle};
use crate::rows::for_each_row;
use crate::{FormatError, InputFile, Limit, RowError};

/// The limit on a remote set of which every row is read. A browser keeps no copy, so it downloads the set for each run.
const MAX_DOWNLOAD_BYTES: u64 = if cfg!(target_family = "wasm") { 3 << 29 } else { InputFile::MAX_BYTES };

/// Passes each row's location to `visit`, with its puzzle or its exclusion.
pub fn for_each_puzzle(
    file: &InputFile,
    first_move: Option<FirstMove>,
    mut visit: impl FnMut(String, Result<Puzzle, Exclusion>) -> ControlFlow<()>,
) -> Result<(), FormatError> {
    let mut ambiguous_location = None;
    for_each_row(file, &is_puzzle_header, &mut |row| {
        let location = format!("{}, {}", file.name, row.location);
        match parse_puzzle(&row, first_move) {
            Ok(puzzle) => visit(location, Ok(puzzle)),
            Err(RowError::AmbiguousFirstMove) => {
                ambiguous_location = Some(location);
                ControlFlow::Break(())
            }
            Err(error) => {
                let reason = error.to_string();
                visit(location.clone(), Err(Exclusion { location, puzzle_id: row.get_text(ID), reason }))
            }
        }
    })?;
    ambiguous_location.map_or(Ok(()), |location| Err(FormatError::AmbiguousFirstMove(location)))
}

/// A puzzle as a line of JSON, which is itself a row that Plyglass reads.
pub fn format_puzzle_line(puzzle: &Puzzle) -> String {
    #[derive(Serialize)]
    struct Line {
        #[serde(flatten)]
        puzzle: PuzzleText,
        fen: String,
        accepted: Vec<UciMove>,
    }
    let line = Line {
        puzzle: puzzle.into(),
        fen: fen(puzzle.game.position()),
        accepted: puzzle.accepted().map(uci).collect(),
    };
    serde_json::to_string(&line).expect("keys are strings") + "\n"
}

pub struct PuzzleSet {
    pub puzzles: Vec<Puzzle>,
    pub manifest: Manifest,
    /// One file's hash, or the hash of several files' hashes in order.
    pub sha256: String,
}

/// An id that depends only on the chess, and not on the row's index in its file.
pub(crate) fn derive_id(puzzle: &Puzzle) -> String {
    let PuzzleText { game, solution, .. } = puzzle.into();
    format!("p{}", &sha256(format!("{}|{}|{solution}", game.start.unwrap_or_default(), game.moves))[..12])
}

/// The id of a puzzle whose own is missing or repeated.
fn create_replacement_id(puzzle: &Puzzle) -> String {
    let stem = if puzzle.id.is_empty() { String::new() } else { format!("{}-", puzzle.id) };
    stem + &derive_id(puzzle)
}

/// Returns `None` if `expected_id` is given, and is neither the row's own id nor its replacement.
fn select_by_id(row: Result<Puzzle, Exclusion>, expected_id: Option<&str>) -> Option<Result<Puzzle, Exclusion>> {
    let Some(expected_id) = expected_id else { return Some(row) };
    match row {
        Ok(puzzle) => {
            let is_match = puzzle.id == expected_id
                || expected_id.starts_with(&puzzle.id) && create_replacement_id(&puzzle) == expected_id;
            is_match.then(|| Ok(Puzzle { id: expected_id.into(), ..puzzle }))
        }
        Err(exclusion) => (exclusion.puzzle_id.as_deref() == Some(expected_id)).then_some(Err(exclusion)),
    }
}

impl PuzzleSet {
    /// `screen` may refuse a puzzle, with a reason. Memory use depends on the puzzles kept, not on the rows read.
    pub fn read(
        files: &[InputFile],
        selection: &Selection,
        screen: impl Fn(&Puzzle) -> Result<(), plyglass_eval::tactics::ExclusionReason>,
    ) -> Result<Self, FormatError> {
        let files = crate::set_files::select_data_files(files);
        let mut manifest = Manifest { files: files.iter().map(|file| file.entry()).collect(), ..Manifest::default() };
        // Keyed by rank in the sample and then by identity. A value is a row's number, location and puzzle.
        let mut kept = BTreeMap::<(Option<String>, String), (usize, String, Puzzle)>::new();
        let limit = selection.limit.unwrap_or(usize::MAX);
        let stops_at_limit = selection.limit.is_some() && selection.sample_seed.is_none();
        check_download_size(&files, stops_at_limit)?;
        let mut last_row_numbers = Vec::new();
        for file in files {
            if stops_at_limit && kept.len() >= limit {
                break;
            }
            let downloaded = if stops_at_limit { None } else { file.download()? };
            let mut exceeded_limit = None;
            for_each_puzzle(downloaded.as_ref().unwrap_or(file), selection.first_move, |location, row| {
                manifest.rows_read += 1;
                let Some(row) = select_by_id(row, selection.id.as_deref()) else { return ControlFlow::Continue(()) };
                let admitted = row.and_then(|puzzle| {
                    if !selection.matches(&puzzle) {
                        return Ok(());
                    }
                    let exclude = |reason| Exclusion {
                        location: location.clone(),
                        puzzle_id: Some(puzzle.id.clone()).filter(|id| !id.is_empty()),
                        reason,
                    };
                    screen(&puzzle).map_err(|reason| exclude(reason.to_string()))?;
                    let identity = format!("{} {}", puzzle.id, derive_id(&puzzle));
                    match kept.entry((selection.rank(&identity), identity)) {
                        Entry::Occupied(first) => return Err(exclude(format!("it repeats {}", first.get().1))),
                        Entry::Vacant(entry) => entry.insert((manifest.rows_read, location, puzzle)),
                    };
                    Ok(())
                });
                manifest.excluded.extend(admitted.err());
                if kept.len() > limit {
                    kept.pop_last();
                }
                exceeded_limit = find_exceeded_limit(kept.len(), &manifest);
                let is_complete = stops_at_limit && kept.len() >= limit;
                if is_complete || exceeded_limit.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
            if let Some(limit) = exceeded_limit {
                return Err(FormatError::TooLarge { file: file.name.clone(), limit });
            }
            last_row_numbers.push(manifest.rows_read);
        }
        if let Some(id) = selection.id.clone().filter(|_| kept.is_empty()) {
            return Err(manifest.excluded.pop().map_or(FormatError::UnknownId(id), FormatError::ExcludedId));
        }
        let mut rows: Vec<_> = kept.into_values().collect();
        rows.sort_by_key(|row| row.0);
        if manifest.files.len() > 1 {
            manifest.rows_kept_by_file = vec![0; manifest.files.len()];
            for (row_number, ..) in &rows {
                manifest.rows_kept_by_file[last_row_numbers.partition_point(|last| last < row_number)] += 1;
            }
        }
        let mut puzzles: Vec<_> = rows.into_iter().map(|(_, _, puzzle)| puzzle).collect();
        replace_unusable_ids(&mut puzzles);
        complete_manifest(&mut manifest, puzzles.len())?;
        Ok(Self { puzzles, sha256: FileEntry::compute_joint_sha256(&manifest.files), manifest })
    }
}

/// Refuses remote `files` that are too large to read whole, unless reading stops at a limit.
pub(crate) fn check_download_size(files: &[&InputFile], stops_at_limit: bool) -> Result<(), FormatError> {
    let download_size = files.iter().map(|file| file.get_download_size()).sum();
    if !stops_at_limit && download_size > MAX_DOWNLOAD_BYTES {
        return Err(FormatError::DownloadTooLarge { max_bytes: MAX_DOWNLOAD_BYTES, actual_bytes: download_size });
    }
    Ok(())
}

pub(crate) fn find_exceeded_limit(kept_count: usize, manifest: &Manifest) -> Option<Limit> {
    if kept_count > Selection::MAX_PUZZLES {
        Some(Limit::Puzzles)
    } else if manifest.excluded.len() > Selection::MAX_PUZZLES {
        Some(Limit::Exclusions)
    } else {
        None
    }
}

/// Sets the manifest's counts. Fails with the cause if no row was kept.
pub(crate) fn complete_manifest(manifest: &mut Manifest, kept: usize) -> Result<(), FormatError> {
    manifest.rows_kept = kept;
    manifest.rows_not_selected = manifest.rows_read - kept - manifest.excluded.len();
    match manifest.excluded.first() {
        _ if kept > 0 => Ok(()),
        _ if manifest.rows_not_selected > 0 => Err(FormatError::NothingSelected),
        Some(first) => Err(FormatError::NothingKept { count: manifest.rows_read, first: first.clone() }),
        None => Err(FormatError::Empty(manifest.files.iter().map(|file| &*file.name).collect::<Vec<_>>().join(", "))),
    }
}

/// Every holder of a repeated id loses it, so that the order of the rows cannot decide who keeps it.
fn replace_unusable_ids(puzzles: &mut [Puzzle]) {
    let mut id_counts = HashMap::<String, usize>::new();
    for puzzle in &*puzzles {
        *id_counts.entry(puzzle.id.clone()).or_default() += 1;
    }
    for puzzle in puzzles.iter_mut().filter(|puzzle| puzzle.id.is_empty() || id_counts[&puzzle.id] > 1) {
        puzzle.id = create_replacement_id(puzzle);
    }
}
