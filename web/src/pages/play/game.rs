//! The board and the panel of a game in progress.

use leptos::prelude::*;
use plyglass_games::Game;
use plyglass_site_state::game_session::GameSession;

use super::opponent::{OpponentOptions, use_candidate_arrows, use_model_replies};
use super::options_panel::{OptionsPanel, use_next_color};
use super::past_games::{PastGames, save_pgn};
use super::session_store::{SessionSource, SessionStore};
use crate::browser::address::create_link;
use crate::browser::dialogs::confirm;
use crate::components::game_board::{EarlierPositionNotice, GameBoard};
use crate::components::game_viewer::GameViewer;
use crate::components::messages::{ErrorMessage, TaskStatus};
use crate::components::move_list::MoveList;
use crate::components::share_link::ShareLink;
use crate::task::Task;

#[component]
fn GameActions(store: SessionStore, start_game: Callback<Game>) -> impl IntoView {
    let session = store.session;
    let is_over = move || session.read().is_over();
    let take_back = move |_| store.update(GameSession::take_back);
    let resign = move |_| {
        if confirm("Resign this game?") {
            store.update(GameSession::resign);
        }
    };
    view! {
        <div class="button-row">
            <button disabled=move || !session.read().can_take_back() on:click=take_back>
                "Take back"
            </button>
            <button disabled=is_over on:click=resign>
                "Resign"
            </button>
            <button class:primary=is_over on:click=move |_| start_game.run(Game::default())>
                "New game"
            </button>
        </div>
    }
}

/// The status of the game, and what the user can do about it. On a phone it follows the board directly.
#[component]
fn GamePrompt(store: SessionStore, viewer: GameViewer, reply_task: Task, start_game: Callback<Game>) -> impl IntoView {
    let SessionStore { session, source, is_shared, is_unreadable, .. } = store;
    let is_suspended = move || source.get() == SessionSource::Link && session.read().is_models_turn();
    let has_failed = move || reply_task.error.read().is_some() && session.read().is_models_turn();
    view! {
        <div class="prompt">
            <p class="remark" role="status">
                {move || session.read().format_status(is_shared)}
            </p>
            <EarlierPositionNotice viewer is_move_expected=move || session.read().is_users_turn() />
            <TaskStatus task=reply_task />
            <Show when=move || is_suspended() || has_failed()>
                <button on:click=move |_| store.update(|_| {})>"Let the model move"</button>
            </Show>
            <Show when=move || is_unreadable.get()>
                <ErrorMessage message="the saved game can no longer be read: reload the page" />
            </Show>
            <GameActions store start_game />
        </div>
    }
}

#[component]
fn GameRecord(store: SessionStore, viewer: GameViewer) -> impl IntoView {
    let session = store.session;
    let format_help = move |ply| session.read().get_help(ply).map(|help| format!("Help: {help}."));
    let has_no_move = move || session.read().game().moves().is_empty();
    view! {
        <div class="game-moves" hidden=has_no_move>
            <MoveList viewer get_annotation=Callback::new(format_help) />
        </div>
        <p class="explanation">{move || viewer.ply.get().checked_sub(1).and_then(format_help)}</p>
        <div class="row" hidden=has_no_move>
            <a href=move || session.read().to_analysis_route().to_href()>"Analyse"</a>
            <button class="plain" on:click=move |_| save_pgn([session.get()], "game.pgn")>
                "PGN"
            </button>
            <ShareLink url=move || create_link(&session.read().to_route()) />
        </div>
        <p class="explanation" hidden=!store.is_shared>
            "This game is kept in the page's address, apart from your current one. Playing on gives it a new address."
        </p>
    }
}

#[component]
pub fn GameView(initial_session: GameSession, is_shared: bool) -> impl IntoView {
    let viewer = GameViewer::new(initial_session.game().clone(), initial_session.user_color());
    let options = OpponentOptions::new(initial_session.model().clone());
    let store = SessionStore::new(initial_session, is_shared);
    let session = store.session;
    Effect::watch(move || session.read().game().clone(), move |game, _, _| viewer.load_game(game.clone()), false);
    let reply_task = use_model_replies(store, options);
    let drawing = use_candidate_arrows(viewer, options);
    let next_color = use_next_color(store, viewer);
    let start_game = Callback::new(move |game| {
        viewer.orientation.set(next_color.get());
        store.start_game(GameSession::new(options.model.get(), game, next_color.get()));
    });
    let is_movable = move || viewer.is_at_end() && session.read().is_users_turn();
    let on_move = Callback::new(move |played| store.play_move(played));
    view! {
        <div class="table-top play-top">
            <GameBoard viewer drawing is_movable on_move />
            <div class="card stack side">
                <h1>
                    {if is_shared { "A game " } else { "Play " }}
                    <span class="quiet">{move || format!("against {}", session.read().format_opponent())}</span>
                </h1>
                <GamePrompt store viewer reply_task start_game />
                <GameRecord store viewer />
            </div>
            <OptionsPanel store options next_color start_game />
            <PastGames store />
        </div>
    }
}
