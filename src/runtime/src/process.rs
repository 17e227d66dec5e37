//! The recorder's life in a process: load, first event, pause, fork and exit.

use std::path::PathBuf;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use kymo_format::event::{Head, kind};
use kymo_format::record::ClockPair;
use once_cell::race::OnceBox;
use rustix::thread::futex;

use crate::boundary::clock::{self, Clock};
use crate::boundary::fork::{self, UNFORKED};
use crate::boundary::guest::{self, Guest};
use crate::boundary::thread_local;
use crate::hot::{self, Event};
use crate::session::Session;
use crate::trouble::{self, FileIdentity};
use crate::{setup, writer};

/// How things stood when the recorder was loaded. Forked children inherit it.
pub struct Origin {
    pub pair: ClockPair,
    pub pid: u32,
    pub working_directory: PathBuf,
    pub stderr: Option<FileIdentity>,
}

static ORIGIN: OnceBox<Origin> = OnceBox::new();
/// Unlike the gate, these two carry over into a forked child.
static PAUSED: AtomicBool = AtomicBool::new(false);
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
fn is_borrowing() -> bool {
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
                    Ok(Some(session)) => drop(UNFORKED.session.set(Box::leak(Box::new(session)))),
                    Ok(None) => UNFORKED.disabled.store(1, Relaxed),
                    Err(cause) => {
                        trouble::say_once(guest, format_args!("{cause}; the program goes on unrecorded"));
                        UNFORKED.disabled.store(1, Relaxed);
                    }
                }
                renew_ticket();
            }
            running_session()
        })
    })
}

/// Sends every thread down the slow path, where it learns what has changed.
pub fn renew_ticket() {
    UNFORKED.ticket.fetch_max(LAST_TICKET.fetch_add(4, SeqCst) + 4, SeqCst);
    update_gate();
}

fn update_gate() {
    let wanted = || match PAUSED.load(SeqCst) || UNFORKED.disabled.load(SeqCst) != 0 {
        true => -1,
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

#[inline]
pub fn is_paused() -> bool {
    PAUSED.load(Relaxed)
}

pub fn set_paused(paused: bool) {
    if PAUSED.swap(paused, SeqCst) != paused {
        let head = Head::extended(if paused { kind::PAUSE } else { kind::RESUME }, 0);
        hot::record_always(Event { head, fields: &[], timed: true });
        update_gate();
    }
}

/// Returns whether all that was recorded is durable.
pub fn flush() -> bool {
    let flush = |guest: &Guest| started_session().map(|session| session.flush(guest));
    guest::visit(flush).is_some_and(|flushed| flushed.unwrap_or(UNFORKED.disabled.load(Relaxed) == 0))
}

pub fn finish(guest: &Guest) {
    if let Some(session) = started_session() {
        writer::abandon_record(session);
        session.close(guest);
    }
}
