//! A result as a sequence of blocks. Every output format, the terminal and the site render this one type.

use serde::{Deserialize, Serialize};

use crate::glossary::explain_label;
use crate::{Cell, Chart, Properties, Table};

pub const CONDITIONS_TITLE: &str = "Conditions";
pub const UNITS_NOTE: &str = "Proportions are in percent, and any brackets hold 95% intervals.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Block {
    /// Names the blocks that follow, and is the caption of a table among them.
    Heading(String),
    Text(String),
    /// The few figures that matter most, each after its label.
    Figures(Vec<(String, Cell)>),
    Properties(Properties),
    Table(Table),
    Chart(Chart),
    /// The settings that the result was measured under. A chart or table that is saved alone carries them.
    Conditions(Properties),
    /// A result link. Only exported files show it.
    Link {
        label: String,
        url: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub title: String,
    pub blocks: Vec<Block>,
}

impl Document {
    /// The charts that have something to draw.
    pub fn list_charts(&self) -> impl Iterator<Item = &Chart> {
        self.blocks.iter().filter_map(|block| match block {
            Block::Chart(chart) if chart.has_points() => Some(chart),
            _ => None,
        })
    }

    /// The properties of every [`Block::Conditions`].
    pub fn list_conditions(&self) -> Properties {
        let get_conditions = |block: &Block| match block {
            Block::Conditions(conditions) => conditions.clone(),
            _ => Properties::new(),
        };
        self.blocks.iter().flat_map(get_conditions).collect()
    }

    /// The blocks, split before each heading and around the conditions.
    pub fn list_sections(&self) -> impl Iterator<Item = &[Block]> {
        self.blocks.chunk_by(|previous, next| {
            !matches!(next, Block::Heading(_) | Block::Conditions(_)) && !matches!(previous, Block::Conditions(_))
        })
    }

    /// For a format that has no graphics. A heading that has only charts is dropped with them.
    pub fn without_charts(&self) -> Self {
        let sections = self.list_sections().filter(|section| match section {
            [Block::Heading(_), rest @ ..] => !rest.iter().all(|block| matches!(block, Block::Chart(_))),
            _ => true,
        });
        let blocks = sections.flatten().filter(|block| !matches!(block, Block::Chart(_))).cloned().collect();
        Self { title: self.title.clone(), blocks }
    }

    /// The glossary's terms in the labels of figures and columns, with their definitions, in order of first use.
    pub fn list_terms(&self) -> Properties {
        let list_labels = |block: &Block| match block {
            Block::Figures(figures) => figures.iter().map(|(label, _)| label.clone()).collect(),
            Block::Properties(properties) => properties.iter().map(|(label, _)| label.clone()).collect(),
            Block::Table(table) => {
                table.header.iter().cloned().chain(table.rows.iter().map(|row| row[0].to_string())).collect()
            }
            _ => Vec::new(),
        };
        let mut terms = Properties::new();
        for explanation in self.blocks.iter().flat_map(list_labels).filter_map(|label| explain_label(&label)) {
            for (term, definition) in explanation.lines().filter_map(|line| line.split_once(": ")) {
                if terms.iter().all(|(listed, _)| listed != term) {
                    terms.push((term.into(), definition.into()));
                }
            }
        }
        terms
    }

    /// Adds the link that reproduces the result named `name`.
    pub fn add_link(&mut self, name: &str, url: String) {
        self.blocks.push(Block::Link { label: format!("Open {name} in Plyglass"), url });
    }
}
