//! A chess board with the controls that step through its game.

use leptos::ev;
use leptos::prelude::*;
use plyglass_site_state::drawing::Drawing;
use plyglass_site_state::game_input::{GameInputError, parse_typed_move};
use shakmaty::Move;
use web_sys::Element;

use super::board::Board;
use super::fields::handle_submit;
use super::game_viewer::GameViewer;
use super::messages::OptionalError;
use super::scrolling::scroll_into_view;

/// Steps through the game with the left and right arrow keys, until the current owner is disposed.
fn listen_to_arrow_keys(viewer: GameViewer) {
    let listener = window_event_listener(ev::keydown, move |event| {
        let is_in_field = event_target::<Element>(&event).matches("input, select, textarea").unwrap_or(false);
        if is_in_field || event.default_prevented() || event.alt_key() {
            return;
        }
        match &*event.key() {
            "ArrowLeft" => viewer.step_by(-1),
            "ArrowRight" => viewer.step_by(1),
            _ => {}
        }
    });
    on_cleanup(move || listener.remove());
}

#[component]
fn StepButton(viewer: GameViewer, label: &'static str, symbol: &'static str, offset: isize) -> impl IntoView {
    let is_disabled = move || if offset < 0 { viewer.ply.get() == 0 } else { viewer.is_at_end() };
    view! {
        <button aria-label=label title=label disabled=is_disabled on:click=move |_| viewer.step_by(offset)>
            {symbol}
        </button>
    }
}

#[component]
fn MoveInput(viewer: GameViewer, is_movable: Signal<bool>, on_move: Callback<Move>) -> impl IntoView {
    let text = RwSignal::new(String::new());
    let error = RwSignal::new(None::<GameInputError>);
    Effect::watch(move || viewer.visible_game.track(), move |_, _, _| error.set(None), false);
    let form = NodeRef::<leptos::html::Form>::new();
    Effect::new(move || {
        if error.read().is_some()
            && let Some(tools) = form.get().and_then(|form| form.parent_element())
        {
            request_animation_frame(move || scroll_into_view(&tools));
        }
    });
    let play_move = move || {
        if !is_movable.get() {
            return error.set(Some(GameInputError::OutOfTurn));
        }
        match parse_typed_move(viewer.visible_game.get().position(), text.get().trim()) {
            Ok(played) => {
                text.set(String::new());
                error.set(None);
                on_move.run(played);
            }
            Err(cause) => error.set(Some(cause.into())),
        }
    };
    view! {
        <form node_ref=form on:submit=handle_submit(play_move)>
            <input
                aria-label="Type a move"
                placeholder="Type a move"
                autocomplete="off"
                autocapitalize="off"
                spellcheck="false"
                bind:value=text
                on:input=move |_| error.set(None)
            />
        </form>
        <OptionalError error />
    }
}

#[component]
pub fn GameBoard(
    viewer: GameViewer,
    #[prop(optional, into)] drawing: Signal<Drawing>,
    /// Whether the user may move now.
    #[prop(optional, into)]
    is_movable: Signal<bool>,
    /// Without it, there is no field for typing moves.
    #[prop(optional)]
    on_move: Option<Callback<Move>>,
    /// Further controls.
    #[prop(optional)]
    children: Option<Children>,
) -> impl IntoView {
    listen_to_arrow_keys(viewer);
    let GameViewer { visible_game, orientation, .. } = viewer;
    let announce_move = move || visible_game.read().numbered_moves().last().map(|(_, san)| format!("Last move: {san}"));
    let flip_board = move |_| orientation.update(|color| *color = !*color);
    view! {
        <div class="stage">
            <Board game=visible_game orientation is_movable drawing on_move=on_move.unwrap_or(Callback::new(drop)) />
            <p class="unseen" aria-live="polite">
                {announce_move}
            </p>
            <div class="tools">
                <StepButton viewer label="First move" symbol="«" offset=isize::MIN />
                <StepButton viewer label="Previous move" symbol="‹" offset=-1 />
                <StepButton viewer label="Next move" symbol="›" offset=1 />
                <StepButton viewer label="Last move" symbol="»" offset=isize::MAX />
                <button aria-label="Flip the board" title="Flip the board" on:click=flip_board>
                    "⇅"
                </button>
                {on_move.map(|on_move| view! { <MoveInput viewer is_movable on_move /> })}
                {children.map(|children| children())}
            </div>
        </div>
    }
}

/// Explains why the board takes no move while it shows an earlier position.
#[component]
pub fn EarlierPositionNotice(viewer: GameViewer, #[prop(into)] is_move_expected: Signal<bool>) -> impl IntoView {
    view! {
        <Show when=move || is_move_expected.get() && !viewer.is_at_end()>
            <p class="notice">
                "The board shows an earlier position. " <button class="plain" on:click=move |_| viewer.go_to_end()>
                    "Return to play your move"
                </button>
            </p>
        </Show>
    }
}
