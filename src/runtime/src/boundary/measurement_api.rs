//! The functions of `kymo.h` that choose a measurement.

use std::ffi::{c_char, c_int};

use super::from_c::{text, text_n};
use super::last_error::status;
use crate::error::Error;

fn utf8(text: Option<&[u8]>) -> Result<&str, Error> {
    let text = text.and_then(|text| str::from_utf8(text).ok());
    text.ok_or(Error::invalid(c"a measurement's name, attribute or value is a null pointer, or is not UTF-8"))
}

pub(super) fn load(name: Option<&[u8]>) -> c_int {
    status(utf8(name).and_then(crate::load_measurement))
}

pub(super) fn set(attribute: Option<&[u8]>, value: Option<&[u8]>) -> c_int {
    status(utf8(attribute).and_then(|attribute| crate::set_attribute(attribute, utf8(value)?)))
}

/// Starts afresh from the measurement with this name or file, unless the user has named one.
///
/// It must come before the process's first event. A call that fails changes nothing.
///
/// # Safety
/// `name` is null or ends with a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_measurement_load(name: *const c_char) -> c_int {
    // SAFETY: as the caller promises.
    load(unsafe { text(name) })
}

/// `kymo_measurement_load` for text that need not end with a NUL.
///
/// # Safety
/// `name` is null or points to `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_measurement_load_n(name: *const c_char, length: usize) -> c_int {
    // SAFETY: as the caller promises.
    load(unsafe { text_n(name, length) })
}

/// Sets one attribute of the measurement, to a value as it would follow the flag: "max_size" to "500MB".
///
/// It must come before the process's first event. A call that fails changes nothing. The user's variables and flags
/// override it.
///
/// # Safety
/// `attribute` and `value` are each null or end with a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_measurement_set(attribute: *const c_char, value: *const c_char) -> c_int {
    // SAFETY: as the caller promises.
    unsafe { set(text(attribute), text(value)) }
}

/// `kymo_measurement_set` for texts that need not end with a NUL.
///
/// # Safety
/// `attribute` and `value` are each null or point to as many bytes as their length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_measurement_set_n(
    attribute: *const c_char,
    length: usize,
    value: *const c_char,
    value_length: usize,
) -> c_int {
    // SAFETY: as the caller promises.
    unsafe { set(text_n(attribute, length), text_n(value, value_length)) }
}
