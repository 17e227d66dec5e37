//! All that touches C: the program's arguments, the MPI library and the dynamic linker.

pub mod abi;
pub mod arguments;
pub mod fortran;
pub mod handles;
pub mod library;
pub mod presence;
pub mod routes;
pub mod tool;
pub mod topology;
pub mod wrapper;

pub use kymo_probe_support::{keeping_errno, recorder};
use kymo_probe_support::{loaded, loader};
