//! Has the probe's exports be found only beside an MPI that has them.

use kymo_probe_support::presence;

use crate::table::{COUNT, SYMBOLS};

#[used]
#[cfg(target_env = "gnu")]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        // mpi4py looks for this one, to learn if an MPI is in the global scope. One in a local scope must not count.
        let telltale = c"MPI_Get_version";
        // SAFETY: all of the probe's exports come from `export!`. Threads that another library's constructor has
        // started have no business with MPI yet.
        unsafe { presence::start(COUNT, Some(telltale)) };
    }
    on_load
};

pub extern "C" fn choose(address: usize, index: u32) -> usize {
    presence::choose(address, SYMBOLS[index as usize].text())
}
