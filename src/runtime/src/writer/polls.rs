//! Folds a thread's run of fruitless polls into one region for each function, with their count and their time.
//!
//! The first poll's begin is written at once, so that a rank that never stops polling shows it. Its end, and the polls
//! after it, are held back. Meanwhile the thread's key is [`HOLDING`], so any other event first has them written: the
//! regions back to back from the run's start, and after them the time that the program worked in between.

#![cfg_attr(not(feature = "shared"), allow(dead_code, reason = "only probes poll"))]

use std::cell::RefCell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::compiler_fence;

use kymo_format::event::{Head, kind, op};
use kymo_format::ring::{MAX_INTERRUPTIBLE_WORDS, Ring};

use crate::boundary::fork::UNFORKED;
use crate::boundary::guest;
use crate::boundary::thread_local::stack_address;
use crate::hot::{self, Event, Writer};
use crate::process;
use crate::session::Session;

/// It is even, like the key that asks for the slow path, and no stack address.
const HOLDING: u64 = 6;

// In ticks, of which a microsecond has one to a few thousand.
/// A shorter gap between two polls is the loop's own time, and a longer one is work.
const TIGHT: u64 = 1 << 11;
/// A gap or a poll this long keeps its exact place.
const LONG: u64 = 1 << 21;
/// A run is written at this age, which bounds what a kill loses and how far time is moved.
const OLD: u64 = 1 << 26;
/// With the three above, this keeps a run within the 32 bits that a ring has for the ticks since its clock reading.
const LATEST_START: u64 = 1 << 31;

/// The writer must stay small: see [`crate::boundary::last_error`].
const MOST_NAMES: usize = 6;
/// More queries in a row are a loop of their own.
const MOST_QUERIES: u8 = 8;

/// What a run with this many names may write: for each a begin, a count and an end, and then a begin with a peer.
const fn words_for(names: usize) -> u64 {
    4 * names as u64 + 4
}

#[derive(Clone, Copy, Default)]
struct Sum {
    name: u32,
    calls: u32,
    ticks: u32,
}

/// The begin of a call in progress, which is written only if the call is not folded.
#[derive(Clone, Copy, Default)]
struct Begin {
    /// 0 for none.
    ticks: u64,
    /// Its name, and its envelope if it has a peer.
    fields: [u32; 4],
    has_peer: bool,
}

#[derive(Clone, Copy, Default)]
struct Run {
    /// The writer's own.
    key: u64,
    start: u64,
    last_end: u64,
    held: Begin,
    sums: [Sum; MOST_NAMES],
    /// 0 while there is no run.
    names: u8,
    queries: u8,
}

/// Zeros are valid.
pub struct Polls(RefCell<Run>);

impl Run {
    /// Where a name's sum is or can go.
    #[inline(always)]
    fn place_of(&self, name: u32) -> Option<usize> {
        self.sums.iter().position(|sum| sum.name == name || sum.name == 0)
    }

    #[inline(always)]
    fn add(&mut self, name: u32, begun_at: u64, now: u64) -> Option<()> {
        let place = self.place_of(name).filter(|_| now.wrapping_sub(begun_at) < LONG)?;
        let since = if begun_at.wrapping_sub(self.last_end) < TIGHT { self.last_end } else { begun_at };
        let sum = &mut self.sums[place];
        *sum = Sum { name, calls: sum.calls + 1, ticks: sum.ticks + (now - since) as u32 };
        (self.names, self.last_end, self.held.ticks) = (self.names.max(place as u8 + 1), now, 0);
        Some(())
    }

    /// Gives each event that is held back, with its ticks.
    fn replay(&self, mut write: impl FnMut(Event<'_>, u64)) {
        let mut write = |head, fields: &[u64], ticks| write(Event { head, fields, timed: true }, ticks);
        let mut ticks = self.start;
        for (place, sum) in self.sums[..self.names.into()].iter().enumerate() {
            if place > 0 {
                write(Head::named(op::BEGIN, sum.name), &[], ticks);
            }
            if sum.calls > 1 {
                write(Head::extended(kind::REPEATED, 1), &[sum.calls.into()], ticks);
            }
            ticks += u64::from(sum.ticks);
            write(Head::named(op::END, sum.name), &[], ticks);
        }
        match self.held {
            Begin { ticks: 0, .. } => {}
            Begin { ticks, fields, has_peer: true } => {
                write(Head::extended(kind::BEGIN_WITH_PEER, 4), &fields.map(u64::from), ticks);
            }
            Begin { ticks, fields: [name, ..], .. } => write(Head::named(op::BEGIN, name), &[], ticks),
        }
    }
}

#[inline(always)]
fn open_key(session: &Session) -> u64 {
    hot::key(UNFORKED.ticket.load(Relaxed), session)
}

impl Writer {
    #[inline(always)]
    pub fn holds_polls(&self) -> bool {
        self.key.get() == HOLDING
    }

    /// Runs `work` as the hot path runs a record: a signal handler that comes meanwhile writes aside.
    #[inline(always)]
    fn with_run<T>(&self, work: impl FnOnce(&mut Run) -> Option<T>) -> Option<T> {
        let key = self.key.replace(stack_address());
        compiler_fence(SeqCst);
        let (result, key) = self.cold.polls.0.try_borrow_mut().map_or((None, key), |mut run| {
            if key != HOLDING {
                *run = Run { key, ..Run::default() };
            }
            (work(&mut run), if run.names > 0 { HOLDING } else { run.key })
        });
        compiler_fence(SeqCst);
        self.key.set(key);
        result
    }

    /// Holds a begin back if the call can join the run, and then returns its ticks.
    #[inline(always)]
    pub fn hold_begin(&self, name: u32, envelope: Option<&[u64; 3]>, is_query: bool) -> Option<u64> {
        let session = process::running_session().filter(|_| self.holds_polls())?;
        self.with_run(|run| {
            let now = session.clock.ticks();
            run.queries = if is_query { run.queries + 1 } else { 0 };
            let joins = now.wrapping_sub(run.last_end) < if is_query { TIGHT } else { LONG }
                && now.wrapping_sub(run.start) < OLD
                && (run.key, run.held.ticks) == (open_key(session), 0)
                && (run.names > 0 && run.queries <= MOST_QUERIES);
            run.place_of(name).filter(|_| joins)?;
            let [comm, peer, tag] = envelope.map_or([0; 3], |fields| fields.map(|field| field as u32));
            run.held = Begin { ticks: now, fields: [name, comm, peer, tag], has_peer: envelope.is_some() };
            Some(now)
        })
    }

    /// Makes a call that has found nothing part of the run, or the start of one. `None` if it needs an end of its own.
    #[inline(always)]
    pub fn fold(&self, name: u32, begun_at: u64, is_query: bool) -> Option<()> {
        let session = process::running_session()?;
        let ring = self.slot.get()?.ring;
        if self.holds_polls() {
            self.with_run(|run| {
                (run.held.ticks == begun_at).then(|| run.add(name, begun_at, session.clock.ticks()))?
            })?;
        } else if !is_query && begun_at != 0 && self.key.get() == open_key(session) {
            self.with_run(|run| self.start_run(run, ring, name, begun_at, session.clock.ticks()))?;
        } else {
            return None;
        }
        if ring.has_aside() {
            self.release_polls();
        }
        Some(())
    }

    fn start_run(&self, run: &mut Run, ring: Ring<'_>, name: u32, begun_at: u64, now: u64) -> Option<()> {
        let fits = ring.head() + words_for(MOST_NAMES) + 1 < ring.room_until() && !ring.has_aside();
        if !fits || now.wrapping_sub(self.clock_ticks.get()) >= LATEST_START {
            return None;
        }
        (run.start, run.last_end) = (begun_at, begun_at);
        run.add(name, begun_at, now)?;
        // Without a count, it tells a reader that the region's end is held back.
        ring.publish(ring.write(ring.head(), Head::extended(kind::REPEATED, 0).word(0), &[]));
        Some(())
    }

    /// Writes what is held back, and gives the thread its key again.
    #[inline(never)]
    pub fn release_polls(&self) {
        if !self.holds_polls() {
            return;
        }
        let names = self.cold.polls.0.try_borrow().map_or(0, |run| run.names);
        let overtaken = match words_for(names.into()) <= MAX_INTERRUPTIBLE_WORDS {
            true => self.write_run(),
            false => guest::visit(|_| self.write_run()).flatten(),
        };
        // A signal handler's events took its place, so it gets the present time.
        overtaken.inspect(|run| run.replay(|event, _| _ = hot::record_always(event)));
    }

    /// Returns the run if it could not be written.
    fn write_run(&self) -> Option<Run> {
        self.with_run(|place| {
            let run = std::mem::replace(place, Run { key: place.key, ..Run::default() });
            // In a forked child, both the run and the ring are the parent's.
            let session = process::running_session().filter(|_| run.names > 0)?;
            let ring = self.slot.get().filter(|_| self.belongs_to(session))?.ring;
            if ring.has_aside() {
                return Some(run);
            }
            let (mut position, clock_ticks) = (ring.head(), self.clock_ticks.get());
            run.replay(|event, ticks| {
                position =
                    ring.write(position, event.head.word(ticks.saturating_sub(clock_ticks) as u32), event.fields);
            });
            ring.publish(position);
            None
        })
    }
}
