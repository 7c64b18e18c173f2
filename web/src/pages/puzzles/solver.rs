//! One puzzle, attempted by the user and then by a model.

use std::time::Duration;

use leptos::prelude::*;
use plyglass_games::{Game, Puzzle, uci};
use plyglass_runs::ArtifactRef;
use plyglass_site_state::drawing::{ArrowColor, Drawing};
use plyglass_site_state::inspection::Goal;
use plyglass_site_state::library::{ArtifactKind, get_artifact_key};
use plyglass_site_state::model_attempt::ModelAttempt;
use plyglass_site_state::puzzle_attempt::{AttemptOutcome, Continuation, PuzzleAttempt};
use plyglass_site_state::puzzle_history::{PuzzleHistory, Tally};
use shakmaty::{Color, Move, Position};

use super::model_input::use_needs_history;
use super::model_panel::ModelPanelState;
use crate::browser::preference;
use crate::browser::system::spawn_detached;
use crate::components::game_viewer::GameViewer;
use crate::error::AppError;
use crate::state::use_app_state;
use crate::task::Task;

const REPLY_DELAY: Duration = Duration::from_millis(350);
/// How long the solved position stays, before the board returns to the start for the model's answer.
const REWIND_DELAY: Duration = Duration::from_millis(1400);
const HINT_SHADE_WEIGHT: f64 = 0.6;

#[derive(Clone, Copy)]
pub struct SolverState {
    pub viewer: GameViewer,
    pub model_panel: ModelPanelState,
    pub history: RwSignal<PuzzleHistory>,
    /// Against the selected model.
    pub tally: Memo<Tally>,
    /// `None` while no puzzle is loaded.
    pub attempt: RwSignal<Option<PuzzleAttempt>>,
    pub puzzle: Memo<Option<Puzzle>>,
    pub outcome: Memo<Option<AttemptOutcome>>,
    pub is_started: Memo<bool>,
    /// What the history held for this puzzle when the attempt began.
    pub earlier_outcome: RwSignal<Option<AttemptOutcome>>,
    pub is_shown_at_once: RwSignal<bool>,
    /// Whether the model's answer may be shown.
    pub is_answer_shown: Memo<bool>,
    /// Whether the model reads whole games, and the puzzle has only a position.
    pub is_unreadable: Memo<bool>,
    pub model_attempt: RwSignal<Option<ModelAttempt>>,
    /// Computes `model_attempt`.
    pub model_task: Task,
    /// How many moves, hints and solutions the user has asked for in this attempt.
    pub action_count: RwSignal<usize>,
    /// The rest of the puzzle, while the board shows a turn of the solver's.
    remainder: Memo<Option<Puzzle>>,
    /// The solved game, until the board leaves it. The model is meanwhile asked about the puzzle's start.
    solved_game: RwSignal<Option<Game>>,
    is_solution_shown: RwSignal<bool>,
}

impl SolverState {
    /// Starts a new attempt whenever `selected_puzzle` changes.
    pub fn new(
        selected_puzzle: Signal<Option<Puzzle>>,
        model: RwSignal<ArtifactRef>,
        history: RwSignal<PuzzleHistory>,
    ) -> Self {
        let viewer = GameViewer::new(Game::default(), Color::White);
        let attempt = RwSignal::new(None::<PuzzleAttempt>);
        let puzzle = Memo::new(move |_| attempt.read().as_ref().map(|attempt| attempt.puzzle().clone()));
        let is_shown_at_once = preference::create_signal("show-model", false);
        let is_answer_shown = Memo::new(move |_| {
            attempt.read().as_ref().is_some_and(|attempt| attempt.is_over() || is_shown_at_once.get())
        });
        let outcome = Memo::new(move |_| attempt.read().as_ref()?.outcome());
        let action_count = RwSignal::new(0);
        let is_started = Memo::new(move |_| action_count.get() > 0 || outcome.get().is_some());
        // The default model reads any position, so it and its worker are downloaded only once an attempt starts.
        let loaded_model =
            move || Some(model.get()).filter(|model| is_started.get() || *model != ArtifactKind::Model.get_default());
        let needs_history = use_needs_history(Signal::derive(loaded_model));
        let is_unreadable = Memo::new(move |_| {
            needs_history.get() == Some(true) && puzzle.read().as_ref().is_some_and(|puzzle| !puzzle.game.has_history())
        });
        let remainder = Memo::new(move |_| attempt.read().as_ref()?.get_remainder(&viewer.visible_game.read()));
        let solved_game = RwSignal::new(None);
        let subject = Memo::new(move |_| {
            if !is_answer_shown.get() || is_unreadable.get() {
                return None;
            }
            let game = viewer.visible_game.get();
            match puzzle.get().filter(|_| solved_game.read().as_ref() == Some(&game)) {
                Some(puzzle) => Some((puzzle.game.clone(), Goal::from_puzzle(Some(puzzle)))),
                None => Some((game, Goal::from_puzzle(remainder.get()))),
            }
        });
        let state = Self {
            viewer,
            model_panel: ModelPanelState::new(model, subject, viewer.orientation),
            history,
            tally: Memo::new(move |_| history.read().compute_tally(get_artifact_key(&model.read()))),
            attempt,
            puzzle,
            outcome,
            is_started,
            earlier_outcome: RwSignal::new(None),
            is_shown_at_once,
            is_answer_shown,
            is_unreadable,
            model_attempt: RwSignal::new(None),
            model_task: Task::new(),
            action_count,
            remainder,
            solved_game,
            is_solution_shown: RwSignal::new(false),
        };
        state.start_attempt(selected_puzzle.get_untracked());
        Effect::watch(move || selected_puzzle.get(), move |puzzle, _, _| state.start_attempt(puzzle.clone()), false);
        Effect::new(move || {
            if is_shown_at_once.get() && puzzle.read().is_some() {
                untrack(|| state.update_attempt(PuzzleAttempt::reveal_model_answer));
            }
        });
        state.watch_model_attempt();
        state
    }

    fn start_attempt(self, puzzle: Option<Puzzle>) {
        let game = puzzle.as_ref().map(|puzzle| puzzle.game.clone()).unwrap_or_default();
        self.viewer.orientation.set(game.position().turn());
        self.viewer.load_game(game);
        self.earlier_outcome.set(puzzle.as_ref().and_then(|puzzle| self.history.read_untracked().get_outcome(puzzle)));
        self.action_count.set(0);
        self.solved_game.set(None);
        self.is_solution_shown.set(false);
        self.attempt.set(puzzle.map(PuzzleAttempt::new));
    }

    /// Lets the model attempt the puzzle once the user's attempt is decided, and adds its result to the tally.
    fn watch_model_attempt(self) {
        let models = use_app_state().models;
        Effect::new(move || {
            let artifact = self.model_panel.model.get();
            self.model_attempt.set(None);
            let decided_puzzle = self.puzzle.get().zip(self.outcome.get());
            let Some((puzzle, outcome)) = decided_puzzle.filter(|_| !self.is_unreadable.get()) else {
                return self.model_task.cancel();
            };
            let work = async move {
                let model = models.get_or_load(&artifact).await?;
                let choose_move = async |game: &Game| Ok::<_, AppError>(model.predict_move(game, None).await?.chosen);
                let attempt = ModelAttempt::play(&puzzle, choose_move).await?;
                let model_key = get_artifact_key(&artifact);
                self.history.try_update(|history| history.record_model_result(&puzzle, model_key, attempt.is_solved));
                Ok::<_, AppError>(attempt)
            };
            self.model_task.run("The model is thinking…", async move {
                // A scored puzzle is finished even if the user moves on, or a miss could be dropped from the tally.
                let result = if outcome == AttemptOutcome::Revealed { work.await } else { spawn_detached(work).await };
                self.model_attempt.set(Some(result?));
                Ok(())
            });
        });
    }

    pub fn is_over(self) -> bool {
        self.attempt.read().as_ref().is_some_and(PuzzleAttempt::is_over)
    }

    pub fn is_movable(self) -> bool {
        self.is_over() || self.viewer.is_at_end() && self.remainder.read().is_some()
    }

    /// Stores the outcome as soon as `update` decides it, so that a reload gives no second try.
    fn update_attempt<T>(self, update: impl FnOnce(&mut PuzzleAttempt) -> T) -> Option<T> {
        let mut attempt = self.attempt.get()?;
        let was_decided = attempt.outcome().is_some();
        let result = update(&mut attempt);
        if let Some(outcome) = attempt.outcome().filter(|_| !was_decided) {
            self.history.write().record_user_outcome(attempt.puzzle(), outcome);
        }
        self.attempt.set(Some(attempt));
        Some(result)
    }

    /// Runs `action` after `delay`, unless the board has left `game` by then.
    fn schedule(self, game: Game, delay: Duration, action: impl FnOnce(Game) + 'static) {
        let run_action = move || {
            if self.viewer.game.try_get_untracked().as_ref() == Some(&game) {
                action(game);
            }
        };
        set_timeout(run_action, delay);
    }

    fn go_to_start(self) {
        if let Some(puzzle) = self.puzzle.get_untracked() {
            self.viewer.ply.set(puzzle.game.moves().len());
        }
    }

    pub fn play_move(self, played: Move) {
        let viewer = self.viewer;
        let visible_game = viewer.visible_game.get();
        let was_over = self.is_over();
        let continuation = self.update_attempt(|attempt| attempt.play(&visible_game, played)).flatten();
        *self.action_count.write() += usize::from(!was_over);
        let Some(Continuation { game, reply }) = continuation else { return };
        viewer.load_game(game.clone());
        if let Some(reply) = reply {
            self.schedule(game, REPLY_DELAY, move |game| viewer.load_game(game.continued(&[reply])));
        } else if !was_over {
            self.solved_game.set(Some(game.clone()));
            self.schedule(game, REWIND_DELAY, move |game| {
                if viewer.visible_game.get_untracked() == game && !self.is_unreadable.get_untracked() {
                    self.go_to_start();
                }
                self.solved_game.set(None);
            });
        }
    }

    pub fn show_hint(self) {
        self.viewer.go_to_end();
        self.update_attempt(|attempt| attempt.show_hint(&self.viewer.game.read()));
        *self.action_count.write() += 1;
    }

    pub fn show_solution(self) {
        if let Some(game) = self.update_attempt(PuzzleAttempt::show_solution) {
            self.viewer.game.set(game);
            self.go_to_start();
            self.solved_game.set(None);
            self.is_solution_shown.set(true);
            *self.action_count.write() += 1;
        }
    }

    pub fn create_drawing(self) -> Drawing {
        let mut drawing = Drawing::default();
        if let Some(remainder) = self.remainder.get().filter(|_| self.is_solution_shown.get()) {
            drawing = Drawing::from_move(uci(remainder.target()), ArrowColor::Solution);
        }
        if self.solved_game.get() != Some(self.viewer.visible_game.get()) {
            drawing.extend(self.model_panel.create_drawing());
        }
        let hint = self.attempt.read().as_ref().and_then(PuzzleAttempt::hint);
        drawing.shades.extend(hint.map(|square| (square, HINT_SHADE_WEIGHT)));
        drawing
    }
}
