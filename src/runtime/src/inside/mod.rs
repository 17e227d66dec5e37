//! Looks inside a process: samples, instrumented functions, the heap, metrics and gauges.
//!
//! The probes only catch the calls. Their state is here, where it shares the tables of [`code`], the recorder's
//! allocator and its care for forks and signals.

#![cfg_attr(not(feature = "shared"), allow(dead_code, reason = "most of it is reached through probes"))]

pub mod code;
pub mod functions;
pub mod gauges;
pub mod heap;
mod memo;
pub mod metrics;
mod modules;
pub mod sampler;
pub mod selection;
mod unwind;

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Mutex;

use kymo_measurement::settings::Settings;

use crate::boundary::guest::Guest;
use crate::boundary::stack::Lent;
use crate::boundary::thread_local::writer;
use crate::session::Session;

/// A session's part.
pub struct Inside {
    pub heap: Option<heap::Heap>,
    pub gauges: Mutex<gauges::Gauges>,
    pub choices: Mutex<selection::Choices>,
}

impl Inside {
    pub fn new(settings: &Settings) -> Self {
        Self { heap: heap::Heap::new(settings), gauges: Mutex::default(), choices: Mutex::default() }
    }
}

/// A thread's part. Zeros are valid, and it must stay small: see [`crate::boundary::last_error`].
pub struct OfThread {
    functions: ManuallyDrop<Lent<Option<Box<functions::Table>>>>,
    /// The stack address at which they were last borrowed.
    in_functions_at: Cell<u64>,
    /// The innermost open functions of a signal handler that found them borrowed.
    apart: Cell<[u32; 4]>,
    /// Taken out while they are read, so that a signal handler finds none.
    counters: ManuallyDrop<Cell<Option<Box<metrics::Counters>>>>,
    /// The stack address at which they are being read, or 0.
    metering_at: Cell<u64>,
    is_in_heap: Cell<bool>,
    sampled: Cell<Option<&'static sampler::Sampled>>,
    pub is_being_sampled: Cell<bool>,
    pub starts_for_samples: Cell<bool>,
}

pub fn end_thread(guest: &Guest) {
    let own = &writer().inside;
    sampler::end_thread(guest);
    own.counters.take();
    let _ = own.functions.try_borrow_mut().map(|mut table| table.take());
}

/// Stores what is only in memory, because the process is about to end or to become another program.
pub fn leave(guest: &Guest, session: &Session, is_final: bool) {
    gauges::read(guest, session);
    gauges::store(guest, session);
    gauges::summarise(guest, session, is_final);
}
