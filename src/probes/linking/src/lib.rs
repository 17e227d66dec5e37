//! What the probes ask of the dynamic linker. It is no probe itself: each one holds a copy.

#![allow(unsafe_code)]

mod allocator;
pub mod loaded;
pub mod loader;
pub mod next;

/// For a probe's own work, where that may allocate or call into a library.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: `errno` is this thread's own.
    let errno = unsafe { *libc::__errno_location() };
    let result = work();
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
    result
}
