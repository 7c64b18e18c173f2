//! The set of Go problems that the page shows.

use leptos::prelude::*;
use plyglass_eval::chat::Question;
use plyglass_games::go::Problem;
use plyglass_runs::{ArtifactRef, Manifest, Selection};
use plyglass_site_state::go_labels::{
    Labels, MANIFEST_FILE, format_edited_set_name, format_manifest, format_unlabelled_sgf,
};
use plyglass_site_state::library::{ArtifactKind, get_artifact_key};
use plyglass_site_state::navigation::wrap_index;
use plyglass_site_state::route::Route;
use plyglass_worker::NamedBlob;

use crate::error::{AppError, InputError};
use crate::services::library::Library;
use crate::services::puzzles::read_questions;

#[derive(Clone)]
pub struct ProblemSet {
    pub artifact: ArtifactRef,
    pub problems: Vec<Problem>,
    pub manifest: Manifest,
    pub current_index: usize,
}

impl ProblemSet {
    /// Returns `None` if the library does not have the set `set_key`.
    pub async fn load(
        library: Library,
        set_key: Option<String>,
        problem_id: Option<String>,
    ) -> Result<Option<Self>, AppError> {
        library.store.refresh().await;
        let Some(artifact) = untrack(|| library.find_by_key(ArtifactKind::Problems, set_key.as_deref())) else {
            return library.store.read_error.get_untracked().map_or(Ok(None), |error| Err(error.into()));
        };
        let (questions, manifest, _) = read_questions(library, &artifact, Selection::default()).await?;
        let problems: Vec<_> = questions
            .into_iter()
            .filter_map(|question| if let Question::Go(problem) = question { Some(problem) } else { None })
            .collect();
        let current_index = problems
            .iter()
            .position(|problem| problem_id.as_ref().is_none_or(|id| *id == problem.id))
            .ok_or(InputError::UnknownGoProblem)?;
        Ok(Some(Self { artifact, problems, manifest, current_index }))
    }

    pub fn get_current_problem(&self) -> &Problem {
        &self.problems[self.current_index]
    }

    /// The route of the problem `offset` indices after the current one. It wraps around at either end.
    pub fn create_offset_route(&self, offset: isize) -> Route {
        let index = wrap_index(self.current_index, offset, self.problems.len());
        Route::Go {
            set_key: Some(get_artifact_key(&self.artifact).into()),
            problem_id: Some(self.problems[index].id.clone()),
        }
    }

    /// Adds a copy of this set to the library, in which the current problem has `labels`, and returns that copy.
    pub async fn save_with_labels(mut self, library: Library, labels: Labels) -> Result<Self, AppError> {
        let problem = self.get_current_problem().clone();
        let is_label_cleared = labels.clears_label_of(&problem);
        self.problems[self.current_index] = labels.apply_to(problem);
        let mut files = if is_label_cleared {
            let (name, text) = format_unlabelled_sgf(&self.problems);
            vec![NamedBlob::new(name, text.as_bytes())]
        } else {
            library.load_files(&self.artifact).await?
        };
        files.retain(|file| !file.name.eq_ignore_ascii_case(MANIFEST_FILE));
        files.push(NamedBlob::new(MANIFEST_FILE, format_manifest(&self.problems).as_bytes()));
        let set_count = untrack(|| library.list_artifacts(ArtifactKind::Problems)).len();
        let name = format_edited_set_name(&self.artifact.name, set_count);
        self.artifact = library.add(ArtifactKind::Problems, ArtifactRef::files([&*name]), files, None).await?;
        Ok(self)
    }
}
