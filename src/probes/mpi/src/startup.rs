//! The handlers of calls that start MPI, or that start and stop the recording.

use std::ffi::c_int;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::boundary::arguments::Pointer;
use crate::boundary::handles::Session;
use crate::boundary::library::{Library, SUCCESS, World};
use crate::boundary::{keeping_errno, recorder};
use crate::call::Call;
use crate::{communicators, variables};

static IS_ALONE: AtomicBool = AtomicBool::new(false);

/// Whether it is certain that no other thread enters MPI while this one is in it.
#[inline(always)]
pub fn is_alone() -> bool {
    IS_ALONE.load(Relaxed)
}

/// Those that are open. Never held across an MPI call.
fn sessions() -> MutexGuard<'static, Vec<Session>> {
    static SESSIONS: Mutex<Vec<Session>> = Mutex::new(Vec::new());
    SESSIONS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `None` while MPI can't be asked for world ranks.
pub fn world(mpi: &Library) -> Option<World> {
    if mpi.is_running() { Some(World::Initialised) } else { sessions().last().copied().map(World::Of) }
}

fn start(mut call: Call, note: impl FnOnce()) -> c_int {
    call.begin();
    let code = call.finish(|| {
        keeping_errno(|| {
            note();
            communicators::define_world(call.mpi);
        });
    });
    // A rank that hangs has no more events, so only the flusher's clock readings tell for how long.
    if code == SUCCESS && call.begun_at != 0 {
        recorder::start_flusher();
    }
    code
}

pub fn init(call: Call) -> c_int {
    let mpi = call.mpi;
    start(call, || {
        IS_ALONE.store(!mpi.is_concurrent() && sessions().is_empty(), Relaxed);
        variables::start(mpi);
    })
}

pub fn finalize(call: Call) -> c_int {
    keeping_errno(variables::stop);
    call.time()
}

pub fn open_session(call: Call, session: Pointer<Session>) -> c_int {
    start(call, || {
        // A session has a thread level of its own.
        IS_ALONE.store(false, Relaxed);
        let opened = session.get();
        sessions().extend(opened);
    })
}

pub fn close_session(call: Call, session: Pointer<Session>) -> c_int {
    let closing = session.get();
    keeping_errno(|| sessions().retain(|&open| Some(open) != closing));
    call.time()
}

/// The standard leaves other levels to each tool, and some take -1 for the end of a region.
pub fn control(call: Call, level: c_int) -> c_int {
    if level == 1 {
        recorder::resume();
    }
    let code = call.time();
    if level == 0 {
        recorder::pause();
    }
    code
}
