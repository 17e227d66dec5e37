//! A measurement as TOML: one key for each attribute that it sets.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use toml_writer::{ToTomlValue, TomlStringBuilder};

use crate::{ATTRIBUTES, Attribute, Changes, Fault, Kind, Measurement, Result, Setting};

/// The measurement travels to the program in one variable, which the kernel limits to 128 KiB.
const MAX_BYTES: usize = 64 << 10;

const TOO_LONG: &str = "a measurement may take at most 64 KiB";

pub fn read(path: &Path) -> Result<String> {
    read_at_most(path, MAX_BYTES, TOO_LONG)
}

/// The text of a file, without a byte order mark.
pub fn read_at_most(path: &Path, most: usize, refusal: &str) -> Result<String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(most as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| Fault::of_file(path, cause))? > most {
        return Err(Fault::Invalid(refusal.into()).at(path.display()));
    }
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| Fault::of_file(path, "it is not UTF-8 text; save it in that encoding"))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

fn check_length(bytes: usize) -> Result<()> {
    (bytes <= MAX_BYTES).then_some(()).ok_or_else(|| Fault::Invalid(TOO_LONG.into()))
}

fn line_of(text: &str, offset: usize) -> String {
    format!("line {}", text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1)
}

fn syntax(text: &str, error: &toml::de::Error) -> Fault {
    let Range { start, end } = error.span().unwrap_or_default();
    let culprit = crate::words::excerpt(text.get(start..end).unwrap_or_default());
    let place = if culprit.trim().is_empty() { String::new() } else { format!(", at {culprit:?}") };
    Fault::Invalid(format!("{}{place}: {}", line_of(text, start), error.message()))
}

/// A value as a user would type it after the flag.
fn scalar(value: &DeValue<'_>) -> Result<String> {
    match value {
        DeValue::String(text) => Ok(text.to_string()),
        DeValue::Boolean(on) => Ok(on.to_string()),
        DeValue::Integer(digits) => Ok(i64::from_str_radix(digits.as_str(), digits.radix())
            .map_or_else(|_| digits.as_str().into(), |number| number.to_string())),
        DeValue::Float(digits) => Ok(digits.as_str().into()),
        other => Err(Fault::Invalid(format!("its value can't be a TOML {}", other.type_str()))),
    }
}

fn setting(attribute: &Attribute, value: &DeValue<'_>) -> Result<Setting> {
    let Some(items) = value.as_array().filter(|_| attribute.is_list() || matches!(attribute.kind, Kind::Ranks)) else {
        return attribute.parse(&scalar(value)?);
    };
    let items = items.iter().map(|item| scalar(item.get_ref())).collect::<Result<Vec<_>>>()?;
    let parsed = attribute.parse_all(&items)?;
    // In an array a pattern may hold commas, as the names of C++ functions do.
    Ok(if matches!((attribute.kind, items.as_slice()), (Kind::Patterns, [_, ..])) {
        Setting::List(items)
    } else {
        parsed
    })
}

fn from_table(name: &str, table: &DeTable<'_>, text: &str) -> Result<Measurement> {
    let mut changes = Changes::new();
    for (key, value) in table {
        let mut add = || {
            let attribute = Attribute::find(key.get_ref())?;
            let value = setting(attribute, value.get_ref()).map_err(|fault| fault.at(attribute.name))?;
            let twice = |_| Err(Fault::Invalid(format!("`{}` is set twice", attribute.name)));
            changes.insert(attribute.name, value).map_or(Ok(()), twice)
        };
        add().map_err(|fault| fault.at(line_of(text, key.span().start)))?;
    }
    let mut measurement = Measurement::new(name);
    measurement.apply(changes);
    Ok(measurement)
}

fn table(text: &str) -> Result<DeTable<'_>> {
    DeTable::parse(text).map(Spanned::into_inner).map_err(|error| syntax(text, &error))
}

/// `name` holds unless the text gives one.
pub fn parse(name: &str, text: &str) -> Result<Measurement> {
    from_table(name, &table(text)?, text)
}

fn to_toml(value: &Setting) -> String {
    let quoted = |text: &String| TomlStringBuilder::new(text).as_basic().to_toml_value();
    match value {
        Setting::Text(text) => quoted(text),
        Setting::List(items) => format!("[{}]", items.iter().map(quoted).collect::<Vec<_>>().join(", ")),
        other => crate::shown(other),
    }
}

/// The keys of a measurement's file with their values, in the table's order.
fn entries(measurement: &Measurement) -> Vec<(&'static str, String)> {
    let written =
        ATTRIBUTES.iter().filter(|attribute| attribute.name == "name" || measurement.is_given(attribute.name));
    written.map(|attribute| (attribute.name, to_toml(&measurement.value(attribute)))).collect()
}

/// The text of `measurement`, with the comments and the order of its `old` text, which may be empty.
pub fn rewrite(old: &str, measurement: &Measurement) -> Result<String> {
    let mut entries = entries(measurement);
    let table = table(old)?;
    let mut present: Vec<_> = table.iter().collect();
    present.sort_by_key(|(key, _)| key.span().start);
    let (mut text, mut copied) = (String::new(), 0);
    for (key, value) in present {
        let attribute = Attribute::find(key.get_ref())?;
        let entry = entries.iter().position(|(name, _)| *name == attribute.name).map(|index| entries.remove(index));
        let (replaced, new) = match entry {
            Some(_) if setting(attribute, value.get_ref()) == Ok(measurement.value(attribute)) => continue,
            Some((_, new)) => (value.span(), new),
            None => {
                let rest = old[value.span().end..].split_inclusive('\n').next().unwrap_or_default();
                (key.span().start..value.span().end + rest.len(), String::new())
            }
        };
        text.extend([&old[copied..replaced.start], &new]);
        copied = replaced.end;
    }
    text += &old[copied..];
    let newline = if old.contains("\r\n") { "\r\n" } else { "\n" };
    if !text.is_empty() && !text.ends_with('\n') {
        text += newline;
    }
    text.extend(entries.iter().map(|(name, value)| format!("{name} = {value}{newline}")));
    check_length(text.len()).map(|()| text)
}

/// One line, for a variable.
pub fn to_line(measurement: &Measurement) -> String {
    let entries: Vec<_> = entries(measurement).iter().map(|(name, value)| format!("{name}={value}")).collect();
    format!("{{{}}}", entries.join(","))
}

pub fn from_line(line: &str) -> Option<Measurement> {
    from_table("", DeValue::parse(line).ok()?.get_ref().as_table()?, line).ok()
}
