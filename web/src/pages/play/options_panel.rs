//! The opponent's options, and starting a new game.

use leptos::prelude::*;
use plyglass_eval::matches::MIN_MATERIAL_LEAD;
use plyglass_games::Game;
use plyglass_runs::ArtifactRef;
use plyglass_site_state::game_input::PastedGame;
use plyglass_site_state::game_level::Level;
use plyglass_site_state::game_session::GameSession;
use plyglass_site_state::library::ArtifactKind;
use shakmaty::Color;

use super::opponent::OpponentOptions;
use super::session_store::SessionStore;
use crate::components::fields::{Checkbox, SelectField, create_options};
use crate::components::game_viewer::GameViewer;
use crate::components::paste_form::PasteForm;
use crate::components::pickers::ArtifactSelect;
use crate::components::term::Term;

/// Keeps `model` and the session's model equal, whichever changes.
fn bind_model(store: SessionStore, model: RwSignal<ArtifactRef>) {
    let show_model = move |current: &GameSession, _: Option<&GameSession>, _| {
        if *model.read_untracked() != *current.model() {
            model.set(current.model().clone());
        }
    };
    Effect::watch(move || store.session.get(), show_model, false);
    let change_model = move |selected: &ArtifactRef, _: Option<&ArtifactRef>, _| {
        if selected != store.session.read_untracked().model() {
            store.update(|session| session.set_model(selected.clone()));
        }
    };
    Effect::watch(move || model.get(), change_model, false);
}

/// The user's colour in the next game. A change applies to the current game too, until the user has moved in it.
pub fn use_next_color(store: SessionStore, viewer: GameViewer) -> RwSignal<Color> {
    let user_color = Memo::new(move |_| store.session.read().user_color());
    let next_color = RwSignal::new(user_color.get_untracked());
    let show_color = move |&color: &Color, _: Option<&Color>, _| {
        viewer.orientation.set(color);
        next_color.set(color);
    };
    Effect::watch(move || user_color.get(), show_color, false);
    let change_color = move |&color: &Color, _: Option<&Color>, _| {
        let current = store.session.get_untracked();
        if color != current.user_color() && !current.has_user_moved() && !current.is_over() {
            store.update(|session| *session = GameSession::new(current.model().clone(), current.get_opening(), color));
        }
    };
    Effect::watch(move || next_color.get(), change_color, false);
    next_color
}

#[component]
fn LevelField(level: RwSignal<Level>) -> impl IntoView {
    let choices = Level::ALL.map(|choice| {
        view! {
            <label title=choice.label()>
                <input
                    type="radio"
                    name="level"
                    aria-label=format!("Level {}", choice.get_number())
                    aria-description=choice.label()
                    prop:checked=move || level.get() == choice
                    on:change=move |_| level.set(choice)
                />
                {choice.get_number()}
            </label>
        }
    });
    view! {
        <div class="field">
            <span>
                <Term text="Level" />
            </span>
            <div class="segments" role="radiogroup" aria-label="Level">
                {choices}
            </div>
            <p class="explanation" aria-live="polite">
                {move || format!("It plays {}. {}", level.get().label(), level.get().get_explanation())}
            </p>
        </div>
    }
}

#[component]
pub fn OptionsPanel(
    store: SessionStore,
    options: OpponentOptions,
    next_color: RwSignal<Color>,
    /// Starts a new game from the given moves.
    start_game: Callback<Game>,
) -> impl IntoView {
    let OpponentOptions { model, level, avoids_repetition, shows_candidates } = options;
    bind_model(store, model);
    let color_options = create_options([(Color::White, "White"), (Color::Black, "Black")]);
    let on_game = Callback::new(move |pasted: PastedGame| {
        start_game.run(pasted.game);
        Ok(())
    });
    let repetition_rule = format!(
        "When it leads by {MIN_MATERIAL_LEAD} pawns of material or more, a move that repeats a position is replaced by its next choice."
    );
    view! {
        <div class="card stack more">
            <LevelField level />
            <div class="row">
                <ArtifactSelect label="Model" kind=ArtifactKind::Model value=model />
                <SelectField label="You play" value=next_color options=color_options />
            </div>
            <Show when=move || next_color.get() != store.session.read().user_color()>
                <p class="notice" role="status">
                    "You change sides when you start a new game. "
                    <button class="plain" on:click=move |_| start_game.run(Game::default())>
                        "Start one now"
                    </button>
                </p>
            </Show>
            <div>
                <Checkbox label="Avoid repetition when it is ahead" value=avoids_repetition />
                <p class="explanation" hidden=move || !avoids_repetition.get()>
                    {repetition_rule}
                </p>
                <Checkbox label="Show its candidate moves" value=shows_candidates />
            </div>
            <PasteForm summary="Start from a game or a position" on_game />
        </div>
    }
}
