//! The recorder's life in a process: load, first event, fork and exit.

use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use kymo_format::record::ClockPair;
use once_cell::race::OnceBox;
use rustix::thread::futex;

use crate::boundary::clock::{self, Clock};
use crate::boundary::fork::{self, UNFORKED};
use crate::boundary::guest::{self, Guest};
use crate::boundary::thread_local;
pub use crate::pause::is_paused;
use crate::session::Session;
use crate::trouble::{self, FileIdentity};
use crate::{inside, pause, setup, sieve, writer};

// Why a process has no session.
const SWITCHED_OFF: u32 = 1;
const FAILED: u32 = 2;

/// How things stood when the recorder was loaded. Forked children inherit it.
pub struct Origin {
    pub pair: ClockPair,
    pub pid: u32,
    pub working_directory: PathBuf,
    pub stderr: Option<FileIdentity>,
}

static ORIGIN: OnceBox<Origin> = OnceBox::new();
/// Unlike the gate, it carries over into a forked child.
static LAST_TICKET: AtomicU64 = AtomicU64::new(1);

pub fn origin(_: &Guest) -> &'static Origin {
    ORIGIN.get_or_init(|| {
        let pid = std::process::id();
        UNFORKED.pid.store(pid, Relaxed);
        fork::clear_in_children();
        Box::new(Origin {
            pair: Clock::CycleCounter.pair(),
            pid,
            working_directory: std::env::current_dir().unwrap_or_default(),
            stderr: FileIdentity::of(rustix::stdio::stderr()),
        })
    })
}

#[inline]
pub fn now() -> u64 {
    let origin = ORIGIN.get().or_else(|| guest::visit(origin));
    origin.map_or(0, |origin| clock::monotonic_ns().saturating_sub(origin.pair.monotonic_ns))
}

/// Runs `work` under the lock that orders interning, the session's start and changes of the gate.
///
/// It is not a `Mutex` because it must read as free in the cleared memory of a forked child.
pub fn locked<T>(_: &Guest, work: impl FnOnce() -> T) -> T {
    const HELD: u32 = 1;
    const AWAITED: u32 = 2;
    struct Unlock;
    impl Drop for Unlock {
        fn drop(&mut self) {
            thread_local::writer().cold.holds_process_lock.set(false);
            if UNFORKED.lock.swap(0, Release) == AWAITED {
                let _ = futex::wake(&UNFORKED.lock, futex::Flags::PRIVATE, 1);
            }
        }
    }
    if UNFORKED.lock.compare_exchange(0, HELD, Acquire, Relaxed).is_err() {
        while UNFORKED.lock.swap(AWAITED, Acquire) != 0 {
            let _ = futex::wait(&UNFORKED.lock, futex::Flags::PRIVATE, AWAITED, None);
        }
    }
    let _unlock = Unlock;
    thread_local::writer().cold.holds_process_lock.set(true);
    work()
}

pub fn is_locked_by_this_thread() -> bool {
    thread_local::writer().cold.holds_process_lock.get()
}

/// Whether this is a child of `vfork`, which runs in its parent's memory and must leave that alone.
pub fn is_borrowing() -> bool {
    let pid = std::process::id();
    UNFORKED.pid.compare_exchange(0, pid, Relaxed, Relaxed).is_err_and(|owner| owner != pid)
}

/// The session of this memory, at no cost.
#[inline]
pub fn running_session() -> Option<&'static Session> {
    UNFORKED.session.get()
}

/// The session of this process, if it has one.
pub fn started_session() -> Option<&'static Session> {
    running_session().filter(|_| !is_borrowing())
}

/// The session of this process, which is started if need be.
pub fn session(guest: &Guest) -> Option<&'static Session> {
    let origin = origin(guest);
    if is_borrowing() {
        return None;
    }
    running_session().or_else(|| {
        locked(guest, || {
            if running_session().is_none() && UNFORKED.disabled.load(Relaxed) == 0 {
                match setup::start(guest, origin) {
                    Ok(Some(session)) => drop(UNFORKED.session.set(session)),
                    Ok(None) if setup::launch_has_failed() => UNFORKED.disabled.store(FAILED, Relaxed),
                    Ok(None) => UNFORKED.disabled.store(SWITCHED_OFF, Relaxed),
                    Err(cause) => {
                        trouble::say_once(guest, format_args!("{cause}; the program goes on unrecorded"));
                        UNFORKED.disabled.store(FAILED, Relaxed);
                    }
                }
                renew_ticket();
            }
            running_session()
        })
    })
}

/// The same for an event's slow path, at no cost once that is settled.
pub fn session_for_event() -> Option<&'static Session> {
    let may_start = || !guest::is_visiting() && UNFORKED.disabled.load(Relaxed) == 0;
    running_session().or_else(|| may_start().then(|| guest::visit(session))??)
}

/// The same for a probe, which gets none for the recorder's own calls and in a child of `vfork`.
#[inline(always)]
#[cfg_attr(not(feature = "shared"), allow(dead_code, reason = "there is no probe"))]
pub fn session_for_probe() -> Option<&'static Session> {
    let cold = &thread_local::writer().cold;
    if cold.may_be_lent.get() {
        cold.may_be_lent.set(is_borrowing());
    }
    if cold.visiting.get() || cold.may_be_lent.get() { None } else { running_session().or_else(session_for_event) }
}

pub fn is_disabled() -> bool {
    UNFORKED.disabled.load(Relaxed) != 0
}

/// Sends every thread down the slow path, where it learns what has changed.
pub fn renew_ticket() {
    UNFORKED.ticket.fetch_max(LAST_TICKET.fetch_add(4, SeqCst) + 4, SeqCst);
    update_gate();
}

pub fn update_gate() {
    let wanted = || match pause::is_by_program() || UNFORKED.disabled.load(SeqCst) != 0 {
        true => -1,
        // No thread holds this key.
        false if running_session().is_some_and(sieve::is_needed) => 0,
        false => UNFORKED.ticket.load(SeqCst) as i64,
    };
    // Whoever stores last also checks last, so no stale value stays.
    loop {
        let gate = wanted();
        UNFORKED.gate.store(gate, SeqCst);
        if gate == wanted() {
            return;
        }
    }
}

/// Returns whether all that was recorded is durable.
pub fn flush() -> bool {
    let flush = |guest: &Guest| started_session().map(|session| session.flush(guest));
    guest::visit(flush).is_some_and(|flushed| flushed.unwrap_or(UNFORKED.disabled.load(Relaxed) != FAILED))
}

pub fn finish(guest: &Guest) {
    if let Some(session) = started_session() {
        writer::abandon_record(session);
    }
    inside::sampler::finish(guest);
    if let Some(session) = started_session() {
        session.close(guest);
    }
}
