//! The way into the wrapper and on to the library.

use std::ffi::{CStr, c_int};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use kymo_probe_support::entry::{MOST_WORDS, call_with_floats};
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
fn look_up(index: usize) -> usize {
    let found = keeping_errno(|| loader::definition_anywhere(FUNCTIONS[index].symbol()));
    let address = found.map_or(0, |address| address.addr().get());
    REAL[index].store(address, Relaxed);
    address
}

wrapper!(pub wrap |entry, floats| {
    let address = Some(REAL[entry.index].load(Relaxed)).filter(|&known| known != 0).unwrap_or_else(|| look_up(entry.index));
    // Only a weak reference that was bound before the probe started gets here without a library.
    if address == 0 {
        return 0.into();
    }
    let words = entry.words::<MOST_WORDS>();
    let real = || call_with_floats(address, &words, floats);
    outermost(real, || call::record(entry.index, entry.caller, &words, real))
});

/// This process's number, and how many there are. The library must be running.
pub fn place() -> Option<[c_int; 2]> {
    let ask = |name: &CStr| {
        let query = loader::definition_anywhere(name)?;
        // SAFETY: the standard gives both functions this type.
        Some(unsafe { std::mem::transmute::<loader::Address, extern "C" fn() -> c_int>(query) }())
    };
    keeping_errno(|| Some([ask(c"shmem_my_pe")?, ask(c"shmem_n_pes")?]))
}
