//! A game against a model: the user's own, or one from a link.

mod archive;
mod game;
mod opponent;
mod options_panel;
mod past_games;
mod session_store;

use leptos::prelude::*;
use plyglass_games::Game;
use plyglass_runs::decode_payload;
use plyglass_site_state::game_session::GameSession;
use plyglass_site_state::library::ArtifactKind;
use plyglass_site_state::route::Route;
use shakmaty::Color;

use self::archive::GameArchive;
use self::game::GameView;
use self::session_store::{find_version_1_continuation, read_saved_game, replace_saved_game, save_game};
use crate::browser::address::redirect;
use crate::browser::dialogs::confirm;
use crate::components::loader::Loader;
use crate::components::messages::ErrorMessage;
use crate::error::LibraryError;
use crate::state::{AppState, use_app_state};

fn create_default_session() -> GameSession {
    GameSession::new(ArtifactKind::Model.get_default(), Game::default(), Color::White)
}

#[component]
fn DamagedGameNotice() -> impl IntoView {
    let AppState { storage, router, .. } = use_app_state();
    let discard_game = move |_| {
        if confirm("Discard the saved game, and start a new one?") {
            // Another tab may have replaced the damaged game.
            if read_saved_game().is_err() {
                save_game(storage, &create_default_session());
            }
            router.load_address();
        }
    };
    view! {
        <div class="stack column">
            <h1>"Play"</h1>
            <ErrorMessage message="the saved game is damaged, or was saved by a newer Plyglass. It has not been changed" />
            <div class="row">
                <button on:click=discard_game>"Discard it"</button>
            </div>
        </div>
    }
}

#[component]
pub fn PlayPage() -> impl IntoView {
    match read_saved_game() {
        Ok(session) => {
            view! { <GameView initial_session=session.unwrap_or_else(create_default_session) is_shared=false /> }
                .into_any()
        }
        Err(_) => view! { <DamagedGameNotice /> }.into_any(),
    }
}

/// Starts a new game against the model `model_key`, and then opens it.
#[component]
pub fn PlayModelPage(model_key: String) -> impl IntoView {
    let AppState { library, storage, .. } = use_app_state();
    let archive = GameArchive::new();
    let future = async move {
        library.store.refresh().await;
        let model = untrack(|| library.find_by_key(ArtifactKind::Model, Some(&model_key)));
        let model = model.ok_or(LibraryError::Missing { name: "this link's model".into() })?;
        replace_saved_game(storage, archive, &GameSession::new(model, Game::default(), Color::White));
        redirect(&Route::Play);
        Ok(())
    };
    view! { <Loader future render=|()| () /> }
}

/// Shows the game in `payload`, and never changes the user's own.
#[component]
pub fn SharedGamePage(payload: String) -> impl IntoView {
    let initial_session = match decode_payload(&payload) {
        Ok(session) => session,
        Err(error) => return view! { <ErrorMessage message=error.to_string() /> }.into_any(),
    };
    let continuation_notice = find_version_1_continuation(&payload).map(|payload| {
        let href = Route::SharedGame { payload }.to_href();
        view! { <p class="notice">"You once played on from this game. "<a href=href>"Open your continuation"</a></p> }
    });
    view! {
        {continuation_notice}
        <GameView initial_session is_shared=true />
    }
    .into_any()
}
