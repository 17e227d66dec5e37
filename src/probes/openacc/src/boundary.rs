//! The profiling interface of OpenACC 2.5 and later.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::offset_of;
use std::ptr::null_mut;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use kymo_probe_support::{keeping_errno, loaded};

use crate::events::{self, ACTIVITIES, Activity, Details};

/// The start of `acc_prof_info`.
#[repr(C)]
pub struct Profile {
    _event: u32,
    valid_bytes: c_int,
    _version_device_and_thread: [c_int; 4],
    _queues: [isize; 2],
    file: *const c_char,
    _function: *const c_char,
    line: c_int,
}

/// The start of `acc_event_info`. Only data and launches have the last two fields.
#[repr(C)]
pub struct Event {
    _event_length_parent_and_implicit: [c_int; 4],
    _tool: *mut c_void,
    name: *const c_char,
    bytes: usize,
}

type Callback = unsafe extern "C" fn(*const Profile, *const Event, *const c_void);
type Register = unsafe extern "C" fn(event: u32, Callback, how: c_int);

/// The addresses of the runtime and of the probe, each as a start and an end.
static NOT_THE_PROGRAM: [[AtomicUsize; 2]; 2] = [const { [const { AtomicUsize::new(0) }; 2] }; 2];

/// The return address of the program's call to the runtime, which the interface does not tell.
fn caller() -> usize {
    let mut frames = [null_mut(); 16];
    // SAFETY: it writes no more addresses than there is room for.
    keeping_errno(|| unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as c_int) });
    let holds = |span: &[AtomicUsize; 2], at: &usize| (span[0].load(Relaxed)..span[1].load(Relaxed)).contains(at);
    frames.iter().map(|at| at.addr()).find(|at| !NOT_THE_PROGRAM.iter().any(|span| holds(span, at))).unwrap_or(0)
}

unsafe extern "C" fn on_start<const INDEX: usize>(profile: *const Profile, event: *const Event, _: *const c_void) {
    let activity = ACTIVITIES[INDEX].0;
    // SAFETY: the runtime passes both structures. Only the fields that this kind of event has are read.
    let details = unsafe {
        let text = |text: *const c_char| (!text.is_null()).then(|| CStr::from_ptr(text));
        let has_line = (*profile).valid_bytes as usize > offset_of!(Profile, line) && (*profile).line > 0;
        Details {
            source: has_line.then(|| text((*profile).file).zip(Some((*profile).line as u32))).flatten(),
            kernel: (activity == Activity::Launch).then(|| text((*event).name)).flatten(),
            bytes: if matches!(activity, Activity::Upload | Activity::Download) { (*event).bytes as u64 } else { 0 },
        }
    };
    events::begin(activity, details, caller);
}

unsafe extern "C" fn on_end<const INDEX: usize>(_: *const Profile, _: *const Event, _: *const c_void) {
    events::end(ACTIVITIES[INDEX].0);
}

/// # Safety
/// The arguments are the runtime's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acc_register_library(register: Register, _unregister: Register, _look_up: *const c_void) {
    macro_rules! callbacks {
        ($($index:literal)*) => { [$([on_start::<$index>, on_end::<$index>]),*] };
    }
    let callbacks: [[Callback; 2]; ACTIVITIES.len()] = callbacks!(0 1 2 3 4 5 6 7 8 9);
    for ((_, start, _), pair) in ACTIVITIES.into_iter().zip(callbacks) {
        // SAFETY: the numbers are the interface's.
        (start..).zip(pair).for_each(|(event, callback)| unsafe { register(event, callback, 0) });
    }
    let objects = keeping_errno(loaded::all);
    for (span, inside) in NOT_THE_PROGRAM.iter().zip([register as usize, caller as *const () as usize]) {
        if let Some(object) = objects.iter().find(|object| object.span.contains(&inside)) {
            span[0].store(object.span.start, Relaxed);
            span[1].store(object.span.end, Relaxed);
        }
    }
}
