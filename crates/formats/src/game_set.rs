//! Game files into the games of a run, with an account of every entry.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::ControlFlow;

use plyglass_games::{GameText, RatedGame};
use plyglass_runs::{Exclusion, FileEntry, GameSet, Manifest, Selection, WholeGameSpec, sha256};

use crate::game_entries::{GameEntry, for_each_game_entry};
use crate::puzzle_set::{check_download_size, complete_manifest};
use crate::set_files::select_data_files;
use crate::{FormatError, InputFile, Limit, RowError};

/// Returns `None` if `selection` passes over the entry.
fn select_game(entry: &GameEntry, selection: &Selection, needs_history: bool) -> Result<Option<RatedGame>, RowError> {
    let ratings @ [white_rating, black_rating] = entry.find_ratings();
    if !selection.matches_players(ratings) {
        return Ok(None);
    }
    let game = entry.parse_game()?;
    if game.moves().is_empty() {
        return Err(RowError::NoMoves);
    }
    if needs_history && !game.has_history() {
        return Err(RowError::NoHistory);
    }
    let game = GameText::from(game);
    let id = entry.find_id().unwrap_or_else(|| format!("g{:.12}", sha256(game.uci_command())));
    Ok(Some(RatedGame { id, game, white_rating, black_rating }))
}

/// A kept game, with its entry's number among all files and its location.
struct KeptGame {
    entry_number: usize,
    location: String,
    game: RatedGame,
}

/// Keyed by rank in the sample, and then by a hash of the id, the ratings and the moves.
type KeptGames = BTreeMap<(Option<String>, String), KeptGame>;

fn insert_game(kept: &mut KeptGames, selection: &Selection, candidate: KeptGame) -> Result<(), RowError> {
    let identity = sha256(serde_json::to_string(&candidate.game).expect("keys are strings"));
    match kept.entry((selection.rank(&identity), identity)) {
        Entry::Occupied(first) => return Err(RowError::Repeats { location: first.get().location.clone() }),
        Entry::Vacant(vacant) => vacant.insert(candidate),
    };
    if selection.limit.is_some_and(|limit| kept.len() > limit) {
        kept.pop_last();
    }
    Ok(())
}

/// With `needs_history`, games from a set-up position are excluded. Memory use depends on the games that are kept.
pub fn read_games(files: &[InputFile], selection: &Selection, needs_history: bool) -> Result<GameSet, FormatError> {
    let files = select_data_files(files);
    let mut manifest = Manifest { files: files.iter().map(|file| file.entry()).collect(), ..Manifest::default() };
    let mut kept = KeptGames::new();
    let stops_at_limit = selection.limit.is_some() && selection.sample_seed.is_none();
    check_download_size(&files, stops_at_limit)?;
    let is_complete = |kept: &KeptGames| stops_at_limit && Some(kept.len()) == selection.limit;
    let exceeds_limit =
        |kept: &KeptGames, manifest: &Manifest| kept.len().max(manifest.excluded.len()) > WholeGameSpec::MAX_GAMES;
    for file in files {
        if is_complete(&kept) {
            break;
        }
        let downloaded = if stops_at_limit { None } else { file.download()? };
        for_each_game_entry(downloaded.as_ref().unwrap_or(file), &mut |entry| {
            manifest.rows_read += 1;
            let entry_number = manifest.rows_read;
            let location = entry.format_location(&file.name);
            let result = select_game(&entry, selection, needs_history).and_then(|game| {
                let Some(game) = game else { return Ok(()) };
                insert_game(&mut kept, selection, KeptGame { entry_number, location: location.clone(), game })
            });
            if let Err(error) = result {
                manifest.excluded.push(Exclusion { location, puzzle_id: entry.find_id(), reason: error.to_string() });
            }
            let is_done = is_complete(&kept) || exceeds_limit(&kept, &manifest);
            if is_done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        if exceeds_limit(&kept, &manifest) {
            return Err(FormatError::TooLarge { file: file.name.clone(), limit: Limit::Games });
        }
    }
    if kept.is_empty() && manifest.rows_read > manifest.excluded.len() {
        return Err(FormatError::NoGameSelected);
    }
    complete_manifest(&mut manifest, kept.len())?;
    let mut kept: Vec<_> = kept.into_values().collect();
    kept.sort_unstable_by_key(|kept| kept.entry_number);
    let games = kept.into_iter().map(|kept| kept.game).collect();
    Ok(GameSet { games, sha256: FileEntry::compute_joint_sha256(&manifest.files), manifest })
}
