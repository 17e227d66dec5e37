//! Reads groups, attributes and tables.

use hdf5_metno::types::{FixedAscii, FixedUnicode, TypeDescriptor, VarLenAscii, VarLenUnicode};
use hdf5_metno::{Dataset, File, Group, H5Type, LinkType, Location, LocationType};
use kymo_hdf5::protocol::{Attribute, Cells, Column, Member};

use crate::Result;
use crate::boundary::{read_column, read_long_texts};

/// Of an attribute of fixed length, which NumPy's strings give.
const LONGEST_FIXED_TEXT: usize = 1 << 16;
/// A small file can claim any size for a table that was never written.
const MOST_COLUMN_BYTES: usize = 1 << 31;

pub fn object(file: &File, path: &str) -> Result<Location> {
    Ok(match file.loc_type_by_name(path)? {
        LocationType::Dataset => file.dataset(path)?.as_location()?,
        _ => file.group(path)?.as_location()?,
    })
}

pub fn members(group: &Group) -> Result<Vec<(String, Member)>> {
    let member = |name: &str| -> Result<Member> {
        if group.link_info(name)?.link_type != LinkType::Hard {
            return Ok(Member::Other);
        }
        Ok(match group.loc_type_by_name(name)? {
            LocationType::Group => Member::Group,
            LocationType::Dataset => {
                let table = group.dataset(name)?;
                match table.dtype()?.to_descriptor() {
                    Ok(TypeDescriptor::Compound(row)) if table.ndim() == 1 => Member::Table {
                        rows: table.size(),
                        columns: row.fields.into_iter().map(|field| field.name).collect(),
                    },
                    _ => Member::Other,
                }
            }
            _ => Member::Other,
        })
    };
    let mut names = group.member_names()?;
    names.sort();
    names.into_iter().map(|name| member(&name).map(|member| (name, member))).collect()
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)).into()
}

pub fn attributes(object: &Location) -> Result<Vec<(String, Attribute)>> {
    let mut all = Vec::new();
    for name in object.attr_names()? {
        let stored = object.attr(&name)?;
        let Some(kind) = stored.dtype()?.to_descriptor().ok().filter(|_| stored.is_scalar()) else { continue };
        let value = match kind {
            TypeDescriptor::Integer(_) | TypeDescriptor::Unsigned(_) => Attribute::Integer(stored.read_scalar()?),
            TypeDescriptor::Float(_) => Attribute::Float(stored.read_scalar()?),
            TypeDescriptor::Boolean => Attribute::Flag(stored.read_scalar()?),
            TypeDescriptor::VarLenAscii => Attribute::Text(text(stored.read_scalar::<VarLenAscii>()?.as_bytes())),
            TypeDescriptor::VarLenUnicode => Attribute::Text(text(stored.read_scalar::<VarLenUnicode>()?.as_bytes())),
            TypeDescriptor::FixedAscii(..LONGEST_FIXED_TEXT) => {
                Attribute::Text(text(stored.read_scalar::<FixedAscii<LONGEST_FIXED_TEXT>>()?.as_bytes()))
            }
            TypeDescriptor::FixedUnicode(..LONGEST_FIXED_TEXT) => {
                Attribute::Text(text(stored.read_scalar::<FixedUnicode<LONGEST_FIXED_TEXT>>()?.as_bytes()))
            }
            _ => continue,
        };
        all.push((name, value));
    }
    Ok(all)
}

fn numbers<T: H5Type>(table: &Dataset, name: &str, from_bytes: fn([u8; 8]) -> T) -> Result<Vec<T>> {
    Ok(read_column(table, name, T::type_descriptor())?.as_chunks().0.iter().copied().map(from_bytes).collect())
}

pub fn columns(table: &Dataset, names: &[String]) -> Result<Vec<Column>> {
    let TypeDescriptor::Compound(row) = table.dtype()?.to_descriptor()? else { return Ok(Vec::new()) };
    let column = |(name, kind): (String, TypeDescriptor)| {
        let width = kind.size();
        if width.saturating_mul(table.size()) > MOST_COLUMN_BYTES {
            return Err(format!("the column {name} has over {} GiB", MOST_COLUMN_BYTES >> 30).into());
        }
        let cells = match kind {
            TypeDescriptor::Integer(_) | TypeDescriptor::Unsigned(_) => {
                Cells::Integers(numbers(table, &name, i64::from_ne_bytes)?)
            }
            TypeDescriptor::Float(_) => Cells::Floats(numbers(table, &name, f64::from_ne_bytes)?),
            TypeDescriptor::FixedAscii(_) | TypeDescriptor::FixedUnicode(_) => {
                Cells::Texts(read_column(table, &name, kind)?.chunks(width).map(text).collect())
            }
            TypeDescriptor::VarLenAscii => Cells::Texts(read_long_texts(table, &name, false)?),
            TypeDescriptor::VarLenUnicode => Cells::Texts(read_long_texts(table, &name, true)?),
            _ => return Err(format!("the column {name} holds neither numbers nor texts").into()),
        };
        Ok(Column { name, width, cells })
    };
    let wanted = row.fields.into_iter().filter(|field| names.contains(&field.name));
    wanted.map(|field| column((field.name, field.ty))).collect()
}
