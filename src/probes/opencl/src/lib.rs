//! Records an unmodified program's OpenCL calls, and the commands of its queues. `docs/models.md` says what is recorded.
//!
//! It is a layer, which OpenCL's loader puts between the program and the drivers at the first call. No value with a
//! destructor is alive across a call that may block, since a cancelled thread leaves it by a forced unwind.

#[allow(unsafe_code)]
mod boundary;
mod commands;
mod queues;
