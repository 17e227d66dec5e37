//! All that differs between MPI libraries, as their `mpi.h` gives it.

use std::ffi::{CStr, c_int};

use super::tool::Element;

#[derive(Clone, Copy)]
pub struct Abi {
    /// A symbol that this family's `mpi.h` refers to, so that every library of the family has it and no other does.
    pub marker: &'static CStr,
    pub handle_bytes: usize,
    pub comm_world: Predefined,
    pub comm_self: Predefined,
    pub comm_null: Predefined,
    pub request_null: Predefined,
    pub no_op: Predefined,
    pub byte: Predefined,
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
    /// `MPI_CART` and `MPI_GRAPH`.
    pub cartesian: c_int,
    pub graph: c_int,
    /// `MPI_T_BIND_NO_OBJECT`, which `MPI_T_BIND_MPI_COMM` follows.
    pub bound_to_nothing: c_int,
    /// The datatypes that MPI_T's variables have.
    pub elements: &'static [(Predefined, Element)],
    /// MPICH 4.0 gives a finished `MPI_Isendrecv` the status of some earlier request.
    pub isendrecv_has_status: bool,
    /// `MPI_ERRORS_RETURN`, if a mere look at a failed request calls the error handler of `MPI_COMM_WORLD`.
    pub muffler: Option<usize>,
    /// Open MPI's Fortran routines leave statuses and indices unconverted when they fail.
    pub fortran_reports_failures: bool,
    /// All that Fortran's bindings pass for `MPI_IN_PLACE`, and for a status or statuses to be ignored.
    pub fortran_in_place: &'static [Sentinel],
    pub fortran_ignore: &'static [Sentinel],
}

#[derive(Clone, Copy)]
pub enum Sentinel {
    /// So many bytes into a common block, whose name the compiler may have changed.
    InCommon(&'static str, usize),
    AddressOf(&'static CStr),
    /// The value of a pointer, which the library may set at any time.
    HeldBy(&'static CStr),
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
        request_null: Predefined::AddressOf(c"ompi_request_null"),
        no_op: Predefined::AddressOf(c"ompi_mpi_op_no_op"),
        byte: Predefined::AddressOf(c"ompi_mpi_byte"),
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
        cartesian: 1,
        graph: 2,
        bound_to_nothing: 0,
        elements: &[
            (Predefined::AddressOf(c"ompi_mpi_c_bool"), Element::Boolean),
            (Predefined::AddressOf(c"ompi_mpi_char"), Element::Character),
            (Predefined::AddressOf(c"ompi_mpi_int"), Element::Int),
            (Predefined::AddressOf(c"ompi_mpi_unsigned"), Element::Unsigned),
            (Predefined::AddressOf(c"ompi_mpi_long"), Element::Long),
            (Predefined::AddressOf(c"ompi_mpi_count"), Element::Long),
            (Predefined::AddressOf(c"ompi_mpi_unsigned_long"), Element::UnsignedLong),
            (Predefined::AddressOf(c"ompi_mpi_unsigned_long_long"), Element::UnsignedLong),
            (Predefined::AddressOf(c"ompi_mpi_double"), Element::Double),
        ],
        isendrecv_has_status: true,
        muffler: None,
        fortran_reports_failures: false,
        fortran_in_place: &[Sentinel::InCommon("mpi_fortran_in_place", 0)],
        fortran_ignore: &[
            Sentinel::InCommon("mpi_fortran_status_ignore", 0),
            Sentinel::InCommon("mpi_fortran_statuses_ignore", 0),
        ],
    },
    // MPICH, and those that keep its ABI: Intel MPI, Cray MPICH, MVAPICH.
    Abi {
        marker: c"MPIR_Dup_fn",
        handle_bytes: 4,
        comm_world: Predefined::Value(0x4400_0000),
        comm_self: Predefined::Value(0x4400_0001),
        comm_null: Predefined::Value(0x0400_0000),
        request_null: Predefined::Value(0x2c00_0000),
        no_op: Predefined::Value(0x5800_000e),
        byte: Predefined::Value(0x4c00_010d),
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
        cartesian: 2,
        graph: 1,
        bound_to_nothing: 9700,
        elements: &[
            (Predefined::Value(0x4c00_013f), Element::Boolean),
            (Predefined::Value(0x4c00_0101), Element::Character),
            (Predefined::Value(0x4c00_0405), Element::Int),
            (Predefined::Value(0x4c00_0406), Element::Unsigned),
            (Predefined::Value(0x4c00_0807), Element::Long),
            (Predefined::Value(0x4c00_0845), Element::Long),
            (Predefined::Value(0x4c00_0808), Element::UnsignedLong),
            (Predefined::Value(0x4c00_0819), Element::UnsignedLong),
            (Predefined::Value(0x4c00_080b), Element::Double),
        ],
        isendrecv_has_status: false,
        muffler: Some(0x5400_0001),
        fortran_reports_failures: true,
        fortran_in_place: &[
            Sentinel::InCommon("mpipriv1", 4),
            Sentinel::AddressOf(c"MPIR_F08_MPI_IN_PLACE"),
            Sentinel::HeldBy(c"MPIR_F_MPI_IN_PLACE"),
        ],
        fortran_ignore: &[
            Sentinel::InCommon("mpipriv1", 8),
            Sentinel::InCommon("mpipriv2", 0),
            Sentinel::AddressOf(c"MPIR_F08_MPI_STATUS_IGNORE_OBJ"),
            Sentinel::AddressOf(c"MPIR_F08_MPI_STATUSES_IGNORE_OBJ"),
            Sentinel::HeldBy(c"MPI_F_STATUS_IGNORE"),
            Sentinel::HeldBy(c"MPI_F_STATUSES_IGNORE"),
        ],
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
