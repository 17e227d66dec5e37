//! What the probes share: their way to the recorder and to the dynamic linker. It is no probe itself: each holds a copy.

#![allow(unsafe_code)]

mod allocator;
pub mod entry;
pub mod loaded;
pub mod loader;
pub mod names;
pub mod next;
pub mod open;
pub mod outermost;
pub mod presence;
pub mod recorder;
pub mod registry;

/// For a probe's own work, where that may allocate or call into a library.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: `errno` is this thread's own.
    let errno = unsafe { *libc::__errno_location() };
    let result = work();
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
    result
}
