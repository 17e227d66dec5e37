//! The exported functions, as `build.rs` makes them.

use std::ffi::CStr;

use kymo_probe_support::export;

use crate::boundary::{choose, long, short};

/// What a function's arguments and result mean. A place counts the arguments that are passed in words.
#[derive(Clone, Copy)]
pub enum Shape {
    Start,
    Timed,
    Poll {
        fails_with: u8,
    },
    /// The peer follows the count.
    Array {
        is_put: bool,
        count: u8,
    },
    /// So many values go out, and come back.
    Single {
        out: u8,
        back: u8,
        peer: u8,
    },
    Broadcast,
    Collect,
    FixedCollect,
    /// The active set follows the count.
    AllToAll {
        count: u8,
    },
    Reduce,
}

/// It holds no pointer, so that a thousand of them cost nothing when the probe is loaded.
pub struct Function {
    /// Where in [`TEXTS`] its name is.
    at: u16,
    length: u8,
    /// Of an element, in bytes.
    pub size: u8,
    pub shape: Shape,
}

impl Function {
    pub fn name(&self) -> &'static str {
        &TEXTS[self.at.into()..][..self.length.into()]
    }

    pub fn symbol(&self) -> &'static CStr {
        CStr::from_bytes_until_nul(&TEXTS.as_bytes()[self.at.into()..]).unwrap_or_default()
    }
}

include!(concat!(env!("OUT_DIR"), "/table.rs"));
