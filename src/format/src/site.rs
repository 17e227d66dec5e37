//! Places in a program's code. They are recorded as addresses, and get their names afterwards.

pub mod openmp;
mod survey;

pub use survey::Survey;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Site {
    /// The path of the executable or library.
    pub module: String,
    /// In hexadecimal; empty if the module has none.
    pub build_id: String,
    /// As the module's own symbols count: without its load bias.
    pub address: u64,
}

/// What is at a site. What is not known is empty, or 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Symbol {
    pub site: Site,
    pub function: String,
    pub file: String,
    pub line: u32,
    /// If the function was inlined there: the function, the file and the line of each call, from the inside out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inlined_into: Vec<(String, String, u32)>,
}
