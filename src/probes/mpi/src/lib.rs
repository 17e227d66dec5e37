//! Records an unmodified program's MPI calls. `docs/mpi.md` says what is recorded and how to add to it.
//!
//! `functions.txt` lists the functions and names their handlers. A handler makes the real call through a
//! [`call::Call`], which turns what happened into events. No value with a destructor may be alive across the real
//! call, since an error handler may leave it by `longjmp` and a cancelled thread by a forced unwind.

#[allow(unsafe_code)]
mod boundary;
mod call;
mod collectives;
mod communicators;
mod completion;
mod files;
mod names;
mod persistent;
mod point_to_point;
mod probes;
mod requests;
mod startup;
#[allow(unsafe_code)]
mod table;
mod timer;
mod variables;
mod windows;
