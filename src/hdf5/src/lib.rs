//! Reaches HDF5 through a plug-in, so that `kymo` starts where HDF5 is not installed.

#[allow(unsafe_code)]
mod client;
pub mod protocol;

pub use client::Plugin;
