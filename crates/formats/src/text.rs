//! Files into lines of text: decompression, byte order marks, line terminators and size limits.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use bzip2::bufread::MultiBzDecoder;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use lzma_rust2::XzReader;
use plyglass_games::pgn::PgnGame;

use crate::input_file::Content;
use crate::{FormatError, InputFile, zstd};

/// The full Lichess database is about 1 GB once decompressed.
const MAX_DECOMPRESSED_BYTES: u64 = 4 << 30;
pub const MAX_LINE_BYTES: usize = 16 << 20;
/// The length of the prefix from which a format is detected.
const HEAD_BYTES: usize = 64 << 10;
/// `xz -9` needs 65 MB.
const MAX_XZ_MEMORY_KILOBYTES: u32 = 512 << 10;

pub type Lines<'a> = &'a mut dyn Iterator<Item = String>;

/// Decompressed text.
pub struct TextStream {
    /// The start of the text, which `reader` yields too.
    pub head: String,
    /// Whether `head` is the whole text.
    pub is_head_complete: bool,
    pub reader: Box<dyn BufRead>,
}

fn open_decompressed(file: &InputFile) -> Result<Box<dyn Read>, FormatError> {
    let magic = file.read_prefix(4)?;
    let source = file.open_reader()?;
    let decoder: Box<dyn Read> = match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(source)),
        [b'B', b'Z', b'h', b'1'..=b'9'] => Box::new(MultiBzDecoder::new(source)),
        [0xfd, b'7', b'z', b'X'] => Box::new(XzReader::new_mem_limit(source, true, MAX_XZ_MEMORY_KILOBYTES)),
        _ if zstd::is_compressed(&magic) => Box::new(zstd::MultiFrameDecoder::new(source)),
        _ => return Ok(Box::new(source)),
    };
    Ok(if matches!(file.content, Content::Streamed(_)) { decoder } else { Box::new(SizeLimiter::new(decoder)) })
}

/// Whether `line` opens or closes a Markdown code block, as in text that was copied from a chat or a README.
pub fn is_code_fence(line: &str) -> bool {
    line.trim_start().starts_with("```")
}

impl TextStream {
    pub fn open(file: &InputFile) -> Result<Self, FormatError> {
        let plain = open_decompressed(file)?;
        let mut decoded = DecodeReaderBytesBuilder::new().strip_bom(true).build(plain);
        let mut head = Vec::new();
        file.finish_read(decoded.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head))?;
        Ok(Self {
            head: String::from_utf8_lossy(&head).into_owned(),
            is_head_complete: head.len() < HEAD_BYTES,
            reader: Box::new(BufReader::new(Cursor::new(head).chain(decoded))),
        })
    }

    pub fn get_head_lines(&self) -> impl Iterator<Item = String> + Clone + use<> {
        let lines: Vec<_> = self.head.split('\n').flat_map(split_at_carriage_returns).collect();
        lines.into_iter()
    }

    /// Passes the lines to `read`. They end early at an I/O error, which then replaces the result of `read`.
    pub fn with_lines<T>(mut self, read: impl FnOnce(Lines) -> T) -> io::Result<T> {
        let terminator = if self.head.contains('\r') && !self.head.contains('\n') { b'\r' } else { b'\n' };
        let mut failure = None;
        let chunks = std::iter::from_fn(|| match read_chunk(&mut self.reader, terminator) {
            Ok(chunk) => chunk,
            Err(error) => {
                failure = Some(error);
                None
            }
        });
        let result = read(&mut chunks.fuse().flat_map(|chunk| split_at_carriage_returns(&chunk)));
        failure.map_or(Ok(result), Err)
    }
}

/// The text before the next `terminator`, or `None` at the end of the input.
fn read_chunk(reader: &mut impl BufRead, terminator: u8) -> io::Result<Option<String>> {
    let mut chunk = Vec::new();
    if reader.take(MAX_LINE_BYTES as u64 + 1).read_until(terminator, &mut chunk)? == 0 {
        return Ok(None);
    }
    chunk.pop_if(|byte| *byte == terminator);
    if chunk.len() > MAX_LINE_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(Some(String::from_utf8_lossy(&chunk).into_owned()))
}

/// Also strips the byte order marks of concatenated files, and trailing NUL and DOS end-of-file characters.
fn split_at_carriage_returns(chunk: &str) -> Vec<String> {
    let lines = chunk.trim_end_matches('\r').split(['\r', '\n']);
    lines.map(|line| line.trim_start_matches('\u{feff}').trim_end_matches(['\0', '\u{1a}']).to_owned()).collect()
}

/// Passes the games of a PGN file to `read`.
pub fn read_pgn_games<T>(
    file: &InputFile,
    read: impl FnOnce(&mut dyn Iterator<Item = PgnGame>) -> T,
) -> Result<T, FormatError> {
    file.finish_read(TextStream::open(file)?.with_lines(|lines| read(&mut plyglass_games::pgn::split(lines))))
}

/// Fails after `MAX_DECOMPRESSED_BYTES`, where `Read::take` would truncate.
struct SizeLimiter<R> {
    inner: R,
    byte_count: u64,
}

impl<R> SizeLimiter<R> {
    fn new(inner: R) -> Self {
        Self { inner, byte_count: 0 }
    }
}

impl<R: Read> Read for SizeLimiter<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.byte_count += count as u64;
        if self.byte_count > MAX_DECOMPRESSED_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(count)
    }
}
