//! A document's tables, each with the text that explains it.

use crate::{Block, Cell, Document, Table};

pub(super) struct CaptionedTable {
    pub caption: String,
    pub table: Table,
    /// The text of the table's section, such as what its marks mean.
    pub notes: Vec<String>,
}

pub(super) fn create_figure_table(figures: impl IntoIterator<Item = (String, Cell)>) -> Table {
    let mut table = Table::with_header(["Figure", "Value"]);
    table.rows.extend(figures.into_iter().map(|(label, cell)| vec![label.into(), cell]));
    table
}

/// Every [`Block::Table`], and then the lists of figures and properties as tables of two columns.
pub(super) fn list_tables(document: &Document) -> Vec<CaptionedTable> {
    let mut tables = Vec::new();
    let mut lists = Vec::new();
    for section in document.list_sections() {
        let heading = if let [Block::Heading(heading), ..] = section { Some(heading.as_str()) } else { None };
        let get_text = |block: &Block| if let Block::Text(text) = block { Some(text.clone()) } else { None };
        let notes: Vec<_> = section.iter().filter_map(get_text).collect();
        let add_caption = |table, default_caption: &str| CaptionedTable {
            caption: heading.unwrap_or(default_caption).into(),
            table,
            notes: notes.clone(),
        };
        for block in section {
            match block {
                Block::Table(table) => tables.push(add_caption(table.clone(), "Results")),
                Block::Figures(figures) => lists.push(add_caption(create_figure_table(figures.clone()), "Summary")),
                Block::Properties(properties) => {
                    let figures = properties.iter().map(|(label, value)| (label.clone(), value.as_str().into()));
                    lists.push(add_caption(create_figure_table(figures), "Details"));
                }
                _ => {}
            }
        }
    }
    tables.extend(lists);
    tables.retain(|captioned| !captioned.table.rows.is_empty());
    tables
}
