//! Starts a program under measurement, and looks after kymo's files: those that it installs and those of a trace.

mod compile;
mod database;
pub mod doctor;
mod empty;
mod offspring;
mod open_mpi;
pub mod payload;
mod preload;
mod program;
mod recover;
mod remove;
mod run;
#[allow(unsafe_code)]
mod signals;
mod supervise;
mod symbols;

use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub use compile::compile;
pub use program::is_program;
pub use recover::recover;
pub use remove::remove;
pub use run::{Request, run};

/// What went wrong, and with which file.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    path: PathBuf,
    cause: io::Error,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    fn new(path: &Path, cause: impl Into<String>) -> Self {
        Self { path: path.into(), cause: io::Error::other(cause.into()) }
    }
}

trait About<T> {
    fn about(self, path: &Path) -> Result<T>;
}

impl<T> About<T> for io::Result<T> {
    fn about(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error { path: path.into(), cause })
    }
}

/// One write, so that the lines of ranks don't mix. Unlike `eprintln!` it survives a stderr that can't be written.
pub fn say(message: impl fmt::Display) {
    let _ = io::stderr().write_all(format!("kymo: {message}\n").as_bytes());
}

/// Another kymo may be removing the same file.
fn remove_if_there(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.about(path),
    }
}
