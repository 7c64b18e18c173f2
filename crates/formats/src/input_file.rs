//! A named input, held in memory, streamed from disk, or downloaded on demand.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use plyglass_runs::{FileEntry, sha256};
use sha2::{Digest, Sha256};

use crate::remote_content::{RangeSource, RemoteContent};
use crate::streamed_content::StreamedContent;
use crate::{FormatError, Limit};

pub(crate) const PARQUET_MAGIC: &[u8] = b"PAR1";
/// Larger files are streamed.
const MAX_BUFFERED_BYTES: u64 = 32 << 20;
const READ_BUFFER_BYTES: usize = 256 << 10;

pub struct InputFile {
    pub name: String,
    pub(crate) content: Content,
}

pub(crate) enum Content {
    Memory(Bytes),
    Disk(DiskFile),
    /// It has no hash and no size limit.
    Streamed(StreamedContent),
    /// Always Parquet.
    Remote(Arc<RemoteContent>),
}

pub(crate) struct DiskFile {
    path: PathBuf,
    sha256: String,
    /// Taken before the file was hashed.
    version: FileVersion,
}

#[derive(PartialEq)]
struct FileVersion {
    length: u64,
    modified: Option<SystemTime>,
}

impl FileVersion {
    fn read(path: &Path) -> io::Result<Self> {
        let metadata = fs::metadata(path)?;
        Ok(Self { length: metadata.len(), modified: metadata.modified().ok() })
    }
}

pub(crate) trait SeekableReader: BufRead + Seek {}

impl<R: BufRead + Seek> SeekableReader for R {}

fn make_io_error(path: &Path, cause: io::Error) -> FormatError {
    FormatError::Io { path: path.display().to_string(), cause }
}

fn hash_file(file: File) -> io::Result<String> {
    let mut reader = BufReader::with_capacity(READ_BUFFER_BYTES, file);
    let mut hasher = Sha256::new();
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(hex::encode(hasher.finalize()))
}

impl DiskFile {
    pub fn open(&self) -> Result<File, FormatError> {
        File::open(&self.path).map_err(|cause| make_io_error(&self.path, cause))
    }
}

impl InputFile {
    pub const MAX_BYTES: u64 = 8 << 30;

    pub fn new(name: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        Self { name: name.into(), content: Content::Memory(bytes.into()) }
    }

    /// A Parquet file that is downloaded as far as it is read. `size` and `sha256` are those that its server lists.
    pub fn from_remote_parquet(name: String, size: u64, sha256: String, source: impl RangeSource + 'static) -> Self {
        Self { name, content: Content::Remote(Arc::new(RemoteContent { size, sha256, source: Box::new(source) })) }
    }

    /// A file of `size` bytes for one pass that keeps little, such as a search. It has no limit on its size.
    pub fn stream(name: String, size: u64, source: impl RangeSource + 'static) -> Self {
        Self { name, content: Content::Streamed(StreamedContent::new(source, size)) }
    }

    /// The size of a remote file, and 0 for a local one.
    pub(crate) fn get_download_size(&self) -> u64 {
        if let Content::Remote(remote) = &self.content { remote.size } else { 0 }
    }

    fn download_bytes(&self, remote: &RemoteContent) -> Result<Bytes, FormatError> {
        let (_, bytes) = remote.fetch(0..remote.size).map_err(|cause| make_io_error(self.name.as_ref(), cause))?;
        Ok(bytes)
    }

    /// A remote file in memory, which takes one request and is checked against its hash. `None` for a local file.
    pub(crate) fn download(&self) -> Result<Option<Self>, FormatError> {
        let Content::Remote(remote) = &self.content else { return Ok(None) };
        Ok(Some(Self::new(&self.name, self.download_bytes(remote)?)))
    }

    /// A large file is hashed here in one sequential pass, and is never held in memory.
    pub fn open(name: impl Into<String>, path: &Path) -> Result<Self, FormatError> {
        let io_error = |cause| make_io_error(path, cause);
        let too_large = || FormatError::TooLarge { file: path.display().to_string(), limit: Limit::FileBytes };
        let version = FileVersion::read(path).map_err(io_error)?;
        if version.length > Self::MAX_BYTES {
            return Err(too_large());
        }
        let file = File::open(path).map_err(io_error)?;
        if version.length > MAX_BUFFERED_BYTES {
            let sha256 = hash_file(file).map_err(io_error)?;
            return Ok(Self {
                name: name.into(),
                content: Content::Disk(DiskFile { path: path.into(), sha256, version }),
            });
        }
        // A pipe reports a length of 0, and can be read only once.
        let mut bytes = Vec::with_capacity(version.length as usize);
        file.take(Self::MAX_BYTES + 1).read_to_end(&mut bytes).map_err(io_error)?;
        if bytes.len() as u64 > Self::MAX_BYTES {
            return Err(too_large());
        }
        Ok(Self::new(name, bytes))
    }

    pub fn entry(&self) -> FileEntry {
        let name = self.name.clone();
        match &self.content {
            Content::Memory(bytes) => FileEntry { name, sha256: sha256(bytes), bytes: bytes.len() },
            Content::Disk(file) => FileEntry { name, sha256: file.sha256.clone(), bytes: file.version.length as usize },
            Content::Streamed(_) => unreachable!("a streamed file is never an input of a run"),
            Content::Remote(remote) => FileEntry { name, sha256: remote.sha256.clone(), bytes: remote.size as usize },
        }
    }

    pub(crate) fn open_reader(&self) -> Result<Box<dyn SeekableReader>, FormatError> {
        Ok(match &self.content {
            Content::Memory(bytes) => Box::new(Cursor::new(bytes.clone())),
            Content::Disk(file) => Box::new(BufReader::with_capacity(READ_BUFFER_BYTES, file.open()?)),
            Content::Streamed(content) => Box::new(content.open_reader()),
            Content::Remote(remote) => Box::new(Cursor::new(self.download_bytes(remote)?)),
        })
    }

    /// The first `length` bytes, or all of a shorter file.
    pub(crate) fn read_prefix(&self, length: u64) -> Result<Vec<u8>, FormatError> {
        let mut prefix = Vec::new();
        self.open_reader()?.take(length).read_to_end(&mut prefix).map_err(|error| self.convert_error(error))?;
        Ok(prefix)
    }

    pub(crate) fn starts_with(&self, magic: &[u8]) -> bool {
        match self.content {
            Content::Remote(_) => magic == PARQUET_MAGIC,
            _ => self.read_prefix(magic.len() as u64).is_ok_and(|prefix| prefix == magic),
        }
    }

    /// Converts the result of a read, and fails if the bytes that were read may differ from those that were hashed.
    pub(crate) fn finish_read<T>(&self, result: io::Result<T>) -> Result<T, FormatError> {
        if let Content::Disk(file) = &self.content
            && FileVersion::read(&file.path).map_err(|cause| make_io_error(&file.path, cause))? != file.version
        {
            return Err(FormatError::Modified(file.path.display().to_string()));
        }
        result.map_err(|error| self.convert_error(error))
    }

    fn convert_error(&self, error: io::Error) -> FormatError {
        match &self.content {
            _ if error.kind() == io::ErrorKind::FileTooLarge => {
                FormatError::TooLarge { file: self.name.clone(), limit: Limit::TextBytes }
            }
            Content::Disk(file) if error.raw_os_error().is_some() => make_io_error(&file.path, error),
            _ => FormatError::Damaged { file: self.name.clone(), cause: error },
        }
    }
}
