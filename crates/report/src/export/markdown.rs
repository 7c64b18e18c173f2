//! A document as Markdown, without its charts.

use super::tables::{CaptionedTable, create_figure_table};
use crate::properties::format_markdown_list;
use crate::table::escape_markdown;
use crate::{Block, CONDITIONS_TITLE, Document, Properties, UNITS_NOTE};

fn format_block(block: &Block) -> Option<String> {
    Some(match block {
        Block::Heading(text) => format!("## {}\n", escape_markdown(text)),
        Block::Text(text) => format!("{}\n", escape_markdown(text)),
        Block::Figures(figures) => create_figure_table(figures.clone()).to_markdown(),
        Block::Properties(properties) => format_markdown_list(properties),
        Block::Table(table) => table.to_markdown(),
        Block::Conditions(conditions) => format!("## {CONDITIONS_TITLE}\n\n{}", format_markdown_list(conditions)),
        Block::Link { label, url } => {
            format!("[{}](<{}>)\n", escape_markdown(label).replace(['[', ']'], " "), url.replace(['<', '>', '\n'], ""))
        }
        Block::Chart(_) => return None,
    })
}

pub(super) fn format_document(document: &Document) -> String {
    let mut parts = vec![format!("# {}\n\n{UNITS_NOTE}\n", escape_markdown(&document.title))];
    parts.extend(document.without_charts().blocks.iter().filter_map(format_block));
    parts.join("\n")
}

pub(super) fn format_tables(tables: &[CaptionedTable], conditions: &Properties) -> String {
    let mut parts = Vec::new();
    for CaptionedTable { table, notes, .. } in tables {
        parts.push(table.to_markdown());
        parts.extend(notes.iter().map(|note| format!("{}\n", escape_markdown(note))));
    }
    parts.extend((!conditions.is_empty()).then(|| format_markdown_list(conditions)));
    parts.join("\n")
}
