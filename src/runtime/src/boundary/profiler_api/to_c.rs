//! Gives a record to C as a `kymo_event`.

use std::ptr::null;

use kymo_format::MAX_NAME_BYTES;
use kymo_format::dasf::Id;
use kymo_format::general::Value;

use crate::boundary::c_types::*;
use crate::error::{Error, Status};
use crate::names;
use crate::profiler::Record;
use crate::profiler::encode::origin_ns;

fn intern(text: &str) -> Result<kymo_name, Error> {
    // The recorder would count a longer name as an event, and start for it.
    let name = (text.len() <= MAX_NAME_BYTES).then(|| names::id(text.as_bytes())).filter(|&name| name != 0);
    name.ok_or(Error::fixed(Status::TooLarge, c"a record's name, key or id can't be interned"))
}

/// The member and its flags.
fn track(id: &Id<'_>, is_set: u64, is_name: u64) -> Result<(i64, u64), Error> {
    Ok(match id {
        Id::Nil => (0, 0),
        Id::Number(number) => (*number, is_set),
        Id::Text(text) => (intern(text)?.into(), is_set | is_name),
    })
}

/// Calls `receive` with an event whose pointers last for that call.
pub fn with_event<T>(record: Record<'_>, receive: impl FnOnce(&kymo_event) -> T) -> Result<T, Error> {
    let event = record.event()?;
    let mut args = Vec::new();
    for (key, value) in event.typed_arguments() {
        let arg = kymo_arg { key: intern(&key)?, r#type: 0, integer: 0, real: 0.0, text: null(), length: 0 };
        // The bytes are borrowed from `event`.
        let with_bytes =
            |r#type, bytes: &[u8]| kymo_arg { r#type, text: bytes.as_ptr().cast(), length: bytes.len(), ..arg };
        args.push(match value {
            Value::Integer(integer) => kymo_arg { r#type: KYMO_INTEGER, integer, ..arg },
            Value::Float(real) => kymo_arg { r#type: KYMO_REAL, real, ..arg },
            Value::Boolean(truth) => kymo_arg { r#type: KYMO_BOOLEAN, integer: truth.into(), ..arg },
            Value::Text(text) => with_bytes(KYMO_TEXT, &text),
            Value::Packed(bytes) => with_bytes(KYMO_PACKED, &bytes),
        });
    }
    let (process, process_flags) = track(&event.process, KYMO_HAS_PROCESS, KYMO_PROCESS_IS_NAME)?;
    let (thread, thread_flags) = track(&event.thread, KYMO_HAS_THREAD, KYMO_THREAD_IS_NAME)?;
    Ok(receive(&kymo_event {
        size: size_of::<kymo_event>() as u32,
        name: intern(&event.name)?,
        phase: event.phase.letter().into(),
        scope: event.scope.letter().into(),
        flags: KYMO_HAS_TIME | event.id.map_or(0, |_| KYMO_HAS_ID) | process_flags | thread_flags,
        id: event.id.unwrap_or(0),
        time_ns: event.time_ns.saturating_sub(origin_ns()),
        duration_ns: event.duration_ns as i64,
        value: event.value,
        process,
        thread,
        args: args.as_ptr(),
        arg_count: args.len(),
    }))
}
