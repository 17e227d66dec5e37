//! Records an unmodified program's OpenMP constructs. `docs/openmp.md` says what is recorded.
//!
//! GCC's runtime is recorded by wrapping the functions of the [`table`], and LLVM's through its callbacks (OMPT). Both
//! look up a construct's [`places`] and keep what is open in the thread's [`frames`]. No value with a destructor may
//! be alive across a call to the runtime, which a cancelled thread leaves by a forced unwind.

#[allow(unsafe_code)]
mod boundary;
mod frames;
mod places;
mod recorder;
mod registry;
mod runtimes;
#[allow(unsafe_code)]
mod table;
mod wrappers;
