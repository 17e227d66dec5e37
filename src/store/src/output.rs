//! What a store holds, for people and as JSON.

use kymo_analysis::compare::history::Step;
use kymo_analysis::words::{columns, count, duration, growth, list, one_line};
use kymo_trace::{Error, Result};
use serde::Serialize;
use serde_json::Value;

use crate::file::MACHINE;
use crate::profile::Rows;
use crate::{Entry, Listed, Profile, Store};

#[derive(Serialize)]
pub struct Contents<'a, P> {
    entries: Vec<Filled<'a, P>>,
}

#[derive(Serialize)]
struct Filled<'a, P> {
    #[serde(flatten)]
    entry: &'a Entry,
    profiles: Vec<P>,
}

fn plain(value: &Value) -> String {
    one_line(&value.as_str().map_or_else(|| value.to_string(), String::from)).into()
}

fn time(ns: f64) -> String {
    duration(ns as u64)
}

impl<'a> Contents<'a, Listed> {
    pub fn listing(store: &'a Store) -> Result<Self> {
        let fill = |entry| Ok(Filled { entry, profiles: store.list(entry)? });
        Ok(Self { entries: store.entries.iter().map(fill).collect::<Result<_>>()? })
    }

    /// A line for each version on each platform.
    pub fn text(&self) -> String {
        let row = |Filled { entry, profiles }: &Filled<'_, Listed>| {
            let saved = entry.timestamp().and_then(|seconds| jiff::Timestamp::from_second(seconds as i64).ok());
            let cells = [
                one_line(&entry.version).into(),
                one_line(&entry.platform).into(),
                entry.meta.get(MACHINE).map_or("-".into(), plain),
                saved.map_or("-".into(), |saved| saved.strftime("%F %R").to_string()),
            ];
            (cells, list(profiles.iter().map(|profile| profile.name.clone())))
        };
        columns((["version", "platform", "machine", "saved (UTC)"], "profiles"), self.entries.iter().map(row))
    }
}

fn table(rows: &Rows) -> String {
    let header = (["inclusive", "exclusive", "calls"], "region");
    match rows {
        Rows::CProfile(rows) => columns(
            header,
            rows.iter().map(|row| {
                let cells = [time(row.cumulative_time * 1e9), time(row.total_time * 1e9), row.call_count.to_string()];
                let place =
                    if row.file == "~" { String::new() } else { format!(" ({}:{})", row.file, row.line_number) };
                (cells, format!("{}{place}", row.function))
            }),
        ),
        Rows::Tracy(rows) => columns(
            header,
            rows.iter().map(|row| {
                let exclusive = row.exclusive_ns.map_or("-".into(), |ns| time(ns as f64));
                ([time(row.total_ns as f64), exclusive, row.counts.to_string()], row.name.clone())
            }),
        ),
    }
}

fn describe(Filled { entry, profiles }: &Filled<'_, Profile>) -> String {
    let mut text = format!("Version {} on {}\n", one_line(&entry.version), one_line(&entry.platform));
    text.extend(entry.meta.iter().map(|(key, value)| format!("  {}: {}\n", one_line(key), plain(value))));
    for Profile { name, path, rows, .. } in profiles {
        let calls = count(rows.total_calls().unsigned_abs(), "call");
        text += &format!("\n{}, from {}: {calls}\n{}", one_line(name), one_line(path), table(rows));
    }
    text
}

impl<'a> Contents<'a, Profile> {
    /// The last version among `entries`, with all its profiles or the one that is named.
    pub fn of_latest(store: &Store, entries: &[&'a Entry], name: Option<&str>) -> Result<Self> {
        let latest =
            entries.iter().filter(|entry| Some(&entry.version_key) == entries.last().map(|last| &last.version_key));
        let fill = |&entry| Ok(Filled { entry, profiles: store.profiles(entry, name)?.collect::<Result<_>>()? });
        let entries = latest.map(fill).collect::<Result<Vec<_>>>()?;
        match name.filter(|_| entries.iter().all(|filled| filled.profiles.is_empty())) {
            Some(name) => Err(Error::new(&store.path, format_args!("that version has no profile {name:?}"))),
            None => Ok(Self { entries }),
        }
    }

    pub fn text(&self) -> String {
        self.entries.iter().map(describe).collect::<Vec<_>>().join("\n")
    }
}

pub fn history(steps: &[Step]) -> String {
    let row = |step: &Step| {
        let cells = [
            one_line(&step.version).into(),
            one_line(&step.platform).into(),
            step.runs.to_string(),
            step.calls.to_string(),
            step.exclusive_ns.map_or("-".into(), |ns| time(ns as f64)),
            time(step.inclusive_ns as f64),
            step.change.map_or("-".into(), growth),
        ];
        let workload = if step.workload.is_empty() { String::new() } else { format!(" in {}", step.workload) };
        (cells, format!("{}{workload}", step.name))
    };
    columns(
        (["version", "platform", "runs", "calls", "exclusive", "inclusive", "change"], "region"),
        steps.iter().map(row),
    )
}
