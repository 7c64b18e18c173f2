//! A result's document: its figures, tables and charts.

use leptos::prelude::*;
use plyglass_report::{Block, CONDITIONS_TITLE, Document, Table};

use super::export_menu::{DocumentPart, SaveButtons};
use super::figures::{ChartFigure, PropertyList, Tiles};
use super::tables::ReportTable;

/// A table with more columns or rows gets the page's whole width.
const MAX_HALF_WIDTH_TABLE: [usize; 2] = [7, 16];

/// `section` gives the table its caption and its notes.
fn render_table(table: &Table, section: &[Block], document: &Document) -> AnyView {
    let label = if let [Block::Heading(heading), ..] = section { heading } else { "Results" };
    let mut blocks: Vec<_> =
        section.iter().filter(|block| matches!(block, Block::Heading(_) | Block::Text(_))).cloned().collect();
    blocks.extend([Block::Table(table.clone()), Block::Conditions(document.list_conditions())]);
    let document = Signal::stored(Document { title: document.title.clone(), blocks });
    view! {
        <ReportTable label=label.to_owned() table=table.clone() />
        <SaveButtons part=DocumentPart::Table document />
    }
    .into_any()
}

fn render_block(block: &Block, section: &[Block], document: &Document) -> AnyView {
    match block {
        Block::Heading(text) => view! { <h2>{text.clone()}</h2> }.into_any(),
        Block::Text(text) => view! { <p>{text.clone()}</p> }.into_any(),
        Block::Figures(figures) => view! { <Tiles figures=figures.clone() /> }.into_any(),
        Block::Properties(properties) => view! { <PropertyList properties=properties.clone() /> }.into_any(),
        Block::Table(table) => render_table(table, section, document),
        Block::Chart(chart) => {
            let chart = Signal::stored(Some(chart.clone()));
            view! { <ChartFigure chart conditions=document.list_conditions() /> }.into_any()
        }
        Block::Conditions(conditions) => view! {
            <h2>{CONDITIONS_TITLE}</h2>
            <PropertyList properties=conditions.clone() />
        }
        .into_any(),
        Block::Link { .. } => ().into_any(),
    }
}

/// Whether two consecutive blocks of a section share a card. Tiles and each chart have their own.
fn is_same_card(previous: &Block, next: &Block) -> bool {
    match (previous, next) {
        (Block::Heading(_), _) | (_, Block::Text(_)) => true,
        (Block::Figures(_) | Block::Chart(_), _) | (_, Block::Figures(_) | Block::Chart(_)) => false,
        _ => true,
    }
}

fn get_card_class(blocks: &[Block]) -> &'static str {
    let [max_column_count, max_row_count] = MAX_HALF_WIDTH_TABLE;
    let is_wide = |block: &Block| matches!(block, Block::Table(table) if table.header.len() > max_column_count || table.rows.len() > max_row_count);
    match blocks {
        [Block::Figures(_), ..] | [Block::Heading(_), Block::Figures(_), ..] => "stack wide",
        _ if blocks.iter().any(is_wide) => "card stack wide",
        _ => "card stack",
    }
}

/// Each table and chart has buttons that save it. The page shows the title, and an `ExportMenu` for the whole.
#[component]
pub fn DocumentView(#[prop(into)] document: Signal<Document>) -> impl IntoView {
    let cards = move || {
        let mut document = document.get();
        document.blocks.retain(|block| !matches!(block, Block::Chart(chart) if !chart.has_points()));
        let mut cards = Vec::new();
        for section in document.list_sections() {
            for blocks in section.chunk_by(is_same_card) {
                let views: Vec<_> = blocks.iter().map(|block| render_block(block, section, &document)).collect();
                cards.push(view! { <div class=get_card_class(blocks)>{views}</div> });
            }
        }
        cards
    };
    view! { <div class="document">{cards}</div> }
}
