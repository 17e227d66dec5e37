//! The handlers of collectives, in all forms: how many bytes a rank gives and gets, counted as Extrae counts them.
//!
//! An argument that the standard ignores on this rank is never looked at, as it may hold anything.

use std::ffi::c_int;

use crate::boundary::arguments::{Buffer, Count, Pointer};
use crate::boundary::handles::{Comm, Datatype};
use crate::boundary::library::Library;
use crate::call::{Call, Share};

type Counts<'a> = Pointer<'a, Count>;
type Datatypes<'a> = Pointer<'a, Datatype>;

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

fn role(mpi: &Library, root: c_int, comm: Comm) -> Role {
    match root {
        _ if root == mpi.abi.root => Role::RootOfOthers,
        _ if root == mpi.abi.proc_null => Role::Bystander,
        _ if root == mpi.rank(comm) && mpi.remote_size(comm).is_none() => Role::Root,
        _ => Role::Leaf,
    }
}

/// With how many ranks this one exchanges blocks.
fn partners(mpi: &Library, comm: Comm) -> c_int {
    mpi.remote_size(comm).unwrap_or_else(|| mpi.size(comm))
}

/// The data that an argument list describes for all partners.
#[derive(Clone, Copy)]
enum Blocks<'a> {
    Equal(Count, Datatype),
    Counted(Counts<'a>, Datatype),
    Typed(Counts<'a>, Datatypes<'a>),
}

impl Blocks<'_> {
    fn total(self, mpi: &Library, ranks: c_int) -> u64 {
        match self {
            Self::Equal(count, datatype) => mpi.bytes(count.saturating_mul(ranks.into()), datatype),
            _ => self.sum(mpi, 0..ranks),
        }
    }

    /// The bytes of the blocks at these places.
    fn sum(self, mpi: &Library, places: impl Iterator<Item = c_int>) -> u64 {
        match self {
            Self::Equal(_, datatype) | Self::Counted(_, datatype) => {
                mpi.bytes(places.map(|place| self.count(place)).fold(0, Count::saturating_add), datatype)
            }
            Self::Typed(..) => places.map(|place| self.of(mpi, place)).fold(0, u64::saturating_add),
        }
    }

    fn count(self, place: c_int) -> Count {
        match self {
            Self::Equal(count, _) => count,
            Self::Counted(counts, _) | Self::Typed(counts, _) => {
                counts.array(place + 1).at(place as usize).unwrap_or(0)
            }
        }
    }

    fn of(self, mpi: &Library, place: c_int) -> u64 {
        let datatype = match self {
            Self::Equal(_, datatype) | Self::Counted(_, datatype) => Some(datatype),
            Self::Typed(_, datatypes) => datatypes.array(place + 1).at(place as usize),
        };
        datatype.map_or(0, |datatype| mpi.bytes(self.count(place), datatype))
    }
}

/// The one block that a rank adds to, or takes from, those of all ranks.
#[derive(Clone, Copy)]
struct OwnBlock(Buffer, Count, Datatype);

impl OwnBlock {
    fn bytes(self, mpi: &Library, all: Blocks, comm: Comm) -> u64 {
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

fn reduced(mpi: &Library, count: Count, datatype: Datatype, root: c_int, comm: Comm) -> Share {
    match role(mpi, root, comm) {
        Role::Root | Role::RootOfOthers => Share { sent: 0, received: mpi.bytes(count, datatype), is_root: true },
        Role::Leaf => rootless(mpi.bytes(count, datatype), 0),
        Role::Bystander => Share::default(),
    }
}

fn gathered(mpi: &Library, own: OwnBlock, all: Blocks, root: c_int, comm: Comm) -> Share {
    let at_root = |sent| Share { sent, received: all.total(mpi, partners(mpi, comm)), is_root: true };
    match role(mpi, root, comm) {
        Role::Root => at_root(own.bytes(mpi, all, comm)),
        Role::RootOfOthers => at_root(0),
        Role::Leaf => rootless(mpi.bytes(own.1, own.2), 0),
        Role::Bystander => Share::default(),
    }
}

fn gathered_by_all(mpi: &Library, own: OwnBlock, all: Blocks, comm: Comm) -> Share {
    rootless(own.bytes(mpi, all, comm), all.total(mpi, partners(mpi, comm)))
}

fn exchanged(mpi: &Library, buffer: Buffer, outgoing: Blocks, incoming: Blocks, comm: Comm) -> Share {
    let partners = partners(mpi, comm);
    let received = incoming.total(mpi, partners);
    rootless(if buffer.in_place { received } else { outgoing.total(mpi, partners) }, received)
}

fn reduced_and_scattered(mpi: &Library, all: Blocks, comm: Comm) -> Share {
    rootless(all.total(mpi, mpi.size(comm)), all.of(mpi, mpi.rank(comm)))
}

/// Of equal blocks, one counts as sent, as in `MPI_Allgather` and `MPI_Alltoall`.
fn among_neighbours(mpi: &Library, outgoing: Blocks, incoming: Blocks, comm: Comm) -> Share {
    let [destinations, sources] = mpi.neighbours(comm);
    let counted = if matches!(outgoing, Blocks::Equal(..)) { 1 } else { usize::MAX };
    rootless(outgoing.sum(mpi, destinations.take(counted)), incoming.sum(mpi, sources))
}

/// Defines handlers whose last parameter is the communicator.
macro_rules! handlers {
    ($($name:ident($($parameter:ident: $type:ty),*) |$mpi:pat_param, $comm:ident| $share:expr;)*) => {$(
        #[allow(clippy::too_many_arguments, reason = "they are MPI's")]
        pub fn $name(call: Call, $($parameter: $type,)* $comm: Comm) -> c_int {
            call.collective($comm, |$mpi| $share)
        }
    )*};
}

handlers! {
    barrier() |_, comm| Share::default();

    broadcast(count: Count, datatype: Datatype, root: c_int)
        |mpi, comm| reversed(reduced(mpi, count, datatype, root, comm));

    reduce(count: Count, datatype: Datatype, root: c_int)
        |mpi, comm| reduced(mpi, count, datatype, root, comm);

    // Also the scans.
    allreduce(count: Count, datatype: Datatype)
        |mpi, comm| { let bytes = mpi.bytes(count, datatype); rootless(bytes, bytes) };

    reduce_scatter(counts: Counts, datatype: Datatype)
        |mpi, comm| reduced_and_scattered(mpi, Blocks::Counted(counts, datatype), comm);

    reduce_scatter_block(count: Count, datatype: Datatype)
        |mpi, comm| reduced_and_scattered(mpi, Blocks::Equal(count, datatype), comm);

    gather(own: Buffer, own_count: Count, own_type: Datatype, count: Count, datatype: Datatype, root: c_int)
        |mpi, comm| gathered(mpi, OwnBlock(own, own_count, own_type), Blocks::Equal(count, datatype), root, comm);

    gatherv(own: Buffer, own_count: Count, own_type: Datatype, counts: Counts, datatype: Datatype, root: c_int)
        |mpi, comm| gathered(mpi, OwnBlock(own, own_count, own_type), Blocks::Counted(counts, datatype), root, comm);

    scatter(count: Count, datatype: Datatype, own: Buffer, own_count: Count, own_type: Datatype, root: c_int)
        |mpi, comm| {
            reversed(gathered(mpi, OwnBlock(own, own_count, own_type), Blocks::Equal(count, datatype), root, comm))
        };

    scatterv(counts: Counts, datatype: Datatype, own: Buffer, own_count: Count, own_type: Datatype, root: c_int)
        |mpi, comm| {
            reversed(gathered(mpi, OwnBlock(own, own_count, own_type), Blocks::Counted(counts, datatype), root, comm))
        };

    // Also `MPI_Alltoall`, for which Extrae counts one block as sent.
    allgather(own: Buffer, own_count: Count, own_type: Datatype, count: Count, datatype: Datatype)
        |mpi, comm| gathered_by_all(mpi, OwnBlock(own, own_count, own_type), Blocks::Equal(count, datatype), comm);

    allgatherv(own: Buffer, own_count: Count, own_type: Datatype, counts: Counts, datatype: Datatype)
        |mpi, comm| gathered_by_all(mpi, OwnBlock(own, own_count, own_type), Blocks::Counted(counts, datatype), comm);

    alltoallv(from: Buffer, from_counts: Counts, from_type: Datatype, counts: Counts, datatype: Datatype)
        |mpi, comm| {
            exchanged(mpi, from, Blocks::Counted(from_counts, from_type), Blocks::Counted(counts, datatype), comm)
        };

    alltoallw(from: Buffer, from_counts: Counts, from_types: Datatypes, counts: Counts, types: Datatypes)
        |mpi, comm| exchanged(mpi, from, Blocks::Typed(from_counts, from_types), Blocks::Typed(counts, types), comm);

    neighbours(from_count: Count, from_type: Datatype, count: Count, datatype: Datatype)
        |mpi, comm| among_neighbours(mpi, Blocks::Equal(from_count, from_type), Blocks::Equal(count, datatype), comm);

    neighbours_gatherv(from_count: Count, from_type: Datatype, counts: Counts, kind: Datatype)
        |mpi, comm| among_neighbours(mpi, Blocks::Equal(from_count, from_type), Blocks::Counted(counts, kind), comm);

    neighbours_alltoallv(from_counts: Counts, from_type: Datatype, counts: Counts, kind: Datatype)
        |mpi, comm| among_neighbours(mpi, Blocks::Counted(from_counts, from_type), Blocks::Counted(counts, kind), comm);

    neighbours_alltoallw(from_counts: Counts, from_types: Datatypes, counts: Counts, types: Datatypes)
        |mpi, comm| among_neighbours(mpi, Blocks::Typed(from_counts, from_types), Blocks::Typed(counts, types), comm);
}
