//! What OpenCL's loader asks of a layer.

use std::ffi::c_int;
use std::slice::from_raw_parts;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use kymo_probe_support::recorder;

use super::driver::{INVALID_VALUE, NEXT, SUCCESS, answer};
use super::functions::{COUNT, WRAPPERS};
use crate::commands;

const LAYER_API_VERSION: u32 = 0x4240;

/// # Safety
/// The arguments are the loader's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetLayerInfo(question: u32, room: usize, value: usize, length: usize) -> c_int {
    match question {
        // SAFETY: as the caller promises.
        LAYER_API_VERSION => unsafe { answer(&100u32.to_ne_bytes(), [room, value, length]) },
        _ => INVALID_VALUE,
    }
}

/// The loader fills the places that are left null from the table below.
///
/// # Safety
/// The arguments are the loader's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clInitLayer(
    count: u32,
    below: *const usize,
    used: &mut u32,
    own: &mut *const AtomicUsize,
) -> c_int {
    static TABLE: [AtomicUsize; COUNT] = [const { AtomicUsize::new(0) }; COUNT];
    // A process may have a second loader, whose calls would reach the drivers of the first.
    if !recorder::may_record() || NEXT[0].load(Relaxed) != 0 {
        return INVALID_VALUE;
    }
    // SAFETY: the table has so many functions.
    let below = unsafe { from_raw_parts(below, COUNT.min(count as usize)) };
    for (index, &function) in below.iter().enumerate().filter(|(_, function)| **function != 0) {
        NEXT[index].store(function, Relaxed);
        TABLE[index].store(WRAPPERS[index] as usize, Relaxed);
    }
    (*used, *own) = (below.len() as u32, TABLE.as_ptr());
    SUCCESS
}

/// The process that has made queues. A forked child has copies of the commands, but no driver that works.
static PID: AtomicUsize = AtomicUsize::new(0);

fn has_queues() -> bool {
    PID.load(Relaxed) == std::process::id() as usize
}

#[used]
#[unsafe(link_section = ".fini_array")]
static AFTER_EXIT_HANDLERS: extern "C" fn() = {
    extern "C" fn note() {
        has_queues().then(commands::note_missing);
    }
    note
};

/// From a driver's first queue on. The handler then runs before the driver's own.
pub fn watch_exit() {
    extern "C" fn on_exit() {
        has_queues().then(commands::collect_last);
    }
    if PID.swap(std::process::id() as usize, Relaxed) == 0 {
        // SAFETY: this library is never unloaded.
        unsafe { libc::atexit(on_exit) };
    }
}
