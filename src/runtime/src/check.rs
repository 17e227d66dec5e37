//! What makes an event invalid, in whichever language it was made.

use kymo_format::dasf::is_one_value;
use kymo_format::general::{General, Phase, Track, Value};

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
    } else if matches!(&value, Value::Packed(bytes) if !is_one_value(bytes)) {
        Err(Error::invalid(c"a packed argument is not exactly one MessagePack value"))
    } else {
        Ok((key, value))
    }
}
