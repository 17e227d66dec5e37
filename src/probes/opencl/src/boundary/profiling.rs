//! Has every queue time its commands, and hides that from a program that has not asked for it.

use std::cell::Cell;
use std::ffi::c_int;

use kymo_probe_support::keeping_errno;

use super::driver::{self, SUCCESS, answer, call};
use super::functions::Function;
use super::layer;
use crate::queues::{self, Wishes};

const QUEUE_PROPERTIES: usize = 0x1093;
const QUEUE_PROPERTIES_ARRAY: usize = 0x1098;
const OUT_OF_ORDER: usize = 1;
const PROFILING: usize = 2;
const ON_DEVICE: usize = 4;
const PROFILING_INFO_NOT_AVAILABLE: c_int = -7;
/// Of a list of properties. OpenCL and its extensions define fewer than half as many.
const MOST_WORDS: usize = 64;

/// # Safety
/// The words are the program's arguments for the function, which is one of the two that make a queue.
pub unsafe fn create_queue(function: Function, words: &[Cell<usize>]) -> usize {
    let (given, mut list, mut length) = (words[2].get(), [0; MOST_WORDS], 0);
    let mut bits = given;
    let mut original = list;
    if function == Function::CreateCommandQueue {
        words[2].set(bits | PROFILING);
    } else {
        // SAFETY: the list is null, or pairs of a key and a value, and then a zero.
        let word = |index: usize| if given == 0 { 0 } else { unsafe { *(given as *const usize).add(index) } };
        while word(length) != 0 && length + 5 <= MOST_WORDS {
            (list[length], list[length + 1]) = (word(length), word(length + 1));
            length += 2;
        }
        original = list;
        let at = (0..length).step_by(2).find(|&at| list[at] == QUEUE_PROPERTIES).unwrap_or(length);
        bits = list[at + 1];
        if word(length) != 0 || bits & ON_DEVICE != 0 {
            // SAFETY: as the caller promises.
            return unsafe { call(function, words) };
        }
        (list[at], list[at + 1]) = (QUEUE_PROPERTIES, bits | PROFILING);
        words[2].set(list.as_ptr() as usize);
        length += usize::from(given != 0);
    }
    // SAFETY: as the caller promises. The properties are valid if the program's are.
    let queue = unsafe { call(function, words) };
    if queue != 0 {
        keeping_errno(|| {
            let unprofiled = (bits & PROFILING == 0).then(|| original[..length].to_vec());
            // SAFETY: the driver has accepted the device.
            let device = unsafe { driver::device_name(words[1].get()) };
            queues::add(queue, &device, Wishes { is_in_order: bits & OUT_OF_ORDER == 0, unprofiled });
            layer::watch_exit();
        });
    }
    queue
}

/// # Safety
/// The words are the program's arguments for `clGetCommandQueueInfo`.
pub unsafe fn describe_queue(words: &[Cell<usize>]) -> c_int {
    let [queue, question, room, value, length] = std::array::from_fn(|place| words[place].get());
    let unprofiled = queues::find(queue).and_then(|queue| queue.unprofiled());
    // SAFETY: as the caller promises. The driver has checked that the bits have room.
    unsafe {
        match (question as u32 as usize, unprofiled) {
            (QUEUE_PROPERTIES_ARRAY, Some(list)) => {
                match call(Function::GetCommandQueueInfo, &[queue, question, 0, 0, 0].map(Cell::new)) as c_int {
                    SUCCESS => {
                        answer(&Vec::from_iter(list.iter().flat_map(|word| word.to_ne_bytes())), [room, value, length])
                    }
                    failure => failure,
                }
            }
            (question, unprofiled) => {
                let code = call(Function::GetCommandQueueInfo, words) as c_int;
                if code == SUCCESS && question == QUEUE_PROPERTIES && unprofiled.is_some() && value != 0 {
                    *(value as *mut usize) &= !PROFILING;
                }
                code
            }
        }
    }
}

/// # Safety
/// The words are the program's arguments for `clGetEventProfilingInfo`.
pub unsafe fn tell_times(words: &[Cell<usize>]) -> c_int {
    // SAFETY: as the caller promises.
    unsafe {
        match driver::queue_of(words[0].get()).and_then(queues::find).and_then(|queue| queue.unprofiled()) {
            Some(_) => PROFILING_INFO_NOT_AVAILABLE,
            None => call(Function::GetEventProfilingInfo, words) as c_int,
        }
    }
}
