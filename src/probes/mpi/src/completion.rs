//! The handlers of calls that finish requests. A receive is recorded in the one that finishes it.

use std::ffi::c_int;

use crate::boundary::abi::StatusRoom;
use crate::boundary::arguments::{Handle, Peer, Pointer, Status, Statuses, Tag};
use crate::boundary::library::SUCCESS;
use crate::call::Call;
use crate::requests::{Scratch, Taken, discard, fill, with_taken};

type Requests<'a> = Pointer<'a, Handle>;
type Output<'a> = Pointer<'a, c_int>;

/// How a call says which requests have finished.
#[derive(Clone, Copy)]
enum Finished<'a> {
    /// All, unless there is a flag and it is 0. Each has a status.
    All { flag: Option<Output<'a>> },
    /// The one at `index`, which is negative for none. There is one status.
    One { index: Output<'a> },
    /// Those at the first `count` `indices`, with statuses in that order.
    Several { count: Output<'a>, indices: Output<'a> },
}

#[inline(always)]
pub fn wait(mut call: Call, request: Requests, status: Statuses) -> c_int {
    let taken = Taken::from(request.get());
    call.begin_with(taken.map(|taken| taken.request.envelope));
    complete_single(&call, request, taken, status, || true)
}

#[inline(always)]
pub fn test(mut call: Call, request: Requests, flag: Output, status: Statuses) -> c_int {
    call.begin();
    complete_single(&call, request, Taken::from(request.get()), status, || flag.get() != Some(0))
}

pub fn wait_all(call: Call, count: c_int, requests: Requests, statuses: Statuses) -> c_int {
    complete_array(call, requests.array(count), statuses, Finished::All { flag: None })
}

pub fn test_all(call: Call, count: c_int, requests: Requests, flag: Output, statuses: Statuses) -> c_int {
    complete_array(call, requests.array(count), statuses, Finished::All { flag: Some(flag) })
}

/// For both the wait and the test.
pub fn any(call: Call, count: c_int, requests: Requests, index: Output, status: Statuses) -> c_int {
    complete_array(call, requests.array(count), status, Finished::One { index })
}

/// For both the wait and the test.
pub fn some(call: Call, count: c_int, requests: Requests, done: Output, indices: Output, statuses: Statuses) -> c_int {
    complete_array(call, requests.array(count), statuses, Finished::Several { count: done, indices })
}

/// A receive that is freed still takes a message, which the pairing of later ones must allow for.
pub fn free(mut call: Call, request: Requests) -> c_int {
    call.begin();
    let Some(taken) = Taken::from(request.get()) else { return call.finish(|| {}) };
    let from = taken.request.envelope;
    let receive = taken.request.posting().map(|posting| (posting, call.mpi.status_of(taken.handle)));
    let code = call.finish(|| match receive {
        Some((posting, status @ Some(_))) => call.received(from, posting, status),
        Some((posting, None)) if ![Peer::ANY, Peer::NONE].contains(&from.peer) && from.tag != Tag::ANY => {
            call.received_unseen(from, posting);
        }
        _ => {}
    });
    taken.put_back_unless_freed(request.get());
    code
}

#[inline(always)]
fn deliver(call: &Call, taken: &mut Taken, status: Option<Status>) {
    if let Some(posting) = taken.request.posting() {
        call.received(taken.request.envelope, posting, status);
        taken.request.deactivate();
    }
}

#[inline(always)]
fn complete_single(
    call: &Call,
    request: Requests,
    taken: Option<Taken>,
    status: Statuses,
    has_finished: impl FnOnce() -> bool,
) -> c_int {
    let mut room = [StatusRoom::default()];
    let status = status.or_in(&mut room);
    let code = call.forward();
    if let Some(mut taken) = taken {
        if call.has_delivered(code) && has_finished() {
            deliver(call, &mut taken, status.get());
        }
        taken.put_back_unless_freed(request.get());
    }
    call.end();
    code
}

/// Not inlined, so that its lists stay out of the wrapper's frame.
#[inline(never)]
fn complete_array(mut call: Call, requests: Requests, statuses: Statuses, finished: Finished) -> c_int {
    call.begin();
    let code = with_taken(requests, |taken| {
        let needed = match finished {
            _ if !taken.iter().any(is_receiving) => 0,
            Finished::One { .. } => 1,
            Finished::All { .. } | Finished::Several { .. } => taken.len(),
        };
        let mut room = Scratch::default();
        fill(&mut room, needed, |_| StatusRoom::default());
        let statuses = statuses.or_in(&mut room);
        let code = call.forward();
        if needed > 0 {
            deliver_finished(&call, code, taken, statuses, finished);
        }
        discard(&mut room);
        for (index, taken) in taken.iter().enumerate() {
            taken.inspect(|taken| taken.put_back_unless_freed(requests.at(index)));
        }
        code
    });
    call.end();
    code
}

#[inline(always)]
fn deliver_finished(call: &Call, code: c_int, taken: &mut [Option<Taken>], statuses: Pointer<Status>, how: Finished) {
    let results_differ = code != SUCCESS && call.mpi.error_class(code) == call.mpi.abi.err_in_status;
    if !results_differ && !call.has_delivered(code) {
        return;
    }
    let length = taken.len() as c_int;
    let mut visit = |(position, index): (usize, c_int)| {
        if let Some(Some(taken)) = taken.get_mut(index as usize).filter(|taken| is_receiving(taken))
            && let Some(status) = statuses.at(position)
            && (!results_differ || call.has_delivered(status.error))
        {
            deliver(call, taken, Some(status));
        }
    };
    match how {
        Finished::All { flag: Some(flag) } if !results_differ && flag.get() == Some(0) => {}
        Finished::All { .. } => (0..length).enumerate().for_each(visit),
        Finished::One { index } => visit((0, index.get().unwrap_or(-1))),
        Finished::Several { count, indices } => {
            indices.array(count.get().unwrap_or(0).min(length)).iter().enumerate().for_each(visit);
        }
    }
}

fn is_receiving(taken: &Option<Taken>) -> bool {
    taken.is_some_and(|taken| taken.request.posting().is_some())
}
