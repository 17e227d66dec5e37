//! Traces made from another: a part of it, or the same events at other times. They read the original on demand.

mod clip;
mod cut;
mod narrow;
mod paraver;
mod partners;
mod recordable;
mod retime;
mod selection;
mod timetable;
mod window;
mod wrap;

pub use retime::TimeMap;
pub use selection::{Ranks, Selection, Window};
pub use timetable::{OpenPage, Timetable};
pub use window::{Request, nanoseconds};
