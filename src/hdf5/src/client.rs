//! Loads the plug-in and calls it.

use std::error::Error;
use std::path::Path;

use libloading::Library;

use crate::protocol::{ENTRY, Entry, Reply, Request};

#[derive(Clone, Copy)]
pub struct Plugin(Entry);

impl Plugin {
    /// `path` is that of `libkymo-hdf5.so`.
    pub fn load(path: &Path) -> Result<Self, String> {
        // SAFETY: the plug-in was built with this executable, from the same protocol. It is never unloaded, so its
        // entry stays valid.
        let entry =
            unsafe { Library::new(path).and_then(|library| Ok(*Box::leak(Box::new(library)).get::<Entry>(ENTRY)?)) };
        entry.map(Self).map_err(|error| format!("can't load the HDF5 library: {}", error.source().unwrap_or(&error)))
    }

    pub fn ask(self, request: &Request, rows: &[u8]) -> Result<Reply, String> {
        let request = rmp_serde::to_vec(request).map_err(|error| error.to_string())?;
        let mut length = 0;
        // SAFETY: both pairs are those of slices, and so is the result until this thread asks again.
        let reply = unsafe {
            let reply = (self.0)(request.as_ptr(), request.len(), rows.as_ptr(), rows.len(), &mut length);
            std::slice::from_raw_parts(reply, length)
        };
        rmp_serde::from_slice(reply).map_err(|error| error.to_string())?
    }
}
