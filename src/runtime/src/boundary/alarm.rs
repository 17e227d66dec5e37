//! A timer on the calling thread's CPU time, and the signal by which it and perf events interrupt that thread.

#![cfg_attr(not(feature = "shared"), allow(dead_code, reason = "only a probe samples"))]

use std::ffi::c_int;

/// Programs must bear it when nothing has happened, few use it, and without a handler it is ignored.
pub const SIGNAL: c_int = libc::SIGURG;
/// Tells kymo's timers from the program's.
const MARK: usize = 0x6b79_6d6f;
/// The code of a signal that a descriptor has sent because it can be read.
const POLL_IN: c_int = 1;

pub struct Alarm(c_int);

impl Alarm {
    pub fn new(tid: u32) -> Option<Self> {
        let mut id: c_int = 0;
        // SAFETY: zeros are a valid `sigevent`, and `id` is valid for writing.
        let failure = unsafe {
            let mut event: libc::sigevent = std::mem::zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGNAL);
            (event.sigev_notify_thread_id, event.sigev_value.sival_ptr) = (tid as c_int, MARK as _);
            libc::syscall(libc::SYS_timer_create, libc::CLOCK_THREAD_CPUTIME_ID, &event, &mut id)
        };
        (failure == 0).then(|| Self(id))
    }

    /// An interval of 0 stops it.
    pub fn set(&self, interval_ns: u64) {
        let time =
            libc::timespec { tv_sec: (interval_ns / 1_000_000_000) as _, tv_nsec: (interval_ns % 1_000_000_000) as _ };
        // SAFETY: the timer is ours, and the call only reads what it is given.
        unsafe {
            libc::syscall(
                libc::SYS_timer_settime,
                self.0,
                0,
                &libc::itimerspec { it_interval: time, it_value: time },
                0,
            )
        };
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        // SAFETY: the timer is ours.
        unsafe { libc::syscall(libc::SYS_timer_delete, self.0) };
    }
}

/// How many intervals a signal stands for, or `None` if it is the program's.
pub fn intervals(signal: &libc::siginfo_t) -> Option<u64> {
    // SAFETY: a timer's signal has its value where a queued one has, and its overrun in place of the sender's uid.
    unsafe {
        match signal.si_code {
            libc::SI_TIMER if signal.si_value().sival_ptr.addr() == MARK => Some(1 + u64::from(signal.si_uid())),
            POLL_IN => Some(1),
            _ => None,
        }
    }
}
