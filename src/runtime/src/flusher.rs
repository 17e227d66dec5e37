//! The background thread that drains the rings, and the ways to wake it and to wait for it.

use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::thread::futex::{self, Flags};

use crate::boundary::clock::monotonic_ns;
use crate::boundary::guest::Guest;
use crate::boundary::threads::{FlusherThread, leave_shared_descriptors};
use crate::database::Descriptor;
use crate::drain::Drain;
use crate::inside::{gauges, sampler};
use crate::session::{Session, lock};

/// How long a waiting thread keeps its signals blocked.
const LONGEST_WAIT: Duration = Duration::from_millis(50);

/// A count that threads can sleep on until it changes.
#[derive(Default)]
struct Bell {
    rings: AtomicU32,
    sleepers: AtomicU32,
}

impl Bell {
    fn ring(&self) {
        self.rings.fetch_add(1, SeqCst);
        if self.sleepers.load(SeqCst) > 0 {
            let _ = futex::wake(&self.rings, Flags::PRIVATE, i32::MAX as u32);
        }
    }

    /// Does `work`, and then sleeps for as long as that says, unless the bell has rung since before it.
    fn sleep_after(&self, work: impl FnOnce() -> Duration) {
        let heard = self.rings.load(SeqCst);
        if let Some(timeout) = Some(work()).filter(|timeout| !timeout.is_zero()) {
            self.sleepers.fetch_add(1, SeqCst);
            let _ = futex::wait(&self.rings, Flags::PRIVATE, heard, timeout.try_into().ok().as_ref());
            self.sleepers.fetch_sub(1, SeqCst);
        }
    }
}

#[derive(Default)]
struct Life {
    thread: Option<FlusherThread>,
    /// The program's threads that have recorded and not yet ended.
    writers: usize,
}

#[derive(Default)]
pub struct Flusher {
    life: Mutex<Life>,
    stopping: AtomicBool,
    work: Bell,
    room: Bell,
}

impl Flusher {
    /// Starts the thread if need be, and returns whether it runs.
    pub fn ensure(&self, guest: &Guest, session: &'static Session) -> bool {
        let mut life = lock(&self.life);
        // Creating a thread allocates, which a signal handler must not. Its events are drained inline instead.
        if life.thread.is_none() && !guest.may_be_in_signal_handler() {
            life.thread = FlusherThread::spawn(guest, session);
        }
        life.thread.is_some()
    }

    pub fn thread_started(&self, _: &Guest) {
        lock(&self.life).writers += 1;
    }

    /// The flusher ends before the last writer does, so that it never keeps the process alive.
    pub fn thread_ended(&self, _: &Guest) {
        let mut life = lock(&self.life);
        life.writers -= 1;
        if life.writers == 0
            && let Some(thread) = life.thread.take()
        {
            self.stopping.store(true, SeqCst);
            self.wake();
            thread.join();
            self.stopping.store(false, SeqCst);
        }
    }

    pub fn wake(&self) {
        self.work.ring();
    }

    pub fn announce_room(&self) {
        self.room.ring();
    }

    /// Sleeps until `done`, but not for longer than [`LONGEST_WAIT`].
    pub fn wait_until(&self, done: impl Fn() -> bool) {
        self.wake();
        let start = Instant::now();
        let left = || if done() { Duration::ZERO } else { LONGEST_WAIT.saturating_sub(start.elapsed()) };
        while !left().is_zero() {
            self.room.sleep_after(left);
        }
    }
}

/// The flusher's thread.
pub fn run(guest: &Guest, session: &Session) {
    let flusher = &session.flusher;
    let _ = rustix::thread::set_name(c"kymo-flusher");
    let own = session.descriptor_number().and_then(leave_shared_descriptors);
    // The number may be the program's by now. A copy of its pipe, socket or lock would keep that open.
    let own = own.filter(|file| session.database.is_open_as(file));
    let mut drain = Drain::new(own.map(Descriptor::adopt).unwrap_or_default());
    if !drain.has_buffers() {
        return session.fail(Errno::NOMEM);
    }
    let interval = session.chosen.settings.flush_interval;
    let gauge_period = if gauges::are_wanted(&session.chosen.settings) { gauges::PERIOD } else { Duration::MAX };
    let (mut last_tick, mut last_reading) = (Instant::now(), None::<Instant>);
    let stopping = || flusher.stopping.load(SeqCst);
    sampler::note_flusher(true);
    while !stopping() {
        flusher.work.sleep_after(|| {
            if last_reading.is_none_or(|last| last.elapsed() >= gauge_period) {
                last_reading = Some(Instant::now());
                gauges::read(guest, session);
            }
            let (tick, began_ns) = (last_tick.elapsed() >= interval, monotonic_ns());
            if tick {
                sampler::collect(guest);
            }
            // Until the timer ends, a ring with little in it is left alone: small chunks are mostly overhead.
            for slot in session.rings.all() {
                if tick || slot.ring.published().saturating_sub(slot.ring.mark().position) >= slot.ring.capacity() / 8 {
                    session.before_draining(guest);
                    drain.empty(session, slot);
                }
            }
            if tick {
                last_tick = Instant::now();
                session.budget.iter().for_each(|budget| budget.place_samples(began_ns));
                session.affinities.refresh(guest, session, false);
                gauges::store(guest, session);
                gauges::summarise_if_due(guest, session);
                drain.note_time(session);
            }
            if stopping() { Duration::ZERO } else { interval.saturating_sub(last_tick.elapsed()).min(gauge_period) }
        });
    }
    sampler::note_flusher(false);
}
