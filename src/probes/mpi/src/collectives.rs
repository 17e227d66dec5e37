//! The handlers of collectives, blocking or not: how many bytes a rank gives and gets, counted as Extrae counts them.
//!
//! An argument that the standard ignores on this rank is never looked at, as it may hold anything.

use std::ffi::c_int;

use crate::boundary::arguments::{Buffer, Handle, Pointer};
use crate::boundary::library::Library;
use crate::call::{Call, Share};

type Counts<'a> = Pointer<'a, c_int>;

/// A rank's place in a collective that has a root.
enum Role {
    /// It also has a block of its own.
    Root,
    /// The root of an inter-communicator deals only with the other side.
    RootOfOthers,
    Leaf,
    /// Beside the root of an inter-communicator.
    Bystander,
}

fn role(mpi: &Library, root: c_int, comm: Handle) -> Role {
    match root {
        _ if root == mpi.abi.root => Role::RootOfOthers,
        _ if root == mpi.abi.proc_null => Role::Bystander,
        _ if root == mpi.rank(comm) && mpi.remote_size(comm).is_none() => Role::Root,
        _ => Role::Leaf,
    }
}

/// With how many ranks this one exchanges blocks.
fn partners(mpi: &Library, comm: Handle) -> c_int {
    mpi.remote_size(comm).unwrap_or_else(|| mpi.size(comm))
}

/// The data that an argument list describes for all partners.
#[derive(Clone, Copy)]
enum Blocks<'a> {
    Equal(c_int, Handle),
    Counted(Counts<'a>, Handle),
    Typed(Counts<'a>, Pointer<'a, Handle>),
}

impl Blocks<'_> {
    fn total(self, mpi: &Library, ranks: c_int) -> u64 {
        match self {
            Self::Equal(count, datatype) => mpi.bytes(i64::from(count) * i64::from(ranks), datatype),
            Self::Counted(counts, datatype) => {
                mpi.bytes(counts.array(ranks).iter().map(i64::from).sum::<i64>(), datatype)
            }
            Self::Typed(..) => (0..ranks).map(|rank| self.of(mpi, rank)).fold(0, u64::saturating_add),
        }
    }

    fn of(self, mpi: &Library, rank: c_int) -> u64 {
        let count = |counts: Counts| counts.array(rank + 1).at(rank as usize).unwrap_or(0);
        match self {
            Self::Equal(count, datatype) => mpi.bytes(count, datatype),
            Self::Counted(counts, datatype) => mpi.bytes(count(counts), datatype),
            Self::Typed(counts, datatypes) => {
                datatypes.array(rank + 1).at(rank as usize).map_or(0, |datatype| mpi.bytes(count(counts), datatype))
            }
        }
    }
}

/// The one block that a rank adds to, or takes from, those of all ranks.
#[derive(Clone, Copy)]
struct OwnBlock(Buffer, c_int, Handle);

impl OwnBlock {
    fn bytes(self, mpi: &Library, all: Blocks, comm: Handle) -> u64 {
        let Self(buffer, count, datatype) = self;
        if buffer.in_place { all.of(mpi, mpi.rank(comm)) } else { mpi.bytes(count, datatype) }
    }
}

fn rootless(sent: u64, received: u64) -> Share {
    Share { sent, received, is_root: false }
}

/// The same share with the data flowing the other way.
fn reversed(share: Share) -> Share {
    Share { sent: share.received, received: share.sent, ..share }
}

fn reduced(mpi: &Library, count: c_int, datatype: Handle, root: c_int, comm: Handle) -> Share {
    match role(mpi, root, comm) {
        Role::Root | Role::RootOfOthers => Share { sent: 0, received: mpi.bytes(count, datatype), is_root: true },
        Role::Leaf => rootless(mpi.bytes(count, datatype), 0),
        Role::Bystander => Share::default(),
    }
}

fn gathered(mpi: &Library, own: OwnBlock, all: Blocks, root: c_int, comm: Handle) -> Share {
    let at_root = |sent| Share { sent, received: all.total(mpi, partners(mpi, comm)), is_root: true };
    match role(mpi, root, comm) {
        Role::Root => at_root(own.bytes(mpi, all, comm)),
        Role::RootOfOthers => at_root(0),
        Role::Leaf => rootless(mpi.bytes(own.1, own.2), 0),
        Role::Bystander => Share::default(),
    }
}

fn gathered_by_all(mpi: &Library, own: OwnBlock, all: Blocks, comm: Handle) -> Share {
    rootless(own.bytes(mpi, all, comm), all.total(mpi, partners(mpi, comm)))
}

fn exchanged(mpi: &Library, buffer: Buffer, outgoing: Blocks, incoming: Blocks, comm: Handle) -> Share {
    let partners = partners(mpi, comm);
    let received = incoming.total(mpi, partners);
    rootless(if buffer.in_place { received } else { outgoing.total(mpi, partners) }, received)
}

fn reduced_and_scattered(mpi: &Library, all: Blocks, comm: Handle) -> Share {
    rootless(all.total(mpi, mpi.size(comm)), all.of(mpi, mpi.rank(comm)))
}

/// Defines handlers whose last parameter is the communicator.
macro_rules! handlers {
    ($($name:ident($($parameter:ident: $type:ty),*) |$mpi:pat_param, $comm:ident| $share:expr;)*) => {$(
        #[allow(clippy::too_many_arguments, reason = "they are MPI's")]
        pub fn $name(call: Call, $($parameter: $type,)* $comm: Handle) -> c_int {
            call.collective($comm, |$mpi| $share)
        }
    )*};
}

handlers! {
    barrier() |_, comm| Share::default();

    broadcast(count: c_int, datatype: Handle, root: c_int)
        |mpi, comm| reversed(reduced(mpi, count, datatype, root, comm));

    reduce(count: c_int, datatype: Handle, root: c_int)
        |mpi, comm| reduced(mpi, count, datatype, root, comm);

    // Also the scans.
    allreduce(count: c_int, datatype: Handle)
        |mpi, comm| { let bytes = mpi.bytes(count, datatype); rootless(bytes, bytes) };

    reduce_scatter(counts: Counts, datatype: Handle)
        |mpi, comm| reduced_and_scattered(mpi, Blocks::Counted(counts, datatype), comm);

    reduce_scatter_block(count: c_int, datatype: Handle)
        |mpi, comm| reduced_and_scattered(mpi, Blocks::Equal(count, datatype), comm);

    gather(own: Buffer, own_count: c_int, own_type: Handle, count: c_int, datatype: Handle, root: c_int)
        |mpi, comm| gathered(mpi, OwnBlock(own, own_count, own_type), Blocks::Equal(count, datatype), root, comm);

    gatherv(own: Buffer, own_count: c_int, own_type: Handle, counts: Counts, datatype: Handle, root: c_int)
        |mpi, comm| gathered(mpi, OwnBlock(own, own_count, own_type), Blocks::Counted(counts, datatype), root, comm);

    scatter(count: c_int, datatype: Handle, own: Buffer, own_count: c_int, own_type: Handle, root: c_int)
        |mpi, comm| {
            reversed(gathered(mpi, OwnBlock(own, own_count, own_type), Blocks::Equal(count, datatype), root, comm))
        };

    scatterv(counts: Counts, datatype: Handle, own: Buffer, own_count: c_int, own_type: Handle, root: c_int)
        |mpi, comm| {
            reversed(gathered(mpi, OwnBlock(own, own_count, own_type), Blocks::Counted(counts, datatype), root, comm))
        };

    // Also `MPI_Alltoall`, for which Extrae counts one block as sent.
    allgather(own: Buffer, own_count: c_int, own_type: Handle, count: c_int, datatype: Handle)
        |mpi, comm| gathered_by_all(mpi, OwnBlock(own, own_count, own_type), Blocks::Equal(count, datatype), comm);

    allgatherv(own: Buffer, own_count: c_int, own_type: Handle, counts: Counts, datatype: Handle)
        |mpi, comm| gathered_by_all(mpi, OwnBlock(own, own_count, own_type), Blocks::Counted(counts, datatype), comm);

    alltoallv(from: Buffer, from_counts: Counts, from_type: Handle, counts: Counts, datatype: Handle)
        |mpi, comm| {
            exchanged(mpi, from, Blocks::Counted(from_counts, from_type), Blocks::Counted(counts, datatype), comm)
        };

    alltoallw(from: Buffer, from_counts: Counts, from_types: Pointer<Handle>, counts: Counts, types: Pointer<Handle>)
        |mpi, comm| exchanged(mpi, from, Blocks::Typed(from_counts, from_types), Blocks::Typed(counts, types), comm);
}
