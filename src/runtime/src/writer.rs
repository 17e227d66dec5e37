//! The slow path of an event: all that happens to a thread now and then, from its first event to its end.

mod polls;

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::compiler_fence;

use kymo_format::event::{Head, kind};
use kymo_format::record::{ClockPair, Record, Thread};
use kymo_format::ring::Ring;
use kymo_measurement::settings::OnFull;

use crate::boundary::fork::UNFORKED;
use crate::boundary::guest::{self, Guest};
use crate::boundary::hooks;
use crate::boundary::last_error::LastError;
use crate::boundary::thread_local::{stack_address, writer};
use crate::hot::{self, Event, NO_KEY, Writer};
use crate::inside::{gauges, sampler};
use crate::process;
use crate::rings::{Resume, Slot};
use crate::session::Session;

/// The most that the slow path writes in front of an event: a clock reading, a loss and a wait.
const PRELUDE_WORDS: u64 = 4 + 4 + 2;
/// The kernel puts a larger frame than this between interrupted code and its signal handler.
pub const SIGNAL_FRAME_BYTES: u64 = 1024;

/// The part of a [`Writer`] that the hot path never reads. It starts as zeros.
pub struct Cold {
    /// See [`guest::is_visiting`].
    pub visiting: Cell<bool>,
    /// This thread is in [`process::locked`].
    pub holds_process_lock: Cell<bool>,
    /// This thread has called `vfork`, and has not been found to be the parent since.
    pub may_be_lent: Cell<bool>,
    pub last_error: LastError,
    polls: polls::Polls,
    /// The session that the rest belongs to. A forked child inherits the state of its parent's.
    session: Cell<Option<&'static Session>>,
    resume: Cell<Resume>,
    born_ns: Cell<u64>,
    /// The thread's destructor has run. Other destructors may still record.
    ended: Cell<bool>,
    /// When the present wait for room began, or 0.
    waiting_since: Cell<u64>,
    /// Events are being dropped, and what that does to the nesting so far.
    dropping: Cell<bool>,
    in_drop: Cell<bool>,
    lost_ends: Cell<u64>,
    lost_begins: Cell<u64>,
}

/// Returns the event's ticks, or 0 if it was not recorded.
#[inline(always)]
pub fn record_slowly(event: Event<'_>) -> u64 {
    // Taken outside the large frame below, which could pass for a signal's.
    record_slowly_at(event, stack_address())
}

#[inline(never)]
fn record_slowly_at(event: Event<'_>, stack: u64) -> u64 {
    let writer = writer();
    // An event that the recorder itself has caused is not the program's, and would ask for a lock that is held.
    if guest::is_visiting() {
        return 0;
    }
    if writer.holds_polls() {
        writer.release_polls();
        return hot::record_always(event);
    }
    // Each new attempt lets pending signals in, so that a stuck disk does not make the program deaf to them.
    while !writer.try_lose(event) {
        let attempt = |guest: &Guest| match process::session(guest) {
            Some(session) => writer.attempt(guest, session, event, stack),
            None => Some(0),
        };
        if let Some(ticks) = guest::visit(attempt).unwrap_or(Some(0)) {
            return ticks;
        }
    }
    0
}

/// Counts an event that is refused, and leaves a gap of its shape, so that other regions still nest.
pub fn lose(head: Head, name: u32) {
    let is_excluded = || process::session_for_event().is_some_and(|session| session.chosen.exclusions.cover(name));
    if !process::is_paused() && !is_excluded() {
        // The first field, the thread's total, is filled in by `write_event`. The last says that no message is lost.
        let fields = [0, head.is_end().into(), head.is_begin().into(), 1];
        record_slowly(Event { head: Head::extended(kind::LOST, 4), fields: &fields, timed: true });
    }
}

/// What the trace lacks without an event: how many of the program's events, how many ends and how many begins.
fn weight(event: Event<'_>) -> [u64; 3] {
    match (event.head.kind(), event.fields) {
        (Some(kind::LOST), &[_, ends, begins, 1]) => [1, ends, begins],
        _ => [event.head.is_counted(), event.head.is_end(), event.head.is_begin()].map(u64::from),
    }
}

/// Closes the calling thread's part of the trace and frees its ring for another.
pub fn end_thread(guest: &Guest) {
    let writer = writer();
    let Some(session) = process::started_session().filter(|session| writer.belongs_to(session)) else { return };
    writer.release_polls();
    // A later destructor that records has this called again.
    if writer.cold.ended.replace(true) {
        return;
    }
    writer.key.set(NO_KEY);
    let end = Event { head: Head::extended(kind::THREAD_END, 0), fields: &[], timed: true };
    while writer.attempt(guest, session, end, 0).is_none() {}
    session.affinities.end_thread(guest, session, writer.cold.resume.get().thread);
    session.flusher.thread_ended(guest);
}

/// Publishes what signal handlers wrote aside, for a thread that will not return to a record that they interrupted.
pub fn abandon_record(session: &Session) {
    let writer = writer();
    if let Some(slot) = writer.slot.get().filter(|_| writer.belongs_to(session)) {
        writer.release_polls();
        slot.ring.join_aside();
        writer.key.set(NO_KEY);
    }
}

fn write_clock(ring: Ring<'_>, position: u64, pair: ClockPair) -> u64 {
    ring.write(position, Head::extended(kind::CLOCK, 3).word(0), &[pair.ticks, pair.monotonic_ns, pair.wall_ns])
}

fn write_event(ring: Ring<'_>, position: u64, offset: u32, event: Event<'_>) -> u64 {
    let first = event.head.word(offset);
    match (event.head.kind(), event.fields) {
        (Some(kind::LOST), &[_, ends, begins, 1]) => {
            ring.write(position, first, &[ring.lost().fetch_add(1, Relaxed) + 1, ends, begins, 1])
        }
        _ => ring.write(position, first, event.fields),
    }
}

impl Writer {
    fn belongs_to(&self, session: &Session) -> bool {
        self.cold.session.get().is_some_and(|own| ptr::eq(own, session))
    }

    /// 0 until the thread has recorded.
    pub fn thread_id(&self) -> u32 {
        process::running_session()
            .filter(|session| self.belongs_to(session))
            .map_or(0, |_| self.cold.resume.get().thread)
    }

    /// Counts an event that can't be recorded, without the system calls of a full attempt.
    fn try_lose(&self, event: Event<'_>) -> bool {
        let Some(session) = process::running_session() else { return UNFORKED.disabled.load(Relaxed) != 0 };
        let slot = self.slot.get().filter(|_| self.belongs_to(session));
        let [events, ends, begins] = weight(event);
        if session.has_failed() {
            session.report_failure();
            let counter = slot.filter(|slot| slot.durable).map_or(session.rings.status.lost(), |slot| slot.ring.lost());
            counter.fetch_add(events, Relaxed);
            return true;
        }
        let Some(Slot { ring, .. }) = slot.filter(|_| self.cold.dropping.get()) else { return false };
        let cold = &self.cold;
        // A signal handler that arrives in here must not close the gap that this event is being counted into.
        let interrupted = cold.in_drop.replace(true);
        compiler_fence(SeqCst);
        let crowded = ring.room_until() - ring.head() < ring.capacity() / 4;
        let lose = cold.dropping.get() && (interrupted || crowded);
        if lose {
            ring.lost().fetch_add(events, Relaxed);
            match cold.lost_begins.get() {
                0 if ends > 0 => cold.lost_ends.update(|lost| lost + ends),
                open => cold.lost_begins.set(open + begins - ends),
            }
        }
        compiler_fence(SeqCst);
        cold.in_drop.set(interrupted);
        lose
    }

    /// `None` asks for another attempt.
    fn attempt(&self, guest: &Guest, session: &'static Session, event: Event<'_>, stack: u64) -> Option<u64> {
        if !self.belongs_to(session) {
            self.join(guest, session);
        }
        let Some(slot) = self.slot.get().or_else(|| session.rings.acquire(guest, session, self.cold.resume.get()))
        else {
            return (event.head.kind() == Some(kind::THREAD_END)).then_some(0);
        };
        self.slot.set(Some(slot));
        if self.is_interrupted(guest, stack) {
            return Some(self.write_aside(guest, session, slot, event));
        }
        self.key.set(NO_KEY);
        self.lease.revoke();
        slot.ring.join_aside();
        // Read before the checks below, so that a failure or an exit during them leaves this thread a stale key.
        let ticket = UNFORKED.ticket.load(SeqCst);
        if session.has_failed() || !self.make_room(guest, session, slot, event) {
            return (session.has_failed() && event.head.kind() == Some(kind::THREAD_END)).then_some(0);
        }
        if self.cold.ended.get() || session.is_closed() {
            return Some(self.write_through(guest, session, slot, event));
        }
        self.call_flusher(guest, session, slot);
        let (pair, ticks) = self.write(session, slot.ring, event);
        self.clock_ticks.set(pair.ticks);
        // A killed process's last times are extrapolated from its clock readings, so young ones read more often.
        let age = pair.ticks.saturating_sub(session.origin.ticks);
        self.lease.grant(slot.ring, age.saturating_mul(4).clamp(1 << 16, 1 << 31));
        self.key.set(hot::key(ticket, session));
        Some(ticks)
    }

    /// Makes this thread one of the session's.
    fn join(&self, guest: &Guest, session: &'static Session) {
        let id = session.new_thread_id();
        let cold = &self.cold;
        // The key stays: a signal handler that has forked must still find that it interrupted a record.
        self.slot.set(None);
        cold.session.set(Some(session));
        cold.resume.set(Resume { thread: id, ..Resume::default() });
        cold.born_ns.set(process::now());
        [&cold.ended, &cold.dropping, &cold.in_drop].iter().for_each(|flag| flag.set(false));
        [&cold.waiting_since, &cold.lost_ends, &cold.lost_begins].iter().for_each(|count| count.set(0));
        let tid = rustix::thread::gettid();
        let mut records = Record::Thread(Thread { id, tid: tid.as_raw_pid() as u32 }).to_bytes();
        session.affinities.watch(guest, id, tid, &mut records);
        session.define_for_timeline(guest, &records);
        sampler::note_thread_id(id);
        session.flusher.thread_started(guest);
        hooks::watch_thread();
    }

    /// Whether this is a signal handler that interrupted a record, rather than code that `longjmp`ed out of one.
    fn is_interrupted(&self, guest: &Guest, stack: u64) -> bool {
        let busy_at = self.key.get();
        busy_at.is_multiple_of(8) && (stack + SIGNAL_FRAME_BYTES < busy_at || guest.is_on_signal_stack())
    }

    fn write_aside(&self, guest: &Guest, session: &Session, slot: &Slot, event: Event<'_>) -> u64 {
        let ring = slot.ring;
        self.lease.revoke();
        let start = ring.aside_head();
        let fits = || start + PRELUDE_WORDS + (event.fields.len() as u64) < ring.room_until();
        if !fits() {
            session.drain_inline(guest, slot);
        }
        if !fits() {
            ring.lost().fetch_add(weight(event)[0], Relaxed);
            return 0;
        }
        let pair = session.clock.pair();
        ring.publish_aside(write_event(ring, write_clock(ring, start, pair), 0, event));
        pair.ticks
    }

    /// Returns whether the event fits now.
    fn make_room(&self, guest: &Guest, session: &'static Session, slot: &Slot, event: Event<'_>) -> bool {
        let fits = || slot.ring.head() + PRELUDE_WORDS + (event.fields.len() as u64) < slot.ring.room_until();
        if fits() {
            return true;
        }
        let has_flusher = !self.cold.ended.get() && !session.is_closed() && session.flusher.ensure(guest, session);
        if has_flusher && session.on_full == OnFull::Drop {
            session.flusher.wake();
            self.cold.dropping.set(true);
            return false;
        }
        if self.cold.waiting_since.get() == 0 {
            self.cold.waiting_since.set(session.clock.ticks());
        }
        match has_flusher {
            true => session.flusher.wait_until(|| fits() || session.has_failed()),
            false => session.drain_inline(guest, slot),
        }
        fits()
    }

    /// A second thread changes a process, so the flusher starts only when it has work that can't wait for the exit.
    fn call_flusher(&self, guest: &Guest, session: &'static Session, slot: &Slot) {
        let filling = slot.ring.head() - slot.ring.mark().position >= slot.ring.capacity() / 4;
        let old = process::now() - self.cold.born_ns.get() >= session.chosen.settings.flush_interval.as_nanos() as u64;
        let out_of_sight = !slot.durable || !session.rings.are_in_trace;
        if filling || old || out_of_sight || gauges::are_wanted(&session.chosen.settings) {
            session.flusher.ensure(guest, session);
        }
        if filling {
            session.flusher.wake();
        }
    }

    /// Writes a clock reading, what has happened to the thread since its last event, and the event.
    fn write(&self, session: &Session, ring: Ring<'_>, event: Event<'_>) -> (ClockPair, u64) {
        let cold = &self.cold;
        let pair = session.clock.pair();
        let mut position = write_clock(ring, ring.head(), pair);
        if cold.dropping.take() {
            let fields = [ring.lost().load(Relaxed), cold.lost_ends.take(), cold.lost_begins.take()];
            position = ring.write(position, Head::extended(kind::LOST, 3).word(0), &fields);
        }
        if let since @ 1.. = cold.waiting_since.take() {
            position =
                ring.write(position, Head::extended(kind::STALL, 1).word(0), &[pair.ticks.saturating_sub(since)]);
        }
        let offset = u32::try_from(session.clock.ticks().saturating_sub(pair.ticks)).unwrap_or(u32::MAX);
        ring.publish(write_event(ring, position, offset, event));
        (pair, pair.ticks + u64::from(offset))
    }

    /// Once the thread or the process has ended, nobody is left to come for an event: it goes straight to the file.
    fn write_through(&self, guest: &Guest, session: &Session, slot: &'static Slot, event: Event<'_>) -> u64 {
        let (_, ticks) = self.write(session, slot.ring, event);
        session.drain_inline(guest, slot);
        session.store_loss(guest, slot);
        if session.is_closed() {
            session.save_totals();
        }
        // After a failure the ring keeps the only copy of its events.
        if self.cold.ended.get() && !session.has_failed() {
            self.slot.set(None);
            self.cold.resume.set(session.rings.release(guest, slot));
        }
        ticks
    }
}
