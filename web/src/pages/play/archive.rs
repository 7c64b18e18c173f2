//! The user's earlier games in `localStorage`, as link payloads.

use leptos::prelude::*;
use plyglass_runs::encode_payload;
use plyglass_site_state::game_session::GameSession;

use crate::browser::preference::{self, Scope};

/// Holds a list of payloads, the newest first.
const PAST_GAMES_PREFERENCE: &str = "past-games";

/// Returns `None` if the stored list is unreadable.
fn read_payloads() -> Option<Vec<String>> {
    preference::try_get(PAST_GAMES_PREFERENCE, Scope::Browser).ok().map(Option::unwrap_or_default)
}

#[derive(Clone, Copy)]
pub struct GameArchive {
    payloads: RwSignal<Option<Vec<String>>>,
}

impl GameArchive {
    pub fn new() -> Self {
        let payloads = RwSignal::new(read_payloads());
        preference::watch(PAST_GAMES_PREFERENCE, move || payloads.set(read_payloads()));
        Self { payloads }
    }

    pub fn list_payloads(self) -> Vec<String> {
        self.payloads.get().unwrap_or_default()
    }

    pub fn contains(self, payload: &str) -> bool {
        self.payloads.read().iter().flatten().any(|stored| stored == payload)
    }

    pub fn is_unreadable(self) -> bool {
        self.payloads.read().is_none()
    }

    /// Changes the stored list, which another tab may have changed. Returns whether it was written.
    fn update(self, change: impl FnOnce(&mut Vec<String>)) -> bool {
        let is_written = read_payloads().is_some_and(|mut payloads| {
            change(&mut payloads);
            preference::try_set(PAST_GAMES_PREFERENCE, Scope::Browser, &payloads)
        });
        self.payloads.set(read_payloads());
        is_written
    }

    /// Returns whether `session` is stored.
    pub fn add(self, session: &GameSession) -> bool {
        let payload = encode_payload(session);
        self.update(|payloads| {
            if !payloads.contains(&payload) {
                payloads.insert(0, payload);
            }
        })
    }

    pub fn remove(self, payload: &str) {
        self.update(|payloads| payloads.retain(|stored| stored != payload));
    }
}
