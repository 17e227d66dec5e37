//! Threads for commits. They end with their work, so they never keep a process alive.

use std::ffi::{c_uint, c_void};
use std::ptr::{null, null_mut};

use crate::boundary::guest;

type Work = Box<dyn FnOnce() + Send>;

/// Gives the work back if there is no thread for it.
fn spawn(work: Work) -> Result<libc::pthread_t, Work> {
    extern "C" fn start(work: *mut c_void) -> *mut c_void {
        // SAFETY: `spawn` gave this box to this thread alone.
        let work = unsafe { Box::from_raw(work.cast::<Work>()) };
        let _ = rustix::thread::set_name(c"kymo-commit");
        guest::visit(|_| work());
        null_mut()
    }
    let (mut thread, work) = (0, Box::into_raw(Box::new(work)));
    // SAFETY: `thread` is valid for writing. The box goes to the new thread, or is taken back if there is none.
    unsafe {
        match libc::pthread_create(&mut thread, null(), start, work.cast()) {
            0 => Ok(thread),
            _ => Err(*Box::from_raw(work)),
        }
    }
}

/// Runs `work` on a thread that takes no signal and has descriptors of its own, or else here and now.
///
/// The program can then neither close the database nor pass its lock to a child. A process's last thread runs the
/// exit handlers, which need the program's descriptors, so a thread that still has those waits for this one.
pub fn run(work: impl FnOnce() + Send + 'static) {
    let outer = move || {
        // SAFETY: it only returns an id.
        let waiter = unsafe { libc::pthread_self() };
        let inner = move || {
            // SAFETY: the table is unshared first, so only a new thread's copies are closed, of which it uses none.
            unsafe {
                if libc::pthread_self() != waiter {
                    libc::syscall(libc::SYS_close_range, 0, c_uint::MAX, libc::CLOSE_RANGE_UNSHARE);
                }
            }
            work();
        };
        match spawn(Box::new(inner)) {
            // SAFETY: the thread is joinable, and this is its only join.
            Ok(thread) => _ = unsafe { libc::pthread_join(thread, null_mut()) },
            Err(inner) => inner(),
        }
    };
    // A new thread inherits the blocked signals.
    guest::visit(|_| match spawn(Box::new(outer)) {
        // SAFETY: the thread is joinable, and nobody joins it.
        Ok(thread) => _ = unsafe { libc::pthread_detach(thread) },
        Err(outer) => outer(),
    });
}
