//! Profiles by version and platform, in the HDF5 layout of TheBundle's `perf_report`.

pub mod add;
mod columns;
mod file;
pub mod input;
mod machine;
pub mod output;
mod profile;
pub mod runs;

pub use file::{Entry, Listed, Store};
pub use profile::{About, Kind, Profile};
