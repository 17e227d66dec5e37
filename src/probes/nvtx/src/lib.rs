//! Records the ranges and marks of a program that is annotated with NVTX. `docs/models.md` says what is recorded.
//!
//! NVTX's own code loads this library at the program's first annotation, and has it fill a table of functions.

#[allow(unsafe_code)]
mod boundary;
mod events;
mod spans;
