//! MPI's objects, each kind a type of its own.

use std::ffi::{CStr, c_int};

use super::loader::Object;

/// As C has it. The half of a register that a narrow handle does not fill is cleared.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle<const KIND: usize>(pub usize);

pub type Comm = Handle<0>;
pub type Datatype = Handle<1>;
pub type Group = Handle<2>;
pub type Message = Handle<3>;
pub type Op = Handle<4>;
pub type RequestHandle = Handle<5>;
pub type Session = Handle<6>;
pub type Window = Handle<7>;
/// Never read from Fortran.
pub type ErrorHandler = Handle<8>;

/// By kind.
const CONVERTERS: [&CStr; 8] = [
    c"PMPI_Comm_f2c",
    c"PMPI_Type_f2c",
    c"PMPI_Group_f2c",
    c"PMPI_Message_f2c",
    c"PMPI_Op_f2c",
    c"PMPI_Request_f2c",
    c"PMPI_Session_f2c",
    c"PMPI_Win_f2c",
];

/// From Fortran's handles to C's. Where a library has no function for that, they are the same.
pub struct Converters([Option<unsafe extern "C" fn(c_int) -> usize>; CONVERTERS.len()]);

impl Converters {
    pub fn find(object: &Object, handle_bytes: usize) -> Self {
        // SAFETY: the standard gives them this type, where handles are pointers.
        Self(CONVERTERS.map(|name| unsafe { object.function(name) }.filter(|_| handle_bytes == size_of::<usize>())))
    }

    #[inline(always)]
    pub fn convert<const KIND: usize>(&self, number: c_int) -> Handle<KIND> {
        // SAFETY: Fortran's binding makes the same call. A number that is no handle gives an invalid one.
        Handle(self.0[KIND].map_or(number as u32 as usize, |convert| unsafe { convert(number) }))
    }
}
