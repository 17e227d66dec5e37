//! Records an unmodified program's OpenSHMEM calls. `docs/models.md` says what is recorded.
//!
//! No value with a destructor is alive across a real call, since a cancelled thread leaves it by a forced unwind.

#[allow(unsafe_code)]
mod boundary;
mod call;
#[allow(unsafe_code)]
mod table;
