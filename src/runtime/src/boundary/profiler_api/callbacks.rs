//! A C caller's own database.

use std::ffi::{c_int, c_void};
use std::ops::ControlFlow;

use kymo_format::dasf::Id;

use super::{kymo_database, to_c};
use crate::boundary::c_types::{KYMO_HAS_TIME, kymo_event};
use crate::boundary::from_c;
use crate::error::{Error, Status};
use crate::profiler::encode::{Defaults, with_record};
use crate::profiler::lock::{Lock, PerProcess};
use crate::profiler::registry::CLOSED;
use crate::profiler::{Database, Record};

pub struct Callbacks {
    table: kymo_database,
    /// Whether it is closed. The lock lets one callback run at a time.
    turn: PerProcess<Lock<bool>>,
}

// SAFETY: `kymo.h` tells the caller that any thread may call, one at a time, and `turn` sees to that.
unsafe impl Send for Callbacks {}
// SAFETY: as for `Send`.
unsafe impl Sync for Callbacks {}

impl Callbacks {
    /// # Safety
    /// The callbacks are null or take `context` as their types say, until `close` has been called.
    pub unsafe fn new(table: kymo_database) -> Self {
        Self { table, turn: PerProcess::new() }
    }

    /// `call` gives `None` for a callback that was left out.
    fn call(&self, name: &str, call: impl FnOnce(&mut bool) -> Option<c_int>) -> Result<(), Error> {
        let turn = self.turn.get_or_make(Lock::default);
        match turn.with(|is_closed| if *is_closed { Err(CLOSED) } else { Ok(call(is_closed)) })?? {
            None | Some(0) => Ok(()),
            Some(code) => Err(Error::new(Status::Database, format_args!("the database's {name} returned {code}"))),
        }
    }
}

struct Reading<'a> {
    each: &'a mut dyn FnMut(Record<'_>) -> ControlFlow<()>,
    is_stopped: bool,
    fault: Result<(), Error>,
}

/// # Safety
/// `reading` is the one that `read` passed, and `event` is as for `kymo_record`.
unsafe extern "C" fn pass_on(reading: *mut c_void, event: *const kymo_event) -> c_int {
    // SAFETY: as the caller promises.
    let reading = unsafe { &mut *reading.cast::<Reading<'_>>() };
    if !reading.is_stopped {
        // SAFETY: as the caller promises.
        match unsafe { as_record(event, |record| Ok((reading.each)(record))) } {
            Ok(flow) => reading.is_stopped = flow.is_break(),
            Err(cause) => {
                let message = format_args!("the database gave a bad event: {cause}");
                reading.fault = Err(Error::new(Status::Database, message));
            }
        }
    }
    reading.is_stopped.into()
}

/// Unlike a new event, a stored one may be older than this process, and may lack a process or a thread.
///
/// # Safety
/// As for `kymo_record`.
unsafe fn as_record<T>(
    event: *const kymo_event,
    take: impl FnOnce(Record<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    // SAFETY: as the caller promises.
    let stored = unsafe { super::sized(event, c"the event is null, or its size is not sizeof(kymo_event)") }?;
    let untimed = kymo_event { flags: stored.flags & !KYMO_HAS_TIME, ..stored };
    // SAFETY: the copy points to what the caller vouches for.
    let (event, arguments) = unsafe { from_c::event(&untimed) }?;
    with_record(event, arguments, Defaults { time_ns: Some(stored.time_ns), process: Id::Nil, thread: Id::Nil }, take)
}

impl Database for Callbacks {
    fn record(&self, record: Record<'_>) -> Result<(), Error> {
        let kymo_database { context, record: callback, .. } = self.table;
        to_c::with_event(record, |event| {
            // SAFETY: the caller of `new` vouched for the callback, and `call` sees that the database is not closed.
            self.call("record", |_| callback.map(|record| unsafe { record(context, event) }))
        })?
    }

    fn commit(&self) -> Result<(), Error> {
        // SAFETY: as in `record`.
        self.call("commit", |_| self.table.commit.map(|commit| unsafe { commit(self.table.context) }))
    }

    fn read(&self, each: &mut dyn FnMut(Record<'_>) -> ControlFlow<()>) -> Result<(), Error> {
        let read = self.table.read.ok_or(Error::fixed(Status::Database, c"the database has no read callback"))?;
        let mut reading = Reading { each, is_stopped: false, fault: Ok(()) };
        // SAFETY: as in `record`, and `reading` outlives the call.
        self.call("read", |_| Some(unsafe { read(self.table.context, Some(pass_on), (&raw mut reading).cast()) }))?;
        reading.fault
    }

    fn close(&self) -> Result<(), Error> {
        self.call("close", |is_closed| {
            *is_closed = true;
            // SAFETY: as in `record`.
            self.table.close.map(|close| unsafe { close(self.table.context) })
        })
    }
}
