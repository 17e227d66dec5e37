//! What `libkymo.so` offers its probes. None of it changes `errno`.

use kymo_format::event::{Head, op};
use kymo_format::record::{Fact, Note, Record};
use kymo_format::site::openmp::{CATEGORY, Construct};

unsafe extern "C" {
    fn kymo_probe_intern_at(category: *const u8, _: usize, text: *const u8, _: usize, at: usize) -> u32;
    fn kymo_probe_describe(function: *const u8, _: usize, file: *const u8, _: usize, line: u32, at: usize);
    fn kymo_probe_record(head: Head, fields: *const u64, count: usize) -> u64;
    fn kymo_probe_define(records: *const u8, length: usize);
    safe fn kymo_probe_is_excluded(name: u32) -> bool;
    safe fn kymo_probe_begin(name: u32) -> u64;
    safe fn kymo_probe_end(name: u32) -> u64;
}

/// What a begin returns during a pause.
const PAUSED: u64 = u64::MAX;
/// The name of a region that is not recorded.
pub const NO_NAME: u32 = 0;

/// Gives [`NO_NAME`] for a construct that the measurement leaves out.
pub fn name(construct: Construct, address: usize) -> u32 {
    let text = construct.name();
    // SAFETY: each pointer comes with its length, and is text.
    let name = unsafe { kymo_probe_intern_at(CATEGORY.as_ptr(), CATEGORY.len(), text.as_ptr(), text.len(), address) };
    if kymo_probe_is_excluded(name) { NO_NAME } else { name }
}

pub fn describe(address: usize, function: &str, file: &str, line: u32) {
    // SAFETY: each pointer comes with its length, and is text.
    unsafe { kymo_probe_describe(function.as_ptr(), function.len(), file.as_ptr(), file.len(), line, address) }
}

/// Returns the name to end it with, which during a pause is none.
#[inline(always)]
pub fn begin(name: u32) -> u32 {
    if name != NO_NAME && kymo_probe_begin(name) != PAUSED { name } else { NO_NAME }
}

/// The same, even during a pause.
#[inline(always)]
pub fn begin_always(name: u32) -> u32 {
    if name != NO_NAME && kymo_probe_begin(name) == PAUSED {
        // SAFETY: a begin has no fields.
        unsafe { kymo_probe_record(Head::named(op::BEGIN, name), [].as_ptr(), 0) };
    }
    name
}

#[inline(always)]
pub fn end(name: u32) {
    if name != NO_NAME {
        kymo_probe_end(name);
    }
}

/// A region of no length.
#[inline(always)]
pub fn mark(name: u32) {
    end(begin(name));
}

pub fn name_runtime(text: &str) {
    define(Record::Fact(Fact { key: "openmp_runtime".into(), text: text.into() }));
}

/// Trouble, which `kymo info` will tell of.
pub fn note(text: &str) {
    define(Record::Note(Note { text: text.into(), fatal: false }));
}

fn define(record: Record<'_>) {
    let bytes = record.to_bytes();
    // SAFETY: the pointer comes with its length.
    unsafe { kymo_probe_define(bytes.as_ptr(), bytes.len()) }
}
