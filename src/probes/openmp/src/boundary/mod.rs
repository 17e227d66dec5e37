//! All that touches C: the program's calls, the runtime's callbacks and `libkymo.so`.

pub mod entry;
mod ompt;
pub mod recorder;
pub mod thunks;
