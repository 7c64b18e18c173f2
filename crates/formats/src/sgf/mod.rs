//! SGF as problem sites write it.

mod collection;
mod error;
mod marks;
mod problem;

use std::io::Read;

use encoding_rs::{Encoding, UTF_8};
pub use error::SgfError;
use plyglass_games::go::Problem;
pub use problem::parse_objective;

use crate::input_file::PARQUET_MAGIC;
use crate::text::TextStream;
use crate::{FormatError, InputFile};

pub const MAX_FILE_BYTES: u64 = 16 << 20;

pub fn is_sgf(file: &InputFile) -> bool {
    let is_sgf_head = |head: &str| !head.trim_start().starts_with('{') && collection::contains_game_tree(head);
    !file.starts_with(PARQUET_MAGIC) && TextStream::open(file).is_ok_and(|text| is_sgf_head(&text.head))
}

/// Decodes UTF-8, or else the character set that a `CA` property names.
fn decode_text(bytes: &[u8]) -> String {
    let mut labels = (0..bytes.len()).filter_map(|index| {
        let value = bytes[index..].strip_prefix(b"CA[")?;
        Some(&value[..value.iter().take(40).position(|&byte| byte == b']')?])
    });
    let declared = labels.find_map(|label| Encoding::for_label(label).filter(|&encoding| encoding != UTF_8));
    let encoding = declared.filter(|encoding| encoding.is_ascii_compatible() && str::from_utf8(bytes).is_err());
    encoding.unwrap_or(UTF_8).decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

/// Each game tree's problem, not yet validated, or the reason that it has none. An id is the tree's name, or empty.
pub fn read_problems(file: &InputFile) -> Result<Vec<Result<Problem, SgfError>>, FormatError> {
    let mut bytes = Vec::new();
    file.finish_read(TextStream::open(file)?.reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Ok(vec![Err(SgfError::FileTooLarge)]);
    }
    let text = decode_text(&bytes);
    let trees = collection::split_trees(&text);
    if trees.is_empty() {
        return Ok(vec![Err(SgfError::NoTree)]);
    }
    Ok(trees.into_iter().map(|tree| problem::parse_problem(tree?)).collect())
}
