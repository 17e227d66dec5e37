//! The recorder. `docs/architecture.md` gives the reasons for its shape.
//!
//! An event takes the [`hot`] path into its thread's ring, or else the [`writer`]'s slow one, which sets up what is
//! missing. The [`flusher`] moves rings into the [`database`]. All `unsafe` code is in [`boundary`].

#[allow(unsafe_code)]
mod boundary;
mod budget;
mod check;
mod control;
mod database;
mod drain;
mod error;
mod flusher;
mod general;
mod hot;
mod names;
mod process;
mod rings;
mod session;
mod setup;
mod stale_rings;
mod trouble;
mod writer;

pub use control::{flush, now, pause, resume};
pub use error::{Error, Status};
