//! The clock, pauses, flushes and measurement of the process's one recorder.

use crate::boundary::interface::shared_recorder;
use crate::chosen::{self, Wish};
use crate::error::{Error, Status};
use crate::pause::set_by_program;
use crate::process;

/// The time on the trace's clock, in nanoseconds since kymo was loaded. It never runs backwards.
#[inline]
pub fn now() -> u64 {
    shared_recorder().map_or_else(process::now, |shared| (shared.now)())
}

fn set_paused(paused: bool) {
    shared_recorder().map_or_else(|| set_by_program(paused), |shared| (shared.set_paused)(paused));
}

/// Stops recording, in every thread of the process. Pauses do not nest.
pub fn pause() {
    set_paused(true);
}

/// Ends a pause.
pub fn resume() {
    set_paused(false);
}

/// Succeeds once all that any thread recorded before the call is on stable storage.
///
/// Only the loss of the node calls for it: events outlive the process without it.
pub fn flush() -> Result<(), Error> {
    match shared_recorder().map_or_else(process::flush, |shared| (shared.flush)()) {
        true => Ok(()),
        false => Err(Error::fixed(Status::Write, c"the trace could not be written; a line on stderr gives the cause")),
    }
}

pub(crate) fn wish(wish: Wish<'_>) -> Result<(), Error> {
    shared_recorder().map_or_else(|| chosen::add(wish), |shared| shared.wish(wish))
}

/// Starts from the measurement with this name or file, unless the user has named one. Only before the first event.
pub fn load_measurement(name: &str) -> Result<(), Error> {
    wish(Wish::Load(name))
}

/// Sets one attribute of the measurement, to a value as it would follow the flag. Only before the first event.
pub fn set_attribute(attribute: &str, value: &str) -> Result<(), Error> {
    wish(Wish::Set { attribute, value })
}
