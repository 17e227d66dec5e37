//! Reports each allocation and release to the recorder, and leaves the work to the next allocator.

// The whole crate is C boundary.
#![allow(unsafe_code)]

mod arena;
mod operators;

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use kymo_probe_support::forward;

type Pointer = *mut c_void;

/// What the recorder knows of a block.
#[repr(C)]
struct Block([u64; 2]);

unsafe extern "C" {
    safe fn kymo_probe_allocated(block: Pointer, bytes: usize);
    safe fn kymo_probe_free(block: Pointer);
    safe fn kymo_probe_reallocate(block: Pointer) -> Block;
    safe fn kymo_probe_reallocated(block: Pointer, known: Block, has_failed: bool);
    safe fn kymo_probe_heap_ends();
    fn __cxa_atexit(handler: extern "C" fn(Pointer), argument: Pointer, library: Pointer) -> c_int;
}

/// Before that the loader may be the caller, and the recorder can't run.
static IS_READY: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    extern "C" fn at_exit(_: Pointer) {
        kymo_probe_heap_ends();
    }
    // SAFETY: the handler stays valid. It is of no library and comes before the loader's, so it runs after all destructors.
    unsafe { __cxa_atexit(at_exit, null_mut(), null_mut()) };
    IS_READY.store(true, Relaxed);
}

#[inline(always)]
fn allocated(block: Pointer, bytes: usize) -> Pointer {
    if !block.is_null() && IS_READY.load(Relaxed) {
        kymo_probe_allocated(block, bytes);
    }
    block
}

#[inline(always)]
fn about_to_free(block: Pointer) {
    if !block.is_null() && IS_READY.load(Relaxed) {
        kymo_probe_free(block);
    }
}

/// Runs `next`, which may have to look a function up. If that lookup allocates in turn, it gets `early` instead.
#[inline(always)]
fn unless_looking_up(
    is_known: &AtomicBool,
    next: impl FnOnce() -> Pointer,
    early: impl FnOnce() -> Pointer,
) -> Pointer {
    static IS_LOOKING_UP: AtomicBool = AtomicBool::new(false);
    if is_known.load(Relaxed) || IS_READY.load(Relaxed) {
        return next();
    }
    if IS_LOOKING_UP.swap(true, Relaxed) {
        return early();
    }
    let block = next();
    is_known.store(true, Relaxed);
    IS_LOOKING_UP.store(false, Relaxed);
    block
}

/// Defines functions that give a new block of `$bytes`.
macro_rules! allocators {
    ($($name:ident($($argument:ident),*) => $bytes:expr,)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($argument: usize),*) -> Pointer {
            static IS_KNOWN: AtomicBool = AtomicBool::new(false);
            // SAFETY: the caller's promises are passed on.
            let next = || unsafe { forward!($name($($argument: usize),*) -> Pointer, null_mut()) };
            allocated(unless_looking_up(&IS_KNOWN, next, || arena::take($bytes)), $bytes)
        }
    )*};
}

allocators! {
    malloc(bytes) => bytes,
    calloc(count, bytes) => count.saturating_mul(bytes),
    aligned_alloc(alignment, bytes) => bytes,
    memalign(alignment, bytes) => bytes,
    valloc(bytes) => bytes,
    pvalloc(bytes) => bytes,
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn posix_memalign(place: *mut Pointer, alignment: usize, bytes: usize) -> c_int {
    // SAFETY: the caller's promises are passed on, and on success the place holds a block.
    unsafe {
        let failure =
            forward!(posix_memalign(place: *mut Pointer, alignment: usize, bytes: usize) -> c_int, libc::ENOMEM);
        if failure == 0 {
            allocated(*place, bytes);
        }
        failure
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn free(block: Pointer) {
    static IS_KNOWN: AtomicBool = AtomicBool::new(false);
    if !block.is_null() && !arena::holds(block) {
        about_to_free(block);
        let next = || {
            // SAFETY: the caller's promises are passed on.
            unsafe { forward!(free(block: Pointer) -> (), ()) };
            null_mut()
        };
        unless_looking_up(&IS_KNOWN, next, null_mut);
    }
}

/// It counts as a release and an allocation.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn realloc(block: Pointer, bytes: usize) -> Pointer {
    // SAFETY: the caller's promises are passed on.
    unsafe {
        if arena::holds(block) {
            return arena::copy_out(block, malloc(bytes), bytes);
        }
        let known = (!block.is_null() && IS_READY.load(Relaxed)).then(|| kymo_probe_reallocate(block));
        let moved = forward!(realloc(block: Pointer, bytes: usize) -> Pointer, null_mut());
        known.into_iter().for_each(|known| kymo_probe_reallocated(block, known, moved.is_null() && bytes > 0));
        allocated(moved, bytes)
    }
}

/// The C library's own would come back to `realloc`.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn reallocarray(block: Pointer, count: usize, bytes: usize) -> Pointer {
    // SAFETY: the caller's promises are passed on. No allocator grants the largest size.
    unsafe { realloc(block, count.saturating_mul(bytes)) }
}
