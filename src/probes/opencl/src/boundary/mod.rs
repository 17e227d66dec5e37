//! All that touches C: the loader, the program's arguments and the drivers.

pub mod driver;
mod functions;
mod layer;
mod profiling;
mod wrapper;
