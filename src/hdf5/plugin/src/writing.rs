//! Writes attributes and tables.

use hdf5_metno::dataset::FillTime;
use hdf5_metno::types::{CompoundField, CompoundType, FloatSize, IntSize, TypeDescriptor, VarLenUnicode};
use hdf5_metno::{Dataset, File, H5Type, Location};
use kymo_hdf5::protocol::{Attribute, Cells, Column, Kind};

use crate::Result;
use crate::boundary::write_rows;

pub fn set_attribute(object: &Location, name: &str, value: Attribute) -> Result<()> {
    fn scalar<T: H5Type>(object: &Location, name: &str, value: T) -> Result<()> {
        Ok(object.new_attr::<T>().create(name)?.write_scalar(&value)?)
    }
    if object.attr(name).is_ok() {
        object.delete_attr(name)?;
    }
    match value {
        Attribute::Text(text) => scalar(object, name, text.parse::<VarLenUnicode>()?),
        Attribute::Integer(number) => scalar(object, name, number),
        Attribute::Float(number) => scalar(object, name, number),
        Attribute::Flag(flag) => scalar(object, name, flag),
        Attribute::Numbers { shape, values } => {
            Ok(object.new_attr::<i64>().shape(shape).create(name)?.write_raw(&values)?)
        }
    }
}

/// The type of a packed row. The file has the same, so HDF5 has nothing to convert.
pub fn packed<'a>(columns: impl IntoIterator<Item = (&'a str, TypeDescriptor)>) -> CompoundType {
    let mut row = CompoundType { fields: Vec::new(), size: 0 };
    for (index, (name, cell)) in columns.into_iter().enumerate() {
        let offset = row.size;
        row.size += cell.size();
        row.fields.push(CompoundField::new(name, cell, offset, index));
    }
    row
}

pub fn layout_of(columns: &[(String, Kind)]) -> CompoundType {
    let cell = |kind| match kind {
        Kind::Int32 => TypeDescriptor::Integer(IntSize::U4),
        Kind::Int64 => TypeDescriptor::Integer(IntSize::U8),
        Kind::Float => TypeDescriptor::Float(FloatSize::U8),
        Kind::Letter => TypeDescriptor::FixedAscii(1),
        Kind::Word => TypeDescriptor::FixedAscii(8),
        Kind::Text => TypeDescriptor::VarLenUnicode,
    };
    packed(columns.iter().map(|(name, kind)| (name.as_str(), cell(*kind))))
}

/// A chunk is as long as the first rows, which all later ones but the last are too.
pub fn start_table(file: &File, name: &str, layout: &CompoundType, first_rows: &[u8]) -> Result<Dataset> {
    // HDF5 insists on filling chunks that hold text.
    let has_text = layout.fields.iter().any(|field| field.ty == TypeDescriptor::VarLenUnicode);
    let builder = file.new_dataset_builder().packed(true).empty_as(TypeDescriptor::Compound(layout.clone())).shape(0..);
    let builder = builder.chunk((first_rows.len() / layout.size).max(1));
    Ok(builder.fill_time(if has_text { FillTime::IfSet } else { FillTime::Never }).create(name)?)
}

pub fn append(table: &Dataset, layout: CompoundType, rows: &[u8], texts: Vec<String>) -> Result<()> {
    let (start, count) = (table.size(), rows.len() / layout.size);
    if count > 0 {
        table.resize(start + count)?;
        write_rows(table, &table.space()?.select(start..start + count)?, layout, rows, texts)?;
    }
    Ok(())
}

/// Its type, and how many cells it has.
fn fitted(Column { width, cells, .. }: &Column) -> (TypeDescriptor, usize) {
    match cells {
        Cells::Integers(numbers) => {
            let is_narrow = *width == 4 && numbers.iter().all(|&number| i32::try_from(number).is_ok());
            (TypeDescriptor::Integer(if is_narrow { IntSize::U4 } else { IntSize::U8 }), numbers.len())
        }
        Cells::Floats(numbers) => (TypeDescriptor::Float(FloatSize::U8), numbers.len()),
        Cells::Texts(texts) if texts.iter().all(|text| text.len() <= *width) => {
            (TypeDescriptor::FixedAscii(*width), texts.len())
        }
        Cells::Texts(texts) => (TypeDescriptor::VarLenUnicode, texts.len()),
    }
}

/// A contiguous one.
pub fn create_table(file: &File, name: &str, columns: &[Column]) -> Result<()> {
    const ROWS_AT_ONCE: usize = 2048;
    let (types, counts): (Vec<_>, Vec<_>) = columns.iter().map(fitted).unzip();
    let layout = packed(columns.iter().map(|column| column.name.as_str()).zip(types));
    let count = counts.into_iter().min().unwrap_or(0);
    let builder = file.new_dataset_builder().packed(true).empty_as(TypeDescriptor::Compound(layout.clone()));
    let table = builder.shape(count).no_chunk().create(name)?;
    for start in (0..count).step_by(ROWS_AT_ONCE) {
        let block = start..count.min(start + ROWS_AT_ONCE);
        let (mut rows, mut long_texts) = (vec![0; block.len() * layout.size], Vec::new());
        for (index, row) in block.clone().zip(rows.chunks_mut(layout.size)) {
            for (column, field) in columns.iter().zip(&layout.fields) {
                let mut put = |bytes: &[u8]| row[field.offset..][..bytes.len()].copy_from_slice(bytes);
                match (&column.cells, &field.ty) {
                    (Cells::Integers(all), TypeDescriptor::Integer(IntSize::U4)) => {
                        put(&(all[index] as i32).to_ne_bytes())
                    }
                    (Cells::Integers(all), _) => put(&all[index].to_ne_bytes()),
                    (Cells::Floats(all), _) => put(&all[index].to_ne_bytes()),
                    (Cells::Texts(all), TypeDescriptor::VarLenUnicode) => long_texts.push(all[index].clone()),
                    (Cells::Texts(all), _) => put(all[index].as_bytes()),
                }
            }
        }
        write_rows(&table, &table.space()?.select(block)?, layout.clone(), &rows, long_texts)?;
    }
    Ok(())
}
