//! The handlers of calls that send or receive. [`crate::completion`] has those that wait and test.

use std::ffi::c_int;

use crate::boundary::abi::StatusRoom;
use crate::boundary::arguments::{Count, Peer, Statuses, Tag};
use crate::boundary::handles::{Comm, Datatype};
use crate::boundary::library::SUCCESS;
use crate::call::Call;
use crate::requests::{REQUESTS, Request, Requests, State};

#[inline(always)]
pub fn send(mut call: Call, count: Count, datatype: Datatype, peer: Peer, tag: Tag, comm: Comm) -> c_int {
    let to = call.begin_for(peer, tag, comm);
    let code = call.forward();
    if code == SUCCESS {
        call.sent(to, || call.mpi.bytes(count, datatype));
    }
    call.end();
    code
}

#[inline(always)]
pub fn isend(
    mut call: Call,
    count: Count,
    datatype: Datatype,
    peer: Peer,
    tag: Tag,
    comm: Comm,
    request: Requests,
) -> c_int {
    let to = call.begin_for(peer, tag, comm);
    let code = call.forward();
    if code == SUCCESS {
        call.sent(to, || call.mpi.bytes(count, datatype));
        REQUESTS.put(request.get(), Request { envelope: to, state: State::Settled });
    }
    call.end();
    code
}

#[inline(always)]
pub fn receive(call: Call, source: Peer, tag: Tag, comm: Comm, status: Statuses) -> c_int {
    receive_after(call, source, tag, comm, status, |_| {})
}

/// A blocking receive, and what else the call has to tell before it.
#[inline(always)]
fn receive_after(
    mut call: Call,
    source: Peer,
    tag: Tag,
    comm: Comm,
    status: Statuses,
    describe: impl FnOnce(&Call),
) -> c_int {
    let from = call.begin_for(source, tag, comm);
    let posting = call.posting();
    let mut room = [StatusRoom::default()];
    let status = status.or_in(&mut room);
    let code = call.forward();
    if call.has_delivered(code) {
        describe(&call);
        call.received(from, posting, status.after(code).get());
    }
    call.end();
    code
}

#[expect(clippy::too_many_arguments, reason = "they are MPI's")]
#[inline(always)]
pub fn sendrecv(
    call: Call,
    count: Count,
    datatype: Datatype,
    peer: Peer,
    send_tag: Tag,
    source: Peer,
    receive_tag: Tag,
    comm: Comm,
    status: Statuses,
) -> c_int {
    receive_after(call, source, receive_tag, comm, status, |call| {
        call.sent(call.envelope(comm, peer, send_tag), || call.mpi.bytes(count, datatype));
    })
}

#[inline(always)]
pub fn ireceive(mut call: Call, source: Peer, tag: Tag, comm: Comm, request: Requests) -> c_int {
    let from = call.begin_for(source, tag, comm);
    let code = call.forward();
    let posting = call.end_posting();
    if code == SUCCESS {
        REQUESTS.put(request.get(), Request::receiving(from, posting));
    }
    code
}

#[expect(clippy::too_many_arguments, reason = "they are MPI's")]
pub fn isendrecv(
    mut call: Call,
    count: Count,
    datatype: Datatype,
    peer: Peer,
    send_tag: Tag,
    room: Count,
    room_type: Datatype,
    source: Peer,
    tag: Tag,
    comm: Comm,
    request: Requests,
) -> c_int {
    let from = call.begin_for(source, tag, comm);
    let code = call.forward();
    if code == SUCCESS {
        call.sent(call.envelope(comm, peer, send_tag), || call.mpi.bytes(count, datatype));
    }
    let posting = call.end_posting();
    if code == SUCCESS {
        let mut record = Request::receiving(from, posting);
        if source != Peer::NONE && !call.mpi.abi.isendrecv_has_status {
            record.state = State::ReceivingBlind { posting, room: call.mpi.bytes(room, room_type) };
        }
        REQUESTS.put(request.get(), record);
    }
    code
}

#[expect(clippy::too_many_arguments, reason = "they are MPI's")]
pub fn isendrecv_replace(
    call: Call,
    count: Count,
    datatype: Datatype,
    peer: Peer,
    send_tag: Tag,
    source: Peer,
    tag: Tag,
    comm: Comm,
    request: Requests,
) -> c_int {
    isendrecv(call, count, datatype, peer, send_tag, count, datatype, source, tag, comm, request)
}
