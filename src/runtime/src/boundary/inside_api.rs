//! What `libkymo.so` offers the probes for samples, functions, I/O and the heap. It is not a public interface.

use std::ffi::{c_int, c_void};
use std::slice::from_raw_parts;

use kymo_format::event::{Head, kind};
use kymo_format::site::Site;

use super::stack::Registers;
use super::{alarm, guest};
use crate::inside::functions::{self, Lister};
use crate::inside::heap::{self, Block};
use crate::inside::selection::Listed;
use crate::inside::{code, gauges, sampler};
use crate::{chosen, hot, names, process};

/// The process has started. Gauges are read whether or not it ever records an event.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_start() {
    if guest::visit(chosen::early_settings).flatten().is_some_and(gauges::are_wanted) {
        hot::record_few(Head::extended(kind::SKIP, 0), [], true);
    }
}

/// Before and after each `dlclose`.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_unload(begins: bool) {
    // While their addresses still mean what they did.
    sampler::collect_now();
    code::note_unloading(begins);
    if functions::ARE_IN_USE.load(std::sync::atomic::Ordering::SeqCst) {
        process::renew_ticket();
    }
}

/// Whether the recorder itself is the caller of what a probe wraps.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_is_own_call() -> bool {
    guest::is_visiting()
}

/// Whether a call is the program's, in a process that records. It starts the recording.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_may_record() -> bool {
    process::session_for_probe().is_some()
}

/// Samples the calling thread from now on. Returns the signal that this needs, or 0 if samples are not wanted.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_sample_thread() -> c_int {
    if guest::visit(sampler::start_thread) == Some(true) { alarm::SIGNAL } else { 0 }
}

/// For the handler of that signal, with all others blocked. Returns false if it is the program's.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_sample(signal: &libc::siginfo_t, context: &libc::ucontext_t) -> bool {
    alarm::intervals(signal).map(|intervals| sampler::interrupt(Registers::interrupted(context), intervals)).is_some()
}

/// A `str`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Text(*const u8, usize);

impl Text {
    /// # Safety
    /// It is that of a `str` that lives long enough.
    unsafe fn get<'a>(self) -> &'a str {
        // SAFETY: as the caller promises.
        unsafe { str::from_utf8_unchecked(from_raw_parts(self.0, self.1)) }
    }
}

type Each = unsafe extern "C" fn(taker: *mut c_void, address: u64, is_fortran: bool, texts: &[Text; 2]);

/// Given a module's path and build id, it calls `each` with `taker` and the name and the file of each function.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ProbeLister(unsafe extern "C" fn(module: &[Text; 2], each: Each, taker: *mut c_void));

impl Lister for ProbeLister {
    fn list(self, site: &Site, mut take: &mut dyn FnMut(Listed<'_>)) {
        unsafe extern "C" fn each(taker: *mut c_void, address: u64, is_fortran: bool, texts: &[Text; 2]) {
            // SAFETY: the probe passes on the `taker` from below, and texts that last for this call.
            unsafe {
                let take = &mut *taker.cast::<&mut dyn FnMut(Listed<'_>)>();
                take(Listed { address, function: texts[0].get(), file: texts[1].get(), is_fortran });
            }
        }
        let module = [&site.module, &site.build_id].map(|text| Text(text.as_ptr(), text.len()));
        // SAFETY: the texts and `take` outlive the call.
        unsafe { (self.0)(&module, each, (&raw mut take).cast()) }
    }
}

/// `stack` is the function's stack pointer.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_enter(function: usize, lister: ProbeLister, stack: usize) {
    functions::enter(function, lister, stack);
}

#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_leave(function: usize, lister: ProbeLister) {
    functions::exit(function, lister);
}

/// A `longjmp` or an exception goes on in the frame with this stack pointer.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_jump(stack: usize, is_longjmp: bool) {
    functions::jump_to(stack, is_longjmp);
}

/// A program may pass a wrong address on purpose, and expect an error.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_is_readable(address: usize) -> bool {
    super::stack::is_readable(address as u64 & !7)
}

/// An id for a path, which only [`kymo_probe_intern_io`] takes.
///
/// # Safety
/// The pointer and the length are those of a slice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_probe_intern_path(path: *const u8, length: usize) -> u32 {
    // SAFETY: as the caller promises.
    names::intern_path(unsafe { from_raw_parts(path, length) })
}

/// The name of an I/O call on a path, or 0 if the measurement leaves it out.
///
/// # Safety
/// `call` is that of a `str`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_probe_intern_io(call: Text, path: u32) -> u32 {
    // SAFETY: as the caller promises.
    let name = names::intern_io(unsafe { call.get() }, path);
    if super::setting_api::kymo_probe_is_excluded(name) { 0 } else { name }
}

#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_allocated(address: usize, bytes: usize) {
    heap::allocated(address, bytes as u64, Registers::here());
    // The frame must still be there while it is unwound.
    std::hint::black_box(());
}

/// Before a block is freed.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_free(address: usize) {
    heap::freed(heap::take(address));
}

/// Before a block is reallocated. What it gives goes to [`kymo_probe_reallocated`].
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_reallocate(address: usize) -> Block {
    heap::take(address)
}

#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_reallocated(address: usize, block: Block, has_failed: bool) {
    if has_failed { heap::put_back(address, block) } else { heap::freed(block) }
}

/// All destructors have run, so what is still allocated has leaked.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_probe_heap_ends() {
    guest::visit(|guest| process::started_session().map(|session| gauges::summarise(guest, session, true)));
}
