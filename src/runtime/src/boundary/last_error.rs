//! Each thread's last message, for `kymo_last_error`.

use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::{CString, c_char, c_int};
use std::ptr::{null, null_mut};

use super::c_types::KYMO_OK;
use super::thread_local::writer;
use super::{guest, hooks};
use crate::error::Error;

/// Only pointers: a large thread-local would cost a library that is loaded late its fixed offset. Zeros are valid.
pub struct LastError {
    message: Cell<*const c_char>,
    /// The last message that was allocated. A signal handler's fixed message leaves it alone.
    allocated: Cell<*mut c_char>,
}

impl LastError {
    fn keep(&self, allocated: *mut c_char) {
        let previous = self.allocated.replace(allocated);
        if !previous.is_null() {
            // SAFETY: it came from `into_raw`, and was just taken out of the one place that owned it.
            drop(unsafe { CString::from_raw(previous) });
        }
    }
}

/// Turns a result into the status that C gets, and keeps its message.
#[inline(always)]
pub fn status(result: Result<(), Error>) -> c_int {
    result.map_or_else(report, |()| KYMO_OK)
}

#[cold]
fn report(error: Error) -> c_int {
    let last = &writer().cold.last_error;
    match error.message {
        Cow::Borrowed(message) => last.message.set(message.as_ptr()),
        Cow::Owned(message) => {
            guest::visit(|_| {
                let message = message.into_raw();
                last.message.set(message);
                last.keep(message);
                hooks::watch_thread();
            });
        }
    }
    error.status as c_int
}

/// Frees the message of a thread that ends.
pub fn forget() {
    let last = &writer().cold.last_error;
    last.message.set(null());
    last.keep(null_mut());
}

/// Says why the calling thread's last failed call failed. It is empty if none has, and never null.
///
/// The text lasts until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_last_error() -> *const c_char {
    message()
}

/// Unlike the exported name, this can't be bound to another copy of the recorder.
pub(super) extern "C" fn message() -> *const c_char {
    Some(writer().cold.last_error.message.get()).filter(|message| !message.is_null()).unwrap_or(c"".as_ptr())
}
