//! What `libkymo.so` offers its probes. None of it changes `errno`.

use kymo_format::event::Head;
use kymo_format::record::Record;

unsafe extern "C" {
    fn kymo_probe_intern(category: *const u8, category_length: usize, text: *const u8, length: usize) -> u32;
    fn kymo_probe_intern_at(
        category: *const u8,
        category_length: usize,
        text: *const u8,
        length: usize,
        at: usize,
    ) -> u32;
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
    /// A begin that is held back if the call may be folded into the polls before it. Returns what [`begin`] does.
    #[link_name = "kymo_probe_begin_poll"]
    pub safe fn begin_poll(name: u32, envelope: Option<&[u64; 3]>, is_query: bool) -> u64;
    /// Ends such a call, which has found nothing.
    #[link_name = "kymo_probe_end_poll"]
    pub safe fn end_poll(name: u32, begun_at: u64, is_query: bool);
    #[link_name = "kymo_probe_is_excluded"]
    pub safe fn is_excluded(name: u32) -> bool;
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

const CATEGORY: &str = "mpi";

pub fn intern(name: &[u8]) -> u32 {
    // SAFETY: each pointer comes with its length, and the category is text.
    unsafe { kymo_probe_intern(CATEGORY.as_ptr(), CATEGORY.len(), name.as_ptr(), name.len()) }
}

/// A name of its own for the calls that return to this address.
pub fn intern_for_caller(name: &[u8], caller: usize) -> u32 {
    // SAFETY: as for `intern`.
    unsafe { kymo_probe_intern_at(CATEGORY.as_ptr(), CATEGORY.len(), name.as_ptr(), name.len(), caller - 1) }
}

pub fn is_switched_on(attribute: &str) -> bool {
    // SAFETY: the pointer comes with its length.
    unsafe { kymo_probe_setting(attribute.as_ptr(), attribute.len()) > 0 }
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
