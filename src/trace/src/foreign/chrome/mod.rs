//! The reader of the Trace Event format: an array of events, or an object with one under `traceEvents`.
//!
//! It streams, so only one event is in memory. As in Chrome, the array may lack its closing bracket.

mod event;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use self::event::{Fields, Omission};
use super::Importer;
use crate::input::text;
use crate::{Error, Format, Progress, Result, Trace};

const MAX_EVENT_BYTES: usize = 16 << 20;
const EVENTS_KEY: &str = "traceEvents";

pub fn starts(start: &[u8]) -> bool {
    let first = BufReader::new(text(start)).bytes().map_while(io::Result::ok).find(|byte| !byte.is_ascii_whitespace());
    matches!(first, Some(b'[' | b'{'))
}

pub fn open(path: &Path, progress: Arc<dyn Progress>) -> Result<Trace> {
    let mut importer = Importer::new(Format::Chrome, vec![path.into()], progress)?;
    let allowance = Cell::new(None);
    let mut bytes = BufReader::new(Limited(text(importer.read(path)?), &allowance));
    let mut json = serde_json::Deserializer::from_reader(&mut bytes);
    let mut walk =
        Walk { importer: &mut importer, allowance: &allowance, place: Where::Before, omitted: BTreeMap::new() };
    let outcome = json.deserialize_any(&mut walk).and_then(|()| json.end());
    let Walk { place, omitted, .. } = walk;
    // The parser stops at a comma before the closing bracket, which it has read.
    let nothing_follows = || bytes.bytes().all(|byte| byte.is_ok_and(|byte| byte.is_ascii_whitespace()));
    let ends_with_comma =
        outcome.as_ref().is_err_and(|fault| fault.to_string().starts_with("trailing comma")) && nothing_follows();
    match outcome {
        Ok(()) if place == Where::Before => {
            return Err(Error::new(path, format_args!("it is JSON but not a trace: it has no {EVENTS_KEY:?}")));
        }
        Ok(()) => {}
        // Writers that append events can neither close the array nor know which comma is the last.
        Err(fault) if place == Where::Between && (fault.is_eof() || ends_with_comma) => {}
        Err(fault) if place != Where::Before && (fault.is_eof() || is_cut_archive(&fault)) => {
            let cut = format!("{}: it is cut off in line {}; the events before are read", path.display(), fault.line());
            importer.trace.unreadable.push(cut);
        }
        Err(fault) => return Err(Error::new(path, fault)),
    }
    let remark = |(omission, count): (Omission, u64)| format!("{}: left out {count} of {omission}", path.display());
    importer.trace.remarks.extend(omitted.into_iter().map(remark));
    importer.finish(false)
}

fn is_cut_archive(fault: &serde_json::Error) -> bool {
    fault.io_error_kind() == Some(io::ErrorKind::UnexpectedEof)
}

/// Fails once an event has used up its allowance of bytes.
struct Limited<'a, R>(R, &'a Cell<Option<usize>>);

impl<R: Read> Read for Limited<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.0.read(buffer)?;
        if let Some(left) = self.1.get() {
            let left =
                left.checked_sub(bytes).ok_or_else(|| io::Error::other("an event is past the limit of 16 MiB"))?;
            self.1.set(Some(left));
        }
        Ok(bytes)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Where {
    Before,
    /// In the array, but in none of its events.
    Between,
    InEvent,
    After,
}

struct Walk<'a> {
    importer: &'a mut Importer,
    allowance: &'a Cell<Option<usize>>,
    place: Where,
    omitted: BTreeMap<Omission, u64>,
}

impl<'de> Visitor<'de> for &mut Walk<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an array of trace events")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut events: A) -> std::result::Result<(), A::Error> {
        self.place = Where::Between;
        while events.next_element_seed(NextEvent(self))?.is_some() {}
        self.place = Where::After;
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> std::result::Result<(), A::Error> {
        while let Some(key) = object.next_key::<String>()? {
            match key == EVENTS_KEY {
                true => object.next_value_seed(Events(self))?,
                false => object.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(())
    }
}

struct Events<'a, 'b>(&'a mut Walk<'b>);

impl<'de> DeserializeSeed<'de> for Events<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> std::result::Result<(), D::Error> {
        json.deserialize_seq(self.0)
    }
}

struct NextEvent<'a, 'b>(&'a mut Walk<'b>);

impl<'de> DeserializeSeed<'de> for NextEvent<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> std::result::Result<(), D::Error> {
        let walk = self.0;
        walk.place = Where::InEvent;
        walk.allowance.set(Some(MAX_EVENT_BYTES));
        let fields = <Fields as de::Deserialize>::deserialize(json)?;
        if let Some(omission) = fields.import(walk.importer).map_err(de::Error::custom)? {
            *walk.omitted.entry(omission).or_default() += 1;
        }
        walk.allowance.set(None);
        walk.place = Where::Between;
        Ok(())
    }
}
