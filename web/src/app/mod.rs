//! The frame around every page.

mod banners;
mod navigation_bar;
mod tooltip;

use leptos::ev;
use leptos::prelude::*;
use plyglass_site_state::route::Route;

use self::banners::{DownloadBanners, RedirectNotice, StorageWarning};
use self::navigation_bar::{Footer, NavigationBar};
use self::tooltip::Tooltip;
use crate::browser::address::replace_address;
use crate::execution::background::start_background_work;
use crate::pages::Page;
use crate::services::sign_in::get_pending_sign_in;
use crate::state::AppState;

#[component]
pub fn App() -> impl IntoView {
    // The chat page finishes a sign-in. A navigation would build that page twice, and abort the first one's request.
    if get_pending_sign_in().is_some() {
        replace_address(&Route::Chat);
    }
    let app = AppState::provide();
    let router = app.router;
    start_background_work(app);
    // A file dropped outside a drop zone would replace the page.
    window_event_listener(ev::dragover, |event| event.prevent_default());
    window_event_listener(ev::drop, |event| event.prevent_default());
    view! {
        <NavigationBar />
        <main>
            <StorageWarning />
            <RedirectNotice />
            <DownloadBanners />
            {move || {
                let route = router.track_navigation();
                view! { <Page route /> }
            }}
        </main>
        <Footer />
        <Tooltip />
    }
}
