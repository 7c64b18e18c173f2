//! Reading the library's chess puzzles and Go problems.

use plyglass_eval::chat::Question;
use plyglass_games::{Game, PuzzleText};
use plyglass_remote::lichess::add_histories;
use plyglass_runs::{ArtifactRef, FirstMove, Manifest, PuzzleRequirements, Selection};
use plyglass_site_state::bundled_puzzles::{LICHESS_SET, parse_lichess_set};
use plyglass_site_state::library::ArtifactKind;
use plyglass_worker::requests::{ReadPuzzles, ReadQuestions, Unzip};
use plyglass_worker::{NamedBlob, PuzzleList};

use super::library::Library;
use super::library::grouping::select_set_files;
use crate::browser::dialogs::warn_before_unload;
use crate::browser::files::read_text;
use crate::browser::http::BrowserHttp;
use crate::browser::worker::send_file_request;
use crate::error::{AppError, InputError, LibraryError};

const MAX_BROWSED_PUZZLES: usize = 100_000;
/// How much of a file is read to find its first game.
const FIRST_GAME_BYTES: i32 = 1 << 20;

/// Excludes the puzzles that do not meet `requirements`.
pub async fn read_puzzles(
    library: Library,
    artifact: &ArtifactRef,
    selection: Selection,
    requirements: PuzzleRequirements,
) -> Result<PuzzleList, AppError> {
    Ok(send_file_request(ReadPuzzles { files: library.load_files(artifact).await?, selection, requirements }).await?)
}

/// Returns the questions for chat models, their manifest, and their files' hash.
pub async fn read_questions(
    library: Library,
    artifact: &ArtifactRef,
    selection: Selection,
) -> Result<(Vec<Question>, Manifest, String), AppError> {
    Ok(send_file_request(ReadQuestions { files: library.load_files(artifact).await?, selection }).await?)
}

/// The page reads the bundled sets itself, so that browsing them needs no files worker.
pub async fn read_for_browsing(
    library: Library,
    artifact: &ArtifactRef,
    first_move: Option<FirstMove>,
) -> Result<Vec<PuzzleText>, AppError> {
    if !artifact.bundled {
        let selection = Selection { limit: Some(MAX_BROWSED_PUZZLES), first_move, ..Selection::default() };
        return Ok(read_puzzles(library, artifact, selection, PuzzleRequirements::default()).await?.puzzles);
    }
    let text = read_text(&library.load_files(artifact).await?[0].blob).await?;
    let puzzles = match &*artifact.name {
        LICHESS_SET => parse_lichess_set(&text),
        _ => text.lines().map(|line| serde_json::from_str(line).ok()).collect(),
    };
    Ok(puzzles.ok_or_else(|| LibraryError::BundledPuzzlesDamaged { name: artifact.name.clone() })?)
}

/// Adds a copy of a set, in which the rows that had only a position have their games.
pub async fn add_copy_with_histories(library: Library, artifact: &ArtifactRef) -> Result<ArtifactRef, AppError> {
    let _unload_warning = warn_before_unload();
    let mut puzzles =
        read_puzzles(library, artifact, Selection::default(), PuzzleRequirements::default()).await?.puzzles;
    add_histories(&BrowserHttp, &mut puzzles).await?;
    let format_line = |puzzle| serde_json::to_string(puzzle).expect("a puzzle has only string keys") + "\n";
    let file = NamedBlob::new("puzzles.jsonl", puzzles.iter().map(format_line).collect::<String>().as_bytes());
    let name = format!("{} with games", artifact.name);
    library.add(ArtifactKind::Puzzles, ArtifactRef::files([&*name]), vec![file], None).await
}

/// The first game of a file that holds games without puzzles.
pub async fn read_first_game(library: Library, artifact: &ArtifactRef) -> Option<Game> {
    let files = library.load_files(artifact).await.ok()?;
    let text = read_text(&files.first()?.blob.slice_with_i32_and_i32(0, FIRST_GAME_BYTES).ok()?).await.ok()?;
    let game = Game::from_movetext(text.trim_start_matches('\u{feff}')).ok()?;
    (game.has_history() && !game.moves().is_empty()).then_some(game)
}

/// Rejects `files` unless they hold a usable Go problem.
pub async fn check_go_problems(files: &[NamedBlob]) -> Result<(), AppError> {
    let files = select_set_files(&send_file_request(Unzip { files: files.to_vec() }).await?);
    let selection = Selection { limit: Some(1), ..Selection::default() };
    let (questions, ..) = send_file_request(ReadQuestions { files, selection }).await?;
    match questions.first() {
        Some(Question::Go(_)) => Ok(()),
        _ => Err(InputError::NoGoProblem.into()),
    }
}
