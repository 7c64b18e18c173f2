//! The list of the user's earlier games.

use leptos::prelude::*;
use plyglass_runs::{decode_payload, encode_payload};
use plyglass_site_state::game_session::{GameSession, UserResult};
use plyglass_worker::NamedBlob;

use super::archive::GameArchive;
use super::session_store::SessionStore;
use crate::browser::address::get_site_url;
use crate::browser::dialogs::confirm;
use crate::browser::files::save_file;
use crate::components::messages::ErrorMessage;
use crate::components::pager::{Pager, Pagination};

pub fn save_pgn(sessions: impl IntoIterator<Item = GameSession>, file_name: &str) {
    let text: String = sessions.into_iter().map(|session| session.to_pgn(&get_site_url())).collect();
    save_file(&NamedBlob::new(file_name, text.as_bytes()));
}

fn get_result_class(result: UserResult) -> &'static str {
    match result {
        UserResult::Won => "correct",
        UserResult::Lost => "wrong",
        UserResult::Drawn | UserResult::Unfinished => "",
    }
}

#[component]
fn GameSummary(store: SessionStore, session: GameSession) -> impl IntoView {
    let result = session.get_user_result();
    let link = view! {
        <a href=session.to_route().to_href()>
            <b class=get_result_class(result)>{result.label()}</b>
            {format!(" against {}", session.format_opponent())}
            <small>{session.format_details()}</small>
        </a>
    };
    let resume_game = move |_| store.start_game(session.clone());
    let resume_button = (result == UserResult::Unfinished).then(|| {
        view! {
            <button class="plain" on:click=resume_game>
                "Resume"
            </button>
        }
    });
    (link, resume_button)
}

#[component]
fn PastGame(store: SessionStore, payload: String) -> impl IntoView {
    let summary = match decode_payload(&payload) {
        Ok(session) => view! { <GameSummary store session /> }.into_any(),
        Err(_) => view! { <span class="quiet">"This game is damaged, or from a newer Plyglass."</span> }.into_any(),
    };
    let is_archived = store.archive.contains(&payload);
    let delete_game = move |_| {
        if confirm("Delete this game?") {
            store.archive.remove(&payload);
        }
    };
    view! {
        <li>
            {summary}
            <button class="plain delete" aria-label="Delete this game" hidden=!is_archived on:click=delete_game>
                "✕"
            </button>
        </li>
    }
}

#[component]
pub fn PastGames(store: SessionStore) -> impl IntoView {
    let archive: GameArchive = store.archive;
    // A finished game is listed at once, though Take back can still change it until the next game starts.
    let payloads = Memo::new(move |_| {
        let session = store.session.read();
        let finished =
            (!store.is_shared && session.is_over() && session.has_user_moved()).then(|| encode_payload(&*session));
        let unlisted = finished.filter(|payload| !archive.contains(payload));
        unlisted.into_iter().chain(archive.list_payloads()).collect::<Vec<_>>()
    });
    let pagination = Pagination::new(Signal::derive(move || payloads.read().len()));
    let items = move || {
        let page = payloads.read()[pagination.rows.get()].to_vec();
        page.into_iter().map(|payload| view! { <PastGame store payload /> }).collect_view()
    };
    let save_all = move |_| {
        save_pgn(payloads.get().iter().rev().filter_map(|payload| decode_payload(payload).ok()), "games.pgn");
    };
    let is_empty = move || payloads.read().is_empty();
    view! {
        <section class="card stack past-games" aria-label="Past games">
            <div class="card-title">
                <h2>"Past games"</h2>
                <button class="plain" hidden=is_empty on:click=save_all>
                    "Save all as PGN"
                </button>
            </div>
            <Show when=move || archive.is_unreadable()>
                <ErrorMessage message="the list of past games is damaged, or was saved by a newer Plyglass. It has not been changed" />
            </Show>
            <p class="quiet" hidden=move || !is_empty()>
                "Your games will be kept here, in this browser."
            </p>
            <ul>{items}</ul>
            <Show when=move || pagination.rows.get().len() != payloads.read().len()>
                <Pager pagination />
            </Show>
        </section>
    }
}
