//! The exported symbols and their handlers, as `build.rs` makes them from `functions.txt`.

use std::ffi::{CStr, c_int};

use kymo_probe_support::export;

use crate::boundary::arguments::Arguments;
use crate::boundary::presence::choose;
use crate::boundary::wrapper::{from_c, from_fortran, quick};
use crate::call::Call;
use crate::{collectives, communicators, completion, files, persistent, point_to_point, probes, startup, windows};

/// It holds no pointer, so that thousands of them cost nothing when the probe is loaded.
pub struct Symbol {
    /// Where in [`TEXTS`] it is, and the function's name in C.
    symbol_at: u32,
    name_at: u32,
    pub spelling: Spelling,
    /// Its counts have 64 bits.
    pub is_large: bool,
    pub role: Role,
    /// Without one, it is only timed.
    pub handler: Option<Handler>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    C,
    /// `mpif.h` and `use mpi`.
    Fortran,
    F08,
    /// `mpi_f08`, with array descriptors for buffers.
    Described,
}

/// See the sections of `functions.txt`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Call,
    /// It makes a persistent collective, whose request is its last parameter.
    Persistent,
    Query,
    Early,
    Flag,
    Tool,
}

impl Role {
    pub fn is_early(self) -> bool {
        matches!(self, Self::Early | Self::Flag | Self::Tool)
    }
}

#[derive(Clone, Copy)]
pub struct Handler {
    pub index: u8,
    /// How many come before Fortran's `ierror`.
    pub parameters: u8,
    pub has_ierror: bool,
}

fn text_at(start: u32) -> &'static CStr {
    CStr::from_bytes_until_nul(&TEXTS.as_bytes()[start as usize..]).unwrap_or_default()
}

impl Symbol {
    pub fn text(&self) -> &'static CStr {
        text_at(self.symbol_at)
    }

    pub fn name(&self) -> &'static CStr {
        text_at(self.name_at)
    }
}

/// Each row has an index, a name for it, the handler, and the places of the parameters that this reads.
macro_rules! handlers {
    ($($index:literal $row:ident $($handler:ident)::+ [$($place:literal),*];)*) => {
        $(
            /// # Safety
            /// The arguments are those of a function in this row.
            #[inline(always)]
            #[allow(unused_variables, reason = "a handler may read no argument")]
            unsafe fn $row(call: Call, arguments: Arguments) -> c_int {
                // SAFETY: the table gives each parameter to one of the handler's that has its type.
                $($handler)::+(call, $(unsafe { arguments.read($place) }),*)
            }
        )*

        /// # Safety
        /// The arguments are those of a function with this handler.
        #[inline(never)]
        pub unsafe fn handle(handler: Handler, call: Call, arguments: Arguments) -> c_int {
            match handler.index {
                // SAFETY: as the caller promises.
                $($index => unsafe { $row(call, arguments) },)*
                _ => call.time(),
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/table.rs"));
