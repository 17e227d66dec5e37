//! The way on to the drivers, and the probe's own questions to them. None of those waits for a device.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use kymo_probe_support::entry;

use super::functions::{COUNT, Function};

pub const SUCCESS: c_int = 0;
pub const INVALID_VALUE: c_int = -30;

const DEVICE_NAME: usize = 0x102b;
const IMAGE_ELEMENT_SIZE: usize = 0x1111;
const KERNEL_NAME: usize = 0x1190;
const EVENT_QUEUE: usize = 0x11d0;
const EVENT_STATUS: usize = 0x11d3;
/// When a command was queued, started and ended.
const PROFILING_TIMES: [usize; 3] = [0x1280, 0x1282, 0x1283];

/// The loader's functions, or those of the next layer.
pub static NEXT: [AtomicUsize; COUNT] = [const { AtomicUsize::new(0) }; COUNT];

/// # Safety
/// The words are arguments for the function.
#[inline(always)]
pub unsafe fn call(function: Function, words: &[Cell<usize>]) -> usize {
    // SAFETY: as the caller promises. Only the functions that the loader has are wrapped, and all have those below.
    unsafe { entry::call(NEXT[function as usize].load(Relaxed), words) }
}

/// Answers as the `clGet...Info` functions do, whose last three arguments these are.
///
/// # Safety
/// Each pointer is null or has room.
pub unsafe fn answer(bytes: &[u8], [room, value, length]: [usize; 3]) -> c_int {
    if value != 0 && room < bytes.len() {
        return INVALID_VALUE;
    }
    // SAFETY: as the caller promises.
    unsafe {
        (value != 0).then(|| (value as *mut u8).copy_from(bytes.as_ptr(), bytes.len()));
        (length != 0).then(|| (length as *mut usize).write(bytes.len()));
    }
    SUCCESS
}

/// # Safety
/// The function is one of `clGet...Info`, and the object is alive or else the program has just passed it to that.
unsafe fn ask<const N: usize>(function: Function, object: usize, question: usize) -> Option<[u8; N]> {
    let mut value = [0; N];
    let words = [object, question, N, value.as_mut_ptr() as usize, 0].map(Cell::new);
    // SAFETY: as the caller promises, and the value has that much room.
    (unsafe { call(function, &words) } as c_int == SUCCESS).then_some(value)
}

/// # Safety
/// As for [`ask`].
unsafe fn text(function: Function, object: usize, question: usize) -> Vec<u8> {
    let (mut length, mut text) = (0usize, Vec::new());
    // SAFETY: as the caller promises, and the text has the room that the driver has asked for.
    unsafe {
        call(function, &[object, question, 0, 0, &raw mut length as usize].map(Cell::new));
        text.resize(length, 0);
        call(function, &[object, question, length, text.as_mut_ptr() as usize, 0].map(Cell::new));
    }
    text.retain(|&byte| byte != 0);
    text
}

/// # Safety
/// The device is alive.
pub unsafe fn device_name(device: usize) -> String {
    // SAFETY: as the caller promises.
    String::from_utf8_lossy(&unsafe { text(Function::GetDeviceInfo, device, DEVICE_NAME) }).trim().into()
}

/// # Safety
/// The kernel is alive.
pub unsafe fn kernel_name(kernel: usize) -> Vec<u8> {
    // SAFETY: as the caller promises.
    unsafe { text(Function::GetKernelInfo, kernel, KERNEL_NAME) }
}

/// # Safety
/// The image is alive.
pub unsafe fn element_size(image: usize) -> u64 {
    // SAFETY: as the caller promises.
    unsafe { ask(Function::GetImageInfo, image, IMAGE_ELEMENT_SIZE) }.map_or(0, u64::from_ne_bytes)
}

/// # Safety
/// The program has just passed the event to a query.
pub unsafe fn queue_of(event: usize) -> Option<usize> {
    // SAFETY: as the caller promises.
    unsafe { ask(Function::GetEventInfo, event, EVENT_QUEUE) }.map(usize::from_ne_bytes)
}

/// The probe's own reference to a command's event.
pub struct Event(usize);

impl Event {
    /// # Safety
    /// The event is alive. Unless it `is_shared` with the program, the caller's reference becomes this one.
    pub unsafe fn hold(event: usize, is_shared: bool) -> Self {
        if is_shared {
            // SAFETY: as the caller promises.
            unsafe { call(Function::RetainEvent, &[Cell::new(event)]) };
        }
        Self(event)
    }

    /// Also if the command has failed.
    pub fn is_over(&self) -> bool {
        // SAFETY: the event is held.
        unsafe { ask(Function::GetEventInfo, self.0, EVENT_STATUS) }
            .is_none_or(|status| c_int::from_ne_bytes(status) <= 0)
    }

    /// When the command was queued, started and ended, in nanoseconds on its device's clock.
    pub fn times(&self) -> Option<[u64; 3]> {
        // SAFETY: the event is held.
        let [queued, start, end] =
            PROFILING_TIMES.map(|time| unsafe { ask(Function::GetEventProfilingInfo, self.0, time) });
        Some([queued?, start?, end?].map(u64::from_ne_bytes))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the reference is the probe's own.
        unsafe { call(Function::ReleaseEvent, &[Cell::new(self.0)]) };
    }
}
