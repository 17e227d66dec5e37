//! The handlers of calls that send, receive, probe or start. [`crate::completion`] has those that wait and test.

use std::ffi::c_int;

use crate::boundary::abi::StatusRoom;
use crate::boundary::arguments::{Handle, Peer, Pointer, Statuses, Tag};
use crate::boundary::library::SUCCESS;
use crate::call::{Call, Envelope, Posting};
use crate::requests::{MESSAGES, REQUESTS, Request, State, Taken, with_taken};

#[inline(always)]
fn begin(call: &mut Call, peer: Peer, tag: Tag, comm: Handle) -> Envelope {
    let envelope = call.envelope(comm, peer, tag);
    call.begin_with(Some(envelope));
    envelope
}

#[inline(always)]
pub fn send(mut call: Call, count: c_int, datatype: Handle, peer: Peer, tag: Tag, comm: Handle) -> c_int {
    let to = begin(&mut call, peer, tag, comm);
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
    count: c_int,
    datatype: Handle,
    peer: Peer,
    tag: Tag,
    comm: Handle,
    request: Pointer<Handle>,
) -> c_int {
    let to = begin(&mut call, peer, tag, comm);
    let code = call.forward();
    if code == SUCCESS {
        call.sent(to, || call.mpi.bytes(count, datatype));
        REQUESTS.put(request.get(), Request { envelope: to, state: State::Settled });
    }
    call.end();
    code
}

pub fn send_init(
    mut call: Call,
    count: c_int,
    datatype: Handle,
    peer: Peer,
    tag: Tag,
    comm: Handle,
    request: Pointer<Handle>,
) -> c_int {
    let to = begin(&mut call, peer, tag, comm);
    call.finish(|| {
        // Asked now, since the program may free the datatype before it starts the request.
        let bytes = if peer == Peer::NONE { 0 } else { call.mpi.bytes(count, datatype) };
        REQUESTS.put(request.get(), Request { envelope: to, state: State::PersistentSend { bytes } });
    })
}

#[inline(always)]
pub fn receive(call: Call, source: Peer, tag: Tag, comm: Handle, status: Statuses) -> c_int {
    receive_after(call, source, tag, comm, status, |_| {})
}

/// A blocking receive, and what else the call has to tell before it.
#[inline(always)]
fn receive_after(
    mut call: Call,
    source: Peer,
    tag: Tag,
    comm: Handle,
    status: Statuses,
    describe: impl FnOnce(&Call),
) -> c_int {
    let from = begin(&mut call, source, tag, comm);
    let posting = call.posting();
    let mut room = [StatusRoom::default()];
    let status = status.or_in(&mut room);
    let code = call.forward();
    if call.has_delivered(code) {
        describe(&call);
        call.received(from, posting, status.get());
    }
    call.end();
    code
}

#[expect(clippy::too_many_arguments, reason = "they are MPI's")]
#[inline(always)]
pub fn sendrecv(
    call: Call,
    count: c_int,
    datatype: Handle,
    peer: Peer,
    send_tag: Tag,
    source: Peer,
    receive_tag: Tag,
    comm: Handle,
    status: Statuses,
) -> c_int {
    receive_after(call, source, receive_tag, comm, status, |call| {
        call.sent(call.envelope(comm, peer, send_tag), || call.mpi.bytes(count, datatype));
    })
}

#[inline(always)]
pub fn ireceive(mut call: Call, source: Peer, tag: Tag, comm: Handle, request: Pointer<Handle>) -> c_int {
    let from = begin(&mut call, source, tag, comm);
    let code = call.forward();
    let posting = call.end_posting();
    if code == SUCCESS {
        REQUESTS.put(request.get(), Request::receiving(from, posting));
    }
    code
}

pub fn receive_init(mut call: Call, source: Peer, tag: Tag, comm: Handle, request: Pointer<Handle>) -> c_int {
    let from = begin(&mut call, source, tag, comm);
    call.finish(|| REQUESTS.put(request.get(), Request { envelope: from, state: State::PersistentReceive(None) }))
}

pub fn start(mut call: Call, request: Pointer<Handle>) -> c_int {
    let taken = Taken::from(request.get());
    call.begin_with(taken.map(|taken| taken.request.envelope));
    start_taken(&call, request, &[taken])
}

#[inline(never)]
pub fn start_all(mut call: Call, count: c_int, requests: Pointer<Handle>) -> c_int {
    call.begin();
    let requests = requests.array(count);
    with_taken(requests, |taken| start_taken(&call, requests, taken))
}

fn start_taken(call: &Call, requests: Pointer<Handle>, taken: &[Option<Taken>]) -> c_int {
    let known = || taken.iter().enumerate().filter_map(|(index, taken)| Some((index, taken.as_ref()?.request)));
    let code = call.forward();
    for (_, request) in known() {
        if let (SUCCESS, State::PersistentSend { bytes }) = (code, request.state) {
            call.sent(request.envelope, || bytes);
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

#[inline(always)]
pub fn probe(mut call: Call, source: Peer, tag: Tag, comm: Handle) -> c_int {
    begin(&mut call, source, tag, comm);
    call.finish(|| {})
}

pub fn mprobe(call: Call, source: Peer, tag: Tag, comm: Handle, message: Pointer<Handle>, status: Statuses) -> c_int {
    match_message(call, source, tag, comm, message, status, || true)
}

pub fn improbe(
    call: Call,
    source: Peer,
    tag: Tag,
    comm: Handle,
    flag: Pointer<c_int>,
    message: Pointer<Handle>,
    status: Statuses,
) -> c_int {
    match_message(call, source, tag, comm, message, status, || flag.get() != Some(0))
}

fn match_message(
    mut call: Call,
    source: Peer,
    tag: Tag,
    comm: Handle,
    message: Pointer<Handle>,
    status: Statuses,
    found: impl FnOnce() -> bool,
) -> c_int {
    let expected = begin(&mut call, source, tag, comm);
    let mut room = [StatusRoom::default()];
    let status = status.or_in(&mut room);
    let code = call.forward();
    let posting = call.end_posting();
    if code == SUCCESS
        && found()
        && let Some(status) = status.get()
    {
        MESSAGES.put(message.get(), Request::receiving(expected.matched(status), posting));
    }
    code
}

/// Begins a call that uses up a matched message.
fn begin_matched(call: &mut Call, message: Pointer<Handle>) -> Option<Taken> {
    let taken = message.get().and_then(|handle| Some(Taken { handle, request: MESSAGES.take(Some(handle))? }));
    call.begin_with(taken.map(|taken| taken.request.envelope));
    taken
}

pub fn mreceive(mut call: Call, message: Pointer<Handle>, status: Statuses) -> c_int {
    let taken = begin_matched(&mut call, message);
    let mut room = [StatusRoom::default()];
    let status = status.or_in(&mut room);
    let code = call.forward();
    match taken {
        Some(Taken { request: Request { envelope, state: State::Receiving(posting) }, .. })
            if call.has_delivered(code) =>
        {
            call.received(envelope, posting, status.get());
        }
        Some(taken) if message.get() == Some(taken.handle) => MESSAGES.put(message.get(), taken.request),
        _ => {}
    }
    call.end();
    code
}

pub fn imreceive(mut call: Call, message: Pointer<Handle>, request: Pointer<Handle>) -> c_int {
    let taken = begin_matched(&mut call, message);
    let code = call.finish(|| {});
    match taken {
        Some(taken) if code == SUCCESS => REQUESTS.put(request.get(), taken.request),
        Some(taken) if message.get() == Some(taken.handle) => MESSAGES.put(message.get(), taken.request),
        _ => {}
    }
    code
}
