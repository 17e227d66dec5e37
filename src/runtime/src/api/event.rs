//! Events of any phase, and their arguments.

use kymo_format::general::{self as stored, General, PROCESS_LABEL, Phase, Scope, THREAD_LABEL};

use super::Name;
use crate::error::Error;
use crate::{check, general};

/// The value of an argument.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Integer(i64),
    Real(f64),
    Boolean(bool),
    Text(&'a str),
    /// Any one value, as MessagePack.
    Packed(&'a [u8]),
}

macro_rules! values_from {
    ($($variant:ident: $($source:ty),*;)*) => {$($(
        impl<'a> From<$source> for Value<'a> {
            #[inline]
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}

values_from! {
    Integer: i8, i16, i32, i64, u8, u16, u32;
    Real: f32, f64;
    Boolean: bool;
    Text: &'a str;
}

impl<'a> From<&'a String> for Value<'a> {
    fn from(text: &'a String) -> Self {
        Self::Text(text)
    }
}

/// A number above `i64::MAX` becomes the nearest real, rather than a negative integer.
impl From<u64> for Value<'_> {
    #[inline]
    fn from(number: u64) -> Self {
        number.try_into().map_or(Self::Real(number as f64), Self::Integer)
    }
}

impl From<usize> for Value<'_> {
    #[inline]
    fn from(number: usize) -> Self {
        (number as u64).into()
    }
}

/// An argument of an event.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arg<'a> {
    pub key: Name,
    pub value: Value<'a>,
}

impl<'a> Arg<'a> {
    #[inline]
    pub fn new(key: impl Into<Name>, value: impl Into<Value<'a>>) -> Self {
        Self { key: key.into(), value: value.into() }
    }

    #[inline(always)]
    fn checked(&self) -> Result<check::Argument<'a>, Error> {
        let value = match self.value {
            Value::Integer(number) => stored::Value::Integer(number),
            Value::Real(number) => stored::Value::Float(number),
            Value::Boolean(truth) => stored::Value::Boolean(truth),
            Value::Text(text) => stored::Value::Text(text.as_bytes().into()),
            Value::Packed(bytes) => stored::Value::Packed(bytes.into()),
        };
        check::argument(self.key.0, value)
    }
}

#[derive(Clone)]
struct Args<'a>(&'a [Arg<'a>]);

impl<'a> Iterator for Args<'a> {
    type Item = Result<check::Argument<'a>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.split_off_first().map(Arg::checked)
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.iter().size_hint()
    }
}

impl ExactSizeIterator for Args<'_> {}

impl<'a> general::Arguments<'a> for Args<'a> {
    #[inline(always)]
    fn number(&self, index: usize) -> Option<[u64; 2]> {
        let Arg { key, value } = *self.0.get(index)?;
        match value {
            Value::Integer(number) => general::number(key.0, stored::Value::Integer(number)),
            Value::Real(number) => general::number(key.0, stored::Value::Float(number)),
            Value::Boolean(truth) => general::number(key.0, stored::Value::Boolean(truth)),
            Value::Text(_) | Value::Packed(_) => None,
        }
    }
}

/// A process or a thread of the caller's choosing: a number or a [`Name`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Track(stored::Track);

impl From<i64> for Track {
    fn from(number: i64) -> Self {
        Self(stored::Track::Number(number))
    }
}

impl From<Name> for Track {
    fn from(name: Name) -> Self {
        Self(stored::Track::Name(name.0))
    }
}

/// An event of any phase, as in `Event::new(Phase::AsyncBegin, "request").id(7).record()`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use = "an event does nothing until it is recorded"]
pub struct Event<'a> {
    general: General,
    args: &'a [Arg<'a>],
}

impl<'a> Event<'a> {
    #[inline]
    pub fn new(phase: Phase, name: impl Into<Name>) -> Self {
        Self { general: General::new(phase, name.into().0), args: &[] }
    }

    #[inline]
    pub fn args(self, args: &'a [Arg<'a>]) -> Self {
        Self { args, ..self }
    }

    /// What an instant concerns.
    pub fn scope(mut self, scope: Scope) -> Self {
        self.general.scope = scope;
        self
    }

    /// Ties together the events of an async operation, a flow or an object.
    pub fn id(mut self, id: u64) -> Self {
        self.general.id = Some(id);
        self
    }

    /// On the clock of [`crate::now`]. Without it the event happens now, and a complete event ends now.
    pub fn time_ns(mut self, time: u64) -> Self {
        self.general.time = Some(time);
        self
    }

    /// Of a complete event.
    pub fn duration_ns(mut self, duration: u64) -> Self {
        self.general.duration = duration;
        self
    }

    /// Of a counter.
    pub fn value(mut self, value: f64) -> Self {
        self.general.value = value;
        self
    }

    pub fn process(mut self, process: impl Into<Track>) -> Self {
        self.general.process = Some(process.into().0);
        self
    }

    pub fn thread(mut self, thread: impl Into<Track>) -> Self {
        self.general.thread = Some(thread.into().0);
        self
    }

    /// The event and its arguments, as C's would be after their checks.
    #[inline(always)]
    pub(crate) fn checked(&self) -> Result<(General, impl general::Arguments<'a> + use<'a>), Error> {
        Ok((check::event(self.general)?, Args(self.args)))
    }

    /// Fails for a counter that is NaN, a packed value that is malformed, or more than 32 KiB in all.
    #[inline]
    pub fn record(&self) -> Result<(), Error> {
        self.checked().and_then(|(event, arguments)| general::record(event, arguments))
    }
}

/// Names the calling thread in the trace, even during a pause.
pub fn name_thread(name: &str) -> Result<(), Error> {
    general::label(THREAD_LABEL, name.as_bytes())
}

/// Names the calling process in the trace, even during a pause.
pub fn name_process(name: &str) -> Result<(), Error> {
    general::label(PROCESS_LABEL, name.as_bytes())
}
