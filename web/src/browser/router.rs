//! The current route as a signal.

use leptos::ev;
use leptos::prelude::*;
use plyglass_site_state::route::Route;

use super::address::{get_current_route, replace_address, scroll_to_top};

#[derive(Clone, Copy)]
pub struct Router {
    route: RwSignal<Route>,
    /// Notified when the page must be built again, which is also so for a link to the current route.
    navigation: Trigger,
}

impl Router {
    pub fn new() -> Self {
        let router = Self { route: RwSignal::new(get_current_route()), navigation: Trigger::new() };
        window_event_listener(ev::hashchange, move |_| router.load_address());
        router
    }

    pub fn route(self) -> ReadSignal<Route> {
        self.route.read_only()
    }

    /// The route of the page to build. The caller reruns on each navigation, and not on other changes of the route.
    pub fn track_navigation(self) -> Route {
        self.navigation.track();
        self.route.get_untracked()
    }

    /// Builds the page that the address bar names. The puzzle browser is kept while only its puzzle changes.
    pub fn load_address(self) {
        let next = get_current_route();
        let keeps_page = matches!((&next, &*self.route.read_untracked()), (Route::Puzzles(_), Route::Puzzles(_)));
        self.route.set(next);
        if !keeps_page {
            self.navigation.notify();
            scroll_to_top();
        }
    }

    /// Changes the current page's route without a new history entry.
    pub fn replace_route(self, route: Route) {
        replace_address(&route);
        self.route.set(route);
    }
}
