//! The flusher's thread. It is a bare POSIX thread, as Rust's would call into the program's allocator and loader.

use std::ffi::c_void;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::ptr::{from_ref, null, null_mut};

use super::guest::{self, Guest};
use crate::flusher;
use crate::session::Session;

pub struct FlusherThread(libc::pthread_t);

impl FlusherThread {
    /// The new thread inherits the guest's mask, so it never takes one of the program's signals.
    pub fn spawn(_: &Guest, session: &'static Session) -> Option<Self> {
        extern "C" fn run(session: *mut c_void) -> *mut c_void {
            // SAFETY: `spawn` passes a `&'static Session`.
            let session = unsafe { &*session.cast::<Session>() };
            if guest::visit(|guest| flusher::run(guest, session)).is_none() {
                session.fail(rustix::io::Errno::NOTRECOVERABLE);
            }
            null_mut()
        }
        let mut thread = 0;
        // SAFETY: `thread` is valid for writing, and a `Session` is `Sync` and never freed.
        let failure = unsafe { libc::pthread_create(&mut thread, null(), run, from_ref(session).cast_mut().cast()) };
        (failure == 0).then_some(Self(thread))
    }

    pub fn join(self) {
        // SAFETY: the thread is joinable, and consuming `self` makes this the only join.
        unsafe { libc::pthread_join(self.0, null_mut()) };
    }
}

/// Gives the calling thread a descriptor table of its own, with only a copy of `keep` in it, and returns that copy.
///
/// The program can then neither close a descriptor of this thread's nor take its number. It needs Linux 5.9.
pub fn leave_shared_descriptors(keep: RawFd) -> Option<OwnedFd> {
    let keep_number = libc::c_uint::try_from(keep).ok().filter(|&number| number > 0)?;
    // SAFETY: the first call unshares before it closes, so both close only copies, of which this thread uses none.
    // What is left under `keep`, if anything, is a copy that nothing else refers to.
    unsafe {
        if libc::syscall(libc::SYS_close_range, keep_number + 1, libc::c_uint::MAX, libc::CLOSE_RANGE_UNSHARE) != 0 {
            return None;
        }
        libc::syscall(libc::SYS_close_range, 0, keep_number - 1, 0);
        (libc::fcntl(keep, libc::F_GETFD) >= 0).then(|| OwnedFd::from_raw_fd(keep))
    }
}

/// Once a static program has threads, gfortran's library calls these through weak references, which link nothing.
#[cfg(not(feature = "shared"))]
#[used]
static WEAKLY_CALLED: WeaklyCalled = WeaklyCalled([
    libc::pthread_mutex_init as _,
    libc::pthread_mutex_destroy as _,
    libc::pthread_cond_init as _,
    libc::pthread_cond_destroy as _,
    libc::pthread_cond_wait as _,
    libc::pthread_cond_broadcast as _,
]);

#[cfg(not(feature = "shared"))]
#[expect(dead_code, reason = "only the linker reads it")]
struct WeaklyCalled([*const (); 6]);

// SAFETY: the pointers are never followed.
#[cfg(not(feature = "shared"))]
unsafe impl Sync for WeaklyCalled {}
