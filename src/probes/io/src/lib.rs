//! Records an unmodified program's POSIX and stdio calls, each under a name for its call and its path.
//!
//! No value with a destructor is alive across a real call, since a cancelled thread leaves it by a forced unwind.

// The whole crate is C boundary.
#![allow(unsafe_code)]

#[macro_use]
mod call;
mod descriptors;
mod paths;
mod posix;
mod stdio;
#[cfg(target_arch = "x86_64")]
mod variadic;
