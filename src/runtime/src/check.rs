//! What makes an event invalid, in whichever language it was made.

use kymo_format::general::{General, Phase, Track, Value};
use rmp::Marker;

use crate::error::Error;
use crate::names;

/// A key and its value.
pub type Argument<'a> = (u32, Value<'a>);

#[inline(always)]
pub fn event(event: General) -> Result<General, Error> {
    let is_unknown = |track| matches!(track, Some(Track::Name(name)) if !names::is_known(name));
    if !names::is_known(event.name) {
        Err(Error::invalid(c"the event's name is not one that kymo_intern gave"))
    } else if is_unknown(event.process) || is_unknown(event.thread) {
        Err(UNKNOWN_TRACK)
    } else if event.phase == Phase::Counter && event.value.is_nan() {
        Err(Error::invalid(c"the counter's value is NaN"))
    } else {
        Ok(event)
    }
}

pub const UNKNOWN_TRACK: Error =
    Error::invalid(c"the name of the event's process or thread is not one that kymo_intern gave");

#[inline(always)]
pub fn argument(key: u32, value: Value<'_>) -> Result<Argument<'_>, Error> {
    if !names::is_known(key) {
        Err(Error::invalid(c"an argument's key is not a name that kymo_intern gave"))
    } else if matches!(&value, Value::Packed(bytes) if after_one_value(bytes) != Some(&[])) {
        Err(Error::invalid(c"a packed argument is not exactly one MessagePack value"))
    } else {
        Ok((key, value))
    }
}

/// Skips one MessagePack value. It neither allocates nor recurses, as it may run on a signal handler's stack.
fn after_one_value(mut bytes: &[u8]) -> Option<&[u8]> {
    let mut awaited = 1u64;
    while awaited > 0 {
        let marker = Marker::from_u8(*bytes.split_off_first()?);
        let mut number =
            |width| Some(bytes.split_off(..width)?.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte)));
        let (length, values) = match marker {
            Marker::Reserved => return None,
            Marker::FixPos(_) | Marker::FixNeg(_) | Marker::Null | Marker::True | Marker::False => (0, 0),
            Marker::U8 | Marker::I8 => (1, 0),
            Marker::U16 | Marker::I16 | Marker::FixExt1 => (2, 0),
            Marker::U32 | Marker::I32 | Marker::F32 => (4, 0),
            Marker::U64 | Marker::I64 | Marker::F64 => (8, 0),
            Marker::FixExt2 => (1 + 2, 0),
            Marker::FixExt4 => (1 + 4, 0),
            Marker::FixExt8 => (1 + 8, 0),
            Marker::FixExt16 => (1 + 16, 0),
            Marker::Ext8 => (1 + number(1)?, 0),
            Marker::Ext16 => (1 + number(2)?, 0),
            Marker::Ext32 => (1 + number(4)?, 0),
            Marker::FixStr(length) => (length.into(), 0),
            Marker::Str8 | Marker::Bin8 => (number(1)?, 0),
            Marker::Str16 | Marker::Bin16 => (number(2)?, 0),
            Marker::Str32 | Marker::Bin32 => (number(4)?, 0),
            Marker::FixArray(count) => (0, count.into()),
            Marker::Array16 => (0, number(2)?),
            Marker::Array32 => (0, number(4)?),
            Marker::FixMap(count) => (0, 2 * u64::from(count)),
            Marker::Map16 => (0, 2 * number(2)?),
            Marker::Map32 => (0, 2 * number(4)?),
        };
        bytes = bytes.get(usize::try_from(length).ok()?..)?;
        awaited = (awaited - 1).checked_add(values)?;
    }
    Some(bytes)
}
