//! What a thread's own events don't tell: which of its messages have a partner, and the roots of its collectives.

use kymo_trace::messages::{self, Matcher, Message};
use kymo_trace::sort::{Sorted, Sorter, halves, join};
use kymo_trace::{Consumer, Event, Result, Thread, Trace, What};

use super::communicators::Communicators;
use super::library::UNDEFINED;
use crate::roles::Operation;

/// The steps of a message. At equal times, the receive of a call that ends comes before the others.
pub const RECEIVE: u64 = 0;
pub const POST: u64 = 1;
pub const SEND: u64 = 2;

/// On an inter-communicator: this rank is the root, or another of its side is.
const ROOT_ITSELF: u32 = UNDEFINED - 1;
const ROOT_BESIDE: u32 = UNDEFINED - 2;

#[derive(Default)]
pub struct Traffic {
    /// By thread. A row has the thread, the time, the step, the message's number, and then for a post the time of
    /// its receive, and for the others the peer and communicator, the tag and the bytes.
    pub steps: Vec<Sorted<7, 4>>,
    /// By thread. A row has the thread, the collective's number among its own, and the root's rank.
    pub roots: Vec<Sorted<3, 2>>,
}

impl Traffic {
    pub fn of(trace: &Trace, communicators: &mut Communicators) -> Result<Self> {
        let (mut steps, mut calls) = (Sorter::new(trace), Vec::new());
        let mut matchers = Vec::new();
        if trace.names.iter().any(|name| name.is_mpi()) {
            let operations = &Vec::from_iter(trace.names.iter().map(Operation::of));
            let new = || (Matcher::new(trace), Rooted { trace, operations, calls: Sorter::new(trace) });
            let found = trace.read_in_parallel(new)?.into_iter();
            (matchers, calls) = found.map(|(matcher, rooted)| (matcher, rooted.calls)).unzip();
        }
        let mut number = 0;
        messages::pair_with_communicators(trace, matchers, |message, communicator| {
            let Message { sender, receiver, logical_send: sent, physical_receive: arrived, bytes, tag, .. } = message;
            let tasks = [sender, receiver].map(|thread| trace.threads[thread].task);
            let (communicator, [from, to]) = communicators.route(communicator, tasks);
            let (sender, receiver, tag) = (sender as u64, receiver as u64, u64::from(tag as u32));
            number += 1;
            steps.push([sender, sent, SEND, number, join([to, communicator]), tag, bytes])?;
            if message.logical_receive < arrived {
                steps.push([receiver, message.logical_receive, POST, number, arrived, 0, 0])?;
            }
            steps.push([receiver, arrived, RECEIVE, number, join([from, communicator]), tag, bytes])
        })?;
        let (steps, roots) = (Sorted::from_iter([steps]), Sorted::from_iter([roots(trace, calls, communicators)?]));
        Ok(Self { steps: steps.split(trace.threads.len())?, roots: roots.split(trace.threads.len())? })
    }
}

/// The n-th call of an operation on a communicator is the same collective in every member.
fn roots(trace: &Trace, calls: Vec<Sorter<6, 3>>, communicators: &Communicators) -> Result<Sorter<3, 2>> {
    let (calls, mut meetings) = (Sorted::from_iter(calls), Sorter::<6, 3>::new(trace));
    let (mut calls, mut last, mut turn) = (calls.walk(), None, 0);
    while let Some([series, task, _, thread, number, is_root]) = calls.take()? {
        turn = if last.replace([series, task]) == Some([series, task]) { turn + 1 } else { 0 };
        meetings.push([series, turn, 1 - is_root, task, thread, number])?;
    }
    let (mut roots, mut known) = (Sorter::new(trace), None);
    meetings.for_each_row(|[series, turn, is_other, task, thread, number]| {
        let [communicator, _] = halves(series);
        let Some((side, rank)) = communicators.place(communicator, task as u32) else { return Ok(()) };
        if is_other == 0 {
            known = Some(([series, turn], side, rank));
        }
        let Some((_, its_side, root)) = known.filter(|(meeting, ..)| *meeting == [series, turn]) else { return Ok(()) };
        let is_across = trace.communicators[communicator as usize].remote.is_some();
        let root = match (is_across && side == its_side, is_other) {
            (true, 0) => ROOT_ITSELF,
            (true, _) => ROOT_BESIDE,
            (false, _) => root,
        };
        roots.push([thread, number, root.into()])
    })?;
    Ok(roots)
}

/// Gathers the calls of collectives that have a root.
struct Rooted<'a> {
    trace: &'a Trace,
    /// By name.
    operations: &'a [Option<Operation>],
    /// The series (a communicator and an operation), the task, the time, the thread, its number, whether it is the root.
    calls: Sorter<6, 3>,
}

struct Calls {
    thread: Thread,
    /// By open region.
    open: Vec<Option<Operation>>,
    collectives: u64,
}

impl Consumer for Rooted<'_> {
    type State = Calls;
    const WANTS_MESSAGES: bool = false;

    fn enter(&mut self, thread: &Thread) -> Result<Calls> {
        Ok(Calls { thread: *thread, open: Vec::new(), collectives: 0 })
    }

    fn batch(&mut self, calls: &mut Calls, events: &[Event]) -> Result<()> {
        let Thread { index, process, task, .. } = calls.thread;
        let trusted_until = self.trace.processes[process].sees_all_until();
        for event in events {
            match event.what {
                What::Begin(name) | What::Complete { name, .. } => calls.open.push(self.operations[name as usize]),
                What::End(..) => _ = calls.open.pop(),
                What::Collective(share) => {
                    calls.collectives += 1;
                    if let Some(Some(operation)) = calls.open.last()
                        && operation.has_root()
                        && event.time < trusted_until
                        && let Some(communicator) = share.communicator
                    {
                        let (series, is_root) = (join([communicator, operation.0.into()]), share.is_root.into());
                        self.calls.push([series, task.into(), event.time, index as u64, calls.collectives, is_root])?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}
