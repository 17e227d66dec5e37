//! What `libkymo.so` offers its probes. None of it changes `errno`.

use std::path::Path;

use kymo_format::event::{Head, op};
use kymo_format::general::{General, Value};
use kymo_format::record::{Fact, Location, Record};
use smallvec::SmallVec;

use crate::keeping_errno;

/// A `str`, as the recorder takes it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Text(pub *const u8, pub usize);

impl From<&str> for Text {
    #[inline(always)]
    fn from(text: &str) -> Self {
        Self(text.as_ptr(), text.len())
    }
}

unsafe extern "C" {
    fn kymo_probe_intern(category: *const u8, category_length: usize, text: *const u8, length: usize) -> u32;
    fn kymo_probe_intern_at(
        category: *const u8,
        category_length: usize,
        text: *const u8,
        length: usize,
        at: usize,
    ) -> u32;
    fn kymo_probe_describe(function: *const u8, _: usize, file: *const u8, _: usize, line: u32, at: usize);
    fn kymo_probe_setting(name: *const u8, length: usize) -> i64;
    fn kymo_probe_record(head: Head, fields: *const u64, count: usize) -> u64;
    fn kymo_probe_detail(head: Head, fields: *const u64, count: usize);
    fn kymo_probe_define(records: *const u8, length: usize);
    /// Returns its ticks, 0 if it was lost, or [`PAUSED`].
    #[link_name = "kymo_probe_begin"]
    pub safe fn begin(name: u32) -> u64;
    /// Returns the same.
    #[link_name = "kymo_probe_begin_with_peer"]
    pub safe fn begin_with_peer(name: u32, comm: u64, peer: u64, tag: u64) -> u64;
    /// Records even during a pause. Returns its ticks, or 0 if it was lost.
    #[link_name = "kymo_probe_end"]
    pub safe fn end(name: u32) -> u64;
    /// The same, after a short `SENT` or `RECEIVED`.
    #[link_name = "kymo_probe_end_with"]
    pub safe fn end_with(name: u32, kind: u8, bytes: u64) -> u64;
    /// The same, after a `MOVED` with a peer in the world.
    #[link_name = "kymo_probe_end_access"]
    pub safe fn end_access(name: u32, out: u64, back: u64, peer: u64) -> u64;
    /// A begin that is held back if the call may be folded into the polls before it. Returns what [`begin`] does.
    #[link_name = "kymo_probe_begin_poll"]
    pub safe fn begin_poll(name: u32, envelope: Option<&[u64; 3]>, is_query: bool) -> u64;
    /// Ends such a call, which has found nothing.
    #[link_name = "kymo_probe_end_poll"]
    pub safe fn end_poll(name: u32, begun_at: u64, is_query: bool);
    #[link_name = "kymo_probe_is_excluded"]
    pub safe fn is_excluded(name: u32) -> bool;
    #[link_name = "kymo_probe_is_paused"]
    pub safe fn is_paused() -> bool;
    /// Whether this process is the one that records what holds for all ranks.
    #[link_name = "kymo_probe_is_speaker"]
    pub safe fn is_speaker() -> bool;
    /// Whether a call is the program's, in a process that records. It starts the recording.
    #[link_name = "kymo_probe_may_record"]
    pub safe fn may_record() -> bool;
    /// In nanoseconds, on the clock that events with a time of their own use.
    #[link_name = "kymo_now"]
    pub safe fn now() -> u64;
    #[link_name = "kymo_pause"]
    pub safe fn pause();
    #[link_name = "kymo_resume"]
    pub safe fn resume();
    #[link_name = "kymo_probe_start_flusher"]
    pub safe fn start_flusher();
    #[link_name = "kymo_probe_ticks"]
    pub safe fn ticks() -> u64;
}

/// A begin was not recorded, as recording is paused.
pub const PAUSED: u64 = u64::MAX;

/// The name of a region that is not recorded.
pub const NO_NAME: u32 = 0;

/// Even if the measurement leaves it out.
#[inline]
pub fn intern(category: &str, text: &[u8]) -> u32 {
    // SAFETY: each pointer comes with its length, and the category is text.
    unsafe { kymo_probe_intern(category.as_ptr(), category.len(), text.as_ptr(), text.len()) }
}

#[inline]
fn kept(name: u32) -> u32 {
    if is_excluded(name) { NO_NAME } else { name }
}

/// Gives [`NO_NAME`] for one that the measurement leaves out.
#[inline]
pub fn name(category: &str, text: &[u8]) -> u32 {
    kept(intern(category, text))
}

/// The same, kept apart for an address in the program's code. It takes a lock, so callers keep the result.
pub fn name_at(category: &str, text: &[u8], address: usize) -> u32 {
    // SAFETY: as for `intern`.
    kept(unsafe { kymo_probe_intern_at(category.as_ptr(), category.len(), text.as_ptr(), text.len(), address) })
}

/// The same as [`name`], for `text (file:line)`.
pub fn name_in_source(category: &str, text: &str, file: &str, line: u32) -> u32 {
    let placed = format!("{text} ({}:{line})", Path::new(file).file_name().unwrap_or_default().display());
    let name = name(category, placed.as_bytes());
    if name != NO_NAME {
        define(Record::Location(Location { name, file: file.into(), line }));
    }
    name
}

/// Says what is at an address.
pub fn describe(address: usize, function: &str, file: &str, line: u32) {
    // SAFETY: each pointer comes with its length, and is text.
    unsafe { kymo_probe_describe(function.as_ptr(), function.len(), file.as_ptr(), file.len(), line, address) }
}

pub fn is_switched_on(attribute: &str) -> bool {
    // SAFETY: the pointer comes with its length.
    unsafe { kymo_probe_setting(attribute.as_ptr(), attribute.len()) > 0 }
}

/// Returns the name to end it with, which during a pause is none.
#[inline(always)]
pub fn begin_region(name: u32) -> u32 {
    if name != NO_NAME && begin(name) != PAUSED { name } else { NO_NAME }
}

/// The same, even during a pause.
#[inline(always)]
pub fn begin_always(name: u32) -> u32 {
    if name != NO_NAME && begin(name) == PAUSED {
        // SAFETY: a begin has no fields.
        unsafe { kymo_probe_record(Head::named(op::BEGIN, name), [].as_ptr(), 0) };
    }
    name
}

#[inline(always)]
pub fn end_region(name: u32) {
    if name != NO_NAME {
        end(name);
    }
}

/// Returns the event's ticks, or 0 if it was lost.
#[inline(always)]
pub fn record(kind: u8, fields: &[u64]) -> u64 {
    // SAFETY: the head counts these fields.
    unsafe { kymo_probe_record(Head::extended(kind, fields.len()), fields.as_ptr(), fields.len()) }
}

/// Records an event without reading the clock.
#[inline(always)]
pub fn detail(kind: u8, fields: &[u64]) {
    // SAFETY: the head counts these fields.
    unsafe { kymo_probe_detail(Head::extended(kind, fields.len()), fields.as_ptr(), fields.len()) }
}

pub fn define(record: Record<'_>) {
    keeping_errno(|| {
        let bytes = record.to_bytes();
        // SAFETY: the pointer comes with its length.
        unsafe { kymo_probe_define(bytes.as_ptr(), bytes.len()) }
    });
}

/// Records any event even during a pause, with perhaps one argument. Only a text allocates.
pub fn general(event: General, argument: Option<(u32, Value<'_>)>) {
    let mut fields = SmallVec::<[u64; 9]>::new();
    let kind = event.encode(|field| fields.push(field));
    argument.inspect(|(key, value)| value.encode(*key, |field| fields.push(field)));
    record(kind, &fields);
}

pub fn fact(key: &str, text: &str) {
    define(Record::Fact(Fact { key: key.into(), text: text.into() }));
}

/// Trouble, which `kymo info` will tell of.
pub fn note(text: &str) {
    define(Record::note(text));
}
