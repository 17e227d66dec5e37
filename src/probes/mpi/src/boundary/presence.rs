//! Lets an exported symbol be found only while some other object defines it.
//!
//! Programs ask what MPI they have by `dlsym` and by weak references. mpi4py's wheel does both: it would take the
//! probe for MPICH, and call MPI 4's functions on a library that lacks them. So each export is an indirect function,
//! which may resolve to null. It becomes one only as the probe starts, since the loader complains on stderr about any
//! that it meets earlier, as it binds the libraries that the process starts with.

use super::keeping_errno;
use super::loaded::symbols::{Definition, defined_elsewhere, make_indirect};
use super::loaded::variables;
use super::loader::report_missing;
use crate::table::{COUNT, SYMBOLS};

/// How far into an export the code is that calls [`choose`].
pub const CHOOSER_OFFSET: u64 = 32;

#[used]
#[cfg(target_env = "gnu")]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        let own = choose as *const () as usize;
        // mpi4py looks for this one, to learn if an MPI is in the global scope. One in a local scope must not count.
        let hidden = Some(c"MPI_Get_version").filter(|name| defined_elsewhere(name, own).is_none());
        // SAFETY: all of the probe's exports come from `export!`. Threads that another library's constructor has
        // started have no business with MPI yet.
        keeping_errno(|| unsafe {
            variables::restore(own);
            make_indirect(own, COUNT, CHOOSER_OFFSET, hidden);
        });
    }
    on_load
};

/// What a reference to the export at `address`, which has this index, is bound to.
pub extern "C" fn choose(address: usize, index: u32) -> usize {
    let name = SYMBOLS[index as usize].text();
    match defined_elsewhere(name, address) {
        Some(Definition::Function) => address,
        Some(Definition::Variable(variable)) => variable,
        None => {
            // Python's ctypes crashes on a null without a message.
            keeping_errno(|| report_missing(name));
            0
        }
    }
}
