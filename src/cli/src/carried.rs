//! The libraries and headers inside this executable, which `build.rs` makes.

use kymo_hdf5::Plugin;
use kymo_launch::payload::{Item, Payload};

pub static PAYLOAD: Payload = include!(concat!(env!("OUT_DIR"), "/carried.rs"));

pub fn hdf5_plugin() -> Result<Plugin, String> {
    const PLUGIN: &str = "lib/kymo/libkymo-hdf5.so";
    Plugin::load(&PAYLOAD.provide(&[PLUGIN]).map_err(|cause| cause.to_string())?.join(PLUGIN))
}
