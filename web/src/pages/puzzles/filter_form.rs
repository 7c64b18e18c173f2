//! The filter's fields. Each follows the route, and an edit changes the route.

use leptos::prelude::*;
use plyglass_site_state::puzzle_filter::{RatingFilter, RatingRange, ThemeCount};
use plyglass_site_state::puzzle_themes::format_theme;

use super::selection::PuzzleSelection;
use crate::components::fields::{SelectField, TextField};
use crate::components::messages::ErrorMessage;

const RATING_OPTIONS: std::ops::RangeInclusive<u32> = 400..=3000;
const RATING_STEP: usize = 100;

/// One bound of the rating range. Its options include the address's value, which may be any number.
#[component]
fn RatingBoundField(
    label: &'static str,
    selection: PuzzleSelection,
    get_bound: fn(&mut RatingRange) -> &mut Option<u32>,
) -> impl IntoView {
    let get_range = move || selection.filter.read().rating.to_range();
    let value = RwSignal::new(None);
    Effect::new(move || value.set(*get_bound(&mut get_range())));
    let apply_bound = move |&bound: &Option<u32>, _: Option<&Option<u32>>, _| {
        let mut range = untrack(get_range);
        if std::mem::replace(get_bound(&mut range), bound) != bound {
            selection.update_filter(|filter| filter.rating = RatingFilter::Range(range));
        }
    };
    Effect::watch(move || value.get(), apply_bound, false);
    let options = Signal::derive(move || {
        let mut ratings: Vec<_> = RATING_OPTIONS.step_by(RATING_STEP).collect();
        if let Some(rating) = value.get()
            && let Err(index) = ratings.binary_search(&rating)
        {
            ratings.insert(index, rating);
        }
        let options = ratings.into_iter().map(|rating| (Some(rating), rating.to_string()));
        [(None, "any".to_owned())].into_iter().chain(options).collect()
    });
    view! { <SelectField label value options /> }
}

#[component]
fn ThemeList(selection: PuzzleSelection) -> impl IntoView {
    let counts = Memo::new(move |_| selection.count_themes());
    let render_theme = move |theme: String| {
        let name = format_theme(&theme);
        let theme = StoredValue::new(theme);
        let is_selected = move || selection.filter.read().themes.contains(&*theme.read_value());
        let get_count = move || {
            counts.read().iter().find(|count| count.theme == *theme.read_value()).map(|count| count.puzzle_count)
        };
        let toggle_theme = move |_| {
            selection.update_filter(|filter| {
                if !filter.themes.remove(&*theme.read_value()) {
                    filter.themes.insert(theme.get_value());
                }
            });
        };
        view! {
            <label class="switch">
                <input type="checkbox" prop:checked=is_selected on:change=toggle_theme />
                <span>{name}</span>
                " "
                <small>{get_count}</small>
            </label>
        }
    };
    let list_themes = move || counts.get().into_iter().map(|ThemeCount { theme, .. }| theme);
    view! {
        <div class="field" hidden=move || counts.read().is_empty()>
            <span>"With any of these themes"</span>
            <div class="theme-list" role="group" aria-label="Themes">
                <For each=list_themes key=String::clone children=render_theme />
            </div>
        </div>
    }
}

/// How many puzzles pass the filter, or why none does.
#[component]
fn MatchCount(selection: PuzzleSelection) -> impl IntoView {
    let format_count = move || match selection.count_matches() {
        _ if selection.task.error.read().is_some() => "The puzzles could not be opened".to_owned(),
        _ if !selection.is_loaded() => "Opening the puzzles…".to_owned(),
        1 => "1 puzzle".to_owned(),
        count => format!("{count} puzzles"),
    };
    let get_error = move || {
        let is_reversed = selection.filter.read().rating.to_range().is_reversed();
        let message =
            if is_reversed { "the lowest rating is above the highest" } else { "no puzzle passes these filters" };
        (selection.is_loaded() && selection.count_matches() == 0).then(|| view! { <ErrorMessage message /> })
    };
    let clear_filter = move |_| selection.update_filter(|filter| *filter = filter.without_conditions());
    view! {
        <div class="match-count">
            <div class="card-title">
                <b role="status">{format_count}</b>
                <button class="plain" hidden=move || !selection.filter.read().is_active() on:click=clear_filter>
                    "Clear the filters"
                </button>
            </div>
            {get_error}
        </div>
    }
}

#[component]
pub fn FilterForm(selection: PuzzleSelection) -> impl IntoView {
    let search = RwSignal::new(String::new());
    Effect::new(move || search.set(selection.filter.get().search));
    let apply_search = move |text: &String, _: Option<&String>, _| {
        selection.update_filter(|filter| filter.search.clone_from(text));
    };
    Effect::watch(move || search.get(), apply_search, false);
    // An active filter is never hidden by the page, and clearing it leaves the form open.
    let was_active = Memo::new(move |previous| previous == Some(&true) || selection.filter.read().is_active());
    view! {
        <details open=was_active on:toggle=move |_| selection.request_set()>
            <summary>"Filter by rating and theme"</summary>
            <div class="stack">
                <MatchCount selection />
                <div class="row">
                    <RatingBoundField label="Lowest rating" selection get_bound=|range| &mut range.min />
                    <RatingBoundField label="Highest rating" selection get_bound=|range| &mut range.max />
                </div>
                <ThemeList selection />
                <TextField label="Theme or id" value=search placeholder="Search" />
            </div>
        </details>
    }
}
