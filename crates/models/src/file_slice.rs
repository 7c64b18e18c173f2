//! A range of a weights file, which is read only when it is needed.

use std::borrow::Cow;
use std::io;
use std::ops::Range;

/// How much of a tensor is read at a time. This is a multiple of every element's size.
const CHUNK_BYTES: u64 = 2 << 20;

#[derive(Clone, Copy)]
pub enum FileSlice<'a> {
    InMemory(&'a [u8]),
    /// The `size` bytes from `start`. `read_range` returns exactly the file's bytes in its range.
    OnDemand {
        read_range: &'a (dyn Fn(Range<u64>) -> io::Result<Vec<u8>> + Send + Sync),
        start: u64,
        size: u64,
    },
}

impl<'a> FileSlice<'a> {
    pub(crate) fn size(self) -> u64 {
        match self {
            Self::InMemory(bytes) => bytes.len() as u64,
            Self::OnDemand { size, .. } => size,
        }
    }

    /// The `size` bytes from `offset`, or as many of them as this slice has.
    pub(crate) fn slice(self, offset: u64, size: u64) -> Self {
        let offset = offset.min(self.size());
        let size = size.min(self.size() - offset);
        match self {
            Self::InMemory(bytes) => Self::InMemory(&bytes[offset as usize..][..size as usize]),
            Self::OnDemand { read_range, start, .. } => Self::OnDemand { read_range, start: start + offset, size },
        }
    }

    pub(crate) fn read(self) -> io::Result<Cow<'a, [u8]>> {
        Ok(match self {
            Self::InMemory(bytes) => bytes.into(),
            Self::OnDemand { read_range, start, size } => read_range(start..start + size)?.into(),
        })
    }

    pub(crate) fn read_chunks(self) -> impl Iterator<Item = io::Result<Cow<'a, [u8]>>> {
        (0..self.size()).step_by(CHUNK_BYTES as usize).map(move |offset| self.slice(offset, CHUNK_BYTES).read())
    }

    pub(crate) fn has_same_bytes(self, other: Self) -> io::Result<bool> {
        if self.size() != other.size() {
            return Ok(false);
        }
        for (chunk, other_chunk) in self.read_chunks().zip(other.read_chunks()) {
            if chunk? != other_chunk? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
