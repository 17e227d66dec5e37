//! A trace as Paraver sees it: states and numbered events on a model of the machine, in Extrae's numbers.

mod derive;
mod labels;
mod layout;
pub mod numbers;

pub use derive::{Deriver, Sink, Timeline};
pub use labels::{Coding, EventTypes, Usage};
pub use layout::{Layout, Node, Place, Task};
