//! The libraries and headers inside this executable, which `build.rs` makes.

use std::path::PathBuf;

use kymo_launch::payload::{Item, Payload};

use crate::Failure;

pub static PAYLOAD: Payload = include!(concat!(env!("OUT_DIR"), "/carried.rs"));

/// The library that writes HDF5, ready to be loaded.
pub fn hdf5_plugin() -> Result<PathBuf, Failure> {
    const PLUGIN: &str = "lib/kymo/libkymo-hdf5.so";
    Ok(PAYLOAD.provide(&[PLUGIN])?.join(PLUGIN))
}
