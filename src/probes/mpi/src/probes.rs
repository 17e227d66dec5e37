//! The handlers of calls that look for a message, and of those that receive one that was found.

use std::ffi::c_int;

use crate::boundary::abi::StatusRoom;
use crate::boundary::arguments::{Peer, Pointer, Statuses, Tag};
use crate::boundary::handles::{Comm, Message};
use crate::boundary::library::SUCCESS;
use crate::call::{Call, Envelope};
use crate::requests::{MESSAGES, REQUESTS, Request, Requests, State};

pub fn probe(mut call: Call, source: Peer, tag: Tag, comm: Comm) -> c_int {
    call.begin_for(source, tag, comm);
    call.finish(|| {})
}

pub fn iprobe(call: Call, source: Peer, tag: Tag, comm: Comm, flag: Pointer<c_int>) -> c_int {
    let expected = call.envelope(comm, source, tag);
    call.poll(Some(expected), flag)
}

pub fn mprobe(
    mut call: Call,
    source: Peer,
    tag: Tag,
    comm: Comm,
    message: Pointer<Message>,
    status: Statuses,
) -> c_int {
    let expected = call.begin_for(source, tag, comm);
    match_message(&call, expected, None, message, status)
}

pub fn improbe(
    mut call: Call,
    source: Peer,
    tag: Tag,
    comm: Comm,
    flag: Pointer<c_int>,
    message: Pointer<Message>,
    status: Statuses,
) -> c_int {
    let expected = call.envelope(comm, source, tag);
    call.begin_poll(Some(expected));
    match_message(&call, expected, Some(flag), message, status)
}

fn match_message(
    call: &Call,
    expected: Envelope,
    flag: Option<Pointer<c_int>>,
    message: Pointer<Message>,
    status: Statuses,
) -> c_int {
    let mut room = [StatusRoom::default()];
    let status = status.or_in(&mut room);
    let code = call.forward();
    if code == SUCCESS && flag.and_then(|flag| flag.get()) == Some(0) {
        call.end_poll(true);
        return code;
    }
    let posting = call.end_posting();
    if code == SUCCESS
        && let Some(status) = status.get()
    {
        MESSAGES.put(message.get(), Request::receiving(expected.matched(status), posting));
    }
    code
}

/// Begins a call that uses up a matched message, and takes its record.
fn begin_matched(call: &mut Call, message: Option<Message>) -> Option<Request> {
    let taken = MESSAGES.take(message);
    call.begin_with(taken.map(|taken| taken.envelope));
    taken
}

pub fn mreceive(mut call: Call, message: Pointer<Message>, status: Statuses) -> c_int {
    let handle = message.get();
    let taken = begin_matched(&mut call, handle);
    let mut room = [StatusRoom::default()];
    let status = status.or_in(&mut room);
    let code = call.forward();
    match taken {
        Some(Request { envelope, state: State::Receiving(posting) }) if call.has_delivered(code) => {
            call.received(envelope, posting, status.after(code).get());
        }
        Some(taken) if message.get() == handle => MESSAGES.put(handle, taken),
        _ => {}
    }
    call.end();
    code
}

pub fn imreceive(mut call: Call, message: Pointer<Message>, request: Requests) -> c_int {
    let handle = message.get();
    let taken = begin_matched(&mut call, handle);
    let code = call.finish(|| {});
    match taken {
        Some(taken) if code == SUCCESS => REQUESTS.put(request.get(), taken),
        Some(taken) if message.get() == handle => MESSAGES.put(handle, taken),
        _ => {}
    }
    code
}
