use plyglass_runs::Exclusion;
use thiserror::Error;

use crate::RowError;

/// A limit on the size of an input.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
pub enum Limit {
    #[error("8 GB")]
    FileBytes,
    #[error("1 GB unpacked")]
    UnpackedBytes,
    #[error("4 GB of decompressed text, or 16 MB a line")]
    TextBytes,
    #[error("1,000,000 puzzles")]
    Puzzles,
    #[error("200,000 games")]
    Games,
    #[error("1,000,000 excluded rows")]
    Exclusions,
}

/// Why a whole file cannot be used. A single bad row is an exclusion instead.
#[derive(Debug, Error)]
pub enum FormatError {
    #[error("{file} is cut short or damaged ({cause}): download or save it again")]
    Damaged { file: String, cause: std::io::Error },
    #[error(
        "{0} is not a file that Plyglass reads: use Parquet, CSV, JSON, PGN or EPD, with a FEN or a game, and a solution"
    )]
    Unrecognized(String),
    #[error("{file} is over the limit of {limit}: split it, or take a sample of it")]
    TooLarge { file: String, limit: Limit },
    #[error(
        "reading every row would download {:.1} GB, over the limit of {:.1} GB: set a puzzle limit (--limit) and no \
         sample seed, or give the address of one file",
        *actual_bytes as f64 / f64::from(1 << 30),
        *max_bytes as f64 / f64::from(1 << 30)
    )]
    DownloadTooLarge { max_bytes: u64, actual_bytes: u64 },
    #[error("{0} does not say whether its first move is the solver's or the opponent's: choose one (--first-move)")]
    AmbiguousFirstMove(String),
    #[error("{0} needs a header with an id column, and an objective, rating or subset column")]
    InvalidManifest(String),
    #[error("{0} holds no rows")]
    Empty(String),
    #[error("none of the {count} rows can be used. The first is {first}")]
    NothingKept { count: usize, first: Exclusion },
    #[error("no puzzle passes these filters")]
    NothingSelected,
    #[error("no puzzle has the id {0:?} and passes the filters: `plyglass puzzles FILE` lists the ids")]
    UnknownId(String),
    #[error("the puzzle cannot be used: {0}")]
    ExcludedId(Exclusion),
    #[error("no game has two players whose ratings pass these filters")]
    NoGameSelected,
    #[error(
        "{0} holds no games or positions: use PGN, a game or a FEN on each line, or a table with a movetext column"
    )]
    NoGames(String),
    #[error("{location}: {cause}")]
    Row { location: String, cause: RowError },
    #[error("{file}: expected from 1 to 1024 samples for each puzzle, found {actual}")]
    SampleCount { file: String, actual: usize },
    #[error("cannot read {path}: {cause}")]
    Io { path: String, cause: std::io::Error },
    #[error("{0} was modified while it was being read: run the command again")]
    Modified(String),
    #[error("{file} has no column for the {content}: it has {columns}. Name one with {flag}")]
    MissingColumn { file: String, content: String, flag: &'static str, columns: String },
    #[error(
        "{file}: its samples are not moves in LAN, UCI or SAN (the first is \"{first_sample}\"). Name the column of moves with --text-column"
    )]
    NoMoves { file: String, first_sample: String },
    #[error("{file}: none of its puzzle ids is in {puzzles}: give the puzzles that it was made from")]
    NoMatchingIds { file: String, puzzles: String },
    #[error("cannot write Parquet: {0}")]
    ParquetExport(#[from] parquet::errors::ParquetError),
}
