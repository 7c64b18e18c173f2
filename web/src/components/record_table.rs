//! A tactics run's puzzles, as a table that can be filtered and sorted.

use leptos::prelude::*;
use plyglass_eval::statistics::percent;
use plyglass_eval::tactics::{Outcome, Record};
use plyglass_runs::{Run, TacticsSpec};
use plyglass_site_state::puzzle_filter::{PuzzleFilter, RatingFilter};
use plyglass_site_state::record_query::{OutcomeFilter, RecordQuery, SortKey, SortOrder};

use super::fields::{SelectField, TextField, create_options};
use super::option_fields::BracketField;
use super::pager::{Pager, Pagination};
use super::record_detail::{RecordDetail, scroll_to_record};
use super::tables::{RowSelector, ScrollTable};

#[component]
fn SortableHeader(label: &'static str, sort_key: SortKey, order: RwSignal<SortOrder>) -> impl IntoView {
    let get_direction = move || {
        let SortOrder { key, is_descending } = order.get();
        (key == sort_key).then_some(if is_descending { "descending" } else { "ascending" })
    };
    view! {
        <th scope="col" aria-sort=get_direction>
            <button class="plain" on:click=move |_| order.write().toggle(sort_key)>
                {label}
            </button>
        </th>
    }
}

#[component]
fn RecordRow(record: Record, selected_index: RwSignal<Option<usize>>) -> impl IntoView {
    let index = record.index;
    let select_row = move |_| {
        selected_index.set(Some(index));
        scroll_to_record();
    };
    view! {
        <tr style:cursor="pointer" on:click=select_row>
            <RowSelector label=record.puzzle.id index selected_index />
            <td>{record.puzzle.rating}</td>
            <td>{record.num_correct}</td>
            <td>{record.probabilities.map(|exact| percent(exact.target_probability))}</td>
            <td>{record.num_legal}</td>
        </tr>
    }
}

#[component]
fn OutcomeField(value: RwSignal<OutcomeFilter>) -> impl IntoView {
    let general = [(OutcomeFilter::Any, "any"), (OutcomeFilter::NeverCorrect, "never correct")];
    let by_outcome = Outcome::ALL.map(|outcome| (OutcomeFilter::Contains(outcome), outcome.label()));
    let options = create_options(general.into_iter().chain(by_outcome));
    view! { <SelectField label="Outcome" value options /> }
}

#[component]
pub fn RecordTable(run: Signal<Run<TacticsSpec>>) -> impl IntoView {
    let outcome = RwSignal::default();
    let bracket = RwSignal::new(None);
    let search = RwSignal::new(String::new());
    let order = RwSignal::default();
    let selected_index = RwSignal::new(None);
    let indices = Memo::new(move |_| {
        let rating = bracket.get().map(RatingFilter::Bracket).unwrap_or_default();
        let puzzle = PuzzleFilter { rating, search: search.get(), ..PuzzleFilter::default() };
        RecordQuery { outcome: outcome.get(), puzzle, order: order.get() }.list_indices(run.read().records())
    });
    let pagination = Pagination::new(Signal::derive(move || indices.read().len()));
    let page_indices = Memo::new(move |_| indices.read()[pagination.rows.get()].to_vec());
    // A selected puzzle that the filters hide is not shown.
    let detail_index = Memo::new(move |_| {
        let selected = selected_index.get().filter(|index| indices.read().contains(index));
        selected.or(page_indices.read().first().copied())
    });
    // A record never changes, so only its index is tracked.
    let get_record = move |index| run.read_untracked().record(index).cloned();
    let rows = move || {
        let records = page_indices.get().into_iter().filter_map(get_record);
        records.map(|record| view! { <RecordRow record selected_index /> }).collect_view()
    };
    let detail = move || {
        let record = get_record(detail_index.get()?)?;
        let records = vec![(record.puzzle.id.clone(), record)];
        Some(view! { <RecordDetail records spec=run.read_untracked().spec.clone() /> })
    };
    view! {
        <section class="card split" aria-label="Puzzles">
            <div class="stack">
                <div class="row">
                    <OutcomeField value=outcome />
                    <BracketField value=bracket />
                    <TextField label="Theme or id" value=search placeholder="fork" />
                </div>
                <ScrollTable label="Each puzzle">
                    <thead>
                        <tr>
                            <SortableHeader label="Puzzle" sort_key=SortKey::FileOrder order />
                            <SortableHeader label="Rating" sort_key=SortKey::Rating order />
                            <SortableHeader label="Correct" sort_key=SortKey::CorrectCount order />
                            <SortableHeader label="Probability" sort_key=SortKey::TargetProbability order />
                            <th scope="col">"Legal"</th>
                        </tr>
                    </thead>
                    <tbody>{rows}</tbody>
                </ScrollTable>
                <Pager pagination />
            </div>
            {detail}
        </section>
    }
}
