//! A file of any size that is read once, without being hashed or held in memory.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use parquet::file::reader::{ChunkReader, Length};

use crate::RangeSource;

/// A read from a browser's file takes about a millisecond, whatever its size.
const BUFFER_BYTES: usize = 1 << 20;

impl RangeSource for Mutex<File> {
    fn read_range(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut file = self.lock().unwrap_or_else(PoisonError::into_inner);
        let mut bytes = vec![0; (range.end - range.start) as usize];
        file.seek(SeekFrom::Start(range.start))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

/// Clones share the source, and each has its own offset.
#[derive(Clone)]
pub(crate) struct StreamedContent {
    source: Arc<dyn RangeSource>,
    size: u64,
    offset: u64,
}

impl StreamedContent {
    pub fn new(source: impl RangeSource + 'static, size: u64) -> Self {
        Self { source: Arc::new(source), size, offset: 0 }
    }

    pub fn open_reader(&self) -> BufReader<Self> {
        BufReader::with_capacity(BUFFER_BYTES, self.clone())
    }
}

impl Read for StreamedContent {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let end = self.size.min(self.offset.saturating_add(buffer.len() as u64));
        if end <= self.offset {
            return Ok(0);
        }
        let count = (&self.source.read_range(self.offset..end)?[..]).read(buffer)?;
        self.offset += count as u64;
        Ok(count)
    }
}

impl Seek for StreamedContent {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let offset = match target {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(delta) => self.size.checked_add_signed(delta),
            SeekFrom::Current(delta) => self.offset.checked_add_signed(delta),
        };
        self.offset = offset.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.offset)
    }
}

impl Length for StreamedContent {
    fn len(&self) -> u64 {
        self.size
    }
}

impl ChunkReader for StreamedContent {
    type T = BufReader<Self>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::new(Self { offset: start, ..self.clone() }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        let end = start.checked_add(length as u64).filter(|&end| end <= self.size);
        Ok(self.source.read_range(start..end.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?)?.into())
    }
}
