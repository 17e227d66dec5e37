//! DASF's `FileDatabase`.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use kymo_format::dasf::{DEFAULT_PREFIX_BYTES, MAX_PREFIX_BYTES};
use rustix::io::Errno;

use super::committer::Committer;
use super::lock::PerProcess;
use super::{Database, Record, target};
use crate::error::{Error, Status};

/// DASF's options, with its names and defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// The record that brings the queue to this size starts a commit in the background.
    pub commit_threshold: u64,
    /// Deletes the file when the database is opened. Otherwise runs accumulate.
    pub remove_old_output_file: bool,
    /// Without it, what is queued at the close is dropped, and so is the queue of a process that is killed.
    pub commit_on_close: bool,
    /// How long a commit waits for the file's lock.
    pub lock_timeout: Duration,
    /// The width of each record's length, from 1 to 16.
    pub default_byte_size: usize,
    /// Whether a commit ends only once the records are on stable storage.
    pub flush: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            commit_threshold: 5000,
            remove_old_output_file: false,
            commit_on_close: true,
            lock_timeout: Duration::from_secs(30),
            default_byte_size: DEFAULT_PREFIX_BYTES,
            flush: true,
        }
    }
}

/// A file that any number of processes append to, DASF's own among them.
pub struct FileDatabase {
    path: PathBuf,
    options: Options,
    committer: PerProcess<Arc<Committer>>,
}

impl FileDatabase {
    /// The file is created by the first commit. Its directory is not.
    pub fn open(path: impl AsRef<Path>, options: Options) -> Result<Self, Error> {
        let path = path.as_ref();
        let failure = |status, verb, cause: &dyn std::error::Error| {
            Error::new(status, format_args!("can't {verb} \"{}\": {cause}", path.display()))
        };
        if !(1..=MAX_PREFIX_BYTES).contains(&options.default_byte_size) {
            return Err(Error::invalid(c"default_byte_size is not from 1 to 16"));
        }
        if path.as_os_str().as_encoded_bytes().contains(&0) {
            return Err(Error::invalid(c"the path holds a NUL"));
        }
        if options.remove_old_output_file
            && let Err(cause) = rustix::fs::unlink(path)
            && cause != Errno::NOENT
        {
            return Err(failure(Status::Write, "remove", &cause));
        }
        // The program may change its directory, and all who name one file must find the same queues beside it.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path));
        let path = path.map_err(|cause| failure(Status::Invalid, "open", &cause))?;
        let database = Self { path, options, committer: PerProcess::new() };
        database.committer().start()?;
        Ok(database)
    }

    /// The file's absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn committer(&self) -> &Arc<Committer> {
        self.committer.get_or_make(|| Arc::new(Committer::new(self.path.clone(), self.options)))
    }
}

impl Database for FileDatabase {
    fn record(&self, record: Record<'_>) -> Result<(), Error> {
        self.committer().record(record.body())
    }

    fn commit(&self) -> Result<(), Error> {
        self.committer().commit()
    }

    fn read(&self, each: &mut dyn FnMut(Record<'_>) -> ControlFlow<()>) -> Result<(), Error> {
        self.committer().catch_up()?;
        target::read(&self.path, each)
    }

    fn close(&self) -> Result<(), Error> {
        // A forked child that has not used it has nothing to close.
        self.committer.get().map_or(Ok(()), |committer| committer.close())
    }
}

impl Drop for FileDatabase {
    fn drop(&mut self) {
        let _ = self.close();
    }
}
