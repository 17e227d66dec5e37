//! Records an unmodified program's OpenACC constructs. `docs/models.md` says what is recorded.
//!
//! The runtime loads this library as it starts, and reports to it through the profiling interface.

#[allow(unsafe_code)]
mod boundary;
mod events;
