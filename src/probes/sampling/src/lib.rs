//! Has the recorder sample each thread from its start, also in a forked child.

// The whole crate is C boundary.
#![allow(unsafe_code)]

mod masks;
mod signal;

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use kymo_probe_support::forward;

unsafe extern "C" {
    safe fn kymo_probe_sample_thread() -> c_int;
    safe fn kymo_probe_is_own_call() -> bool;
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    extern "C" fn in_child() {
        kymo_probe_sample_thread();
    }
    if let number @ 1.. = kymo_probe_sample_thread() {
        signal::take(number);
        // SAFETY: the handler stays valid, as a preloaded library is never unloaded.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
}

/// A C11 thread's returns an `int`, in the same register.
type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;

/// What a thread that has not yet started is to call. The routine is null in a free one.
#[derive(Default)]
struct Errand {
    routine: AtomicPtr<c_void>,
    argument: AtomicPtr<c_void>,
    next: AtomicPtr<Errand>,
}

/// They are reused and never freed: a thread that calls `free` is given an arena of 64 MiB.
static ERRANDS: AtomicPtr<Errand> = AtomicPtr::new(null_mut());

fn claim(routine: *mut c_void) -> Option<&'static Errand> {
    // SAFETY: a link is null or an errand, which lasts for good.
    let follow = |link: &AtomicPtr<Errand>| unsafe { link.load(Acquire).as_ref() };
    let mut all = std::iter::successors(follow(&ERRANDS), |errand| follow(&errand.next));
    all.find(|errand| errand.routine.compare_exchange(null_mut(), routine, Acquire, Relaxed).is_ok()).or_else(|| {
        let mut room = Vec::new();
        room.try_reserve_exact(1).ok()?;
        room.push(Errand { routine: routine.into(), ..Errand::default() });
        let new = &room.leak()[0];
        ERRANDS.update(Release, Relaxed, |first| {
            new.next.store(first, Relaxed);
            std::ptr::from_ref(new).cast_mut()
        });
        Some(new)
    })
}

unsafe extern "C-unwind" fn start(errand: *mut c_void) -> *mut c_void {
    // SAFETY: `create` has passed an errand with the routine and the argument that the program asked for.
    unsafe {
        let errand = &*errand.cast::<Errand>();
        let argument = errand.argument.load(Relaxed);
        let routine = std::mem::transmute::<*mut c_void, Routine>(errand.routine.swap(null_mut(), Release));
        if kymo_probe_sample_thread() != 0 {
            masks::admit_in_this_thread();
        }
        routine(argument)
    }
}

/// `spawn` gives 0 if it has started a thread.
fn create(routine: Routine, argument: *mut c_void, spawn: impl FnOnce(Routine, *mut c_void) -> c_int) -> c_int {
    let Some(errand) = (!kymo_probe_is_own_call()).then(|| claim(routine as *mut c_void)).flatten() else {
        return spawn(routine, argument);
    };
    errand.argument.store(argument, Relaxed);
    let failure = spawn(start, std::ptr::from_ref(errand).cast_mut().cast());
    if failure != 0 {
        errand.routine.store(null_mut(), Release);
    }
    failure
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn pthread_create(
    thread: *mut c_void,
    attributes: *const c_void,
    routine: Routine,
    argument: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promises are passed on.
    create(routine, argument, |routine, argument| unsafe {
        forward!(pthread_create(thread: *mut c_void, attributes: *const c_void, routine: Routine, argument: *mut c_void) -> c_int, libc::ENOSYS)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn thrd_create(thread: *mut c_void, routine: Routine, argument: *mut c_void) -> c_int {
    const THRD_ERROR: c_int = 2;
    // SAFETY: the caller's promises are passed on.
    create(routine, argument, |routine, argument| unsafe {
        forward!(thrd_create(thread: *mut c_void, routine: Routine, argument: *mut c_void) -> c_int, THRD_ERROR)
    })
}
