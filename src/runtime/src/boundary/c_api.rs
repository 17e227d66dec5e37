//! The core functions of `kymo.h`.

use std::ffi::c_int;

use kymo_format::event::{Head, from_float, kind, op};

use super::c_types::kymo_name;
use super::last_error::status;
use crate::error::{Error, Status};
use crate::{general, hot};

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
    crate::now()
}

/// Records a whole region of the calling thread, with times from `kymo_now`. Such regions may overlap.
///
/// A time that has wrapped around from below 0 is refused: the event counts as lost, and `kymo_last_error` says why.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_complete(name: kymo_name, start_ns: u64, duration_ns: u64) {
    let head = Head::extended(kind::COMPLETE, 3);
    if name != 0 && (start_ns | duration_ns) > i64::MAX as u64 {
        status(Err(general::refuse(head, name, Error::fixed(Status::Invalid, c"a time or a duration is negative"))));
    } else if name != 0 {
        hot::record(head, &[name.into(), start_ns, duration_ns]);
    }
}

/// Stops recording, in every thread of the process. Pauses do not nest.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_pause() {
    crate::pause();
}

/// Ends a pause.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_resume() {
    crate::resume();
}

/// Returns `KYMO_OK` once all that any thread recorded before the call is on stable storage.
///
/// Only the loss of the node calls for it: events outlive the process without it.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_flush() -> c_int {
    status(crate::flush())
}
