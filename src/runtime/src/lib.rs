//! The recorder. `docs/architecture.md` gives the reasons for its shape.
//!
//! An event takes the [`hot`] path into its thread's ring, or else the [`writer`]'s slow one, which sets up what is
//! missing. The [`flusher`] moves rings into the [`database`]. All `unsafe` code is in [`boundary`].

#[allow(unsafe_code)]
mod boundary;
mod budget;
mod database;
mod drain;
mod flusher;
mod hot;
mod names;
mod process;
mod rings;
mod session;
mod setup;
mod stale_rings;
mod trouble;
mod writer;
