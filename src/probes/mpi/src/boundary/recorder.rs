//! What `libkymo.so` offers its probes. None of it changes `errno`.

use kymo_format::event::Head;
use kymo_format::record::Record;

unsafe extern "C" {
    fn kymo_probe_intern(category: *const u8, category_length: usize, text: *const u8, length: usize) -> u32;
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
    /// The same, after a short `RECEIVED`.
    #[link_name = "kymo_probe_end_received"]
    pub safe fn end_received(name: u32, bytes: u64) -> u64;
    #[link_name = "kymo_probe_short_detail"]
    pub safe fn short_detail(kind: u8, field: u64);
    #[link_name = "kymo_probe_start_flusher"]
    pub safe fn start_flusher();
    #[link_name = "kymo_probe_ticks"]
    pub safe fn ticks() -> u64;
}

/// A begin was not recorded, as recording is paused.
pub const PAUSED: u64 = u64::MAX;

const CATEGORY: &str = "mpi";

pub fn intern(name: &[u8]) -> u32 {
    // SAFETY: each pointer comes with its length, and the category is text.
    unsafe { kymo_probe_intern(CATEGORY.as_ptr(), CATEGORY.len(), name.as_ptr(), name.len()) }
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
    let bytes = record.to_bytes();
    // SAFETY: the pointer comes with its length.
    unsafe { kymo_probe_define(bytes.as_ptr(), bytes.len()) }
}
