//! Figures, properties and charts.

use leptos::prelude::*;
use plyglass_report::{Block, Cell, Chart, Document, Properties};
use plyglass_runs::Manifest;

use super::export_menu::{DocumentPart, SaveButtons};
use super::pager::{Pager, Pagination};
use super::term::Term;

/// Large figures, each with its label and its interval.
#[component]
pub fn Tiles(figures: Vec<(String, Cell)>) -> impl IntoView {
    let tiles = figures.into_iter().map(|(label, cell)| {
        let (value, interval) = cell.format_standalone_parts();
        view! {
            <div>
                <dt>
                    <Term text=label />
                </dt>
                <dd>
                    <b>{value}</b>
                    <small>{interval}</small>
                </dd>
            </div>
        }
    });
    view! { <dl class="tiles">{tiles.collect_view()}</dl> }
}

/// Names with their values.
#[component]
pub fn PropertyList(#[prop(into)] properties: Signal<Properties>) -> impl IntoView {
    let rows = move || {
        properties
            .get()
            .into_iter()
            .map(|(name, value)| {
                view! {
                    <div>
                        <dt>
                            <Term text=name />
                        </dt>
                        <dd>{value}</dd>
                    </div>
                }
            })
            .collect_view()
    };
    view! { <dl class="facts">{rows}</dl> }
}

#[component]
pub fn ChartFigure(
    chart: Signal<Option<Chart>>,
    /// The caption of the saved file. The page shows them beside the chart.
    #[prop(into)]
    conditions: Signal<Properties>,
) -> impl IntoView {
    let document = Signal::derive(move || {
        let blocks = chart.get().map(Block::Chart).into_iter().chain([Block::Conditions(conditions.get())]).collect();
        Document { blocks, ..Document::default() }
    });
    view! {
        <Show when=move || chart.read().is_some()>
            <figure>
                <div class="chart" inner_html=move || chart.read().as_ref().map(Chart::to_html) />
                <SaveButtons part=DocumentPart::Chart document />
            </figure>
        </Show>
    }
}

/// The rows that `manifest` excludes, if there are any.
#[component]
pub fn ExclusionList(manifest: Manifest) -> impl IntoView {
    let Manifest { excluded, rows_read, .. } = manifest;
    let excluded_count = excluded.len();
    let pagination = Pagination::new(Signal::stored(excluded_count));
    let items = move || {
        excluded[pagination.rows.get()]
            .iter()
            .map(|exclusion| view! { <li>{exclusion.to_string()}</li> })
            .collect_view()
    };
    (excluded_count > 0).then(|| {
        view! {
            <details class="card">
                <summary>{format!("{excluded_count} of {rows_read} rows excluded")}</summary>
                <ul>{items}</ul>
                <Pager pagination />
            </details>
        }
    })
}
