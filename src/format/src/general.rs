//! Events of any phase, with arguments, and their fields in a ring or a chunk.
//!
//! | Kind | Fields |
//! |---|---|
//! | `BEGIN_WITH_ARGUMENTS`, `NAMED_END` | Name, arguments |
//! | `GENERAL` | Name, code, (id), (time), (process), (thread), (duration or value), arguments |
//!
//! An argument is `key << 3 | type` and a value. Text and nested values are a length, and then their bytes in words.

use std::borrow::Cow;

use crate::Malformed;
use crate::event::{from_float, from_signed, kind, to_float, to_signed};

macro_rules! phases {
    ($($phase:ident = $letter:literal,)*) => {
        /// What an event is, by its letter in the Trace Event format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Phase {
            $($phase = $letter,)*
        }

        impl Phase {
            pub const ALL: [Self; 16] = [$(Self::$phase,)*];

            /// An instant also has the older letter `I`.
            #[inline(always)]
            pub const fn from_letter(letter: u8) -> Option<Self> {
                match letter {
                    $($letter => Some(Self::$phase),)*
                    b'I' => Some(Self::Instant),
                    _ => None,
                }
            }
        }
    };
}

phases! {
    Complete = b'X',
    Begin = b'B',
    End = b'E',
    Instant = b'i',
    AsyncBegin = b'b',
    AsyncInstant = b'n',
    AsyncEnd = b'e',
    FlowBegin = b's',
    FlowStep = b't',
    FlowEnd = b'f',
    Counter = b'C',
    ObjectCreated = b'N',
    ObjectSnapshot = b'O',
    ObjectDestroyed = b'D',
    Metadata = b'M',
    Mark = b'R',
}

impl Phase {
    pub const fn letter(self) -> char {
        self as u8 as char
    }
}

/// What an instant concerns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Scope {
    #[default]
    Thread,
    Process,
    Global,
}

impl Scope {
    pub const ALL: [Self; 3] = [Self::Thread, Self::Process, Self::Global];

    pub const fn letter(self) -> char {
        ['t', 'p', 'g'][self as usize]
    }

    pub fn from_letter(letter: u8) -> Option<Self> {
        Self::ALL.into_iter().find(|scope| scope.letter() as u8 == letter)
    }
}

/// The name of a metadata event that names its thread, or its process, by its argument [`LABEL_KEY`].
pub const THREAD_LABEL: &str = "thread_name";
pub const PROCESS_LABEL: &str = "process_name";
pub const LABEL_KEY: &str = "name";

/// A process or a thread of the caller's choosing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Track {
    Number(i64),
    Name(u32),
}

/// An event without its arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct General {
    pub name: u32,
    pub phase: Phase,
    pub scope: Scope,
    /// Ties together the events of an async operation, a flow or an object.
    pub id: Option<u64>,
    /// In nanoseconds since the process's origin. Without one, the event has the time at which it was recorded.
    pub time: Option<u64>,
    pub process: Option<Track>,
    pub thread: Option<Track>,
    /// Of a complete region, in nanoseconds.
    pub duration: u64,
    /// Of a counter.
    pub value: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Integer(i64),
    Float(f64),
    Boolean(bool),
    /// Meant to be UTF-8. Readers escape what is not.
    Text(Cow<'a, [u8]>),
    /// Any one value, as MessagePack.
    Packed(Cow<'a, [u8]>),
}

// A code is the phase's letter, the scope in bits 7 and 8, and these.
const HAS_ID: u64 = 1 << 9;
const HAS_TIME: u64 = 1 << 10;
/// Two bits each: 0 for none, 1 for a number, 2 for a name.
const PROCESS_SHIFT: u32 = 11;
const THREAD_SHIFT: u32 = 13;

const SHORT: Malformed = Malformed("an event lacks a field");

impl General {
    pub const fn new(phase: Phase, name: u32) -> Self {
        let scope = Scope::Thread;
        Self { name, phase, scope, id: None, time: None, process: None, thread: None, duration: 0, value: 0.0 }
    }

    /// Whether it has a time, a process or a thread of its own, and so is not in the order of its chunk's thread.
    #[inline(always)]
    pub fn is_displaced(&self) -> bool {
        self.time.is_some() || self.process.is_some() || self.thread.is_some()
    }

    /// Gives the fields before the arguments, at most 7, and returns the kind of extended event that they are for.
    #[inline(always)]
    pub fn encode(&self, mut put: impl FnMut(u64)) -> u8 {
        put(self.name.into());
        match self.phase {
            Phase::Begin if !self.is_displaced() => return kind::BEGIN_WITH_ARGUMENTS,
            Phase::End if !self.is_displaced() => return kind::NAMED_END,
            _ => {}
        }
        let split = |track| match track {
            None => (0, None),
            Some(Track::Number(number)) => (1, Some(from_signed(number))),
            Some(Track::Name(name)) => (2, Some(name.into())),
        };
        let ((process_form, process), (thread_form, thread)) = (split(self.process), split(self.thread));
        let present = self.id.map_or(0, |_| HAS_ID) | self.time.map_or(0, |_| HAS_TIME);
        let forms = process_form << PROCESS_SHIFT | thread_form << THREAD_SHIFT;
        put(self.phase as u64 | (self.scope as u64) << 7 | present | forms);
        let amount = match self.phase {
            Phase::Complete => Some(self.duration),
            Phase::Counter => Some(from_float(self.value)),
            _ => None,
        };
        let mut put_any = |field: Option<u64>| field.map(&mut put);
        _ = (put_any(self.id), put_any(self.time), put_any(process), put_any(thread), put_any(amount));
        kind::GENERAL
    }

    /// Reads the fields of a `GENERAL` event. One of a phase from a later version gives `None`.
    pub fn decode(mut fields: &[u64]) -> Result<Option<(Self, Arguments<'_>)>, Malformed> {
        let mut take = || fields.split_off_first().copied().ok_or(SHORT);
        let (name, code) = (take()? as u32, take()?);
        let (Some(phase), Some(&scope)) =
            (Phase::from_letter(code as u8 & 0x7f), Scope::ALL.get(code as usize >> 7 & 3))
        else {
            return Ok(None);
        };
        let id = (code & HAS_ID != 0).then(&mut take).transpose()?;
        let time = (code & HAS_TIME != 0).then(&mut take).transpose()?;
        let mut track = |shift: u32| match code >> shift & 3 {
            0 => Ok(None),
            1 => take().map(|number| Some(Track::Number(to_signed(number)))),
            _ => take().map(|name| Some(Track::Name(name as u32))),
        };
        let (process, thread) = (track(PROCESS_SHIFT)?, track(THREAD_SHIFT)?);
        let duration = if phase == Phase::Complete { take()? } else { 0 };
        let value = if phase == Phase::Counter { to_float(take()?) } else { 0.0 };
        Ok(Some((Self { name, phase, scope, id, time, process, thread, duration, value }, Arguments(fields))))
    }
}

impl Value<'_> {
    /// How many fields an argument with this value takes.
    #[inline(always)]
    pub fn fields(&self) -> usize {
        match self {
            Self::Text(bytes) | Self::Packed(bytes) => 2 + bytes.len().div_ceil(8),
            _ => 2,
        }
    }

    /// Gives the fields of an argument whose key is the name `key`.
    #[inline(always)]
    pub fn encode(&self, key: u32, mut put: impl FnMut(u64)) {
        let (form, value, bytes): (u64, u64, &[u8]) = match self {
            Self::Integer(number) => (0, from_signed(*number), &[]),
            Self::Float(number) => (1, from_float(*number), &[]),
            Self::Boolean(truth) => (2, (*truth).into(), &[]),
            Self::Text(bytes) => (3, bytes.len() as u64, bytes),
            Self::Packed(bytes) => (4, bytes.len() as u64, bytes),
        };
        put(u64::from(key) << 3 | form);
        put(value);
        bytes.chunks(8).for_each(|part| put(part.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))));
    }
}

/// The fields that hold an event's arguments. It yields each key and value, up to one that it can't read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Arguments<'a>(pub &'a [u64]);

impl Iterator for Arguments<'_> {
    type Item = (u32, Value<'static>);

    fn next(&mut self) -> Option<Self::Item> {
        let (&[tag, value], rest) = std::mem::take(&mut self.0).split_first_chunk()?;
        let words = if tag & 7 < 3 { 0 } else { value.div_ceil(8) };
        let (words, rest) = rest.split_at_checked(words.try_into().ok()?)?;
        let bytes = || words.iter().flat_map(|word| word.to_le_bytes()).take(value as usize).collect();
        let value = match tag & 7 {
            0 => Value::Integer(to_signed(value)),
            1 => Value::Float(to_float(value)),
            2 => Value::Boolean(value != 0),
            3 => Value::Text(bytes()),
            4 => Value::Packed(bytes()),
            _ => return None,
        };
        self.0 = rest;
        Some(((tag >> 3) as u32, value))
    }
}
