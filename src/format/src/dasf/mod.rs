//! The file of DASF's profiler: records back to back, each a big-endian length and a MessagePack map.
//!
//! The file has no header, and the width of the length is stored nowhere. `docs/profilers.md` describes the records.

mod accept;
mod arguments;
mod decode;
mod encode;
mod framing;
mod reader;
mod values;
mod wire;

use std::borrow::Cow;

pub use accept::check;
pub use framing::{frame, prefix_bytes};
pub use reader::{Item, Reader};
pub use values::ArgumentMap;
pub use wire::{is_one_value, lossy};

use crate::general::{Phase, Scope};

/// The longest body.
pub const MAX_BODY_BYTES: usize = 16 << 20;
/// How deeply maps and arrays may nest in a body, the body's own map included.
pub const MAX_NESTING: usize = 128;
/// The width of the length, unless DASF was given another.
pub const DEFAULT_PREFIX_BYTES: usize = 8;
pub const MAX_PREFIX_BYTES: usize = 16;
/// How much of a file [`prefix_bytes`] wants to see.
pub const START_BYTES: usize = 4096;

/// A record's keys, in the order in which DASF writes them.
const KEYS: [&str; 8] = ["name", "timestamp", "duration", "phase", "scope", "process_id", "thread_id", "args"];

/// A process or a thread. An id of any other type is read as its text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Id<'a> {
    Nil,
    Number(i64),
    Text(Cow<'a, str>),
}

/// One record. The file holds times as float64 seconds, which are exact to the nanosecond up to 97 days.
#[derive(Clone, Debug, PartialEq)]
pub struct Event<'a> {
    pub name: Cow<'a, str>,
    pub phase: Phase,
    /// Not stored for a begin, an end or a complete region, which are read with [`Scope::Thread`].
    pub scope: Scope,
    pub id: Option<u64>,
    pub time_ns: i64,
    /// Of a complete region.
    pub duration_ns: u64,
    /// Of a counter.
    pub value: f64,
    pub process: Id<'a>,
    pub thread: Id<'a>,
    /// A MessagePack map, or empty.
    pub arguments: Cow<'a, [u8]>,
}

/// DASF stores an event of any other phase as an instant.
fn is_region(phase: Phase) -> bool {
    matches!(phase, Phase::Complete | Phase::Begin | Phase::End)
}
