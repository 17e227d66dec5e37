//! The functions of `kymo.h` for events of any phase and for arguments.

use std::ffi::{c_char, c_int};

use kymo_format::general::{General, PROCESS_LABEL, Phase, THREAD_LABEL};

use super::c_types::{KYMO_OK, kymo_arg, kymo_event, kymo_name};
use super::from_c;
use super::last_error::status;
use crate::error::Error;
use crate::{check, general, names};

/// Records an event of any phase. All that it points to is copied.
///
/// An event that takes more than 32 KiB gives `KYMO_ERROR_TOO_LARGE`, and `kymo info` counts it as lost.
///
/// # Safety
/// `event` and each pointer in it are null or point to what their types and lengths say.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_record(event: *const kymo_event) -> c_int {
    // SAFETY: as the caller promises.
    status(unsafe { from_c::event(event) }.and_then(|(event, arguments)| general::record(event, arguments)))
}

/// # Safety
/// As for [`from_c::arguments`].
#[inline(always)]
unsafe fn record_with<const PHASE: u8>(name: kymo_name, args: *const kymo_arg, count: usize) -> c_int {
    /// It is `extern "C"` so that it can't unwind, which lets the usual case go without a frame.
    #[inline(never)]
    unsafe extern "C" fn fully<const PHASE: u8>(name: kymo_name, args: *const kymo_arg, count: usize) -> c_int {
        // SAFETY: as the caller promises.
        let arguments = unsafe { from_c::arguments(args, count) };
        status(check::event(event::<PHASE>(name)).and_then(|event| general::record(event, arguments?)))
    }

    #[inline(always)]
    fn event<const PHASE: u8>(name: kymo_name) -> General {
        General::new(Phase::from_letter(PHASE).expect("one of three"), name)
    }

    if matches!(count, 1 | 2)
        && names::is_own(name)
        // SAFETY: as the caller promises.
        && let Ok(arguments) = unsafe { from_c::arguments(args, count) }
        && general::try_short(&event::<PHASE>(name), &arguments).is_some()
    {
        return KYMO_OK;
    }
    // SAFETY: as the caller promises.
    unsafe { fully::<PHASE>(name, args, count) }
}

/// `kymo_begin` with arguments.
///
/// # Safety
/// `args` is as in `kymo_record`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_begin_with(name: kymo_name, args: *const kymo_arg, count: usize) -> c_int {
    // SAFETY: as the caller promises.
    unsafe { record_with::<{ Phase::Begin as u8 }>(name, args, count) }
}

/// `kymo_end` with arguments.
///
/// # Safety
/// `args` is as in `kymo_record`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_end_with(name: kymo_name, args: *const kymo_arg, count: usize) -> c_int {
    // SAFETY: as the caller promises.
    unsafe { record_with::<{ Phase::End as u8 }>(name, args, count) }
}

/// `kymo_instant` with arguments.
///
/// # Safety
/// `args` is as in `kymo_record`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_instant_with(name: kymo_name, args: *const kymo_arg, count: usize) -> c_int {
    // SAFETY: as the caller promises.
    unsafe { record_with::<{ Phase::Instant as u8 }>(name, args, count) }
}

fn label(label: &str, text: Option<&[u8]>) -> c_int {
    let text = text.ok_or(Error::invalid(c"the name is a null pointer, or its length is negative"));
    status(text.and_then(|text| general::label(label, text)))
}

/// Names the calling thread in the trace, even during a pause.
///
/// # Safety
/// `name` is null or ends with a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_name_thread(name: *const c_char) -> c_int {
    // SAFETY: as the caller promises.
    label(THREAD_LABEL, unsafe { from_c::text(name) })
}

/// `kymo_name_thread` for text that need not end with a NUL.
///
/// # Safety
/// `name` is null or points to `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_name_thread_n(name: *const c_char, length: usize) -> c_int {
    // SAFETY: as the caller promises.
    label(THREAD_LABEL, unsafe { from_c::text_n(name, length) })
}

/// Names the calling process in the trace, even during a pause. A forked child starts without a name.
///
/// # Safety
/// `name` is null or ends with a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_name_process(name: *const c_char) -> c_int {
    // SAFETY: as the caller promises.
    label(PROCESS_LABEL, unsafe { from_c::text(name) })
}

/// `kymo_name_process` for text that need not end with a NUL.
///
/// # Safety
/// `name` is null or points to `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_name_process_n(name: *const c_char, length: usize) -> c_int {
    // SAFETY: as the caller promises.
    label(PROCESS_LABEL, unsafe { from_c::text_n(name, length) })
}
