//! The contents of one file, which a large file does not hold in memory.

use std::borrow::Cow;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use sha2::{Digest, Sha256};

/// How much of a file is hashed at a time.
const CHUNK_BYTES: u64 = 4 << 20;

#[derive(Clone)]
pub enum FileContents {
    InMemory(Vec<u8>),
    /// `read_range` returns exactly the bytes in its range, or an error that names the file.
    OnDemand {
        size: u64,
        read_range: Arc<dyn Fn(Range<u64>) -> io::Result<Vec<u8>> + Send + Sync>,
    },
}

impl<T: Into<Vec<u8>>> From<T> for FileContents {
    fn from(bytes: T) -> Self {
        Self::InMemory(bytes.into())
    }
}

impl FileContents {
    pub fn size(&self) -> u64 {
        match self {
            Self::InMemory(bytes) => bytes.len() as u64,
            Self::OnDemand { size, .. } => *size,
        }
    }

    pub fn read_all(&self) -> io::Result<Cow<'_, [u8]>> {
        Ok(match self {
            Self::InMemory(bytes) => bytes.into(),
            Self::OnDemand { size, read_range } => read_range(0..*size)?.into(),
        })
    }

    pub fn compute_sha256(&self) -> io::Result<String> {
        let mut hasher = Sha256::new();
        match self {
            Self::InMemory(bytes) => hasher.update(bytes),
            Self::OnDemand { size, read_range } => {
                for start in (0..*size).step_by(CHUNK_BYTES as usize) {
                    hasher.update(read_range(start..(start + CHUNK_BYTES).min(*size))?);
                }
            }
        }
        Ok(hex::encode(hasher.finalize()))
    }
}

#[test]
fn a_file_has_the_same_hash_when_it_is_read_on_demand() {
    let bytes: Vec<u8> = (0..2 * CHUNK_BYTES + 5).map(|index| (index % 251) as u8).collect();
    let expected = crate::sha256(&bytes);
    let size = bytes.len() as u64;
    let read_range = Arc::new(move |range: Range<u64>| Ok(bytes[range.start as usize..range.end as usize].to_vec()));
    assert_eq!(FileContents::OnDemand { size, read_range }.compute_sha256().unwrap(), expected);
}
