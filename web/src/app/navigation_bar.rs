//! The links at the top and the bottom of every page, and the document's title.

use leptos::prelude::*;
use plyglass_site_state::route::Route;
use plyglass_site_state::tabs::{SubTab, Tab};

use crate::state::use_app_state;

const DOCS_HREF: &str = "docs/index.html";

#[component]
pub fn NavigationBar() -> impl IntoView {
    let route = use_app_state().router.route();
    let current_sub_tab = Memo::new(move |_| SubTab::from_route(&route.read()));
    let current_tab = Memo::new(move |_| {
        let sub_tab = current_sub_tab.get()?;
        Tab::ALL.into_iter().find(|tab| tab.contains(sub_tab))
    });
    Effect::new(move || {
        let prefix = current_sub_tab.get().map(|sub_tab| format!("{} · ", sub_tab.label()));
        document().set_title(&(prefix.unwrap_or_default() + "Plyglass"));
    });
    // Chess puzzles returns to the puzzle that was last shown.
    let last_puzzle_route = Memo::new(move |previous: Option<&Route>| match route.get() {
        route @ Route::Puzzles(_) => route,
        _ => previous.cloned().unwrap_or_default(),
    });
    let create_link = move |label: &'static str, target: SubTab, is_current: Signal<bool>| {
        let get_route =
            move || if target == SubTab::ChessPuzzles { last_puzzle_route.get() } else { target.to_route() };
        view! {
            <a href=move || get_route().to_href() aria-current=move || is_current.get().then_some("page")>
                {label}
            </a>
        }
    };
    let tab_links = Tab::ALL.map(|tab| {
        create_link(tab.label(), tab.list_sub_tabs()[0], Signal::derive(move || current_tab.get() == Some(tab)))
    });
    let sub_tab_bar = move || {
        let sub_tabs = current_tab.get().map(Tab::list_sub_tabs).filter(|sub_tabs| sub_tabs.len() > 1)?;
        let links = sub_tabs.iter().map(|&sub_tab| {
            create_link(sub_tab.label(), sub_tab, Signal::derive(move || current_sub_tab.get() == Some(sub_tab)))
        });
        Some(view! {
            <nav class="sub-tabs" aria-label="Pages">
                {links.collect_view()}
            </nav>
        })
    };
    view! {
        <header class="site-header">
            <a class="brand" href=Route::default().to_href()>
                "plyglass"
            </a>
            <nav class="tabs" aria-label="Sections">
                {tab_links.collect_view()}
            </nav>
            <a class="docs-link" href=DOCS_HREF>
                "Docs"
            </a>
            {sub_tab_bar}
        </header>
    }
}

#[component]
pub fn Footer() -> impl IntoView {
    view! {
        <footer class="site-footer">
            <span>"Plyglass runs in your browser"</span>
            <a href=DOCS_HREF>"Docs"</a>
            <a href="docs/glossary.html">"Glossary"</a>
            <a href="licences.txt">"Licences"</a>
        </footer>
    }
}
