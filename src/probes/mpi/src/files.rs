//! The handlers of MPI-IO's reads and writes.

use std::ffi::c_int;

use crate::boundary::abi::StatusRoom;
use crate::boundary::arguments::{Count, Statuses};
use crate::boundary::handles::Datatype;
use crate::call::Call;

pub fn write(call: Call, count: Count, datatype: Datatype) -> c_int {
    call.moving(None, |mpi| [mpi.bytes(count, datatype), 0])
}

/// It may stop at the end of the file.
pub fn read(call: Call, count: Count, datatype: Datatype, status: Statuses) -> c_int {
    let mut room = [StatusRoom::default()];
    let status = status.or_in(&mut room);
    call.moving(None, |mpi| [0, mpi.bytes(count, datatype).min(status.get().map_or(u64::MAX, |status| status.bytes))])
}

pub fn start_reading(call: Call, count: Count, datatype: Datatype) -> c_int {
    call.moving(None, |mpi| [0, mpi.bytes(count, datatype)])
}
