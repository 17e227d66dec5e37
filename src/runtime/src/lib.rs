//! kymo's recorder and its Rust API. No set-up is needed: the first event starts it.
//!
//! [`scope!`] times a region, a [`Name`] records instants and counters, and an [`Event`] is any other.
//! `docs/api.md` is the manual, and `docs/architecture.md` gives the reasons for the recorder's shape.
//!
//! An event takes the `hot` path into its thread's ring, or else the `writer`'s slow one, which sets up what is
//! missing. The `flusher` moves rings into the `database`. What needs no call of the program's, from samples to
//! the heap, is in `inside`. All `unsafe` code is in `boundary`.

mod affinity;
mod api;
#[allow(unsafe_code)]
mod boundary;
mod budget;
mod check;
mod chosen;
mod control;
mod database;
mod drain;
mod error;
mod flusher;
mod general;
mod hot;
mod inside;
mod names;
mod pause;
mod process;
mod profiler;
mod rings;
mod session;
mod setup;
mod sieve;
mod stale_rings;
mod tally;
mod trouble;
mod window;
mod writer;

pub use api::{Arg, Event, Name, Region, Site, Track, Value, name_process, name_thread};
pub use control::{flush, load_measurement, now, pause, resume, set_attribute};
pub use error::{Error, Status};
pub use kymo_format::dasf;
pub use kymo_format::general::{Phase, Scope};
pub use profiler::{Database, FileDatabase, Options, Profiler, Record};
