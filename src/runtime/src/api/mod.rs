//! The Rust API.

mod event;
mod name;

pub use event::{Arg, Event, Track, Value, name_process, name_thread};
pub use name::{Name, Region, Site};
