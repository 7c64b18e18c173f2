//! The model that the user plays against.

use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;
use plyglass_eval::matches::play_move;
use plyglass_eval::solver::{Answer, Solver, SolverError};
use plyglass_games::Game;
use plyglass_runs::ArtifactRef;
use plyglass_site_state::drawing::{ArrowColor, Drawing};
use plyglass_site_state::game_level::{Level, OpponentSettings};
use shakmaty::Position;

use super::session_store::{SessionSource, SessionStore};
use crate::browser::preference::{self, Scope};
use crate::browser::system::{format_pgn_date, generate_seed, get_time_seconds};
use crate::components::game_viewer::GameViewer;
use crate::services::model::Model;
use crate::state::use_app_state;
use crate::task::Task;

/// How long a tab leaves the model's reply to the tab in which the user moved.
const FOLLOWER_DELAY_MILLISECONDS: u32 = 2000;

#[derive(Clone, Copy)]
pub struct OpponentOptions {
    pub model: RwSignal<ArtifactRef>,
    pub level: RwSignal<Level>,
    pub avoids_repetition: RwSignal<bool>,
    pub shows_candidates: RwSignal<bool>,
}

/// The level nearest to the two options that earlier releases stored.
fn read_initial_level() -> Level {
    match ["helper", "sampled"].map(|name| preference::get(name, Scope::Browser).unwrap_or(false)) {
        [true, _] => Level::MateHelper,
        [false, true] => Level::Sampled,
        [false, false] => Level::default(),
    }
}

struct LevelPlayer<'a> {
    model: &'a Model,
    level: Level,
}

impl Solver for LevelPlayer<'_> {
    async fn choose_move(&mut self, game: &Game) -> Result<Answer, SolverError> {
        let seed = generate_seed();
        // A reasoning model samples its trace from the seed.
        let prediction = self.model.predict_move(game, self.level.is_sampled().then_some(seed)).await;
        let mut prediction = prediction.map_err(|error| SolverError::Failed(error.to_string()))?;
        self.level.apply_sampling(&mut prediction, seed);
        Ok(prediction.into())
    }
}

impl OpponentOptions {
    pub fn new(model: ArtifactRef) -> Self {
        Self {
            model: RwSignal::new(model),
            level: preference::create_shared_signal("level", read_initial_level()),
            avoids_repetition: preference::create_shared_signal("avoid-repetition", false),
            shows_candidates: preference::create_shared_signal("candidates", false),
        }
    }
}

/// Makes the model move whenever it is its turn. The returned task has any error.
pub fn use_model_replies(store: SessionStore, options: OpponentOptions) -> Task {
    let models = use_app_state().models;
    let task = Task::new();
    Effect::new(move || {
        let session = store.session.get();
        let source = store.source.get();
        let settings =
            OpponentSettings { level: options.level.get(), avoids_repetition: options.avoids_repetition.get() };
        task.run_silently(async move {
            if session.is_over() {
                return Ok(());
            }
            let model = models.get_or_load(session.model()).await?;
            model.check_game(session.game())?;
            if !session.is_models_turn() || source == SessionSource::Link {
                return Ok(());
            }
            if source == SessionSource::OtherTab {
                TimeoutFuture::new(FOLLOWER_DELAY_MILLISECONDS).await;
            }
            let mut player = LevelPlayer { model: &model, level: settings.level };
            let turn = play_move(&mut player, session.game(), settings.get_assistance(), &get_time_seconds).await;
            let (played, metadata) = turn?;
            if *store.session.read_untracked() == session {
                store.update(|session| {
                    session.record_settings(settings);
                    session.play(played, metadata.describe_assistance(), format_pgn_date());
                });
            }
            Ok(())
        });
    });
    task
}

/// The model's candidate moves in the position on the board, while `options` shows them.
pub fn use_candidate_arrows(viewer: GameViewer, options: OpponentOptions) -> Signal<Drawing> {
    let models = use_app_state().models;
    let task = Task::new();
    let drawing = RwSignal::new(Drawing::default());
    Effect::new(move || {
        let game = viewer.visible_game.get();
        let artifact = options.model.get();
        drawing.set(Drawing::default());
        if !options.shows_candidates.get() || game.position().legal_moves().is_empty() {
            return task.cancel();
        }
        task.run_silently(async move {
            let prediction = models.get_or_load(&artifact).await?.predict_move(&game, None).await?;
            drawing.set(Drawing::from_candidates(&prediction.candidates, ArrowColor::FirstModel));
            Ok(())
        });
    });
    drawing.into()
}
