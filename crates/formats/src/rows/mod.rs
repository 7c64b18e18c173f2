//! Files into rows. A file's content determines its format, never its name.

pub mod delimited;
pub mod epd;
pub mod json;
mod panics;
mod parquet;
mod pgn;

use std::io;
use std::ops::ControlFlow;

use crate::input_file::{Content, PARQUET_MAGIC};
use crate::remote_content::RangeReader;
use crate::row::Row;
use crate::text::TextStream;
use crate::{FormatError, InputFile};

/// The number of leading lines that format detection inspects.
const DETECTION_LINE_COUNT: usize = 30;

/// Receives each row, and may stop the reader.
pub type RowSink<'a> = &'a mut dyn FnMut(Row) -> ControlFlow<()>;

/// Tests whether a CSV record is the header, given its normalized cells.
pub type HeaderPredicate<'a> = &'a dyn Fn(&[String]) -> bool;

pub fn for_each_row(file: &InputFile, is_header: HeaderPredicate, sink: RowSink) -> Result<(), FormatError> {
    if file.starts_with(PARQUET_MAGIC) {
        let result = match &file.content {
            Content::Memory(bytes) => parquet::read_rows(bytes.clone(), sink),
            Content::Disk(disk_file) => parquet::read_rows(disk_file.open()?, sink),
            Content::Streamed(content) => parquet::read_rows(content.clone(), sink),
            Content::Remote(remote) => {
                let reader = RangeReader::new(remote.clone());
                let result = parquet::read_rows(reader.clone(), sink);
                if let Some(cause) = reader.take_failure() {
                    return Err(FormatError::Io { path: file.name.clone(), cause });
                }
                if result.is_err() {
                    remote.source.discard_cached_ranges();
                }
                result
            }
        };
        return file.finish_read(result.map_err(io::Error::other));
    }
    let text = TextStream::open(file)?;
    if text.head.trim().is_empty() && text.is_head_complete {
        return Err(FormatError::Empty(file.name.clone()));
    }
    let result = if json::is_json_lines(&text) {
        text.with_lines(|lines| json::read_lines(lines, sink))
    } else if json::is_json(&text.head) {
        json::read_documents(text.reader, sink)
    } else if let Some(dialect) = delimited::Dialect::detect(text.get_head_lines(), is_header) {
        text.with_lines(|lines| dialect.read_rows(lines, sink))
    } else if text.get_head_lines().take(DETECTION_LINE_COUNT).any(|line| epd::is_puzzle_line(&line)) {
        text.with_lines(|lines| epd::read_rows(lines, sink))
    } else if text.get_head_lines().take(DETECTION_LINE_COUNT).any(|line| pgn::is_game_start(&line)) {
        text.with_lines(|lines| pgn::read_rows(lines, sink))
    } else {
        return Err(FormatError::Unrecognized(file.name.clone()));
    };
    file.finish_read(result)
}
