//! Where a profiler's events go.

use std::ops::ControlFlow;

use kymo_format::Malformed;
use kymo_format::dasf::{self, Event, MAX_BODY_BYTES};

use crate::error::{Error, Status};

/// A store of events: [`super::FileDatabase`], or one of the caller's. Any thread may call it, several at once.
pub trait Database: Send + Sync {
    fn record(&self, record: Record<'_>) -> Result<(), Error>;

    /// Makes what was recorded visible to `read`.
    fn commit(&self) -> Result<(), Error>;

    /// Gives each committed record to `each`, until that breaks.
    fn read(&self, each: &mut dyn FnMut(Record<'_>) -> ControlFlow<()>) -> Result<(), Error>;

    /// Called once: when the profiler is closed or dropped, or else when the process that opened it exits.
    fn close(&self) -> Result<(), Error>;
}

/// One event, as the MessagePack map that DASF stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a>(pub(crate) &'a [u8]);

pub(super) const TOO_LARGE: Error = Error::fixed(Status::TooLarge, c"the event takes more than 16 MiB");

fn invalid(fault: Malformed) -> Error {
    Error::new(Status::Invalid, fault)
}

impl<'a> Record<'a> {
    /// Refuses a map that DASF's reader would stop at, or whose times are not times.
    pub fn new(body: &'a [u8]) -> Result<Self, Error> {
        if body.len() > MAX_BODY_BYTES {
            return Err(TOO_LARGE);
        }
        dasf::check(body).map(|()| Self(body)).map_err(invalid)
    }

    pub fn body(self) -> &'a [u8] {
        self.0
    }

    /// The event, with its time as stored: for one that kymo timed, on `CLOCK_MONOTONIC`.
    ///
    /// Only a record that another program wrote to a file can fail.
    pub fn event(self) -> Result<Event<'a>, Error> {
        Event::decode(self.0).map_err(invalid)
    }
}
