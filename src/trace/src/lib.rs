//! The one model of a trace. Readers fill it; analyses and exporters consume it.
//!
//! A [`Trace`] holds what is known before any event is read. Its [`Event`]s are streamed to a [`Consumer`] in
//! batches, each of one thread, as often as asked.

pub mod arguments;
mod cast;
mod consumer;
pub mod crew;
mod database;
mod error;
mod event;
pub mod excerpt;
mod foreign;
mod given;
mod input;
mod loose;
pub mod messages;
mod model;
pub mod paraver;
mod perf;
mod pieces;
mod progress;
pub mod samples;
mod scratch;
pub mod sort;
pub mod stacks;
pub mod tape;
mod timeline;
mod totals;
mod weave;

pub use consumer::Consumer;
pub use error::{At, Error, Result};
pub use event::{Closing, Collective, Event, Id, Moved, Peer, Transfer, What};
pub use input::{
    content, has_extension, is_compressed, is_trace_directory, open, open_samples, open_together, original_path,
    small_text, text,
};
pub use kymo_format::general::{Phase, Scope};
pub use model::{
    Affinity, Alignment, Communicator, CounterRange, Ending, Format, Given, Identity, Name, NameId, NodeCorrection,
    Process, Run, Thread, Trace,
};
pub use progress::{Progress, Silent};
pub use totals::Totals;

/// Later times are cut to this, some 146 years, so that every output can hold them as signed numbers.
pub const LAST_TIME: u64 = 1 << 62;
