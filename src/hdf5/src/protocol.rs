//! What `kymo` asks of the plug-in. Objects are named by their paths in the file.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

/// The plug-in's one symbol.
pub const ENTRY: &str = "kymo_hdf5_ask";

/// Takes a [`Request`] and the rows that go with it. Returns a `Result<Reply, String>`, whose length goes into the last
/// argument, and which lasts until the thread's next request. Both are MessagePack.
pub type Entry = unsafe extern "C" fn(*const u8, usize, *const u8, usize, &mut usize) -> *const u8;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// These two choose the file that the following requests from the same thread are about.
    Create(OsString),
    Open {
        path: OsString,
        is_writable: bool,
    },
    /// It replaces one of the same name.
    SetAttribute {
        object: String,
        name: String,
        value: Attribute,
    },
    /// Rows are packed, in native byte order. A text cell is a pointer's worth of zeros, and stands for the next of
    /// `texts`. The first rows create the table.
    Append {
        table: String,
        columns: Vec<(String, Kind)>,
        texts: Vec<String>,
    },
    /// These two also make the groups above.
    CreateGroup(String),
    CreateTable(String, Vec<Column>),
    Unlink(String),
    Members(String),
    Attributes(String),
    /// Those of the named ones that the table has.
    Columns(String, Vec<String>),
    Close,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Done,
    /// In the order of their names.
    Members(Vec<(String, Member)>),
    /// Without those that are no single text, number or flag.
    Attributes(Vec<(String, Attribute)>),
    Columns(Vec<Column>),
}

#[derive(Serialize, Deserialize, PartialEq)]
pub enum Member {
    Group,
    /// A one-dimensional compound dataset.
    Table {
        rows: usize,
        columns: Vec<String>,
    },
    /// Also a link to another place or file.
    Other,
}

#[derive(Serialize, Deserialize)]
pub enum Attribute {
    Text(String),
    Integer(i64),
    Float(f64),
    Flag(bool),
    Numbers { shape: Vec<usize>, values: Vec<i64> },
}

#[derive(Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// The bytes of a cell in the file. Where one does not fit, integers get 8 and texts a variable length.
    pub width: usize,
    pub cells: Cells,
}

#[derive(Serialize, Deserialize)]
pub enum Cells {
    Integers(Vec<i64>),
    Floats(Vec<f64>),
    Texts(Vec<String>),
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
