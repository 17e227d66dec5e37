//! The way into the wrapper and on to the library.

use std::ffi::{CStr, c_int};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use kymo_probe_support::entry::{Entry, Floats, MOST_WORDS, Returned, call_with_floats};
use kymo_probe_support::outermost::outermost;
use kymo_probe_support::{keeping_errno, loader, presence, wrapper};

use crate::call;
use crate::table::{COUNT, FUNCTIONS};

#[used]
#[cfg(target_env = "gnu")]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        // SAFETY: all of the probe's exports come from `export!`. Threads that another library's constructor has
        // started have no business with OpenSHMEM yet.
        unsafe { presence::start(COUNT, None) };
    }
    on_load
};

pub extern "C" fn choose(address: usize, index: u32) -> usize {
    presence::choose(address, FUNCTIONS[index as usize].symbol())
}

static REAL: [AtomicUsize; COUNT] = [const { AtomicUsize::new(0) }; COUNT];

#[cold]
fn look_up(index: usize) -> Option<usize> {
    let address = keeping_errno(|| loader::definition_anywhere(FUNCTIONS[index].symbol()))?.addr().get();
    REAL[index].store(address, Relaxed);
    Some(address)
}

/// # Safety
/// `entry` is that of a call in progress, to a function with at most `N` parameters that are passed in words.
#[inline(always)]
unsafe fn wrap<const N: usize>(entry: Entry, floats: Floats) -> Returned {
    let known = Some(REAL[entry.index].load(Relaxed)).filter(|&known| known != 0);
    // Only a weak reference that was bound before the probe started gets here without a library.
    let Some(address) = known.or_else(|| look_up(entry.index)) else { return 0.into() };
    // SAFETY: as the caller promises. The function gets the arguments that the program meant for it.
    unsafe {
        let words = entry.words::<N>();
        let real = || call_with_floats(address, &words, floats);
        outermost(
            real,
            #[inline(always)]
            || call::record(entry.index, entry.caller, &words, real),
        )
    }
}

// No function has more than one floating-point parameter.
wrapper!(pub short |entry, [value, ..]| wrap::<6>(entry, [value, 0.0, 0.0, 0.0, 0.0]));
wrapper!(pub long |entry, floats| wrap::<MOST_WORDS>(entry, floats));

/// This process's number, and how many there are. The library must be running.
pub fn place() -> Option<[c_int; 2]> {
    let ask = |name: &CStr| {
        let query = loader::definition_anywhere(name)?;
        // SAFETY: the standard gives both functions this type.
        Some(unsafe { std::mem::transmute::<loader::Address, extern "C" fn() -> c_int>(query) }())
    };
    keeping_errno(|| Some([ask(c"shmem_my_pe")?, ask(c"shmem_n_pes")?]))
}
