//! All that touches C: the program's arguments, the MPI library, the dynamic linker and `libkymo.so`.

pub mod abi;
pub mod arguments;
pub mod entry;
pub mod fortran;
pub mod handles;
pub mod library;
mod outermost;
pub mod presence;
pub mod recorder;
pub mod routes;
pub mod topology;
pub mod wrapper;

pub use kymo_linking::keeping_errno;
use kymo_linking::{loaded, loader};
