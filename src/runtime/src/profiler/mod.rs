//! Explicit profilers, which keep DASF's records in a database. They never start the default recorder.
//!
//! An event is [`encode`]d into a [`Record`], which goes to the [`Database`] that the [`registry`] has for a handle.
//! A [`FileDatabase`] puts it in a [`queue`] of mapped [`segment`]s, which a [`committer`] appends to the [`target`].

mod committer;
mod database;
pub(crate) mod encode;
mod file;
pub(crate) mod lock;
mod queue;
mod queue_files;
pub(crate) mod registry;
mod segment;
mod target;

use std::mem::ManuallyDrop;
use std::ops::ControlFlow;
use std::path::Path;

pub use database::{Database, Record};
pub use file::{FileDatabase, Options};

use crate::Event;
use crate::error::Error;

/// Records into a database of its own. It is closed when it is dropped, or else when the process exits.
#[derive(Debug)]
pub struct Profiler(u64);

impl Profiler {
    /// A profiler on a [`FileDatabase`].
    pub fn open(path: impl AsRef<Path>, options: Options) -> Result<Self, Error> {
        registry::add(Box::new(FileDatabase::open(path, options)?), true).map(Self)
    }

    pub fn with_database(database: impl Database + 'static) -> Result<Self, Error> {
        registry::add(Box::new(database), false).map(Self)
    }

    /// The time on `CLOCK_MONOTONIC`, which records have, at which [`crate::now`] was 0.
    pub fn origin_ns() -> i64 {
        encode::origin_ns()
    }

    /// Without a time, process or thread of its own, the event gets the present, the pid and the thread's id.
    pub fn record(&self, event: &Event<'_>) -> Result<(), Error> {
        let (event, arguments) = event.checked()?;
        encode::with_record(event, arguments, encode::Defaults::here(), |record| self.record_packed(record))
    }

    /// Records what another profiler has read, or DASF has written, as it is.
    pub fn record_packed(&self, record: Record<'_>) -> Result<(), Error> {
        registry::with(self.0, |database| database.record(record))
    }

    /// Succeeds once all that was recorded is in the database. After a failure it is still queued.
    pub fn commit(&self) -> Result<(), Error> {
        registry::with(self.0, |database| database.commit())
    }

    /// Gives each committed record to `each`, until that breaks. A damaged file fails after all its whole records.
    pub fn read(&self, mut each: impl FnMut(Record<'_>) -> ControlFlow<()>) -> Result<(), Error> {
        registry::with(self.0, |database| database.read(&mut each))
    }

    /// Does what dropping does, and reports a failure.
    pub fn close(self) -> Result<(), Error> {
        registry::close(ManuallyDrop::new(self).0)
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        let _ = registry::close(self.0);
    }
}
