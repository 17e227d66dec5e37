//! All that touches C: the program's arguments, the MPI library, the dynamic linker and `libkymo.so`.

pub mod abi;
pub mod arguments;
pub mod library;
mod loaded;
mod loader;
pub mod recorder;
pub mod routes;
pub mod wrapper;

/// For the probe's own work, where that may allocate or call into a library.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: `errno` is this thread's own.
    let errno = unsafe { *libc::__errno_location() };
    let result = work();
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
    result
}
