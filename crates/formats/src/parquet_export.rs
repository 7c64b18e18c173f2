//! Flat JSON Lines as a Parquet file, one row group at a time.

use std::collections::BTreeMap;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::parser::parse_message_type;
use serde_json::{Map, Value};

use crate::FormatError;

/// The length of JSON text after which a row group is written. Parsed rows take about 15 times as much memory.
const ROW_GROUP_JSON_BYTES: usize = 2 << 20;

type JsonRow = Map<String, Value>;
type Columns = BTreeMap<String, ColumnType>;

#[derive(Clone, Copy, PartialEq)]
enum LeafType {
    Integer,
    Float,
    Boolean,
    Text,
}

#[derive(Default)]
struct ColumnType {
    is_list: bool,
    /// `None` while every leaf is null.
    leaf_type: Option<LeafType>,
}

/// A list's items, or a scalar as the only item.
fn get_leaves(cell: &Value) -> &[Value] {
    cell.as_array().map_or(std::slice::from_ref(cell), Vec::as_slice)
}

impl ColumnType {
    /// Widens the type so that it holds `cell`.
    fn widen(&mut self, cell: &Value) {
        self.is_list |= cell.is_array();
        for leaf in get_leaves(cell) {
            let leaf_type = match leaf {
                Value::Null => continue,
                Value::Bool(_) => LeafType::Boolean,
                Value::Number(number) if number.is_i64() => LeafType::Integer,
                Value::Number(_) => LeafType::Float,
                _ => LeafType::Text,
            };
            self.leaf_type = Some(match (self.leaf_type.unwrap_or(leaf_type), leaf_type) {
                (previous, current) if previous == current => current,
                (LeafType::Integer | LeafType::Float, LeafType::Integer | LeafType::Float) => LeafType::Float,
                _ => LeafType::Text,
            });
        }
    }

    fn format_schema_field(&self, name: &str) -> String {
        let format_leaf = |name| match self.leaf_type.unwrap_or(LeafType::Text) {
            LeafType::Integer => format!("optional int64 {name};"),
            LeafType::Float => format!("optional double {name};"),
            LeafType::Boolean => format!("optional boolean {name};"),
            LeafType::Text => format!("optional binary {name} (UTF8);"),
        };
        if self.is_list {
            format!("optional group {name} (LIST) {{ repeated group list {{ {} }} }}", format_leaf("element"))
        } else {
            format_leaf(name)
        }
    }
}

/// One column of a row group: its non-null leaves, and Parquet's definition and repetition levels.
#[derive(Default)]
struct ColumnChunk<'a> {
    is_list: bool,
    leaves: Vec<&'a Value>,
    definition_levels: Vec<i16>,
    repetition_levels: Vec<i16>,
}

impl<'a> ColumnChunk<'a> {
    fn new(rows: &'a [JsonRow], name: &str, is_list: bool) -> Self {
        let mut chunk = Self { is_list, ..Self::default() };
        for cell in rows.iter().map(|row| row.get(name).unwrap_or(&Value::Null)) {
            if !is_list || cell.is_null() {
                chunk.push_leaf(cell, 0, 0);
            } else if get_leaves(cell).is_empty() {
                chunk.push_leaf(&Value::Null, 1, 0);
            } else {
                for (index, leaf) in get_leaves(cell).iter().enumerate() {
                    chunk.push_leaf(leaf, 2, (index > 0).into());
                }
            }
        }
        chunk
    }

    fn push_leaf(&mut self, leaf: &'a Value, depth: i16, repetition_level: i16) {
        if !leaf.is_null() {
            self.leaves.push(leaf);
        }
        self.definition_levels.push(depth + i16::from(!leaf.is_null()));
        self.repetition_levels.push(repetition_level);
    }

    fn write_as<T: DataType>(
        &self,
        writer: &mut SerializedColumnWriter,
        convert: impl Fn(&Value) -> Option<T::T>,
    ) -> Result<usize, ParquetError> {
        let values: Vec<_> = self.leaves.iter().map(|leaf| convert(leaf).unwrap_or_default()).collect();
        let repetition_levels = self.is_list.then_some(&*self.repetition_levels);
        writer.typed::<T>().write_batch(&values, Some(&self.definition_levels), repetition_levels)
    }
}

fn convert_to_text(leaf: &Value) -> Option<ByteArray> {
    Some(leaf.as_str().map_or_else(|| leaf.to_string().into_bytes().into(), Into::into))
}

fn write_row_group(
    file: &mut SerializedFileWriter<Vec<u8>>,
    columns: &Columns,
    rows: &[JsonRow],
) -> Result<(), ParquetError> {
    let mut group = file.next_row_group()?;
    for (name, column) in columns {
        let chunk = ColumnChunk::new(rows, name, column.is_list);
        let mut writer = group.next_column()?.expect("the schema has a field for each column");
        match column.leaf_type.unwrap_or(LeafType::Text) {
            LeafType::Integer => chunk.write_as::<Int64Type>(&mut writer, Value::as_i64),
            LeafType::Float => chunk.write_as::<DoubleType>(&mut writer, Value::as_f64),
            LeafType::Boolean => chunk.write_as::<BoolType>(&mut writer, Value::as_bool),
            LeafType::Text => chunk.write_as::<ByteArrayType>(&mut writer, convert_to_text),
        }?;
        writer.close()?;
    }
    group.close().map(drop)
}

fn parse_row(line: &str) -> Result<JsonRow, ParquetError> {
    serde_json::from_str(line).map_err(|error| ParquetError::External(error.into()))
}

fn widen_columns(columns: &mut Columns, row: &JsonRow) {
    for (name, cell) in row {
        match columns.get_mut(name) {
            Some(column) => column.widen(cell),
            None => columns.entry(name.clone()).or_default().widen(cell),
        }
    }
}

fn format_schema(columns: &Columns) -> String {
    let fields: String = columns.iter().map(|(name, column)| column.format_schema_field(name)).collect();
    format!("message rows {{ {fields} }}")
}

/// Parses the rows of the next row group, and widens `columns` to hold them.
fn read_row_group(
    lines: &mut impl Iterator<Item = impl AsRef<str>>,
    columns: &mut Columns,
) -> Result<Vec<JsonRow>, ParquetError> {
    let mut rows = Vec::new();
    let mut json_length = 0;
    while json_length < ROW_GROUP_JSON_BYTES
        && let Some(line) = lines.next()
    {
        json_length += line.as_ref().len();
        let row = parse_row(line.as_ref())?;
        widen_columns(columns, &row);
        rows.push(row);
    }
    Ok(rows)
}

/// Returns `None` if a row after the first group changes the schema. `columns` then holds every row.
fn encode_with_first_schema(
    mut lines: impl Iterator<Item = impl AsRef<str>>,
    columns: &mut Columns,
) -> Result<Option<Vec<u8>>, ParquetError> {
    let mut rows = read_row_group(&mut lines, columns)?;
    let schema = format_schema(columns);
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(parse_message_type(&schema)?), Arc::new(properties))?;
    let mut is_schema_valid = true;
    while !rows.is_empty() {
        is_schema_valid &= format_schema(columns) == schema;
        if is_schema_valid {
            write_row_group(&mut file, columns, &rows)?;
        }
        rows.clear();
        rows = read_row_group(&mut lines, columns)?;
    }
    is_schema_valid.then(|| file.into_inner()).transpose()
}

/// A file with one row for each JSON object in `lines`, whose values are null, scalars or lists of scalars.
/// A nested object is written as JSON text.
///
/// One row group is in memory at a time, so `lines` is iterated again if a later group changes the schema.
pub fn encode_parquet(lines: impl Iterator<Item = impl AsRef<str>> + Clone) -> Result<Vec<u8>, FormatError> {
    let mut columns = Columns::new();
    loop {
        if let Some(bytes) = encode_with_first_schema(lines.clone(), &mut columns)? {
            return Ok(bytes);
        }
    }
}

#[test]
fn a_large_export_has_several_row_groups_and_one_schema() {
    use std::ops::ControlFlow;

    let make_line = |index| format!(r#"{{"id": {index}, "text": "{}", "score": 1, "list": []}}"#, "x".repeat(1000));
    let last_line = r#"{"id": 5000, "score": 0.5, "list": ["a", null], "extra": true}"#.to_owned();
    let lines: Vec<_> = (0..5000).map(make_line).chain([last_line]).collect();
    let bytes = bytes::Bytes::from(encode_parquet(lines.iter()).unwrap());
    let metadata = parquet::file::metadata::ParquetMetaDataReader::new().parse_and_finish(&bytes).unwrap();
    assert_eq!(metadata.num_row_groups(), 3);
    let mut rows = Vec::new();
    let mut collect_row = |row: crate::row::Row| {
        rows.push(["id", "score", "list", "extra"].map(|name| row.get_value(&[name]).cloned()));
        ControlFlow::Continue(())
    };
    crate::rows::for_each_row(&crate::InputFile::new("a", bytes), &|_| false, &mut collect_row).unwrap();
    assert_eq!(serde_json::json!([rows[0], rows[5000]]).to_string(), r#"[[0,1.0,[],null],[5000,0.5,["a",null],true]]"#);
}

#[test]
fn a_schema_that_changes_and_changes_back_loses_no_row_group() {
    let padding = "x".repeat(ROW_GROUP_JSON_BYTES);
    let lines = ["null", "1", r#""a""#].map(|value| format!(r#"{{"value": {value}, "padding": "{padding}"}}"#));
    let bytes = bytes::Bytes::from(encode_parquet(lines.iter()).unwrap());
    let metadata = parquet::file::metadata::ParquetMetaDataReader::new().parse_and_finish(&bytes).unwrap();
    assert_eq!(metadata.file_metadata().num_rows(), 3);
}
