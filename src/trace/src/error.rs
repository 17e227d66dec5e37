//! A failure, with the file that it concerns.

use std::fmt::Display;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    pub path: PathBuf,
    pub cause: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(path: impl AsRef<Path>, cause: impl Display) -> Self {
        Self { path: path.as_ref().into(), cause: cause.to_string() }
    }
}

/// Names the file that a failure concerns.
pub trait At<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Display> At<T> for std::result::Result<T, E> {
    #[inline]
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::new(path, cause))
    }
}
