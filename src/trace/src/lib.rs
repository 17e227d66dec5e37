//! The one model of a trace. Readers fill it; analyses and exporters consume it.
//!
//! A [`Trace`] holds what is known before any event is read. Its [`Event`]s are streamed to a [`Consumer`] in
//! batches, each of one thread, as often as asked.

pub mod arguments;
mod cast;
mod consumer;
mod database;
mod error;
mod event;
mod foreign;
mod given;
mod input;
mod loose;
pub mod messages;
mod model;
pub mod paraver;
mod progress;
mod scratch;
pub mod sort;
mod timeline;
mod weave;

pub use consumer::Consumer;
pub use error::{At, Error, Result};
pub use event::{Closing, Collective, Event, Id, Peer, Transfer, What};
pub use input::{has_extension, is_compressed, open, original_path};
pub use kymo_format::general::{Phase, Scope};
pub use model::{
    Communicator, CounterRange, Ending, Format, Given, Identity, Name, NameId, Process, Run, Thread, Totals, Trace,
};
pub use progress::{Progress, Silent};

/// Later times are cut to this, some 146 years, so that every output can hold them as signed numbers.
pub const LAST_TIME: u64 = 1 << 62;
