//! One event of the Trace Event format, in the model's terms.

use std::fmt;

use kymo_format::general::{Phase, Scope};
use rmpv::Value;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::Id;
use crate::arguments::text_of;
use crate::foreign::{Fault, Importer};
use crate::given::Key;
use crate::loose::{LooseEvent, Pairing};

/// Why an event is left out.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Omission {
    Phase(char),
    CounterWithoutNumber,
}

impl fmt::Display for Omission {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Phase(letter) => write!(out, "the events, whose phase {letter:?} kymo does not have"),
            Self::CounterWithoutNumber => out.write_str("the counter events, which hold no number"),
        }
    }
}

/// Writers disagree on the types of most fields, and viewers take them all.
#[derive(Deserialize)]
#[serde(expecting = "a trace event")]
pub struct Fields {
    name: Option<Value>,
    cat: Option<Value>,
    ph: Option<char>,
    // As text, because a float can't hold nanoseconds since 1970.
    ts: Option<Box<RawValue>>,
    dur: Option<Box<RawValue>>,
    pid: Option<Value>,
    tid: Option<Value>,
    s: Option<String>,
    id: Option<Value>,
    id2: Option<ScopedId>,
    args: Option<Value>,
}

#[derive(Deserialize)]
struct ScopedId {
    #[serde(alias = "local")]
    global: Option<Value>,
}

/// From microseconds, as a number or as a string.
fn nanoseconds(key: &str, json: &RawValue) -> Result<Decimal, Fault> {
    let text = json.get().trim_matches('"');
    let microseconds = text.parse::<Decimal>().ok();
    let ns = microseconds.and_then(|microseconds| microseconds.checked_mul(Decimal::ONE_THOUSAND));
    ns.ok_or_else(|| format!("{key:?} is {text:.40}, which is not a time in microseconds"))
}

fn phase(letter: char) -> Option<Phase> {
    match letter {
        // The older letters of async events.
        'S' => Some(Phase::AsyncBegin),
        'T' | 'p' => Some(Phase::AsyncInstant),
        'F' => Some(Phase::AsyncEnd),
        _ => Phase::from_letter(letter.try_into().ok()?),
    }
}

fn packed(value: Option<&Value>) -> Vec<u8> {
    value.map(crate::arguments::packed).unwrap_or_default()
}

impl Fields {
    pub fn import(self, importer: &mut Importer) -> Result<Option<Omission>, Fault> {
        let letter = match self.ph {
            Some(letter) => letter,
            // Some writers end their array with `{}`, so that every real event can have a comma.
            None if self.name.is_none() && self.ts.is_none() => return Ok(None),
            None => return Err("an event has no \"ph\"".into()),
        };
        let Some(mut phase) = phase(letter) else { return Ok(Some(Omission::Phase(letter))) };
        let start = match &self.ts {
            _ if phase == Phase::Metadata => Decimal::ZERO,
            Some(ts) => nanoseconds("ts", ts)?,
            None => return Err("an event has no \"ts\"".into()),
        };
        let length = self.dur.as_ref().filter(|_| phase == Phase::Complete).map(|dur| nanoseconds("dur", dur));
        // Chrome writes a region that had not ended without a duration, or with -1.
        let length = length.transpose()?.filter(|length| *length != -Decimal::ONE_THOUSAND);
        if phase == Phase::Complete && length.is_none() {
            phase = Phase::Begin;
        }
        if length.is_some_and(|length| length < Decimal::ZERO) {
            return Err("\"dur\" is negative".into());
        }
        // It is the end that is rounded, so that regions that end together still do.
        let rounded =
            |ns: Decimal| Importer::time(ns.saturating_add(Decimal::new(5, 1)).floor().to_i128().unwrap_or(i128::MAX));
        let time = rounded(start)?;
        let duration = rounded(start.saturating_add(length.unwrap_or_default()))? - time;
        let [process, thread] = [&self.pid, &self.tid].map(|id| match id {
            None => Key::Nothing,
            Some(id) => id.as_i64().map_or_else(|| importer.tracks.text(&text_of(id)), Key::Number),
        });
        let [name, category] = [&self.name, &self.cat].map(|text| text.as_ref().map(text_of).unwrap_or_default());
        let id = self.id.as_ref().or(self.id2.as_ref().and_then(|id| id.global.as_ref()));
        if phase == Phase::Counter {
            let name = id.map_or(name.clone(), |id| format!("{name} {}", text_of(id)));
            return self.import_counter(importer, (process, thread), time, &name, &category);
        }
        // An end need not have its region's name in this format.
        let pairing = if phase == Phase::End { Pairing::Innermost } else { Pairing::ByName };
        let scope = self.s.and_then(|scope| Scope::from_letter(scope.bytes().next()?.to_ascii_lowercase()));
        let event = LooseEvent {
            scope: scope.unwrap_or_default(),
            id: id.map(|id| import_id(importer, id)).transpose()?,
            pairing,
            duration,
            ..LooseEvent::new(time, importer.name(&name, &category)?, phase)
        };
        importer.add((process, thread), event, &packed(self.args.as_ref())).map(|()| None)
    }

    /// Without a `value`, each number among the arguments is a series, and becomes a counter of its own.
    fn import_counter(
        &self,
        importer: &mut Importer,
        place: (Key, Key),
        time: u64,
        name: &str,
        category: &str,
    ) -> Result<Option<Omission>, Fault> {
        let arguments = self.args.as_ref().and_then(Value::as_map).map_or(&[][..], Vec::as_slice);
        let number = |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok());
        let has_value = arguments.iter().any(|(key, value)| key.as_str() == Some("value") && number(value).is_some());
        let is_series =
            |(key, value): &(Value, Value)| number(value).is_some() && (!has_value || key.as_str() == Some("value"));
        let (series, others): (Vec<_>, Vec<_>) = arguments.iter().cloned().partition(is_series);
        let others = packed(Some(&Value::Map(others)));
        for (key, value) in &series {
            let name = if has_value { name.into() } else { format!("{name}.{}", text_of(key)) };
            let event = LooseEvent::new(time, importer.name(&name, category)?, Phase::Counter);
            importer.add(place, LooseEvent { value: number(value).unwrap_or_default(), ..event }, &others)?;
        }
        Ok(series.is_empty().then_some(Omission::CounterWithoutNumber))
    }
}

fn import_id(importer: &mut Importer, id: &Value) -> Result<Id, Fault> {
    let hexadecimal = || u64::from_str_radix(id.as_str()?.strip_prefix("0x")?, 16).ok();
    id.as_u64()
        .or_else(hexadecimal)
        .map_or_else(|| importer.name(&text_of(id), "").map(Id::Name), |id| Ok(Id::Number(id)))
}
