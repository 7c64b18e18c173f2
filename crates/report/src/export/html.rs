//! A document as one HTML file, with no script and no request.

use plyglass_runs::RELEASE;

use crate::chart::escape_xml;
use crate::{Block, CONDITIONS_TITLE, Cell, Document, Properties, Table, UNITS_NOTE};

fn format_parts((value, interval): (String, Option<String>), is_bold: bool) -> String {
    let value = if is_bold { format!("<b>{}</b>", escape_xml(&value)) } else { escape_xml(&value) };
    value + &interval.map(|interval| format!(" <small>{interval}</small>")).unwrap_or_default()
}

fn format_cell(cell: &Cell) -> String {
    format_parts(cell.format_parts(), cell.is_bold())
}

fn format_table(table: &Table) -> String {
    let classes: Vec<_> =
        (0..table.header.len()).map(|index| if table.is_text_column(index) { " class=\"text\"" } else { "" }).collect();
    let format_name = |(name, class): (&String, &&str)| format!("<th scope=\"col\"{class}>{}</th>", escape_xml(name));
    let format_row = |row: &Vec<Cell>| {
        let cells =
            row.iter().zip(&classes).skip(1).map(|(cell, class)| format!("<td{class}>{}</td>", format_cell(cell)));
        format!(
            "<tr><th scope=\"row\" class=\"text\">{}</th>{}</tr>\n",
            format_cell(&row[0]),
            cells.collect::<String>()
        )
    };
    format!(
        "<div class=\"scroll\" tabindex=\"0\"><table>\n<thead><tr>{}</tr></thead>\n<tbody>\n{}</tbody></table></div>",
        table.header.iter().zip(&classes).map(format_name).collect::<String>(),
        table.rows.iter().map(format_row).collect::<String>(),
    )
}

/// Each item is a label's text, and its value's HTML.
fn format_list<'a>(class: &str, items: impl Iterator<Item = (&'a String, String)>) -> String {
    let items: String =
        items.map(|(label, value)| format!("<div><dt>{}</dt><dd>{value}</dd></div>\n", escape_xml(label))).collect();
    format!("<dl class=\"{class}\">\n{items}</dl>")
}

fn format_properties(properties: &Properties) -> String {
    format_list("facts", properties.iter().map(|(label, value)| (label, escape_xml(value))))
}

fn format_link(label: &str, url: &str) -> String {
    let [label, url] = [label, url].map(escape_xml);
    let anchor = if url.starts_with("http") { format!("<a href=\"{url}\">{label}</a>") } else { label };
    format!(
        "<p class=\"link\">{anchor}, or check it with <code>plyglass verify LINK</code>.</p>\n\
         <details><summary>The link as text</summary><code>{url}</code></details>"
    )
}

fn format_block(block: &Block) -> String {
    match block {
        Block::Heading(text) => format!("<h2>{}</h2>", escape_xml(text)),
        Block::Text(text) => format!("<p>{}</p>", escape_xml(text)),
        Block::Figures(figures) => {
            let format_figure = |cell: &Cell| format_parts(cell.format_standalone_parts(), false);
            format_list("tiles", figures.iter().map(|(label, cell)| (label, format_figure(cell))))
        }
        Block::Properties(properties) => format_properties(properties),
        Block::Table(table) => format_table(table),
        Block::Chart(chart) if !chart.has_points() => String::new(),
        Block::Chart(chart) => format!("<figure>{}</figure>", chart.to_html()),
        Block::Conditions(conditions) => format!("<h2>{CONDITIONS_TITLE}</h2>\n{}", format_properties(conditions)),
        Block::Link { label, url } => format_link(label, url),
    }
}

pub(super) fn format_document(document: &Document) -> String {
    let mut parts: Vec<_> = document.blocks.iter().map(format_block).collect();
    let terms = document.list_terms();
    if !terms.is_empty() {
        parts.push(format!("<h2>Terms</h2>\n{}", format_properties(&terms)));
    }
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>{title}</title>\n<style>\n{}</style>\n<main>\n<h1>{title}</h1>\n\
         <p class=\"quiet\">Written by Plyglass {RELEASE}. {UNITS_NOTE}</p>\n{}\n</main>\n</html>\n",
        include_str!("report.css"),
        parts.join("\n"),
        title = escape_xml(&document.title),
    )
}
