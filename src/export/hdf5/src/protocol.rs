//! What `kymo` asks of the plug-in. Both compile this file, as neither may link the other.

use std::ffi::{OsString, c_char};

use serde::{Deserialize, Serialize};

/// The plug-in's one symbol.
pub const ENTRY: &str = "kymo_hdf5_ask";

/// Takes a [`Request`] as JSON and the rows that go with it. Returns null, or what went wrong.
pub type Entry = unsafe extern "C" fn(*const u8, usize, *const u8, usize) -> *const c_char;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Starts the file that the following requests from the same thread are about.
    Create(OsString),
    Attribute(String, Attribute),
    /// Rows are packed, in native byte order. A text cell is a pointer's worth of zeros, and stands for the next of
    /// `texts`. The first rows create the table.
    Append {
        table: String,
        columns: Vec<(String, Kind)>,
        texts: Vec<String>,
    },
    Close,
}

#[derive(Serialize, Deserialize)]
pub enum Attribute {
    Text(String),
    Numbers { shape: Vec<usize>, values: Vec<i64> },
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Int32,
    Int64,
    Float,
    /// ASCII in 1 byte, and in 8 with NULs after it.
    Letter,
    Word,
    Text,
}
