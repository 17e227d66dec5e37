//! The functions of `kymo.h` for explicit profilers.

#![allow(non_camel_case_types)]

pub mod background;
mod callbacks;
pub mod memory;
mod to_c;

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::ops::ControlFlow;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::c_types::kymo_event;
use super::from_c;
use super::guest::{PTHREAD_CANCEL_DISABLE, pthread_setcancelstate};
use super::last_error::status;
use crate::error::{Error, Status};
use crate::profiler::encode::{Defaults, with_record};
use crate::profiler::{FileDatabase, Options, Record, registry};

/// An open profiler. It is never 0, and no number is used twice, so a closed one gives `KYMO_ERROR_HANDLE`.
pub type kymo_profiler = u64;

/// The options of DASF's `FileDatabase`. Start from `kymo_profiler_default_options`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kymo_profiler_options {
    /// `sizeof(kymo_profiler_options)`, so that later versions can add members.
    pub size: u32,
    /// The width of each record's length, from 1 to 16. The default is 8.
    pub default_byte_size: u32,
    /// The record that brings the queue to this size starts a commit in the background. The default is 5000.
    pub commit_threshold: u64,
    /// How many seconds a commit waits for the file's lock. The default is 30.
    pub lock_timeout: f64,
    /// Whether opening deletes the file. The default is 0.
    pub remove_old_output_file: c_int,
    /// Whether the queue is committed at the close, and outlives a kill. The default is 1.
    pub commit_on_close: c_int,
    /// Whether a commit ends only once the records are on stable storage. The default is 1.
    pub flush: c_int,
    /// 0.
    pub reserved: c_int,
}

/// Receives an event, whose pointers last until it returns. Anything but 0 ends the reading, and is no error.
pub type kymo_each_event = Option<unsafe extern "C" fn(context: *mut c_void, event: *const kymo_event) -> c_int>;
/// The same for a record's MessagePack map.
pub type kymo_each_packed =
    Option<unsafe extern "C" fn(context: *mut c_void, body: *const c_void, length: usize) -> c_int>;

/// A database of the caller's own. Any thread may call it, one at a time. Each callback returns 0 for success.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kymo_database {
    /// `sizeof(kymo_database)`, so that later versions can add members.
    pub size: u32,
    /// Passed to each callback. It must last until `close`, which is called at exit if it was not before.
    pub context: *mut c_void,
    /// Gets an event with its time, process and thread filled in. Its pointers last until the call returns.
    pub record: Option<unsafe extern "C" fn(context: *mut c_void, event: *const kymo_event) -> c_int>,
    /// This and the next two may be null.
    pub commit: Option<unsafe extern "C" fn(context: *mut c_void) -> c_int>,
    /// Calls `each(each_context, event)` for every committed event, until that returns anything but 0.
    pub read:
        Option<unsafe extern "C" fn(context: *mut c_void, each: kymo_each_event, each_context: *mut c_void) -> c_int>,
    pub close: Option<unsafe extern "C" fn(context: *mut c_void) -> c_int>,
}

// With the priority, it comes after the program's own destructors, which may still record.
#[used]
#[unsafe(link_section = ".fini_array.00102")]
static ON_EXIT: extern "C" fn() = on_exit;

extern "C" fn on_exit() {
    let _ = politely(|| {
        registry::close_at_exit();
        Ok(())
    });
}

/// Runs `work` with no cancellation or panic crossing it, and leaves `errno` as it was.
///
/// Unlike a [`super::guest::visit`] it makes no system call, and signals still arrive while it waits or calls back.
fn politely<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    // SAFETY: `errno` is this thread's own, and `catch_unwind` lets nothing skip putting both back.
    unsafe {
        let (errno, mut cancel) = (*libc::__errno_location(), 0);
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut cancel);
        let outcome = catch_unwind(AssertUnwindSafe(work));
        *libc::__errno_location() = errno;
        pthread_setcancelstate(cancel, &mut cancel);
        outcome.unwrap_or(Err(Error::fixed(Status::Write, c"the profiler panicked")))
    }
}

/// Copies a struct that starts with its size.
///
/// # Safety
/// `tagged` is null or points to as many bytes as that size says.
unsafe fn sized<T: Copy>(tagged: *const T, fault: &'static CStr) -> Result<T, Error> {
    // SAFETY: the rest is only read if it is all there.
    unsafe {
        let is_whole = tagged.cast::<u32>().as_ref().is_some_and(|&size| size as usize >= size_of::<T>());
        is_whole.then(|| *tagged).ok_or(Error::invalid(fault))
    }
}

/// # Safety
/// `profiler` is null or a place for a handle.
unsafe fn give_handle(profiler: *mut kymo_profiler, open: impl FnOnce() -> Result<u64, Error>) -> c_int {
    if profiler.is_null() {
        return status(Err(Error::invalid(c"the place for the profiler's handle is a null pointer")));
    }
    let opened = politely(open);
    // SAFETY: as the caller promises.
    unsafe { profiler.write(*opened.as_ref().unwrap_or(&0)) };
    status(opened.map(drop))
}

/// # Safety
/// `options` is as for [`sized`].
unsafe fn open_file(path: Option<&[u8]>, options: *const kymo_profiler_options) -> Result<u64, Error> {
    let path = path.ok_or(Error::invalid(c"the path is a null pointer, or its length is negative"))?;
    let options = if options.is_null() {
        Options::default()
    } else {
        // SAFETY: as the caller promises.
        let given = unsafe { sized(options, c"the options' size is not sizeof(kymo_profiler_options)") }?;
        if given.lock_timeout.is_nan() || given.lock_timeout < 0.0 {
            return Err(Error::invalid(c"lock_timeout is negative or NaN"));
        }
        Options {
            commit_threshold: given.commit_threshold,
            remove_old_output_file: given.remove_old_output_file != 0,
            commit_on_close: given.commit_on_close != 0,
            lock_timeout: Duration::try_from_secs_f64(given.lock_timeout).unwrap_or(Duration::MAX),
            default_byte_size: given.default_byte_size as usize,
            flush: given.flush != 0,
        }
    };
    registry::add(Box::new(FileDatabase::open(OsStr::from_bytes(path), options)?), true)
}

/// Sets every member of `options`, `size` included, to DASF's default.
///
/// # Safety
/// `options` is null or a place for the struct.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_profiler_default_options(options: *mut kymo_profiler_options) -> c_int {
    let default = Options::default();
    let default = kymo_profiler_options {
        size: size_of::<kymo_profiler_options>() as u32,
        default_byte_size: default.default_byte_size as u32,
        commit_threshold: default.commit_threshold,
        lock_timeout: default.lock_timeout.as_secs_f64(),
        remove_old_output_file: default.remove_old_output_file.into(),
        commit_on_close: default.commit_on_close.into(),
        flush: default.flush.into(),
        reserved: 0,
    };
    // SAFETY: as the caller promises.
    let written = (!options.is_null()).then(|| unsafe { options.write(default) });
    status(written.ok_or(Error::invalid(c"the options are a null pointer")))
}

/// Opens a profiler on a DASF file, which other processes may append to as well. The first commit creates the file.
///
/// `options` may be null. After a failure `*profiler` is 0. A profiler that is open at exit is closed then.
///
/// # Safety
/// `path` is null or ends with a NUL, and the other pointers are null or point to what their types say.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_profiler_open(
    path: *const c_char,
    options: *const kymo_profiler_options,
    profiler: *mut kymo_profiler,
) -> c_int {
    // SAFETY: as the caller promises.
    unsafe { give_handle(profiler, || open_file(from_c::text(path), options)) }
}

/// `kymo_profiler_open` for a path that need not end with a NUL.
///
/// # Safety
/// Each pointer is null or points to what its type and length say.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_profiler_open_n(
    path: *const c_char,
    length: usize,
    options: *const kymo_profiler_options,
    profiler: *mut kymo_profiler,
) -> c_int {
    // SAFETY: as the caller promises.
    unsafe { give_handle(profiler, || open_file(from_c::text_n(path, length), options)) }
}

/// Opens a profiler on a database of the caller's own. The struct is copied.
///
/// # Safety
/// Each pointer is null or points to what its type says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_profiler_open_database(
    database: *const kymo_database,
    profiler: *mut kymo_profiler,
) -> c_int {
    // SAFETY: as the caller promises.
    unsafe {
        give_handle(profiler, || {
            let table = sized(database, c"the database is null, or its size is not sizeof(kymo_database)")?;
            table.record.ok_or(Error::invalid(c"the database has no record callback"))?;
            registry::add(Box::new(callbacks::Callbacks::new(table)), false)
        })
    }
}

/// Queues an event. Without a time, process or thread of its own it gets the present, the pid and the thread's id.
///
/// # Safety
/// As for `kymo_record`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_profiler_record(profiler: kymo_profiler, event: *const kymo_event) -> c_int {
    status(politely(|| {
        registry::with(profiler, |database| {
            // SAFETY: as the caller promises.
            let (event, arguments) = unsafe { from_c::event(event) }?;
            with_record(event, arguments, Defaults::here(), |record| database.record(record))
        })
    }))
}

/// Queues one DASF record's MessagePack map as it is. One that DASF could not read gives `KYMO_ERROR_INVALID`.
///
/// # Safety
/// `body` is null or points to `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_profiler_record_packed(
    profiler: kymo_profiler,
    body: *const c_void,
    length: usize,
) -> c_int {
    // SAFETY: as the caller promises.
    let body = unsafe { from_c::text_n(body.cast(), length) };
    let body = body.ok_or(Error::invalid(c"the record is a null pointer, or its length is negative"));
    status(politely(|| registry::with(profiler, |database| database.record(Record::new(body?)?))))
}

/// Returns `KYMO_OK` once all that was queued is in the database. After a failure it is still queued.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_profiler_commit(profiler: kymo_profiler) -> c_int {
    status(politely(|| registry::with(profiler, |database| database.commit())))
}

/// `each` fails for a record that it can't pass on. That is reported after the others.
fn read(profiler: kymo_profiler, each: Option<impl Fn(Record<'_>) -> Result<c_int, Error>>) -> c_int {
    status(politely(|| {
        registry::with(profiler, |database| {
            let each = each.ok_or(Error::invalid(c"the callback is a null pointer"))?;
            let mut skipped = Ok(());
            database.read(&mut |record| match each(record) {
                Ok(0) => ControlFlow::Continue(()),
                Ok(_) => ControlFlow::Break(()),
                Err(cause) => {
                    skipped = Err(Error::new(Status::Read, format_args!("{cause}; all other records were read")));
                    ControlFlow::Continue(())
                }
            })?;
            skipped
        })
    }))
}

/// Calls `each` for every committed event, those of other processes too, in the order of the database.
///
/// Times are on the clock of `kymo_now`, so those from before this process are negative. A damaged file gives
/// `KYMO_ERROR_READ`, after all its whole records.
///
/// # Safety
/// `each` is null or takes `context`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_profiler_read(
    profiler: kymo_profiler,
    each: kymo_each_event,
    context: *mut c_void,
) -> c_int {
    // SAFETY: as the caller promises.
    read(
        profiler,
        each.map(|each| move |record: Record<'_>| to_c::with_event(record, |event| unsafe { each(context, event) })),
    )
}

/// `kymo_profiler_read` that gives each record's MessagePack map as it is.
///
/// # Safety
/// `each` is null or takes `context`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kymo_profiler_read_packed(
    profiler: kymo_profiler,
    each: kymo_each_packed,
    context: *mut c_void,
) -> c_int {
    let pass_on = |each: unsafe extern "C" fn(_, _, _) -> _| {
        // SAFETY: as the caller promises.
        move |record: Record<'_>| Ok(unsafe { each(context, record.body().as_ptr().cast(), record.body().len()) })
    };
    read(profiler, each.map(pass_on))
}

/// Commits, unless `commit_on_close` is 0, and closes the handle whatever the outcome.
///
/// A queue that could not be committed stays beside the file, for the next profiler that opens it.
#[unsafe(no_mangle)]
pub extern "C" fn kymo_profiler_close(profiler: kymo_profiler) -> c_int {
    status(politely(|| registry::close(profiler)))
}
