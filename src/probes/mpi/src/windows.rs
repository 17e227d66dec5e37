//! The handlers of one-sided calls. Their bytes are counted at the origin, in the call that starts the transfer.

use std::ffi::c_int;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use kymo_probe_support::registry::Registry;

use crate::boundary::arguments::{Count, Peer, Pointer};
use crate::boundary::handles::{Comm, Datatype, Op, Window};
use crate::boundary::library::Library;
use crate::call::Call;
use crate::communicators;

/// The id of the communicator that each window was made on, which numbers its targets.
static COMMUNICATORS: Registry<usize, AtomicU32> = Registry::new();

pub fn create(mut call: Call, comm: Comm, window: Pointer<Window>) -> c_int {
    call.begin();
    call.finish(|| {
        if let Some(window) = window.get() {
            COMMUNICATORS.get_or_make(window.0, Default::default).store(communicators::id_of(call.mpi, comm), Relaxed);
        }
    })
}

fn access(call: Call, target: Peer, window: Window, bytes: impl FnOnce(&Library) -> [u64; 2]) -> c_int {
    if target == Peer::NONE {
        return call.time();
    }
    call.moving(COMMUNICATORS.get(window.0).map(|comm| (comm.load(Relaxed), target)), bytes)
}

/// Also for an accumulation.
pub fn put(call: Call, count: Count, datatype: Datatype, target: Peer, window: Window) -> c_int {
    access(call, target, window, |mpi| [mpi.bytes(count, datatype), 0])
}

pub fn get(call: Call, count: Count, datatype: Datatype, target: Peer, window: Window) -> c_int {
    access(call, target, window, |mpi| [0, mpi.bytes(count, datatype)])
}

/// With `MPI_NO_OP` nothing is sent, and the origin's arguments may hold anything.
#[expect(clippy::too_many_arguments, reason = "they are MPI's")]
pub fn update(
    call: Call,
    count: Count,
    datatype: Datatype,
    back: Count,
    back_type: Datatype,
    target: Peer,
    op: Op,
    window: Window,
) -> c_int {
    access(call, target, window, |mpi| {
        [if op == mpi.no_op { 0 } else { mpi.bytes(count, datatype) }, mpi.bytes(back, back_type)]
    })
}

pub fn update_one(call: Call, datatype: Datatype, target: Peer, op: Op, window: Window) -> c_int {
    update(call, 1, datatype, 1, datatype, target, op, window)
}

/// The new value goes out together with the one to compare with.
pub fn compare_and_swap(call: Call, datatype: Datatype, target: Peer, window: Window) -> c_int {
    access(call, target, window, |mpi| [mpi.bytes(2, datatype), mpi.bytes(1, datatype)])
}
