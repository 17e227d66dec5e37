//! The hot path: read the clock, store one record, publish it. Everything else is in [`crate::writer`].

use std::cell::Cell;
use std::hint::cold_path;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::compiler_fence;

use kymo_format::MAX_NAME_ID;
use kymo_format::event::Head;
use kymo_format::ring::MAX_INTERRUPTIBLE_WORDS;

use crate::boundary::clock::Clock;
use crate::boundary::fork::UNFORKED;
use crate::boundary::interface::shared_recorder;
use crate::boundary::lease::Lease;
use crate::boundary::thread_local::{stack_address, writer, writer_with_key};
use crate::rings::Slot;
use crate::session::Session;
use crate::window::Edges;
use crate::writer::Cold;
use crate::{inside, names, process, sieve, window, writer};

#[derive(Clone, Copy)]
pub struct Event<'a> {
    pub head: Head,
    pub fields: &'a [u64],
    /// If not, it takes the time of the event before it.
    pub timed: bool,
}

/// The key of a thread that must take the slow path.
pub const NO_KEY: u64 = 2;

/// One thread's state. Only its thread and that thread's signal handlers touch it.
#[repr(C, align(64))]
pub struct Writer {
    /// If odd, the [`key`] that opens the hot path. Else [`NO_KEY`], or the stack address of the record in progress.
    pub key: Cell<u64>,
    /// The ticks of the ring's last Clock record, from which the lease runs.
    pub clock_ticks: Cell<u64>,
    pub lease: Lease,
    pub slot: Cell<Option<&'static Slot>>,
    pub cold: Cold,
    pub edges: Edges,
    pub inside: inside::OfThread,
}

/// A ticket is 1 modulo 4, or 0 for none. With the fallback clock, with metrics, and after the time window, the key
/// differs, so that the first attempt never succeeds.
#[inline(always)]
pub fn key(ticket: u64, session: &Session) -> u64 {
    if session.clock == Clock::CycleCounter && !session.is_metered && !window::is_over() { ticket } else { ticket | 3 }
}

impl Writer {
    /// For a writer that holds `key`. Returns the event's ticks, or `None` if it needs the slow path.
    #[inline(always)]
    pub fn try_record(&self, key: u64, clock: Clock, event: Event<'_>) -> Option<u64> {
        self.try_with(
            key,
            event.timed.then(|| clock.ticks()),
            #[inline(always)]
            |offset| self.try_store(offset, event),
        )
    }

    /// `store` gets the ticks since the last Clock record.
    #[inline(always)]
    fn try_with(&self, key: u64, ticks: Option<u64>, store: impl FnOnce(u64) -> Option<()>) -> Option<u64> {
        // From here on a signal handler finds the thread busy, and writes aside.
        self.key.set(stack_address());
        compiler_fence(SeqCst);
        let stored = store(ticks.map_or(0, |ticks| ticks.wrapping_sub(self.clock_ticks.get())));
        compiler_fence(SeqCst);
        self.key.set(key);
        stored.map(|()| ticks.unwrap_or(0))
    }

    #[inline(always)]
    fn try_store(&self, offset: u64, event: Event<'_>) -> Option<()> {
        if (event.fields.len() as u64) < MAX_INTERRUPTIBLE_WORDS
            && let Some(()) = self.lease.try_append(offset, event.head.word(offset as u32), event.fields)
        {
            return Some(());
        }
        cold_path();
        None
    }
}

#[inline(always)]
fn try_quickly(ticket: u64, event: Event<'_>) -> Option<u64> {
    writer_with_key(ticket)?.try_record(ticket, Clock::CycleCounter, event)
}

/// Records a begin, an end or an instant.
#[inline(always)]
pub fn record_named(op: u32, name: u32) {
    let gate = UNFORKED.gate.load(Relaxed);
    let event = Event { head: Head::named(op, name), fields: &[], timed: true };
    if gate >= 0 && (name.wrapping_sub(1) >= MAX_NAME_ID || try_quickly(gate as u64, event).is_none()) {
        retry_named(name, op);
    }
}

/// It is `extern "C"` so that it can't unwind, which lets the hot path jump here with no frame of its own.
#[cold]
#[inline(never)]
extern "C" fn retry_named(name: u32, op: u32) {
    match name {
        0 => {}
        1..=MAX_NAME_ID => retry(Event { head: Head::named(op, name), fields: &[], timed: true }),
        _ => _ = names::refuse(),
    }
}

/// [`record`] without the slow path, so that the fields can stay in registers. `None` means that it is needed.
#[inline(always)]
pub fn try_record(head: Head, fields: &[u64]) -> Option<()> {
    let gate = UNFORKED.gate.load(Relaxed);
    if gate < 0 { Some(()) } else { try_quickly(gate as u64, Event { head, fields, timed: true }).map(drop) }
}

/// The same for a probe's begin, whose ticks it gives. `None` also stands for a pause.
#[cfg(feature = "shared")]
#[inline(always)]
pub fn try_begin(head: Head, fields: &[u64]) -> Option<u64> {
    let gate = UNFORKED.gate.load(Relaxed);
    if gate < 0 { None } else { try_quickly(gate as u64, Event { head, fields, timed: true }) }
}

/// A detail and the end that follows it, in one step. The last of `words` is only room for that end.
#[cfg(feature = "shared")]
#[inline(always)]
pub fn try_end_with<const N: usize>(detail: Head, mut words: [u64; N], end: Head) -> Option<u64> {
    let ticket = UNFORKED.ticket.load(Relaxed);
    let writer = writer_with_key(ticket)?;
    writer.try_with(
        ticket,
        Some(Clock::CycleCounter.ticks()),
        #[inline(always)]
        |offset| {
            words[N - 1] = end.word(offset as u32);
            writer.lease.try_append(offset, detail.word(0), &words)
        },
    )
}

/// Records an event, unless recording is paused.
#[inline(always)]
pub fn record(head: Head, fields: &[u64]) {
    if try_record(head, fields).is_none() {
        retry(Event { head, fields, timed: true });
    }
}

#[cold]
#[inline(never)]
fn retry(event: Event<'_>) {
    match shared_recorder() {
        Some(shared) => shared.record(event),
        None if sieve::admits(event) => _ = record_always(event),
        None => {}
    }
}

/// Records an event even during a pause, and returns its ticks.
#[inline(always)]
pub fn record_always(event: Event<'_>) -> u64 {
    try_quickly(UNFORKED.ticket.load(Relaxed), event).unwrap_or_else(|| retry_always(event))
}

/// The same for a few fields, which go to memory only if the slow path needs them there.
#[inline(always)]
pub fn record_few<const N: usize>(head: Head, fields: [u64; N], timed: bool) -> u64 {
    try_quickly(UNFORKED.ticket.load(Relaxed), Event { head, fields: &fields, timed })
        .unwrap_or_else(|| retry_always(Event { head, fields: &std::hint::black_box(fields), timed }))
}

/// The hot path once more, for the fallback clock and for a writer that is not at a fixed offset.
#[cold]
#[inline(never)]
fn retry_always(event: Event<'_>) -> u64 {
    let again = |session: &Session| {
        let key = key(UNFORKED.ticket.load(Relaxed), session);
        Some(writer()).filter(|writer| writer.key.get() == key)?.try_record(key, session.clock, event)
    };
    let Some(session) = process::session_for_event() else { return 0 };
    let record = || {
        again(session).unwrap_or_else(|| {
            window::catch_up(session);
            writer::record_slowly(event)
        })
    };
    let is_metered = session.is_metered && (event.head.is_begin() || event.head.is_end());
    let ticks = if is_metered { inside::metrics::around(session, record) } else { record() };
    window::note(session, event.head);
    ticks
}
