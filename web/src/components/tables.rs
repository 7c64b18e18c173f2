//! Tables.

use leptos::prelude::*;
use plyglass_report::{Cell, Table};

use super::term::Term;

/// A table that scrolls sideways when it must. Its children are its `thead` and its `tbody`.
#[component]
pub fn ScrollTable(#[prop(into)] label: String, children: Children) -> impl IntoView {
    view! {
        <div class="scroll" role="region" aria-label=label tabindex="0">
            <table>{children()}</table>
        </div>
    }
}

#[component]
pub fn TableHeader<Columns>(columns: Columns) -> impl IntoView
where
    Columns: IntoIterator<Item: Into<String>>,
{
    let names: Vec<String> = columns.into_iter().map(Into::into).collect();
    view! {
        <thead>
            <tr>
                {names
                    .into_iter()
                    .map(|name| {
                        view! {
                            <th scope="col">
                                <Term text=name />
                            </th>
                        }
                    })
                    .collect_view()}
            </tr>
        </thead>
    }
}

/// A row's first cell, which selects the row.
#[component]
pub fn RowSelector(label: String, index: usize, selected_index: RwSignal<Option<usize>>) -> impl IntoView {
    let is_selected = move || selected_index.get() == Some(index);
    view! {
        <th scope="row">
            <button
                class="plain"
                aria-pressed=move || is_selected().to_string()
                on:click=move |_| selected_index.set(Some(index))
            >
                {label}
            </button>
        </th>
    }
}

/// An interval after a figure is set smaller.
fn render_cell(cell: &Cell) -> impl IntoView + use<> {
    let (figure, mark) = match cell {
        Cell::Marked { cell, mark, .. } => (&**cell, Some(view! { <sup>{mark.clone()}</sup> })),
        _ => (cell, None),
    };
    let (value, interval) = figure.format_parts();
    let interval = interval.map(|interval| {
        view! {
            " "
            <small>{interval}</small>
        }
    });
    view! { <td class:best=cell.is_bold()>{value} {mark} {interval}</td> }
}

/// The first cell of each row is its header.
#[component]
pub fn ReportTable(#[prop(into)] label: String, table: Table) -> impl IntoView {
    let Table { header, rows } = table;
    let render_row = |cells: Vec<Cell>| {
        view! {
            <tr>
                <th scope="row">
                    <Term text=cells[0].to_string() />
                </th>
                {cells[1..].iter().map(render_cell).collect_view()}
            </tr>
        }
    };
    view! {
        <ScrollTable label>
            <TableHeader columns=header />
            <tbody>{rows.into_iter().map(render_row).collect_view()}</tbody>
        </ScrollTable>
    }
}
