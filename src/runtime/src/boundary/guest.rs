//! A guest's manners: whatever the recorder does on one of the program's threads, the program sees none of it.

use std::ffi::{CStr, c_char, c_int};
use std::mem::zeroed;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{null, null_mut};

use rustix::io::Errno;

use super::thread_local::writer;

pub(super) const PTHREAD_CANCEL_DISABLE: c_int = 1;

unsafe extern "C" {
    pub(super) fn pthread_setcancelstate(state: c_int, previous: *mut c_int) -> c_int;
}

/// Shows that signals are blocked, so that a lock can't be asked for again by a handler on the thread that holds it.
pub struct Guest {
    blocked_before: libc::sigset_t,
}

/// Runs `work` with no signal, cancellation or panic crossing it, and leaves `errno` as it was.
pub fn visit<T>(work: impl FnOnce(&Guest) -> T) -> Option<T> {
    // The handler of samples has seen to all that, and has blocked the signal for cancellation, which this would unblock.
    let is_sheltered = writer().inside.is_being_sampled.get();
    // SAFETY: `errno` is this thread's own, zeros are a valid signal set, and each call only writes to what it is
    // given. All that is changed is put back, as `catch_unwind` lets nothing skip the end.
    unsafe {
        let errno = *libc::__errno_location();
        let (mut all, mut guest, mut cancel) = (zeroed(), Guest { blocked_before: zeroed() }, 0);
        libc::sigfillset(&mut all);
        if !is_sheltered {
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut guest.blocked_before);
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut cancel);
        }
        let was_visiting = writer().cold.visiting.replace(true);
        let result = catch_unwind(AssertUnwindSafe(|| work(&guest)));
        writer().cold.visiting.set(was_visiting);
        if !is_sheltered {
            libc::pthread_sigmask(libc::SIG_SETMASK, &guest.blocked_before, null_mut());
            pthread_setcancelstate(cancel, &mut cancel);
        }
        *libc::__errno_location() = errno;
        result.ok()
    }
}

/// Whether this thread is in a [`visit`]. With signals blocked, the program's code can then only be running because
/// it has replaced a function that the recorder calls, such as `malloc`.
pub fn is_visiting() -> bool {
    writer().cold.visiting.get()
}

/// Whether the program has more rights than whoever started it and set its environment.
pub fn is_privileged() -> bool {
    // SAFETY: it only reads what the kernel passed to the process.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

/// The name of the file that the process was started from.
pub fn program_name() -> &'static str {
    // SAFETY: the kernel has passed a C string, which lasts as long as the process, or nothing.
    let path = unsafe { (libc::getauxval(libc::AT_EXECFN) as *const c_char).as_ref().map(|path| CStr::from_ptr(path)) };
    path.and_then(|path| path.to_str().ok()?.rsplit('/').next()).unwrap_or_default()
}

impl Guest {
    /// A handler runs with its own signal blocked. That is the only trace of it that can be asked for.
    pub fn may_be_in_signal_handler(&self) -> bool {
        // SAFETY: zeros are a valid `sigaction`, and with no new action the call only reads the present one.
        let handled = |signal| unsafe {
            let mut action: libc::sigaction = zeroed();
            libc::sigismember(&self.blocked_before, signal) == 1
                && libc::sigaction(signal, null(), &mut action) == 0
                && ![libc::SIG_DFL, libc::SIG_IGN].contains(&action.sa_sigaction)
        };
        (1..=libc::SIGRTMAX()).any(handled)
    }

    pub fn is_on_signal_stack(&self) -> bool {
        // SAFETY: zeros are a valid `stack_t`, and with no new stack the call only reads the present one.
        unsafe {
            let mut stack: libc::stack_t = zeroed();
            libc::sigaltstack(null(), &mut stack) == 0 && stack.ss_flags & libc::SS_ONSTACK != 0
        }
    }
}

/// Takes back the signal that came with a failed write. It is blocked now, and would kill the program later.
pub fn swallow_signal(error: Errno) -> Errno {
    let signal = match error {
        Errno::FBIG => libc::SIGXFSZ,
        Errno::PIPE => libc::SIGPIPE,
        _ => return error,
    };
    // SAFETY: zeros are an empty signal set and a timeout of nothing; the call may be given no place for details.
    unsafe {
        let mut set = zeroed();
        libc::sigaddset(&mut set, signal);
        libc::sigtimedwait(&set, null_mut(), &zeroed());
    }
    error
}
