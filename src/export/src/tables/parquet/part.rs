//! One Parquet file: packed rows become columns, and those row groups.

use std::fs::File;
use std::sync::Arc;

use parquet::basic::{Encoding, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int32Type, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use crate::tables::schema::{Kind, TABLES};

/// A row group ends at this much memory. Each table gathers one at a time.
const GROUP_BYTES: usize = 8 << 20;

/// Without the library's "External: ".
pub fn cause(error: ParquetError) -> String {
    if let ParquetError::External(inner) = error { inner.to_string() } else { error.to_string() }
}

enum Values {
    Int32(Vec<i32>),
    Int64(Vec<i64>),
    Float(Vec<f64>),
    Text(Vec<ByteArray>),
}

fn width(kind: Kind) -> usize {
    match kind {
        Kind::Letter => 1,
        Kind::Int32 => 4,
        Kind::Int64 | Kind::Float | Kind::Word => 8,
        Kind::Text => size_of::<usize>(),
    }
}

#[inline(always)]
fn bytes<const N: usize>(cell: &[u8]) -> [u8; N] {
    *cell.first_chunk().expect("a cell is as wide as its kind")
}

pub struct Part {
    writer: SerializedFileWriter<File>,
    kinds: Vec<Kind>,
    /// Those of `kinds`, and then perhaps that of the rows' numbers.
    columns: Vec<Values>,
    gathered_bytes: usize,
    next_row: i64,
}

impl Part {
    pub fn new(
        file: File,
        table: usize,
        is_numbered: bool,
        first_row: i64,
        header: Option<Vec<KeyValue>>,
    ) -> Result<Self> {
        let (name, own) = TABLES[table];
        let mut properties = WriterProperties::builder()
            .set_created_by(concat!("kymo version ", env!("CARGO_PKG_VERSION")).into())
            .set_key_value_metadata(header)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .set_write_batch_size(1 << 14)
            .set_data_page_row_count_limit(1 << 17);
        let (mut fields, mut columns) = (Vec::new(), Vec::new());
        for &(column, kind) in own.iter().chain(is_numbered.then_some(&("row", Kind::Int64))) {
            let (physical, values) = match kind {
                Kind::Int32 => (Physical::INT32, Values::Int32(Vec::new())),
                Kind::Int64 => (Physical::INT64, Values::Int64(Vec::new())),
                Kind::Float => (Physical::DOUBLE, Values::Float(Vec::new())),
                Kind::Letter | Kind::Word | Kind::Text => (Physical::BYTE_ARRAY, Values::Text(Vec::new())),
            };
            // Neighbouring rows differ little, so differences take a few bits and leave little to compress.
            if matches!(kind, Kind::Int32 | Kind::Int64) {
                properties = properties
                    .set_column_dictionary_enabled(column.into(), false)
                    .set_column_encoding(column.into(), Encoding::DELTA_BINARY_PACKED);
            }
            let logical = (physical == Physical::BYTE_ARRAY).then_some(LogicalType::String);
            let field = Type::primitive_type_builder(column, physical).with_logical_type(logical);
            fields.push(Arc::new(field.with_repetition(Repetition::REQUIRED).build()?));
            columns.push(values);
        }
        let schema = Arc::new(Type::group_type_builder(name).with_fields(fields).build()?);
        let writer = SerializedFileWriter::new(file, schema, Arc::new(properties.build()))?;
        let kinds = own.iter().map(|&(_, kind)| kind).collect();
        Ok(Self { writer, kinds, columns, gathered_bytes: 0, next_row: first_row })
    }

    pub fn append(&mut self, rows: &[u8], mut texts: Vec<String>) -> Result<()> {
        let rows = rows.chunks_exact(self.kinds.iter().copied().map(width).sum());
        let texts_in_row = self.kinds.iter().filter(|&&kind| kind == Kind::Text).count();
        let (mut offset, mut first_text) = (0, 0);
        self.gathered_bytes += texts.iter().map(String::len).sum::<usize>();
        for (&kind, column) in self.kinds.iter().zip(&mut self.columns) {
            let cells = rows.clone().map(|row| &row[offset..]);
            let mut bytes_each = width(kind);
            match column {
                Values::Int32(values) => values.extend(cells.map(|cell| i32::from_ne_bytes(bytes(cell)))),
                Values::Int64(values) => values.extend(cells.map(|cell| i64::from_ne_bytes(bytes(cell)))),
                Values::Float(values) => values.extend(cells.map(|cell| f64::from_ne_bytes(bytes(cell)))),
                Values::Text(values) => {
                    bytes_each = size_of::<ByteArray>();
                    if kind == Kind::Text {
                        let own = texts.iter_mut().skip(first_text).step_by(texts_in_row);
                        values.extend(own.map(|text| std::mem::take(text).into_bytes().into()));
                        first_text += 1;
                    } else {
                        extend_with_words(values, cells.map(|cell| &cell[..width(kind)]));
                    }
                }
            }
            self.gathered_bytes += rows.len() * bytes_each;
            offset += width(kind);
        }
        let numbers = self.next_row..self.next_row + rows.len() as i64;
        self.next_row = numbers.end;
        if let Some(Values::Int64(values)) = self.columns.get_mut(self.kinds.len()) {
            values.extend(numbers);
        }
        if self.gathered_bytes < GROUP_BYTES { Ok(()) } else { self.write_group() }
    }

    fn write_group(&mut self) -> Result<()> {
        let mut group = self.writer.next_row_group()?;
        for values in &mut self.columns {
            let mut column = group.next_column()?.expect("the schema has each column");
            macro_rules! write_as {
                ($type:ty, $values:ident) => {
                    column.typed::<$type>().write_batch($values, None, None).map(|_| $values.clear())?
                };
            }
            match values {
                Values::Int32(values) => write_as!(Int32Type, values),
                Values::Int64(values) => write_as!(Int64Type, values),
                Values::Float(values) => write_as!(DoubleType, values),
                Values::Text(values) => write_as!(ByteArrayType, values),
            }
            column.close()?;
        }
        self.gathered_bytes = 0;
        group.close().map(drop)
    }

    /// Gives the number of the table's next row.
    pub fn close(mut self) -> Result<i64> {
        if self.gathered_bytes > 0 {
            self.write_group()?;
        }
        self.writer.close().map(|_| self.next_row)
    }
}

/// There are only a few different ones, so equal words share their memory.
fn extend_with_words<'a>(values: &mut Vec<ByteArray>, padded: impl Iterator<Item = &'a [u8]>) {
    let mut known = Vec::<(&[u8], ByteArray)>::new();
    for word in padded {
        let place = known.iter().position(|(other, _)| *other == word).unwrap_or_else(|| {
            known.push((word, word.iter().copied().take_while(|&byte| byte != 0).collect::<Vec<_>>().into()));
            known.len() - 1
        });
        values.push(known[place].1.clone());
    }
}
