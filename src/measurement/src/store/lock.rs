//! Lets one process at a time change a `.kymo/`.

use std::fs;
use std::path::Path;
use std::time::Duration;

use crate::{Fault, Result};

/// A change takes milliseconds.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Lock(kymo_format::lock::Lock);

impl Lock {
    /// Creates `directory` if need be.
    pub fn take(directory: &Path) -> Result<Self> {
        kymo_format::lock::Lock::take(directory, "", PATIENCE)
            .map(Self)
            .map_err(|cause| Fault::of_file(directory, cause))
    }

    pub fn write(&self, path: &Path, text: &str) -> Result<()> {
        fs::write(self.0.draft(), text).and_then(|()| self.0.commit(path)).map_err(|cause| Fault::of_file(path, cause))
    }

    pub fn remove(&self, path: &Path) -> Result<()> {
        self.0.remove(path).map_err(|cause| Fault::of_file(path, cause))
    }
}
