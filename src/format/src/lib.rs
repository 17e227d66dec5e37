//! What the recorder and the readers must agree on. `docs/format.md` specifies the same bytes in prose.
//!
//! An event starts as words in a [`ring`], is [`pack`]ed into a chunk, and is stored as a [`record`] of a database.
//! Readers [`scan`] the records, [`fold`] in what a [`ring_file`] still holds, and [`unpack`] the chunks.

pub mod category;
pub mod dasf;
pub mod event;
pub mod fold;
pub mod general;
pub mod lock;
pub mod measurement;
pub mod members;
pub mod memory;
pub mod nesting;
pub mod numbers;
pub mod owner;
pub mod pack;
pub mod paths;
pub mod record;
pub mod ring;
pub mod ring_file;
pub mod samples;
pub mod scan;
pub mod site;
pub mod totals;
pub mod unpack;

/// The version of databases and ring files. It changes only when an older reader would misread them.
pub const VERSION: u32 = 1;

/// The longest name, in bytes as the program passes it.
pub const MAX_NAME_BYTES: usize = 1 << 20;
/// The largest name id.
pub const MAX_NAME_ID: u32 = (1 << 24) - 1;
/// The longest record.
pub const MAX_RECORD_BYTES: usize = 64 << 20;
/// The most ranks in a job or a communicator.
pub const MAX_RANKS: u32 = 1 << 22;

/// Bytes that do not follow the format.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub &'static str);
