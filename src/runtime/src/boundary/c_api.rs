//! The functions of `kymo.h`, which is generated from this file.

use std::ffi::{CStr, c_char, c_int};

use kymo_format::event::{Head, from_float, kind, op};

use super::interface::shared_recorder;
use crate::{hot, names, process};

/// An interned name. 0 is "no name": recording it does nothing.
#[allow(non_camel_case_types)]
pub type kymo_name = u32;

/// The call did what was asked.
pub const KYMO_OK: c_int = 0;
/// The trace could not be written. A line on stderr gives the cause.
pub const KYMO_ERROR_WRITE: c_int = 1;

/// Returns the id of a name, which is the same for the same text, in every thread and in forked children.
///
/// The text is copied. Bytes that are not UTF-8 are kept as `\xNN`. A null pointer, or a name of more than 1 MiB,
/// gives 0. `kymo info` counts all of these.
///
/// # Safety
/// `name` is null or ends with a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_intern(name: *const c_char) -> kymo_name {
    // SAFETY: the caller vouches for the NUL, and so for the bytes before it.
    unsafe { kymo_intern_n(name, if name.is_null() { 0 } else { CStr::from_ptr(name).count_bytes() }) }
}

/// `kymo_intern` for text that need not end with a NUL.
///
/// # Safety
/// `name` is null or points to `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_intern_n(name: *const c_char, length: usize) -> kymo_name {
    if name.is_null() || length > kymo_format::MAX_NAME_BYTES {
        return names::refuse();
    }
    // SAFETY: the pointer is not null, and the caller vouches for the length.
    let text = unsafe { std::slice::from_raw_parts(name.cast(), length) };
    shared_recorder().map_or_else(|| names::intern("", text), |shared| shared.intern(text))
}

/// Opens a region on the calling thread.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_begin(name: kymo_name) {
    hot::record_named(op::BEGIN, name);
}

/// Closes the calling thread's innermost open region of that name.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_end(name: kymo_name) {
    hot::record_named(op::END, name);
}

/// Marks a moment.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_instant(name: kymo_name) {
    hot::record_named(op::INSTANT, name);
}

/// Records the present value of a quantity.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_counter(name: kymo_name, value: f64) {
    if name != 0 {
        hot::record(Head::extended(kind::COUNTER, 2), &[name.into(), from_float(value)]);
    }
}

/// The time on the trace's clock, in nanoseconds since kymo was loaded. It never runs backwards.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_now() -> u64 {
    shared_recorder().map_or_else(process::now, |shared| (shared.now)())
}

/// Records a whole region of the calling thread, with times from `kymo_now`. Such regions may overlap.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_complete(name: kymo_name, start_ns: u64, duration_ns: u64) {
    if name != 0 {
        hot::record(Head::extended(kind::COMPLETE, 3), &[name.into(), start_ns, duration_ns]);
    }
}

/// Stops recording, in every thread of the process. Pauses do not nest.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_pause() {
    shared_recorder().map_or_else(|| process::set_paused(true), |shared| (shared.set_paused)(true));
}

/// Ends a pause.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_resume() {
    shared_recorder().map_or_else(|| process::set_paused(false), |shared| (shared.set_paused)(false));
}

/// Returns `KYMO_OK` once all that any thread recorded before the call is on stable storage.
///
/// Only the loss of the node calls for it: events outlive the process without it.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_flush() -> c_int {
    if shared_recorder().map_or_else(process::flush, |shared| (shared.flush)()) { KYMO_OK } else { KYMO_ERROR_WRITE }
}
