//! What `libkymo.so` offers its probes. They are built and shipped together, so this is not a public interface.

use std::slice::from_raw_parts;

use kymo_format::event::{Head, kind, op};
use kymo_format::record::WORLD;

use super::{guest, hooks, thread_local};
use crate::hot::{self, Event};
use crate::inside::sampler;
use crate::{names, process};

/// # Safety
/// Each pointer and length are those of a `str`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_probe_intern(
    category: *const u8,
    category_length: usize,
    text: *const u8,
    length: usize,
) -> u32 {
    // SAFETY: as the caller promises.
    unsafe {
        names::intern(str::from_utf8_unchecked(from_raw_parts(category, category_length)), from_raw_parts(text, length))
    }
}

/// Records an event even during a pause, so that a call that has begun also ends. Returns its ticks.
///
/// # Safety
/// `fields` and `count` are those of a slice, as long as `head` says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_probe_record(head: Head, fields: *const u64, count: usize) -> u64 {
    // SAFETY: as the caller promises.
    hot::record_always(Event { head, fields: unsafe { from_raw_parts(fields, count) }, timed: true })
}

/// What a begin returns during a pause, in place of ticks.
const PAUSED: u64 = u64::MAX;

/// Begins a call, unless recording is paused. This and the next three lie between a message's arrival and the answer
/// to it, and are quicker for knowing the shape of their events. Their slow paths can't unwind, so they need no frame.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_begin(name: u32) -> u64 {
    #[cold]
    #[inline(never)]
    extern "C" fn slowly(name: u32) -> u64 {
        if process::is_paused() { PAUSED } else { hot::record_few(Head::named(op::BEGIN, name), [], true) }
    }
    hot::try_begin(Head::named(op::BEGIN, name), &[]).unwrap_or_else(|| slowly(name))
}

#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_begin_with_peer(name: u32, communicator: u64, peer: u64, tag: u64) -> u64 {
    const HEAD: Head = Head::extended(kind::BEGIN_WITH_PEER, 4);
    #[cold]
    #[inline(never)]
    extern "C" fn slowly(name: u32, communicator: u64, peer: u64, tag: u64) -> u64 {
        if process::is_paused() { PAUSED } else { hot::record_few(HEAD, [name.into(), communicator, peer, tag], true) }
    }
    hot::try_begin(HEAD, &[name.into(), communicator, peer, tag])
        .unwrap_or_else(|| slowly(name, communicator, peer, tag))
}

#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_end(name: u32) -> u64 {
    hot::record_few(Head::named(op::END, name), [], true)
}

/// Ends a call that has sent or received the message that its begin named.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_end_with(name: u32, kind: u8, bytes: u64) -> u64 {
    #[cold]
    #[inline(never)]
    extern "C" fn slowly(name: u32, kind: u8, bytes: u64) -> u64 {
        hot::record_few(Head::extended(kind, 1), [bytes], false);
        kymo_probe_end(name)
    }
    hot::try_end_with(Head::extended(kind, 1), [bytes, 0], Head::named(op::END, name))
        .unwrap_or_else(|| slowly(name, kind, bytes))
}

/// Ends a call that has moved data to or from the memory of a rank of the world.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_end_access(name: u32, out: u64, back: u64, peer: u64) -> u64 {
    const HEAD: Head = Head::extended(kind::MOVED, 4);
    #[cold]
    #[inline(never)]
    extern "C" fn slowly(name: u32, out: u64, back: u64, peer: u64) -> u64 {
        hot::record_few(HEAD, [out, back, WORLD.into(), peer], false);
        kymo_probe_end(name)
    }
    hot::try_end_with(HEAD, [out, back, WORLD.into(), peer, 0], Head::named(op::END, name))
        .unwrap_or_else(|| slowly(name, out, back, peer))
}

/// Begins a poll, or a query that may lie between two. If it finds something, it goes on like any other call.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_begin_poll(name: u32, envelope: Option<&[u64; 3]>, is_query: bool) -> u64 {
    if process::is_paused() {
        return PAUSED;
    }
    thread_local::writer().hold_begin(name, envelope, is_query).unwrap_or_else(|| match envelope {
        Some(&[communicator, peer, tag]) => kymo_probe_begin_with_peer(name, communicator, peer, tag),
        None => kymo_probe_begin(name),
    })
}

/// Ends a query, or a poll that has found nothing.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_end_poll(name: u32, begun_at: u64, is_query: bool) {
    if thread_local::writer().fold(name, begun_at, is_query).is_none() {
        kymo_probe_end(name);
    }
}

/// Adds a detail to the open call, without the cost of reading the clock.
///
/// # Safety
/// As for [`kymo_probe_record`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_probe_detail(head: Head, fields: *const u64, count: usize) {
    // SAFETY: as the caller promises.
    hot::record_always(Event { head, fields: unsafe { from_raw_parts(fields, count) }, timed: false });
}

#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_ticks() -> u64 {
    process::running_session().map_or(0, |session| session.clock.ticks())
}

/// Appends encoded records to the database.
///
/// # Safety
/// `records` and `length` are those of a slice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_probe_define(records: *const u8, length: usize) {
    // SAFETY: as the caller promises.
    let records = unsafe { from_raw_parts(records, length) };
    guest::visit(|guest| process::session(guest).map(|session| session.define_for_timeline(guest, records)));
}

/// Starts the flusher before it is needed. The calling thread must have recorded, so that its end stops the flusher.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_start_flusher() {
    guest::visit(|guest| process::started_session().map(|session| session.flusher.ensure(guest, session)));
}

/// The process is about to end without running exit handlers.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_exit() {
    hooks::on_exit();
}

/// The process is about to `exec`, or has just failed to.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_exec(leaving: bool) {
    thread_local::writer().release_polls();
    sampler::collect_now();
    guest::visit(|guest| process::started_session().map(|session| session.mark_leaving(guest, leaving)));
}

/// This thread is about to lend its memory to a child. The slow path tells the two apart.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_vfork() {
    thread_local::writer().lease.revoke();
    thread_local::writer().cold.may_be_lent.set(true);
}
