//! The panel that asks one or two models about the board.

use leptos::prelude::*;
use plyglass_eval::tactics::{Decoding, Settings};
use plyglass_games::Game;
use plyglass_runs::ArtifactRef;
use plyglass_site_state::drawing::{ArrowColor, Drawing};
use plyglass_site_state::inspection::{Goal, InspectionRequest};
use plyglass_site_state::library::ArtifactKind;
use shakmaty::{Color, Move, Position};

use crate::components::fields::{Checkbox, NumberField};
use crate::components::game_board::GameBoard;
use crate::components::game_viewer::GameViewer;
use crate::components::inspector::line_player::LinePlayer;
use crate::components::inspector::{Inspector, InspectorState};
use crate::components::option_fields::DecodingField;

/// It reads the board, so it can answer every puzzle.
const DEFAULT_SECOND_MODEL: &str = "board-hrm";

#[derive(Clone, Copy)]
pub struct ModelPanelState {
    pub model: RwSignal<ArtifactRef>,
    /// The game to inspect with its goal, or `None` while the answer is withheld.
    subject: Memo<Option<(Game, Goal)>>,
    is_comparing: RwSignal<bool>,
    temperature: RwSignal<Option<f64>>,
    sample_count: RwSignal<Option<usize>>,
    decoding: RwSignal<Decoding>,
    /// Added to the default seed. At 0, the samples are those of a run.
    seed_offset: RwSignal<u64>,
    first: InspectorState,
    second: InspectorState,
    line_player: LinePlayer,
    on_pick: Option<Callback<Move>>,
}

impl ModelPanelState {
    pub fn new(
        model: RwSignal<ArtifactRef>,
        subject: Memo<Option<(Game, Goal)>>,
        orientation: RwSignal<Color>,
    ) -> Self {
        let is_comparing = RwSignal::new(false);
        let temperature = RwSignal::new(None);
        let sample_count = RwSignal::new(None);
        let decoding = RwSignal::new(Decoding::Free);
        let seed_offset = RwSignal::new(0);
        Effect::watch(move || subject.track(), move |_, _, _| seed_offset.set(0), false);
        let request = Memo::new(move |_| {
            let (game, goal) = subject.get().filter(|(game, _)| has_legal_move(game))?;
            let mut settings = Settings { decoding: decoding.get(), ..Settings::default() };
            settings.seed += seed_offset.get();
            settings.samples = sample_count.get().unwrap_or(settings.samples);
            settings.sampling.temperature = temperature.get().unwrap_or(settings.sampling.temperature);
            Some(InspectionRequest { game, goal, settings })
        });
        let second_request = Memo::new(move |_| request.get().filter(|_| is_comparing.get()));
        let second_model = RwSignal::new(ArtifactRef::bundled(DEFAULT_SECOND_MODEL));
        let first = InspectorState::new(model, request, ArrowColor::FirstModel);
        let second = InspectorState::new(second_model, second_request, ArrowColor::SecondModel);
        let line_player = LinePlayer::new(orientation);
        Effect::new(move || {
            request.track();
            line_player.stop();
        });
        Self {
            model,
            subject,
            is_comparing,
            temperature,
            sample_count,
            decoding,
            seed_offset,
            first,
            second,
            line_player,
            on_pick: None,
        }
    }

    /// Inspects the position of `viewer`, with pass@k for `target`. `on_pick` receives a move that the user presses.
    pub fn for_target(viewer: GameViewer, target: Signal<Option<Move>>, on_pick: Callback<Move>) -> Self {
        let subject = Memo::new(move |_| {
            let game = viewer.visible_game.get();
            let target = target.get().filter(|&target| game.position().is_legal(target));
            Some((game, target.map_or(Goal::None, Goal::Target)))
        });
        let model = RwSignal::new(ArtifactKind::Model.get_default());
        Self { on_pick: Some(on_pick), ..Self::new(model, subject, viewer.orientation) }
    }

    pub fn create_drawing(self) -> Drawing {
        let mut drawing = self.first.create_drawing();
        drawing.extend(self.second.create_drawing());
        drawing
    }
}

fn has_legal_move(game: &Game) -> bool {
    !game.position().legal_moves().is_empty()
}

/// Shows `children`, the page's board, unless a candidate line from the model's reasoning is being played.
#[component]
pub fn CandidateLineBoard(state: ModelPanelState, children: ChildrenFn) -> impl IntoView {
    let line_player = state.line_player;
    let is_active = Memo::new(move |_| line_player.is_active.get());
    move || match is_active.get() {
        false => children(),
        true => view! {
            <GameBoard viewer=line_player.viewer>
                <button class="primary" on:click=move |_| line_player.stop()>
                    "Back to the position"
                </button>
            </GameBoard>
        }
        .into_any(),
    }
}

#[component]
pub fn ModelPanel(
    state: ModelPanelState,
    /// Shown below the answer.
    #[prop(optional)]
    children: Option<Children>,
) -> impl IntoView {
    let ModelPanelState { subject, is_comparing, seed_offset, first, second, line_player, on_pick, .. } = state;
    let defaults = Settings::default();
    let is_game_over = move || subject.read().as_ref().is_some_and(|(game, _)| !has_legal_move(game));
    view! {
        <div class="card stack thoughts" class:paired=is_comparing>
            <div class="card-title">
                <h2>"The model's answer"</h2>
                <button
                    class="plain"
                    hidden=move || subject.read().is_none() || is_game_over()
                    on:click=move |_| *seed_offset.write() += 1
                >
                    "Resample"
                </button>
            </div>
            <div class="inspectors">
                <Inspector label="Model" state=first line_player on_pick />
                <Show when=move || is_comparing.get()>
                    <Inspector label="Second model" state=second line_player on_pick />
                </Show>
            </div>
            <p class="quiet">
                {move || is_game_over().then_some("The game is over here. Step back to see an answer.")}
            </p>
            {children.map(|children| children())}
            <details>
                <summary>"Settings"</summary>
                <div class="row">
                    <NumberField
                        label="Temperature"
                        value=state.temperature
                        placeholder=defaults.sampling.temperature.to_string()
                    />
                    <NumberField label="Samples" value=state.sample_count placeholder=defaults.samples.to_string() />
                    <DecodingField value=state.decoding />
                    <Checkbox label="Compare two" value=is_comparing />
                </div>
            </details>
        </div>
    }
}
