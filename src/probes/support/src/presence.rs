//! Lets an exported symbol be found only while some other object defines it.
//!
//! Programs ask what libraries they have by `dlsym` and by weak references. mpi4py's wheel does both: it would take the
//! probe for MPICH, and call MPI 4's functions on a library that lacks them. So each export is an indirect function,
//! which may resolve to null. It becomes one only as the probe starts, since the loader complains on stderr about any
//! that it meets earlier, as it binds the libraries that the process starts with.

use std::ffi::CStr;

use crate::keeping_errno;
use crate::loaded::symbols::{Definition, defined_elsewhere, make_indirect};
use crate::loaded::variables;
use crate::loader::report_missing;

/// How far into an export the code is that calls the probe's `choose`.
pub const CHOOSER_OFFSET: u64 = 32;

/// For a probe's constructor. The `telltale` export is never found unless the process has started with another.
///
/// # Safety
/// The probe has `count` exports, all from [`export!`](crate::export), and no other thread binds one now.
pub unsafe fn start(count: usize, telltale: Option<&CStr>) {
    let own = start as *const () as usize;
    let hidden = telltale.filter(|name| defined_elsewhere(name, own).is_none());
    // SAFETY: as the caller promises.
    keeping_errno(|| unsafe {
        variables::restore(own);
        make_indirect(own, count, CHOOSER_OFFSET, hidden);
    });
}

/// What a reference to the export at `address` is bound to.
pub fn choose(address: usize, name: &CStr) -> usize {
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
