//! Checks the events, arguments and strings that C passes, and gives them as safe Rust.

use std::ffi::{CStr, c_char};
use std::slice::from_raw_parts;

use kymo_format::general::{General, Phase, Scope, Track, Value};

use super::c_types::*;
use crate::check::{self, Argument};
use crate::error::Error;
use crate::general;

const KNOWN_FLAGS: u64 =
    KYMO_HAS_ID | KYMO_HAS_TIME | KYMO_HAS_PROCESS | KYMO_HAS_THREAD | KYMO_PROCESS_IS_NAME | KYMO_THREAD_IS_NAME;

/// `None` for a null pointer, or for a count that nothing can have, such as -1.
///
/// # Safety
/// `first` is null or points to `count` items, which stay as they are for `'a`.
#[inline(always)]
unsafe fn slice<'a, T>(first: *const T, count: usize) -> Option<&'a [T]> {
    // SAFETY: as the caller promises.
    (!first.is_null() && count <= isize::MAX as usize / size_of::<T>()).then(|| unsafe { from_raw_parts(first, count) })
}

/// # Safety
/// `text` is null or points to `length` bytes, which stay as they are for `'a`.
#[inline(always)]
pub unsafe fn text_n<'a>(text: *const c_char, length: usize) -> Option<&'a [u8]> {
    // SAFETY: as the caller promises.
    unsafe { slice(text.cast(), length) }
}

/// # Safety
/// `text` is null or ends with a NUL, and stays as it is for `'a`.
#[inline(always)]
pub unsafe fn text<'a>(text: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: as the caller promises.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes())
}

/// An event's arguments, each checked as it is reached.
#[derive(Clone)]
pub struct Arguments<'a>(&'a [kymo_arg]);

/// # Safety
/// `args` is null or points to `count` arguments, whose texts are null or as long as they say. All last for `'a`.
#[inline(always)]
pub unsafe fn arguments<'a>(args: *const kymo_arg, count: usize) -> Result<Arguments<'a>, Error> {
    // SAFETY: as the caller promises.
    match unsafe { slice(args, count) } {
        Some(args) => Ok(Arguments(args)),
        None if count == 0 => Ok(Arguments(&[])),
        None => Err(Error::invalid(c"the arguments are a null pointer, or their count is negative")),
    }
}

impl<'a> Iterator for Arguments<'a> {
    type Item = Result<Argument<'a>, Error>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let arg = self.0.split_off_first()?;
        let value = match arg.r#type {
            KYMO_INTEGER => Value::Integer(arg.integer),
            KYMO_REAL => Value::Float(arg.real),
            KYMO_BOOLEAN => Value::Boolean(arg.integer != 0),
            // SAFETY: the caller of `arguments` vouched for the text.
            KYMO_TEXT | KYMO_PACKED => match unsafe { text_n(arg.text, arg.length) } {
                Some(bytes) if arg.r#type == KYMO_TEXT => Value::Text(bytes.into()),
                Some(bytes) => Value::Packed(bytes.into()),
                None => return Some(Err(Error::invalid(c"an argument's text is null, or its length is negative"))),
            },
            _ => return Some(Err(Error::invalid(c"an argument's type is unknown"))),
        };
        Some(check::argument(arg.key, value))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.iter().size_hint()
    }
}

impl ExactSizeIterator for Arguments<'_> {}

impl<'a> general::Arguments<'a> for Arguments<'a> {
    #[inline(always)]
    fn number(&self, index: usize) -> Option<[u64; 2]> {
        let arg = self.0.get(index)?;
        match arg.r#type {
            KYMO_INTEGER => general::number(arg.key, Value::Integer(arg.integer)),
            KYMO_REAL => general::number(arg.key, Value::Float(arg.real)),
            KYMO_BOOLEAN => general::number(arg.key, Value::Boolean(arg.integer != 0)),
            _ => None,
        }
    }
}

/// Every name in the result is one that [`crate::names::text`] knows. A time that the caller left out stays `None`.
///
/// # Safety
/// `event` is null or points to as many bytes as its `size` says, and its arguments are as for [`arguments`].
#[inline(always)]
pub unsafe fn event<'a>(event: *const kymo_event) -> Result<(General, Arguments<'a>), Error> {
    // SAFETY: every version of the struct starts with its size, and the rest is only read if it is all there.
    let event = unsafe {
        let size = event.cast::<u32>().as_ref().ok_or(Error::invalid(c"the event is a null pointer"))?;
        if (*size as usize) < size_of::<kymo_event>() {
            return Err(Error::invalid(c"the event's size is not sizeof(kymo_event)"));
        }
        &*event
    };
    if event.flags & !KNOWN_FLAGS != 0 {
        return Err(Error::invalid(c"one of the event's flags is unknown"));
    }
    let has = |flag| event.flags & flag != 0;
    let track = |track: i64, is_set, is_name| match has(is_name) {
        true => u32::try_from(track).map(|name| Some(Track::Name(name))).map_err(|_| check::UNKNOWN_TRACK),
        false => Ok(has(is_set).then_some(Track::Number(track))),
    };
    let nanoseconds = |ns: i64, fault| u64::try_from(ns).map_err(|_| Error::invalid(fault));
    let phase = u8::try_from(event.phase).ok().and_then(Phase::from_letter);
    let scope = match event.scope {
        0 => Some(Scope::Thread),
        letter => u8::try_from(letter).ok().and_then(Scope::from_letter),
    };
    let general = General {
        name: event.name,
        phase: phase.ok_or(Error::invalid(c"the event's phase is unknown"))?,
        scope: scope.ok_or(Error::invalid(c"the event's scope is unknown"))?,
        id: has(KYMO_HAS_ID).then_some(event.id),
        time: has(KYMO_HAS_TIME).then(|| nanoseconds(event.time_ns, c"the event's time is negative")).transpose()?,
        process: track(event.process, KYMO_HAS_PROCESS, KYMO_PROCESS_IS_NAME)?,
        thread: track(event.thread, KYMO_HAS_THREAD, KYMO_THREAD_IS_NAME)?,
        duration: nanoseconds(event.duration_ns, c"the event's duration is negative")?,
        value: event.value,
    };
    // SAFETY: as the caller promises.
    Ok((check::event(general)?, unsafe { arguments(event.args, event.arg_count) }?))
}
