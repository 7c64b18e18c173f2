//! Presentation: tables of typed cells, charts, exports, and the English text for conditions and verdicts.
//!
//! Everything here is a function of a spec and its records. No decision is ever made from its output.
//!
//! ```
//! use plyglass_report::{Cell, Table};
//!
//! let table = Table { header: vec!["Model".into(), "Solved".into()], rows: vec![vec!["a".into(), Cell::Percent(0.5)]] };
//! assert_eq!(table.to_markdown(), "| Model | Solved |\n|---|---:|\n| a | 50.0 |\n");
//! ```

mod chart;
pub mod chat;
pub mod claim;
pub mod combined;
pub mod comparison;
pub mod conditions;
mod document;
pub mod export;
mod files;
pub mod glossary;
pub mod leaderboard;
pub mod lens;
pub mod matches;
pub mod notation;
pub mod overlap;
pub mod position;
pub mod probe;
mod properties;
mod solver_labels;
pub mod suite;
pub mod sweep;
mod table;
pub mod tactics;
pub mod tournament;
pub mod verdict;
pub mod whole_games;

pub use chart::{Chart, YScale, wrap_text};
pub use document::{Block, CONDITIONS_TITLE, Document, UNITS_NOTE};
pub use files::{Reported, create_summary, list_files};
pub use properties::Properties;
pub use table::{Cell, Table, format_dollars, quote_csv_text};
