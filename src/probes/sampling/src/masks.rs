//! Keeps a sample that is pending while its signal is blocked from ending one of the program's waits.

use std::ffi::{c_int, c_void};
use std::ptr::null;

use kymo_probe_support::forward;
use kymo_probe_support::next::unsupported;
use libc::sigset_t;

use crate::signal::ours_alone;

type Set = *const sigset_t;
type Any = *mut c_void;

/// Whoever names even a window's change of size means all signals, and none in particular.
unsafe fn means_all(set: Set) -> bool {
    // SAFETY: the pointer is that of a set.
    unsafe { libc::sigismember(set, libc::SIGWINCH) == 1 }
}

/// Workers are often started with all signals blocked. They would get no stacks, and nobody might empty their buffers.
pub fn admit_in_this_thread() {
    let Some(number) = ours_alone() else { return };
    // SAFETY: zeros are a valid set, and each call only writes to what it is given.
    unsafe {
        let mut blocked = std::mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, null(), &mut blocked);
        if means_all(&blocked) {
            libc::sigdelset(&mut blocked, number);
            libc::pthread_sigmask(libc::SIG_SETMASK, &blocked, std::ptr::null_mut());
        }
    }
}

/// A program that waits for all signals would take a sample for an order to stop.
unsafe fn awaited(set: &mut sigset_t, number: c_int) {
    // SAFETY: the set is valid.
    unsafe { means_all(set).then(|| libc::sigdelset(set, number)) };
}

unsafe fn blocked(set: &mut sigset_t, number: c_int) {
    // SAFETY: the set is valid.
    unsafe { libc::sigaddset(set, number) };
}

macro_rules! waits {
    ($($name:ident($($argument:ident: $type:ty),*), $set:ident is $role:ident;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($argument: $type),*) -> c_int {
            // SAFETY: the caller's promises are passed on, and the copy of the set outlives the call.
            unsafe {
                let mut copy = $set.as_ref().copied().zip(ours_alone());
                let $set = copy.as_mut().map_or($set, |(set, number)| {
                    $role(set, *number);
                    set
                });
                forward!($name($($argument: $type),*) -> c_int, unsupported(-1))
            }
        }
    )*};
}

waits! {
    sigwait(set: Set, number: Any), set is awaited;
    sigwaitinfo(set: Set, signal: Any), set is awaited;
    sigtimedwait(set: Set, signal: Any, timeout: Any), set is awaited;
    signalfd(descriptor: c_int, set: Set, flags: c_int), set is awaited;
    sigsuspend(set: Set), set is blocked;
    ppoll(files: Any, count: usize, timeout: Any, set: Set), set is blocked;
    __ppoll_chk(files: Any, count: usize, timeout: Any, set: Set, room: usize), set is blocked;
    pselect(count: c_int, reading: Any, writing: Any, others: Any, timeout: Any, set: Set), set is blocked;
    epoll_pwait(descriptor: c_int, events: Any, most: c_int, timeout: c_int, set: Set), set is blocked;
    epoll_pwait2(descriptor: c_int, events: Any, most: c_int, timeout: Any, set: Set), set is blocked;
}
