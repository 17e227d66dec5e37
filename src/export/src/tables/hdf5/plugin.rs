//! Loads the HDF5 plug-in and calls it.

use std::error::Error;
use std::ffi::CStr;
use std::path::Path;

use libloading::Library;

use super::protocol::{ENTRY, Entry, Request};

#[derive(Clone, Copy)]
pub struct Plugin(Entry);

impl Plugin {
    pub fn load(path: &Path) -> Result<Self, String> {
        // SAFETY: the plug-in was built with this executable, from the same protocol. It is never unloaded, so its
        // entry stays valid.
        let entry =
            unsafe { Library::new(path).and_then(|library| Ok(*Box::leak(Box::new(library)).get::<Entry>(ENTRY)?)) };
        entry.map(Self).map_err(|error| error.source().unwrap_or(&error).to_string())
    }

    pub fn ask(self, request: &Request, rows: &[u8]) -> Result<(), String> {
        let request = serde_json::to_vec(request).map_err(|error| error.to_string())?;
        // SAFETY: both pairs are those of slices. A failure is a C string that the plug-in never frees.
        unsafe {
            match (self.0)(request.as_ptr(), request.len(), rows.as_ptr(), rows.len()) {
                failure if failure.is_null() => Ok(()),
                failure => Err(CStr::from_ptr(failure).to_string_lossy().into()),
            }
        }
    }
}
