//! All that differs between MPI libraries, as their `mpi.h` gives it.

use std::ffi::{CStr, c_int};

#[derive(Clone, Copy)]
pub struct Abi {
    /// A symbol that this family's `mpi.h` refers to, so that every library of the family has it and no other does.
    pub marker: &'static CStr,
    pub handle_bytes: usize,
    pub comm_world: Predefined,
    pub comm_self: Predefined,
    pub comm_null: Predefined,
    /// The top byte of those datatype handles whose second-lowest byte is their size.
    pub sized_datatype_prefix: Option<usize>,
    pub any_source: c_int,
    pub any_tag: c_int,
    pub proc_null: c_int,
    pub root: c_int,
    pub in_place: usize,
    /// Both `MPI_STATUS_IGNORE` and `MPI_STATUSES_IGNORE`.
    pub status_ignore: usize,
    pub status: StatusLayout,
    pub err_truncate: c_int,
    pub err_in_status: c_int,
}

#[derive(Clone, Copy)]
pub enum Predefined {
    Value(usize),
    AddressOf(&'static CStr),
}

/// Places in an `MPI_Status`, counted in `int`s.
#[derive(Clone, Copy)]
pub struct StatusLayout {
    pub length: usize,
    pub source: usize,
    pub tag: usize,
    pub error: usize,
    /// Its lowest bit.
    pub cancelled: usize,
    /// The halves of the message's size in bytes.
    pub bytes_low: usize,
    pub bytes_high: usize,
    pub bytes_high_shift: u32,
}

/// Room for a status of any ABI.
pub type StatusRoom = [u64; 3];

pub const ABIS: [Abi; 2] = [
    // Open MPI.
    Abi {
        marker: c"ompi_mpi_comm_world",
        handle_bytes: 8,
        comm_world: Predefined::AddressOf(c"ompi_mpi_comm_world"),
        comm_self: Predefined::AddressOf(c"ompi_mpi_comm_self"),
        comm_null: Predefined::AddressOf(c"ompi_mpi_comm_null"),
        sized_datatype_prefix: None,
        any_source: -1,
        any_tag: -1,
        proc_null: -2,
        root: -4,
        in_place: 1,
        status_ignore: 0,
        status: StatusLayout {
            length: 6,
            source: 0,
            tag: 1,
            error: 2,
            cancelled: 3,
            bytes_low: 4,
            bytes_high: 5,
            bytes_high_shift: 0,
        },
        err_truncate: 15,
        err_in_status: 18,
    },
    // MPICH, and those that keep its ABI: Intel MPI, Cray MPICH, MVAPICH.
    Abi {
        marker: c"MPIR_Dup_fn",
        handle_bytes: 4,
        comm_world: Predefined::Value(0x4400_0000),
        comm_self: Predefined::Value(0x4400_0001),
        comm_null: Predefined::Value(0x0400_0000),
        sized_datatype_prefix: Some(0x4c),
        any_source: -2,
        any_tag: -1,
        proc_null: -1,
        root: -3,
        in_place: usize::MAX,
        status_ignore: 1,
        status: StatusLayout {
            length: 5,
            source: 2,
            tag: 3,
            error: 4,
            cancelled: 1,
            bytes_low: 0,
            bytes_high: 1,
            bytes_high_shift: 1,
        },
        err_truncate: 14,
        err_in_status: 17,
    },
];

const _: () = {
    assert!(cfg!(all(target_endian = "little", target_pointer_width = "64")));
    let mut index = 0;
    while index < ABIS.len() {
        assert!(ABIS[index].status.length * size_of::<c_int>() <= size_of::<StatusRoom>());
        index += 1;
    }
};
