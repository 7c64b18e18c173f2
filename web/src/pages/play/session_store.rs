//! Saving a game on each change: the user's own in `localStorage`, and a shared one in the address.

use leptos::prelude::*;
use plyglass_runs::{decode_payload, encode_payload};
use plyglass_site_state::game_session::GameSession;
use plyglass_site_state::route::Route;
use shakmaty::Move;

use super::archive::GameArchive;
use crate::browser::address::{navigate, push_address, replace_address, scroll_to_top};
use crate::browser::dialogs::confirm;
use crate::browser::preference::{self, Scope};
use crate::browser::storage::Storage;
use crate::browser::system::format_pgn_date;
use crate::error::AppError;
use crate::state::use_app_state;

/// Holds an empty string and the payload of the user's own game.
const SAVED_GAME_PREFERENCE: &str = "game";
/// Version 1 stored a link's payload here, and the payload of the game as the user continued it.
const CONTINUED_GAME_PREFERENCE: &str = "shared-game";

pub fn read_saved_game() -> Result<Option<GameSession>, AppError> {
    let stored = preference::try_get::<[String; 2]>(SAVED_GAME_PREFERENCE, Scope::Browser)?;
    Ok(stored.map(|[_, payload]| decode_payload(&payload)).transpose()?)
}

pub fn save_game(storage: Storage, session: &GameSession) {
    if !preference::try_set(SAVED_GAME_PREFERENCE, Scope::Browser, &["", &encode_payload(session)]) {
        storage.has_unsaved_data.set(true);
    }
}

/// Makes `next` the user's own game, after moving the saved one to `archive`. Returns whether it did.
pub fn replace_saved_game(storage: Storage, archive: GameArchive, next: &GameSession) -> bool {
    let is_kept =
        read_saved_game().is_ok_and(|saved| saved.is_none_or(|saved| !saved.has_user_moved() || archive.add(&saved)));
    if !is_kept && !confirm("Your current game could not be added to your past games. Replace it anyway?") {
        return false;
    }
    save_game(storage, next);
    // A resumed game is no longer a past game.
    if read_saved_game().is_ok_and(|saved| saved.as_ref() == Some(next)) {
        archive.remove(&encode_payload(next));
    }
    true
}

/// The payload of the game that the user played on from the shared game `payload`.
pub fn find_version_1_continuation(payload: &str) -> Option<String> {
    let [origin, continuation] = preference::get::<[String; 2]>(CONTINUED_GAME_PREFERENCE, Scope::Browser)?;
    (origin == payload && continuation != payload).then_some(continuation)
}

/// Where the session on the page came from.
#[derive(Clone, Copy, PartialEq)]
pub enum SessionSource {
    ThisTab,
    OtherTab,
    /// A link, which nothing but the user's action may change.
    Link,
}

#[derive(Clone, Copy)]
pub struct SessionStore {
    pub session: RwSignal<GameSession>,
    pub source: RwSignal<SessionSource>,
    pub is_shared: bool,
    pub archive: GameArchive,
    /// Whether the saved game has become unreadable since the page was opened.
    pub is_unreadable: RwSignal<bool>,
    /// What `localStorage` held when this tab last read or wrote it.
    last_saved: StoredValue<Option<GameSession>>,
    storage: Storage,
}

impl SessionStore {
    pub fn new(session: GameSession, is_shared: bool) -> Self {
        let store = Self {
            session: RwSignal::new(session),
            source: RwSignal::new(if is_shared { SessionSource::Link } else { SessionSource::ThisTab }),
            is_shared,
            archive: GameArchive::new(),
            is_unreadable: RwSignal::new(false),
            last_saved: StoredValue::new(read_saved_game().unwrap_or_default()),
            storage: use_app_state().storage,
        };
        if !is_shared {
            preference::watch(SAVED_GAME_PREFERENCE, move || {
                store.load_external_change();
            });
        }
        store
    }

    /// Shows what another tab has saved. Returns whether there was anything new.
    fn load_external_change(self) -> bool {
        let Ok(saved) = read_saved_game() else {
            self.last_saved.set_value(None);
            self.is_unreadable.set(true);
            return true;
        };
        if saved == *self.last_saved.read_value() {
            return false;
        }
        self.last_saved.set_value(saved.clone());
        let Some(session) = saved else { return false };
        self.is_unreadable.set(false);
        self.source.set(SessionSource::OtherTab);
        self.session.set(session);
        true
    }

    /// `change` is discarded if another tab has changed the game, which is then shown.
    pub fn update(self, change: impl FnOnce(&mut GameSession)) {
        if !self.is_shared && self.load_external_change() {
            return;
        }
        let mut session = self.session.get_untracked();
        change(&mut session);
        if !self.is_shared {
            save_game(self.storage, &session);
            self.last_saved.set_value(read_saved_game().unwrap_or_default());
        } else if self.source.get_untracked() == SessionSource::Link {
            // The link keeps its own history entry.
            push_address(&session.to_route());
        } else {
            replace_address(&session.to_route());
        }
        if self.is_shared && session.is_over() && !self.session.read_untracked().is_over() {
            self.archive.add(&session);
        }
        self.source.set(SessionSource::ThisTab);
        self.session.set(session);
    }

    /// Makes `next` the user's own game, and shows it. The game that it replaces becomes a past game.
    pub fn start_game(self, next: GameSession) {
        if !replace_saved_game(self.storage, self.archive, &next) {
            return;
        }
        scroll_to_top();
        if self.is_shared {
            return navigate(&Route::Play);
        }
        self.last_saved.set_value(read_saved_game().unwrap_or_default());
        self.is_unreadable.set(false);
        self.source.set(SessionSource::ThisTab);
        self.session.set(next);
    }

    pub fn play_move(self, played: Move) {
        self.update(|session| session.play(played, None, format_pgn_date()));
    }
}
