//! Readers for puzzle, game and trace files.
//!
//! Every tabular format is first parsed into rows of named fields, and one function interprets a row. A row is kept,
//! not selected or listed as an exclusion. When row boundaries cannot be recovered, the whole file is refused.
//!
//! ```
//! use plyglass_formats::{InputFile, PuzzleSet};
//!
//! let file = InputFile::new("a.epd", "6k1/5ppp/8/8/8/8/8/3R2K1 w - - bm Rd8#;\nnot a position");
//! let set = PuzzleSet::read(&[file], &Default::default(), |_| Ok(()))?;
//! assert_eq!((set.manifest.rows_kept, set.manifest.excluded.len()), (1, 1));
//! # Ok::<(), plyglass_formats::FormatError>(())
//! ```

mod archive;
mod big_bench;
mod corpus;
mod error;
mod game_entries;
mod game_set;
mod input_file;
mod openings;
mod parquet_export;
mod pickle;
mod problem_set;
mod puzzle_row;
mod puzzle_set;
mod questions;
mod remote_content;
mod row;
mod row_error;
mod rows;
mod scoring;
mod set_files;
mod sgf;
mod streamed_content;
mod text;
mod torch;
mod trace_judging;
mod trace_layout;
mod trace_notation;
mod traces;
mod zstd;

pub use archive::{ArchiveEntry, unzip, zip};
pub use corpus::PositionIndex;
pub use error::{FormatError, Limit};
pub use game_set::read_games;
pub use input_file::InputFile;
pub use openings::{OpeningBook, read_openings};
pub use parquet_export::encode_parquet;
pub use problem_set::ProblemSet;
pub use puzzle_set::{PuzzleSet, for_each_puzzle, format_puzzle_line};
pub use questions::read_questions;
pub use remote_content::RangeSource;
pub use row_error::RowError;
pub use scoring::score_traces;
pub use set_files::{compute_set_sha256, is_documentation};
pub use text::read_pgn_games;
pub use torch::{hrm_config, torch_to_safetensors};
