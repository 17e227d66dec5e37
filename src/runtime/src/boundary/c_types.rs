//! The types and constants of `kymo.h`, which is generated from this file.

// The letters of phases and scopes are there for C alone.
#![allow(non_camel_case_types, dead_code)]

use std::ffi::{c_char, c_int};

/// An interned name. 0 is "no name": recording it does nothing.
pub type kymo_name = u32;

/// The call did what was asked. After any other status, `kymo_last_error` gives a message.
pub const KYMO_OK: c_int = 0;
/// A file could not be written.
pub const KYMO_ERROR_WRITE: c_int = 1;
/// A null pointer; an unknown phase, scope, flag, type or name; a counter that is NaN; a negative time or duration;
/// a measurement that is wrong, or that comes too late.
pub const KYMO_ERROR_INVALID: c_int = 2;
/// The event is too large to store.
pub const KYMO_ERROR_TOO_LARGE: c_int = 3;
/// The profiler's handle is null or closed.
pub const KYMO_ERROR_HANDLE: c_int = 4;
/// Another process held the lock of the profiler's file for too long.
pub const KYMO_ERROR_LOCK_TIMEOUT: c_int = 5;
/// A file could not be read.
pub const KYMO_ERROR_READ: c_int = 6;
/// A callback of the caller's own database failed.
pub const KYMO_ERROR_DATABASE: c_int = 7;

/// A whole region, with `duration_ns`. Each phase is its letter in the Trace Event format.
pub const KYMO_PHASE_COMPLETE: char = 'X';
pub const KYMO_PHASE_BEGIN: char = 'B';
pub const KYMO_PHASE_END: char = 'E';
pub const KYMO_PHASE_INSTANT: char = 'i';
pub const KYMO_PHASE_ASYNC_BEGIN: char = 'b';
pub const KYMO_PHASE_ASYNC_INSTANT: char = 'n';
pub const KYMO_PHASE_ASYNC_END: char = 'e';
pub const KYMO_PHASE_FLOW_BEGIN: char = 's';
pub const KYMO_PHASE_FLOW_STEP: char = 't';
pub const KYMO_PHASE_FLOW_END: char = 'f';
pub const KYMO_PHASE_COUNTER: char = 'C';
pub const KYMO_PHASE_OBJECT_CREATED: char = 'N';
pub const KYMO_PHASE_OBJECT_SNAPSHOT: char = 'O';
pub const KYMO_PHASE_OBJECT_DESTROYED: char = 'D';
pub const KYMO_PHASE_METADATA: char = 'M';
pub const KYMO_PHASE_MARK: char = 'R';

/// An instant concerns its thread. 0 means the same.
pub const KYMO_SCOPE_THREAD: char = 't';
pub const KYMO_SCOPE_PROCESS: char = 'p';
pub const KYMO_SCOPE_GLOBAL: char = 'g';

/// The event's `id` is set.
pub const KYMO_HAS_ID: u64 = 1;
/// Its `time_ns` is set.
pub const KYMO_HAS_TIME: u64 = 2;
/// Its `process` is set.
pub const KYMO_HAS_PROCESS: u64 = 4;
/// Its `thread` is set.
pub const KYMO_HAS_THREAD: u64 = 8;
/// Its `process` is set, to a `kymo_name`.
pub const KYMO_PROCESS_IS_NAME: u64 = 16;
/// Its `thread` is set, to a `kymo_name`.
pub const KYMO_THREAD_IS_NAME: u64 = 32;

/// The argument's value is in `integer`.
pub const KYMO_INTEGER: u32 = 1;
/// It is in `real`.
pub const KYMO_REAL: u32 = 2;
/// It is true unless `integer` is 0.
pub const KYMO_BOOLEAN: u32 = 3;
/// It is the `length` bytes of UTF-8 at `text`.
pub const KYMO_TEXT: u32 = 4;
/// It is the one MessagePack value in the `length` bytes at `text`.
pub const KYMO_PACKED: u32 = 5;

/// An argument of an event. Make one with `kymo_integer`, `kymo_real`, `kymo_boolean` or `kymo_text`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kymo_arg {
    pub key: kymo_name,
    /// `KYMO_INTEGER` or one of the four after it. Members that the type does not use are not read.
    pub r#type: u32,
    pub integer: i64,
    pub real: f64,
    pub text: *const c_char,
    pub length: usize,
}

/// An event of any phase. Start from `kymo_make_event`, or from zeros.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kymo_event {
    /// `sizeof(kymo_event)`, so that later versions can add members.
    pub size: u32,
    pub name: kymo_name,
    /// One of `KYMO_PHASE_*`.
    pub phase: u32,
    /// Of an instant: one of `KYMO_SCOPE_*`.
    pub scope: u32,
    /// Which of `id`, `time_ns`, `process` and `thread` are set.
    pub flags: u64,
    /// Ties together the events of an async operation, a flow or an object.
    pub id: u64,
    /// On the clock of `kymo_now`. Without it the event happens now, and a complete event ends now.
    pub time_ns: i64,
    /// Of a complete event.
    pub duration_ns: i64,
    /// Of a counter.
    pub value: f64,
    /// Put the event on a track of the caller's choosing.
    pub process: i64,
    pub thread: i64,
    /// May be null if `arg_count` is 0.
    pub args: *const kymo_arg,
    pub arg_count: usize,
}
