//! Measurements as text and as JSON.

use kymo_analysis::words::one_line;
use kymo_measurement::store::{Found, Scope, Store};
use kymo_measurement::{ATTRIBUTES, Attribute, Fault, Measurement, Setting, shown};
use serde_json::{Map, Value, json};

use crate::say;

/// All that there is to say against a measurement that can be read.
pub fn warnings(measurement: &Measurement) -> Vec<String> {
    let faults = measurement.check().err().into_iter().chain(measurement.refusals());
    faults.map(|fault| format!("`kymo run` will refuse it: {fault}")).chain(measurement.warnings()).collect()
}

fn source(found: &Found) -> &'static str {
    match (found.scope, &found.file) {
        (Some(Scope::Project), _) => "project",
        (Some(Scope::User), _) => "user",
        (None, Some(_)) => "file",
        (None, None) => "built-in",
    }
}

fn is_selected(store: &Store, found: &Found) -> Result<bool, Fault> {
    let selected = store.selected()?.unwrap_or_else(|| Measurement::for_run().name);
    Ok(source(found) != "file" && found.measurement.name == selected)
}

fn to_json(store: &Store, found: &Found) -> Result<Value, Fault> {
    let measurement = &found.measurement;
    let for_each = |value: &dyn Fn(&Attribute) -> Value| -> Map<_, _> {
        ATTRIBUTES.iter().map(|attribute| (attribute.name.into(), value(attribute))).collect()
    };
    let mut object = Value::from(for_each(&|attribute| match measurement.value(attribute) {
        Setting::Text(text) if text.is_empty() => Value::Null,
        value => json!(value),
    }));
    object["source"] = source(found).into();
    object["file"] = found.file.as_ref().map(|file| file.to_string_lossy()).into();
    object["selected"] = is_selected(store, found)?.into();
    object["status"] = for_each(&|attribute| attribute.status().into()).into();
    object["warnings"] = warnings(measurement).into();
    Ok(object)
}

/// Lines whose columns are aligned.
fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count().min(40)).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{:width$}  ", one_line(cell)));
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

pub fn show(store: &Store, found: &Found, json: bool) -> Result<String, Fault> {
    if json {
        return Ok(format!("{:#}\n", to_json(store, found)?));
    }
    let measurement = &found.measurement;
    warnings(measurement).iter().for_each(|warning| say(&format!("warning: {warning}")));
    let place = found.file.as_ref().map_or(source(found).into(), |file| file.to_string_lossy());
    let selected = if is_selected(store, found)? { ", selected" } else { "" };
    let row = |attribute: &Attribute| [attribute.name.into(), shown(&measurement.value(attribute)), attribute.status()];
    let rows: Vec<_> =
        [["Attribute", "Value", "Status"].map(String::from)].into_iter().chain(ATTRIBUTES.iter().map(row)).collect();
    Ok(format!("{} ({place}{selected})\n\n{}", one_line(&measurement.name), table(&rows)))
}

/// One that can't be read is left out, with a warning.
pub fn list(store: &Store, json: bool) -> Result<String, Fault> {
    let read = |name: String| store.find(&name).map_err(|fault| say(&format!("warning: {fault}"))).ok();
    let all = store.names().into_iter().filter_map(read);
    if json {
        let objects = all.map(|found| to_json(store, &found)).collect::<Result<Vec<_>, _>>()?;
        return Ok(format!("{:#}\n", json!({ "measurements": objects })));
    }
    let row = |found: Found| {
        let measurement = &found.measurement;
        let set = ATTRIBUTES.iter().filter(|attribute| measurement.is_set(attribute.name));
        let set: Vec<_> = set
            .map(|attribute| format!("{}={}", attribute.name, attribute.typed(&measurement.value(attribute))))
            .collect();
        let mark = if is_selected(store, &found)? { '*' } else { ' ' };
        Ok([format!("{mark} {}", measurement.name), source(&found).into(), set.join(" ")])
    };
    Ok(table(&all.map(row).collect::<Result<Vec<_>, Fault>>()?))
}
