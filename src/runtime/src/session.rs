//! The recording of one process, from its first event to its end.
//!
//! Every lock in here is taken with signals blocked, and a forked child starts a session of its own.

use std::os::fd::RawFd;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, MutexGuard, PoisonError};

use kymo_format::record::{ClockPair, Loss, Record};
use kymo_format::samples::Samples;
use kymo_measurement::settings::OnFull;
use once_cell::race::OnceBox;
use rustix::io::Errno;

use crate::affinity::Affinities;
use crate::boundary::clock::Clock;
use crate::boundary::guest::{self, Guest};
use crate::budget::Budget;
use crate::chosen::Chosen;
use crate::database::{Database, Descriptor};
use crate::drain::Drain;
use crate::flusher::Flusher;
use crate::inside::{self, Inside, sampler};
use crate::rings::{Rings, Slot};
use crate::{process, trouble};

/// A panic under a lock is no reason for another.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Session {
    pub clock: Clock,
    pub origin: ClockPair,
    pub chosen: &'static Chosen,
    pub on_full: OnFull,
    pub database: Database,
    pub rings: Rings,
    pub budget: Option<Budget>,
    pub flusher: Flusher,
    pub affinities: Affinities,
    /// What the program's own threads write with.
    pub inline: Mutex<Drain>,
    pub progress: Progress,
    pub inside: Inside,
    /// Whether readings go with each begin and end.
    pub is_metered: bool,
}

#[derive(Default)]
pub struct Progress {
    last_thread_id: AtomicU32,
    closed: AtomicBool,
    name_is_durable: AtomicBool,
    /// Trouble that did not stop the recording. It waits for the exit, in case worse needs the one line on stderr.
    warning: OnceBox<String>,
    told: Mutex<Vec<String>>,
}

impl Session {
    #[cfg(feature = "shared")]
    pub fn measurement(&self) -> &'static kymo_format::measurement::Measurement {
        &self.chosen.stored
    }

    pub fn new_thread_id(&self) -> u32 {
        self.progress.last_thread_id.fetch_add(1, Relaxed) + 1
    }

    pub fn is_closed(&self) -> bool {
        self.progress.closed.load(SeqCst)
    }

    pub fn has_failed(&self) -> bool {
        self.rings.status.failure().load(SeqCst) != 0
    }

    pub fn is_over_budget(&self) -> bool {
        self.rings.status.over_budget().load(Relaxed) != 0
    }

    /// At the rate of the clock so far.
    pub fn ticks_in(&self, ns: u64) -> u64 {
        let (origin, now) = (self.origin, self.clock.pair());
        let (ticks, passed) = (now.ticks.saturating_sub(origin.ticks), now.monotonic_ns - origin.monotonic_ns);
        (u128::from(ns) * u128::from(ticks) / u128::from(passed.max(1))).try_into().unwrap_or(u64::MAX)
    }

    /// Stores a note, unless it has been stored before. Returns whether it is new.
    pub fn note_once(&self, guest: &Guest, sentence: &str) -> bool {
        let mut told = lock(&self.progress.told);
        if told.iter().any(|old| old == sentence) {
            return false;
        }
        told.push(sentence.into());
        drop(told);
        self.define(guest, &Record::note(sentence).to_bytes());
        true
    }

    pub fn descriptor_number(&self) -> Option<RawFd> {
        lock(&self.inline).descriptor.number()
    }

    /// Stops recording. From now on events are only counted, in the ring file, whose blocks are already reserved.
    pub fn fail(&self, cause: Errno) {
        if self.rings.status.failure().compare_exchange(0, cause.raw_os_error() as u64, SeqCst, SeqCst).is_ok() {
            process::renew_ticket();
            self.flusher.announce_room();
        }
    }

    /// For the program's threads, as the flusher has no stderr.
    pub fn report_failure(&self) {
        if self.has_failed() && !trouble::was_said() {
            guest::visit(|guest| {
                let cause = Errno::from_raw_os_error(self.rings.status.failure().load(SeqCst) as i32);
                let path = self.database.path.display();
                trouble::say_once(guest, format_args!("can't write {path}: {cause}; the program goes on unrecorded"));
            });
        }
    }

    pub fn note_private_ring(&self, guest: &Guest, cause: Errno) {
        let path = self.rings.path.display();
        let text = format!("can't keep rings in {path}: {cause}; a kill would lose the events since the last flush");
        if !self.is_closed() && self.progress.warning.set(Box::new(text.clone())).is_ok() {
            self.define(guest, &Record::note(text).to_bytes());
        }
    }

    /// Returns whether the records were written.
    pub fn append(&self, descriptor: &mut Descriptor, records: &[u8]) -> bool {
        !self.has_failed() && self.database.append(descriptor, records).map_err(|cause| self.fail(cause)).is_ok()
    }

    /// Writes records at once, so that they outlive the process and precede the events that refer to them.
    pub fn define(&self, _: &Guest, records: &[u8]) {
        self.append(&mut lock(&self.inline).descriptor, records);
    }

    /// The same, but without a timeline it leaves out those that are of no use then.
    pub fn define_for_timeline(&self, guest: &Guest, records: &[u8]) {
        let Some(budget) = &self.budget else { return self.define(guest, records) };
        if !self.is_over_budget() && !budget.has_room(self, records.len() as u64) {
            // The timeline stops at the first chunk that does not fit.
            self.drain_all(guest);
        }
        if let kept @ [_, ..] = &budget.define(self, records)[..] {
            self.define(guest, kept);
        }
    }

    /// The same for records that only a timeline has a use for.
    pub fn define_if_room(&self, guest: &Guest, records: &[u8]) {
        if self.budget.as_ref().is_none_or(|budget| budget.has_room(self, records.len() as u64)) {
            self.define(guest, records);
        }
    }

    pub fn store_samples(&self, guest: &Guest, samples: Samples) {
        let record = Record::Samples(samples);
        let bytes = record.to_bytes();
        if self.budget.as_ref().is_none_or(|budget| !budget.take_samples(self, &record, &bytes)) {
            self.define(guest, &bytes);
        }
    }

    /// A profile can put samples into their regions only if it gets them before the events around them.
    pub fn before_draining(&self, guest: &Guest) {
        if self.budget.is_some() {
            sampler::collect(guest);
        }
    }

    /// Keeps samples from piling up in a profile while their threads record no events.
    pub fn place_samples(&self, guest: &Guest, before_ns: u64) {
        if let Some(budget) = &self.budget {
            self.drain_all(guest);
            budget.place_samples(before_ns);
        }
    }

    pub fn drain_inline(&self, guest: &Guest, slot: &Slot) {
        self.before_draining(guest);
        lock(&self.inline).empty(self, slot);
    }

    pub fn store_loss(&self, guest: &Guest, slot: &Slot) {
        let loss = {
            let _consumer = lock(&slot.consumer);
            Loss { thread: slot.ring.mark().thread, total: slot.ring.lost().load(Relaxed) }
        };
        if loss.total > 0 {
            self.define(guest, &Record::Loss(loss).to_bytes());
        }
    }

    fn drain_all(&self, guest: &Guest) {
        for slot in self.rings.all() {
            self.drain_inline(guest, slot);
            self.store_loss(guest, slot);
        }
    }

    fn sync(&self) {
        let synced = self.database.sync(&mut lock(&self.inline).descriptor);
        synced.unwrap_or_else(|cause| self.fail(cause));
    }

    /// Returns whether all that was published before the call is durable.
    pub fn flush(&self, guest: &Guest) -> bool {
        sampler::collect(guest);
        self.drain_all(guest);
        self.budget.iter().for_each(|budget| budget.save(self, true));
        self.sync();
        if !self.progress.name_is_durable.load(SeqCst) || self.is_over_budget() {
            self.database.sync_name();
            self.progress.name_is_durable.store(true, SeqCst);
        }
        self.report_failure();
        !self.has_failed()
    }

    pub fn save_totals(&self) {
        self.budget.iter().for_each(|budget| budget.save(self, false));
    }

    /// An `exec` may fail and return, so all stays in place. The mark in the ring file makes it a clean end.
    #[cfg(feature = "shared")]
    pub fn mark_leaving(&self, guest: &Guest, leaving: bool) {
        if leaving {
            inside::leave(guest, self, false);
            self.drain_all(guest);
            self.save_totals();
        }
        self.rings.status.set_end(leaving.then(|| self.clock.pair()));
    }

    /// Ends the recording cleanly. Events that come later are written one by one.
    pub fn close(&self, guest: &Guest) {
        if self.progress.closed.swap(true, SeqCst) {
            return;
        }
        process::renew_ticket();
        inside::leave(guest, self, true);
        self.drain_all(guest);
        self.affinities.refresh(guest, self, true);
        let totals = self.budget.as_ref().and_then(|budget| budget.last_totals(self));
        let omitted = totals.as_ref().map(|totals| totals.omitted);
        let mut last = totals.map(|totals| Record::Totals(totals).to_bytes()).unwrap_or_default();
        let end = self.clock.pair();
        Record::End(end).encode(&mut last);
        self.define(guest, &last);
        if !self.rings.are_in_trace {
            // A network file system may report a full disk only now.
            self.sync();
        }
        self.rings.status.set_end(Some(end));
        if !self.has_failed() && !self.rings.all().any(|slot| slot.ring.has_aside()) {
            self.rings.remove_file();
            self.budget.iter().zip(omitted).for_each(|(budget, omitted)| budget.remove_file(self, omitted));
        }
        self.report_failure();
        if let Some(warning) = self.progress.warning.get() {
            trouble::say_once(guest, format_args!("{warning}"));
        }
    }
}
