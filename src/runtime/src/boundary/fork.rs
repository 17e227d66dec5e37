//! State that a forked child must not inherit, in memory that the kernel clears for it.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicI64, AtomicU32, AtomicU64, compiler_fence};

use once_cell::race::OnceRef;
use rustix::mm::{Advice, madvise};

use super::thread_local::writer;
use crate::inside::code::Code;
use crate::inside::sampler::Sampler;
use crate::session::Session;

/// Whole pages of nothing but atomics, for which all zeros means "nothing has happened yet".
#[cfg_attr(target_arch = "x86_64", repr(C, align(4096)))]
#[cfg_attr(not(target_arch = "x86_64"), repr(C, align(65536)))]
pub struct Unforked {
    /// Negative while nothing is to be recorded; 0 while the program's events have to pass the sieve; else `ticket`.
    pub gate: AtomicI64,
    /// What a thread must hold to take the hot path. A new one sends every thread down the slow path once.
    pub ticket: AtomicU64,
    pub session: OnceRef<'static, Session>,
    /// Not 0 if no session is wanted, or none could be started.
    pub disabled: AtomicU32,
    /// The process that this memory belongs to; 0 if not yet known.
    pub pid: AtomicU32,
    /// Keeps the lock's traffic off the cache line that every event reads.
    _padding: [AtomicU64; 16],
    pub lock: AtomicU32,
    pub sampler: OnceRef<'static, Sampler>,
    pub code: OnceRef<'static, Code>,
    /// How many calls of `dlclose` are under way.
    pub unloading: AtomicU32,
}

pub static UNFORKED: Unforked = Unforked {
    gate: AtomicI64::new(0),
    ticket: AtomicU64::new(0),
    session: OnceRef::new(),
    disabled: AtomicU32::new(0),
    pid: AtomicU32::new(0),
    _padding: [const { AtomicU64::new(0) }; 16],
    lock: AtomicU32::new(0),
    sampler: OnceRef::new(),
    code: OnceRef::new(),
    unloading: AtomicU32::new(0),
};

/// Has [`UNFORKED`] cleared in every child that gets a copy of the memory, also by `_Fork` or a raw `clone`.
pub fn clear_in_children() {
    // SAFETY: the pages hold only `UNFORKED`, for which zeros are valid, and the advice changes nothing in this
    // process. The handler stays valid, as the C library drops it when the code that registered it is unloaded.
    unsafe {
        let _ = madvise((&raw const UNFORKED).cast_mut().cast(), size_of::<Unforked>(), Advice::LinuxWipeOnFork);
        libc::pthread_atfork(None, None, Some(in_child));
    }
}

extern "C" fn in_child() {
    let pid = std::process::id();
    // The kernel has done it already, unless it is older than Linux 4.14.
    if ![0, pid].contains(&UNFORKED.pid.load(Relaxed)) {
        // SAFETY: zeros are valid, every field is interior-mutable, and the child has no other thread yet.
        unsafe { (&raw const UNFORKED).cast_mut().write_bytes(0, 1) };
    }
    UNFORKED.pid.store(pid, Relaxed);
    leave_parents_ring();
}

/// If a signal handler has forked, the child may return into a record that is half made. The other threads are
/// gone, so only this one's ring is in danger.
fn leave_parents_ring() {
    let slot = writer().slot.get();
    compiler_fence(SeqCst);
    // Once another handler has started the child's session, the ring may be the child's own.
    if let Some(slot) = slot.filter(|_| UNFORKED.session.get().is_none()) {
        slot.leave_to_parent();
    }
}
