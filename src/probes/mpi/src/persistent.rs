//! The handlers of calls that make persistent requests, and of those that start them.

use std::ffi::c_int;

use crate::boundary::arguments::{Count, Peer, Tag, WideCount};
use crate::boundary::handles::{Comm, Datatype};
use crate::boundary::library::SUCCESS;
use crate::call::{Call, Posting};
use crate::requests::{REQUESTS, Request, Requests, State, Taken, with_taken};

pub fn send(
    mut call: Call,
    count: Count,
    datatype: Datatype,
    peer: Peer,
    tag: Tag,
    comm: Comm,
    request: Requests,
) -> c_int {
    let to = call.begin_for(peer, tag, comm);
    call.finish(|| {
        // Asked now, since the program may free the datatype before it starts the request.
        let bytes = if peer == Peer::NONE { 0 } else { call.mpi.bytes(count, datatype) };
        REQUESTS.put(request.get(), Request { envelope: to, state: State::PersistentSend { bytes } });
    })
}

/// All partitions together are one message.
#[expect(clippy::too_many_arguments, reason = "they are MPI's")]
pub fn send_partitions(
    call: Call,
    partitions: c_int,
    WideCount(each): WideCount,
    datatype: Datatype,
    peer: Peer,
    tag: Tag,
    comm: Comm,
    request: Requests,
) -> c_int {
    send(call, each.saturating_mul(partitions.into()), datatype, peer, tag, comm, request)
}

pub fn receive(mut call: Call, source: Peer, tag: Tag, comm: Comm, request: Requests) -> c_int {
    let from = call.begin_for(source, tag, comm);
    call.finish(|| REQUESTS.put(request.get(), Request { envelope: from, state: State::PersistentReceive(None) }))
}

pub fn start(mut call: Call, request: Requests) -> c_int {
    let taken = Taken::from(request.get());
    call.begin_with(taken.and_then(|taken| taken.request.partner()));
    start_taken(&call, request, &[taken])
}

#[inline(never)]
pub fn start_all(mut call: Call, count: c_int, requests: Requests) -> c_int {
    call.begin();
    let requests = requests.array(count);
    with_taken(requests, |taken| start_taken(&call, requests, taken))
}

fn start_taken(call: &Call, requests: Requests, taken: &[Option<Taken>]) -> c_int {
    let known = || taken.iter().enumerate().filter_map(|(index, taken)| Some((index, taken.as_ref()?.request)));
    let code = call.forward();
    for (_, request) in known().filter(|_| code == SUCCESS) {
        match request.state {
            State::PersistentSend { bytes } => call.sent(request.envelope, || bytes),
            State::PersistentCollective(share) => call.took_part(request.envelope.comm, || share),
            _ => {}
        }
    }
    let posting = call.end_posting();
    for (index, mut request) in known() {
        if let (SUCCESS, State::PersistentReceive(active)) = (code, &mut request.state) {
            *active = Some(Posting { order: index as u32, ..posting });
        }
        // Open MPI replaces the handle of a buffered send whose last message is still on its way.
        REQUESTS.put(requests.at(index), request);
    }
    code
}
