//! A trace as Paraver sees it: states and numbered events on a model of the machine, in Extrae's numbers.
//!
//! [`Records`] are read from a `.prv`, whose regions follow from them, or derived from any other trace's regions.

mod derive;
mod ends;
mod fields;
mod header;
pub mod interest;
mod labels;
mod layout;
pub mod meaning;
pub mod numbers;
mod pcf;
mod piece;
pub(crate) mod reader;
mod recent;
mod records;
mod regions;
mod segment;
mod store;

pub use derive::{Deriver, Sink, Timeline};
pub use ends::{End, Ends, Role};
pub use header::{Group, Header, Object};
pub use labels::{Coding, EventTypes, Usage};
pub use layout::{Layout, Node, Place, Task};
pub use pcf::Labels;
pub use records::{Builder, Communication, Records, State, States};
pub use store::{Entries, Entry};
