//! All that touches C: the program's calls and the runtime's callbacks.

pub mod entry;
mod ompt;
pub mod thunks;
