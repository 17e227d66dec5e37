//! The handlers of calls that finish requests. A receive is recorded in the one that finishes it.

use std::ffi::c_int;

use crate::boundary::abi::StatusRoom;
use crate::boundary::arguments::{Index, Pointer, Status, Statuses};
use crate::boundary::handles::RequestHandle;
use crate::boundary::library::SUCCESS;
use crate::call::Call;
use crate::requests::{REQUESTS, Requests, Scratch, Taken, discard, fill, with_taken};
use crate::startup;

type Indices<'a> = Pointer<'a, Index>;
type Output<'a> = Pointer<'a, c_int>;

/// How a call says which requests have finished.
#[derive(Clone, Copy)]
enum Finished<'a> {
    /// All, unless there is a flag and it is 0. Each has a status.
    All { flag: Option<Output<'a>> },
    /// The one at `index`, which is negative for none. There is one status.
    One { index: Indices<'a> },
    /// Those at the first `count` `indices`, with statuses in that order.
    Several { count: Output<'a>, indices: Indices<'a> },
}

impl Finished<'_> {
    /// Whether a test has found nothing.
    #[inline(always)]
    fn is_nothing(self) -> bool {
        match self {
            Self::All { flag } => flag.and_then(|flag| flag.get()) == Some(0),
            Self::One { index } => index.get().is_some_and(|Index(index)| index < 0),
            Self::Several { count, .. } => count.get().is_some_and(|count| count <= 0),
        }
    }
}

#[inline(always)]
pub fn wait(mut call: Call, request: Requests, status: Statuses) -> c_int {
    let taken = Taken::from(request.get());
    call.begin_with(taken.and_then(|taken| taken.request.partner()));
    let code = complete_single(&call, request, taken, status, || true);
    call.end();
    code
}

#[inline(always)]
pub fn test(mut call: Call, request: Requests, flag: Output, status: Statuses) -> c_int {
    let handle = request.get();
    let taken = Taken::from(handle);
    call.begin_poll(taken.and_then(|taken| taken.request.partner()));
    let code = complete_single(&call, request, taken, status, || flag.get() != Some(0));
    // A loop over several requests goes on testing those that have finished.
    call.end_poll(code == SUCCESS && (flag.get() == Some(0) || handle == Some(call.mpi.request_null)));
    code
}

pub fn wait_all(call: Call, count: c_int, requests: Requests, statuses: Statuses) -> c_int {
    wait_for(call, requests.array(count), statuses, Finished::All { flag: None })
}

pub fn test_all(call: Call, count: c_int, requests: Requests, flag: Output, statuses: Statuses) -> c_int {
    test_for(call, requests.array(count), statuses, Finished::All { flag: Some(flag) })
}

pub fn wait_any(call: Call, count: c_int, requests: Requests, index: Indices, status: Statuses) -> c_int {
    wait_for(call, requests.array(count), status, Finished::One { index })
}

pub fn test_any(call: Call, count: c_int, requests: Requests, index: Indices, status: Statuses) -> c_int {
    test_for(call, requests.array(count), status, Finished::One { index })
}

pub fn wait_some(call: Call, count: c_int, requests: Requests, done: Output, indices: Indices, all: Statuses) -> c_int {
    wait_for(call, requests.array(count), all, Finished::Several { count: done, indices })
}

pub fn test_some(call: Call, count: c_int, requests: Requests, done: Output, indices: Indices, all: Statuses) -> c_int {
    test_for(call, requests.array(count), all, Finished::Several { count: done, indices })
}

fn wait_for(mut call: Call, requests: Requests, statuses: Statuses, finished: Finished) -> c_int {
    call.begin();
    let code = complete_array(&call, requests, statuses, finished);
    call.end();
    code
}

fn test_for(mut call: Call, requests: Requests, statuses: Statuses, finished: Finished) -> c_int {
    call.begin_poll(None);
    let code = complete_array(&call, requests, statuses, finished);
    call.end_poll(code == SUCCESS && finished.is_nothing());
    code
}

/// For a test that finishes no request.
pub fn look(call: Call, flag: Output) -> c_int {
    call.poll(None, flag)
}

/// A receive that is freed still takes a message, which the pairing of later ones must allow for.
pub fn free(mut call: Call, request: Requests) -> c_int {
    call.begin();
    let Some(taken) = Taken::from(request.get()) else { return call.finish(|| {}) };
    let status = taken.request.posting().and_then(|_| call.mpi.status_of(taken.handle, startup::is_alone()));
    let code = call.forward();
    settle(&call, taken, request.get(), status.filter(|_| code == SUCCESS));
    call.end();
    code
}

/// Records a receive that has finished, and puts the record back unless the request was freed.
///
/// `now` is what the program's variable holds after the call. `status` is that of a finished request, if it is known.
#[inline(always)]
fn settle(call: &Call, mut taken: Taken, now: Option<RequestHandle>, status: Option<Status>) {
    let is_freed = now != Some(taken.handle);
    if let Some(posting) = taken.request.posting().filter(|_| is_freed || status.is_some()) {
        call.received(taken.request.envelope, posting, taken.request.outcome(status));
        taken.request.deactivate();
    }
    if !is_freed {
        REQUESTS.put(now, taken.request);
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
    if let Some(taken) = taken {
        let status = (call.has_delivered(code) && has_finished()).then(|| status.after(code).get());
        settle(call, taken, request.get(), status.flatten());
    }
    code
}

/// Not inlined, so that its lists stay out of the wrapper's frame.
#[inline(never)]
fn complete_array(call: &Call, requests: Requests, statuses: Statuses, finished: Finished) -> c_int {
    // A loop passes the same long array again and again. If no other thread can be given a freed handle, only the
    // handles are copied before the call, and only those that have finished are looked up after it.
    let takes_late = startup::is_alone() && !matches!(finished, Finished::All { flag: None });
    let (early, late) = if takes_late { (requests.array(0), requests) } else { (requests, requests.array(0)) };
    with_taken(early, |taken| {
        let (mut handles, mut room) = (Scratch::default(), Scratch::default());
        fill(&mut handles, late.len(), |index| late.at(index).unwrap_or_default());
        let needed = match finished {
            _ if !takes_late && !taken.iter().any(is_receiving) => 0,
            Finished::One { .. } => 1,
            Finished::All { .. } | Finished::Several { .. } => requests.len(),
        };
        fill(&mut room, needed, |_| StatusRoom::default());
        let statuses = statuses.or_in(&mut room);
        let code = call.forward();
        let mut visit = |index: usize, status| {
            let record = taken.get_mut(index).map_or_else(|| Taken::from(handles.get(index).copied()), Option::take);
            if let Some(record) = record {
                settle(call, record, requests.at(index), status);
            }
        };
        for_each_finished(call, code, statuses.after(code), finished, |index, status| visit(index, Some(status)));
        if !takes_late || code != SUCCESS {
            (0..requests.len()).for_each(|index| visit(index, None));
        }
        discard(&mut room);
        discard(&mut handles);
        code
    })
}

/// Gives the index and the status of each request that has finished, as far as the call tells.
#[inline(always)]
fn for_each_finished(
    call: &Call,
    code: c_int,
    statuses: Pointer<Status>,
    how: Finished,
    mut each: impl FnMut(usize, Status),
) {
    let results_differ = code != SUCCESS && call.mpi.error_class(code) == call.mpi.abi.err_in_status;
    if !results_differ && !call.has_delivered(code) {
        return;
    }
    let length = statuses.len() as c_int;
    let (count, indices) = match how {
        Finished::All { flag: Some(flag) } if !results_differ && flag.get() == Some(0) => return,
        Finished::All { .. } => (length, None),
        Finished::One { index } => (length, Some(index)),
        Finished::Several { count, indices } => (count.get().unwrap_or(0).min(length), Some(indices)),
    };
    for (position, status) in statuses.array(count).iter().enumerate() {
        let index = indices.map_or(Some(position), |indices| indices.array(count).at(position)?.0.try_into().ok());
        if let Some(index) = index.filter(|_| !results_differ || call.has_delivered(status.error)) {
            each(index, status);
        }
    }
}

fn is_receiving(taken: &Option<Taken>) -> bool {
    taken.is_some_and(|taken| taken.request.posting().is_some())
}
