//! Parquet, with zstd decompressed here a page at a time, because the library's zstd codec needs a C compiler.

use std::io::Read;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::bloom_filter::Sbbf;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::record::reader::RowIter;
use parquet::schema::types::Type;

use super::RowSink;
use super::panics::catch_panic;
use crate::row::Row;
use crate::zstd::MultiFrameDecoder;

const MAX_PAGE_BYTES: u64 = 512 << 20;

/// The library panics on some damaged schemas and pages.
fn call_decoder<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_panic(decode).unwrap_or_else(|| Err(ParquetError::General("its schema or a page is malformed".into())))
}

pub fn read_rows(source: impl ChunkReader + 'static, sink: RowSink) -> Result<()> {
    let metadata = call_decoder(|| ParquetMetaDataReader::new().parse_and_finish(&source))?;
    let source = Arc::new(source);
    let mut row_count = 0;
    for metadata in metadata.row_groups() {
        let group = RowGroup { source: source.clone(), metadata };
        let mut rows = call_decoder(|| RowIter::from_row_group(None, &group))?;
        while let Some(row) = call_decoder(|| rows.next().map(|row| Ok(row?.to_json_value())).transpose())? {
            row_count += 1;
            if sink(Row::new("row", row_count).with_object(row)).is_break() {
                return Ok(());
            }
        }
    }
    let declared_count = metadata.file_metadata().num_rows();
    if usize::try_from(declared_count) != Ok(row_count) {
        return Err(ParquetError::General(format!("its footer declares {declared_count} rows, found {row_count}")));
    }
    Ok(())
}

struct RowGroup<'a, R> {
    source: Arc<R>,
    metadata: &'a RowGroupMetaData,
}

impl<R: ChunkReader + 'static> parquet::file::reader::RowGroupReader for RowGroup<'_, R> {
    fn metadata(&self) -> &RowGroupMetaData {
        self.metadata
    }

    fn num_columns(&self) -> usize {
        self.metadata.num_columns()
    }

    fn get_column_page_reader(&self, index: usize) -> Result<Box<dyn PageReader>> {
        let pages =
            |column| SerializedPageReader::new(self.source.clone(), &column, self.metadata.num_rows() as usize, None);
        let column = self.metadata.column(index).clone();
        match column.compression() {
            Compression::ZSTD(_) => Ok(Box::new(ZstdPages(pages(
                column.into_builder().set_compression(Compression::UNCOMPRESSED).build()?,
            )?))),
            _ => Ok(Box::new(pages(column)?)),
        }
    }

    fn get_column_bloom_filter(&self, _: usize) -> Option<&Sbbf> {
        None
    }

    fn get_row_iter(&self, projection: Option<Type>) -> Result<RowIter<'_>> {
        RowIter::from_row_group(projection, self)
    }
}

struct ZstdPages<R: ChunkReader>(SerializedPageReader<R>);

impl<R: ChunkReader> PageReader for ZstdPages<R> {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let Some(mut page) = self.0.get_next_page()? else { return Ok(None) };
        let (buffer, plain_length) = match &mut page {
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
            Page::DataPageV2 { is_compressed: false, .. } => return Ok(Some(page)),
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
                (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)
            }
        };
        let (levels, compressed) =
            buffer.split_at_checked(plain_length).ok_or(ParquetError::EOF("a page is too short".into()))?;
        let mut plain = levels.to_vec();
        MultiFrameDecoder::new(compressed).take(MAX_PAGE_BYTES).read_to_end(&mut plain)?;
        *buffer = plain.into();
        Ok(Some(page))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.0.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0.skip_next_page()
    }
}

impl<R: ChunkReader> Iterator for ZstdPages<R> {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}
