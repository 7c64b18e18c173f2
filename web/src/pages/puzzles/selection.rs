//! Which puzzle and which model the page shows. The route decides that, and every control changes the route.

use leptos::prelude::*;
use plyglass_games::{Puzzle, PuzzleText};
use plyglass_runs::{ArtifactRef, FirstMove, bundled};
use plyglass_site_state::analysis::Analysis;
use plyglass_site_state::bundled_puzzles::{LICHESS_SET, get_starter_puzzle};
use plyglass_site_state::library::{ArtifactKind, get_artifact_key};
use plyglass_site_state::navigation::wrap_index;
use plyglass_site_state::puzzle_filter::{PuzzleFilter, ThemeCount};
use plyglass_site_state::puzzle_history::PuzzleHistory;
use plyglass_site_state::route::{PuzzleRoute, Route};

use super::model_input::use_needs_history;
use crate::browser::address::{navigate, redirect, scroll_to_top};
use crate::browser::router::Router;
use crate::error::LibraryError;
use crate::services::library::Library;
use crate::services::puzzles::{read_first_game, read_for_browsing};
use crate::state::{AppState, use_app_state};
use crate::task::Task;

const PLAIN_GAME_NOTICE: &str = "This file holds a game and not a puzzle, so its first game is open for analysis.";

/// A set, and how its file is read.
type SetSource = (ArtifactRef, Option<FirstMove>);

/// A key may also name one checkpoint of a bundled model.
fn find_model(library: Library, key: Option<&str>) -> Option<ArtifactRef> {
    let bundled_key = key.filter(|key| bundled::get_model_directory(key).is_some());
    bundled_key.map(ArtifactRef::bundled).or_else(|| library.find_by_key(ArtifactKind::Model, key))
}

/// Whether `route` leaves the choice of the puzzle to the page.
fn is_entry_route(route: &PuzzleRoute) -> bool {
    route.set_key.is_none() && !route.filter.is_active()
}

/// The `model_key` of a route that shows `model`.
pub fn get_model_key(model: &ArtifactRef) -> Option<String> {
    (*model != ArtifactKind::Model.get_default()).then(|| get_artifact_key(model).into())
}

#[derive(Clone, Copy)]
pub struct PuzzleSelection {
    /// `None` if the library does not have the route's set, or the set is not chosen yet.
    pub puzzle_set: Memo<Option<ArtifactRef>>,
    pub filter: Memo<PuzzleFilter>,
    pub puzzle: Memo<Option<Puzzle>>,
    /// Follows the route, and changes it when it is set.
    pub model: RwSignal<ArtifactRef>,
    /// Whether the route names a model that the library does not have.
    pub is_model_missing: Memo<bool>,
    /// Whether the page left the Lichess set because the model cannot read it.
    pub is_set_replaced: Memo<bool>,
    /// Reads the set.
    pub task: Task,
    router: Router,
    redirect_notice: RwSignal<Option<(Route, &'static str)>>,
    route: Memo<PuzzleRoute>,
    /// Empty until the set is read.
    puzzles: RwSignal<Vec<PuzzleText>>,
    /// The starter puzzle needs no download, so its set is read only once this is set. Setting it retries a failure.
    is_set_requested: RwSignal<bool>,
    /// A step that waits for the set.
    pending_offset: RwSignal<Option<isize>>,
    matching_indices: Memo<Vec<usize>>,
    /// The index in `puzzles` of the route's puzzle id.
    routed_index: Memo<Option<usize>>,
    current_index: Memo<usize>,
}

impl PuzzleSelection {
    pub fn new(history: RwSignal<PuzzleHistory>) -> Self {
        let AppState { router, library, redirect_notice, .. } = use_app_state();
        let site_route = router.route();
        // The page is still mounted for a moment after the route has moved to another page.
        let route = Memo::new(move |previous: Option<&PuzzleRoute>| {
            site_route.read().as_puzzle_route().or(previous).cloned().unwrap_or_default()
        });
        let routed_model = Memo::new(move |_| find_model(library, route.get().model_key.as_deref()));
        let is_model_missing = Memo::new(move |_| routed_model.read().is_none() && library.store.is_loaded.get());
        let needs_history = use_needs_history(Signal::derive(move || route.get().model_key.and(routed_model.get())));
        let set_key = Memo::new(move |previous: Option<&Option<String>>| {
            let needs_history = if is_model_missing.get() { Some(false) } else { needs_history.get() };
            route.get().choose_set_key(needs_history).map(String::from).or(previous.cloned().flatten())
        });
        let puzzle_set = Memo::new(move |_| library.find_by_key(ArtifactKind::Puzzles, Some(&set_key.get()?)));
        let is_starter = Memo::new(move |_| {
            let route = route.get();
            let starter_id = get_starter_puzzle().id;
            let is_first_visit = is_entry_route(&route) && !history.read_untracked().contains_id(&starter_id);
            set_key.get().as_deref() == Some(LICHESS_SET) && (is_first_visit || route.puzzle_id == Some(starter_id))
        });

        let filter = Memo::new(move |_| route.get().filter);
        let puzzles = RwSignal::new(Vec::<PuzzleText>::new());
        let matching_indices = Memo::new(move |_| filter.get().list_matching_indices(&puzzles.read()));
        let routed_index = Memo::new(move |_| {
            let id = if is_starter.get() { get_starter_puzzle().id } else { route.get().puzzle_id? };
            puzzles.read().iter().position(|puzzle| puzzle.id == id)
        });
        let current_index = Memo::new(move |_| {
            let find_unrouted_index = || match is_entry_route(&route.get()) {
                true => history.read_untracked().find_resume_index(&puzzles.read()),
                false => matching_indices.read().first().copied(),
            };
            routed_index.get().or_else(find_unrouted_index).unwrap_or(0)
        });
        let loaded_source = RwSignal::new(None::<SetSource>);
        let source = Memo::new(move |_| Some((puzzle_set.get()?, filter.get().first_move)));
        let puzzle = Memo::new(move |_| {
            if is_starter.get() {
                return get_starter_puzzle().try_into().ok();
            }
            let index = current_index.get();
            let is_current = source.get() == loaded_source.get();
            puzzles.read().get(index).filter(|_| is_current)?.clone().try_into().ok()
        });
        let selection = Self {
            puzzle_set,
            filter,
            puzzle,
            model: RwSignal::new(routed_model.get_untracked().unwrap_or(ArtifactKind::Model.get_default())),
            is_model_missing,
            is_set_replaced: Memo::new(move |_| route.read().set_key.is_none() && needs_history.get() == Some(true)),
            task: Task::new(),
            router,
            redirect_notice,
            route,
            puzzles,
            is_set_requested: RwSignal::new(false),
            pending_offset: RwSignal::new(None),
            matching_indices,
            routed_index,
            current_index,
        };
        Effect::new(move || {
            let is_deferred = !selection.is_set_requested.get() && is_starter.get() && !filter.read().is_active();
            let source = source.get().filter(|_| !is_deferred);
            if source.is_none() && !is_deferred {
                selection.clear_set(loaded_source);
                let is_library_ready = library.store.is_loaded.get() && library.store.read_error.read().is_none();
                if is_library_ready && set_key.read().is_some() {
                    selection.task.error.set(Some(LibraryError::PuzzleSetMissing.into()));
                }
            }
            if let Some(source) = source {
                untrack(|| selection.load_set(library, source, loaded_source));
            }
        });
        selection.synchronize_model(routed_model);
        selection
    }

    fn clear_set(self, loaded_source: RwSignal<Option<SetSource>>) {
        self.task.cancel();
        self.puzzles.set(Vec::new());
        loaded_source.set(None);
    }

    /// Does nothing if `source` is loaded or loading.
    fn load_set(self, library: Library, source: SetSource, loaded_source: RwSignal<Option<SetSource>>) {
        if loaded_source.read().as_ref() == Some(&source) && self.task.error.read().is_none() {
            return;
        }
        self.clear_set(loaded_source);
        loaded_source.set(Some(source.clone()));
        let (puzzle_set, first_move) = source;
        self.task.run_silently(async move {
            let result = read_for_browsing(library, &puzzle_set, first_move).await;
            if result.is_err()
                && let Some(game) = read_first_game(library, &puzzle_set).await
            {
                let route = Analysis::new(game).to_route();
                redirect(&route);
                self.redirect_notice.set(Some((route, PLAIN_GAME_NOTICE)));
            }
            let pending_offset = self.pending_offset.write().take();
            self.puzzles.set(result?);
            if let Some(offset) = pending_offset.filter(|_| self.is_loaded()) {
                self.step_by(offset);
            }
            Ok(())
        });
    }

    fn synchronize_model(self, routed_model: Memo<Option<ArtifactRef>>) {
        let get_routed_model = move || routed_model.get().unwrap_or(ArtifactKind::Model.get_default());
        Effect::new(move || {
            let routed_model = get_routed_model();
            if get_artifact_key(&routed_model) != get_artifact_key(&self.model.read_untracked()) {
                self.model.set(routed_model);
            }
        });
        let update_route = move |model: &ArtifactRef, _: Option<&ArtifactRef>, _| {
            if get_artifact_key(model) != get_artifact_key(&untrack(get_routed_model)) {
                let model_key = get_model_key(model);
                self.router.replace_route(Route::Puzzles(PuzzleRoute { model_key, ..self.route.get_untracked() }));
            }
        };
        Effect::watch(move || self.model.get(), update_route, false);
    }

    pub fn request_set(self) {
        self.is_set_requested.set(true);
    }

    pub fn is_loaded(self) -> bool {
        !self.puzzles.read().is_empty()
    }

    /// Whether the user is waiting for a puzzle.
    pub fn is_waiting(self) -> bool {
        (self.puzzle.read().is_none() || self.pending_offset.read().is_some()) && self.task.error.read().is_none()
    }

    pub fn is_id_unknown(self) -> bool {
        self.is_loaded() && self.route.read().puzzle_id.is_some() && self.routed_index.read().is_none()
    }

    pub fn count_matches(self) -> usize {
        self.matching_indices.read().len()
    }

    pub fn count_themes(self) -> Vec<ThemeCount> {
        self.filter.get().count_themes(&self.puzzles.read())
    }

    /// The current puzzle's index among those that pass the filter.
    pub fn find_match_index(self) -> Option<usize> {
        let current_index = self.current_index.get();
        self.matching_indices.read().binary_search(&current_index).ok()
    }

    fn create_route(self, filter: PuzzleFilter, puzzle_id: Option<String>) -> Route {
        let route = self.route.get_untracked();
        let shown_key = self.puzzle_set.get_untracked().map(|puzzle_set| get_artifact_key(&puzzle_set).into());
        let model_key = route.model_key.filter(|_| !self.is_model_missing.get_untracked());
        Route::Puzzles(PuzzleRoute { set_key: shown_key.or(route.set_key), puzzle_id, filter, model_key })
    }

    /// Writes the current puzzle into an address that names none, so that a reload keeps it.
    pub fn pin_puzzle(self) {
        self.request_set();
        if let Some(puzzle) = self.puzzle.get_untracked()
            && self.route.read_untracked().puzzle_id.is_none()
        {
            self.router.replace_route(self.create_route(self.filter.get_untracked(), Some(puzzle.id)));
        }
    }

    /// Moves by `offset` among the puzzles that pass the filter, wrapping at either end.
    pub fn step_by(self, offset: isize) {
        if !self.is_loaded() {
            self.pending_offset.set(self.puzzle.read().is_some().then_some(offset));
            return self.request_set();
        }
        let indices = self.matching_indices.get();
        if indices.is_empty() {
            return;
        }
        let match_index = self.find_match_index().map_or(0, |index| wrap_index(index, offset, indices.len()));
        let puzzle_id = self.puzzles.read()[indices[match_index]].id.clone();
        navigate(&self.create_route(self.filter.get(), Some(puzzle_id)));
        scroll_to_top();
    }

    /// Themes differ between sets, so the selected ones are cleared.
    pub fn select_set(self, puzzle_set: &ArtifactRef) {
        let set_key = get_artifact_key(puzzle_set);
        if self.puzzle_set.read_untracked().as_ref().map(get_artifact_key) != Some(set_key) {
            let PuzzleRoute { filter, model_key, .. } = self.route.get_untracked();
            let filter = PuzzleFilter { rating: filter.rating, search: filter.search, ..PuzzleFilter::default() };
            self.pending_offset.set(None);
            navigate(&Route::Puzzles(PuzzleRoute {
                set_key: Some(set_key.into()),
                puzzle_id: None,
                filter,
                model_key,
            }));
            scroll_to_top();
        }
    }

    /// Adds no history entry, as it is called for each typed character.
    pub fn update_filter(self, update: impl FnOnce(&mut PuzzleFilter)) {
        let mut filter = self.filter.get_untracked();
        update(&mut filter);
        if filter == self.filter.get_untracked() {
            return;
        }
        let current_index = self.current_index.get_untracked();
        let puzzle_id =
            filter.choose_puzzle(&self.puzzles.read_untracked(), current_index).map(|puzzle| puzzle.id.clone());
        self.router.replace_route(self.create_route(filter, puzzle_id));
    }
}
