//! Carries out requests on one HDF5 file.

use std::collections::HashMap;
use std::error::Error;

use hdf5_metno::dataset::FillTime;
use hdf5_metno::types::{CompoundField, CompoundType, FloatSize, IntSize, TypeDescriptor, VarLenUnicode};
use hdf5_metno::{Dataset, File};

use crate::boundary::write_rows;
use crate::protocol::{Attribute, Kind, Request};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Default)]
pub struct Writer {
    file: Option<File>,
    tables: HashMap<String, Dataset>,
}

/// The type of a packed row. The file has the same, so HDF5 has nothing to convert.
pub fn row_type(columns: &[(String, Kind)]) -> CompoundType {
    let mut row = CompoundType { fields: Vec::new(), size: 0 };
    for (index, (name, kind)) in columns.iter().enumerate() {
        let cell = match kind {
            Kind::Int32 => TypeDescriptor::Integer(IntSize::U4),
            Kind::Int64 => TypeDescriptor::Integer(IntSize::U8),
            Kind::Float => TypeDescriptor::Float(FloatSize::U8),
            Kind::Letter => TypeDescriptor::FixedAscii(1),
            Kind::Word => TypeDescriptor::FixedAscii(8),
            Kind::Text => TypeDescriptor::VarLenUnicode,
        };
        let offset = row.size;
        row.size += cell.size();
        row.fields.push(CompoundField::new(name, cell, offset, index));
    }
    row
}

/// HDF5 buries the system's words for a failed write in a line of its own details.
fn cause(failure: &str) -> String {
    let system = failure.split_once("error message = '").and_then(|(_, rest)| rest.split_once('\''));
    system.map_or(failure, |(words, _)| words).replace('\n', " ")
}

impl Writer {
    pub fn serve(&mut self, request: &[u8], rows: &[u8]) -> std::result::Result<(), String> {
        self.try_serve(request, rows).map_err(|failure| cause(&failure.to_string()))
    }

    fn file(&self) -> Result<&File> {
        Ok(self.file.as_ref().ok_or("no file is open")?)
    }

    fn try_serve(&mut self, request: &[u8], rows: &[u8]) -> Result<()> {
        match serde_json::from_slice(request)? {
            Request::Create(path) => {
                // Many cluster file systems have no locks. Without a cache, each chunk is written as it comes. The
                // format of 1.8 allows attributes of any size.
                let mut options = File::with_options();
                options.with_fapl(|access| access.file_locking(false).chunk_cache(1, 0, 1.0).libver_v18());
                self.file = Some(options.create(path)?);
            }
            Request::Attribute(name, Attribute::Text(text)) => {
                self.file()?
                    .new_attr::<VarLenUnicode>()
                    .create(&*name)?
                    .write_scalar(&text.parse::<VarLenUnicode>()?)?;
            }
            Request::Attribute(name, Attribute::Numbers { shape, values }) => {
                self.file()?.new_attr::<i64>().shape(shape).create(&*name)?.write_raw(&values)?;
            }
            Request::Append { table, columns, texts } => self.append(table, &columns, rows, texts)?,
            Request::Close => {
                self.file()?.flush()?;
                self.tables.clear();
                self.file.take().map_or(Ok(()), File::close)?;
            }
        }
        Ok(())
    }

    fn append(&mut self, table: String, columns: &[(String, Kind)], rows: &[u8], texts: Vec<String>) -> Result<()> {
        let layout = row_type(columns);
        let count = rows.len() / layout.size;
        if !self.tables.contains_key(&table) {
            // A chunk is as long as the first rows, which all later ones but the last are too. HDF5 insists on
            // filling chunks that hold text.
            let has_text = columns.iter().any(|(_, kind)| *kind == Kind::Text);
            let builder =
                self.file()?.new_dataset_builder().packed(true).empty_as(TypeDescriptor::Compound(layout)).shape(0..);
            let builder =
                builder.chunk(count.max(1)).fill_time(if has_text { FillTime::IfSet } else { FillTime::Never });
            self.tables.insert(table.clone(), builder.create(&*table)?);
        }
        let dataset = &self.tables[&table];
        let start = dataset.size();
        if count > 0 {
            dataset.resize(start + count)?;
            write_rows(dataset, &dataset.space()?.select(start..start + count)?, columns, rows, texts)?;
        }
        Ok(())
    }
}
