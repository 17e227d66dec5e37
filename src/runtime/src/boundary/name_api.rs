//! The functions of `kymo.h` that take a name as text, or give it back.

use std::ffi::c_char;

use kymo_format::event::op;

use super::c_types::kymo_name;
use super::from_c::{text, text_n};
use crate::{hot, names};

#[inline(always)]
fn intern(text: Option<&[u8]>) -> kymo_name {
    let Some(text) = text else { return names::refuse() };
    names::id(text)
}

fn intern_at(text: Option<&[u8]>, file: Option<&[u8]>, line: u32) -> kymo_name {
    let name = intern(text);
    if let Some(file) = file {
        names::locate(name, file, line);
    }
    name
}

/// Returns the id of a name, which is the same for the same text, in every thread and in forked children.
///
/// The text is copied. Bytes that are not UTF-8 are kept as `\xNN`. A null pointer, or a name of more than 1 MiB,
/// gives 0. `kymo info` counts all of these.
///
/// # Safety
/// `name` is null or ends with a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_intern(name: *const c_char) -> kymo_name {
    // SAFETY: as the caller promises.
    intern(unsafe { text(name) })
}

/// `kymo_intern` for text that need not end with a NUL.
///
/// # Safety
/// `name` is null or points to `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_intern_n(name: *const c_char, length: usize) -> kymo_name {
    // SAFETY: as the caller promises.
    intern(unsafe { text_n(name, length) })
}

/// `kymo_intern` that also notes where in the source the name is used. The first location of a name holds.
///
/// # Safety
/// `name` and `file` are each null or end with a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_intern_at(name: *const c_char, file: *const c_char, line: u32) -> kymo_name {
    // SAFETY: as the caller promises.
    unsafe { intern_at(text(name), text(file), line) }
}

/// `kymo_intern_at` for texts that need not end with a NUL.
///
/// # Safety
/// `name` and `file` are each null or point to as many bytes as their length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_intern_at_n(
    name: *const c_char,
    length: usize,
    file: *const c_char,
    file_length: usize,
    line: u32,
) -> kymo_name {
    // SAFETY: as the caller promises.
    unsafe { intern_at(text_n(name, length), text_n(file, file_length), line) }
}

/// Returns the text of a name, which ends with a NUL and lasts as long as the process, or null for an unknown id.
///
/// # Safety
/// `length` is null or a place for the text's length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_name_text(name: kymo_name, length: *mut usize) -> *const c_char {
    let text = names::text(name);
    if !length.is_null() {
        // SAFETY: as the caller promises.
        unsafe { length.write(text.map_or(0, <[u8]>::len)) };
    }
    text.map_or(std::ptr::null(), |text| text.as_ptr().cast())
}

/// `kymo_begin(kymo_intern(name))` in one call.
///
/// # Safety
/// `name` is null or ends with a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_begin_text(name: *const c_char) {
    // SAFETY: as the caller promises.
    hot::record_named(op::BEGIN, intern(unsafe { text(name) }));
}

/// `kymo_end(kymo_intern(name))` in one call.
///
/// # Safety
/// `name` is null or ends with a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_end_text(name: *const c_char) {
    // SAFETY: as the caller promises.
    hot::record_named(op::END, intern(unsafe { text(name) }));
}

/// `kymo_begin_text` for text that need not end with a NUL.
///
/// # Safety
/// `name` is null or points to `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_begin_text_n(name: *const c_char, length: usize) {
    // SAFETY: as the caller promises.
    hot::record_named(op::BEGIN, intern(unsafe { text_n(name, length) }));
}

/// `kymo_end_text` for text that need not end with a NUL.
///
/// # Safety
/// `name` is null or points to `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_end_text_n(name: *const c_char, length: usize) {
    // SAFETY: as the caller promises.
    hot::record_named(op::END, intern(unsafe { text_n(name, length) }));
}
