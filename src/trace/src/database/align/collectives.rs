//! Finds the calls that make up each blocking collective, and which of them wait for which.
//!
//! In all of [`CALLS`], every rank that gets data depends on every rank that gives some, so it can't leave before
//! those have entered. That covers roots and empty blocks. MPI promises no more, but for the barrier.

use super::evidence::{Attendance, Collector, NEVER};
use crate::crew::{Parcel, Portable};
use crate::sort::{Sorted, Sorter, join};
use crate::{Closing, Collective, Consumer, Event, Name, Result, Thread, Trace, What};

/// A scan, `Alltoallv` and `Alltoallw` depend on only some of the ranks, and a non-blocking call waits for none.
const CALLS: [&str; 13] = [
    "MPI_Barrier",
    "MPI_Allgather",
    "MPI_Allgatherv",
    "MPI_Allreduce",
    "MPI_Alltoall",
    "MPI_Bcast",
    "MPI_Gather",
    "MPI_Gatherv",
    "MPI_Reduce",
    "MPI_Reduce_scatter",
    "MPI_Reduce_scatter_block",
    "MPI_Scatter",
    "MPI_Scatterv",
];
const BARRIER: u32 = 0;

/// The function's place in [`CALLS`]. Its large-count form is the same collective.
pub fn function(name: &Name) -> Option<u32> {
    let text = name.is_mpi().then(|| name.text.strip_suffix("_c").unwrap_or(&name.text))?;
    CALLS.iter().position(|call| *call == text).map(|place| place as u32)
}

pub struct Collectives<'a> {
    trace: &'a Trace,
    /// By name.
    functions: &'a [Option<u32>],
    /// The series (a communicator and a function), the process, its entry, whether it gives, its exit if it gets.
    calls: Sorter<5, 3>,
}

pub struct OpenCall {
    process: u64,
    trusted_until: u64,
    entered: u64,
    share: Option<Collective>,
}

impl<'a> Collectives<'a> {
    pub fn new(trace: &'a Trace, functions: &'a [Option<u32>]) -> Self {
        Self { trace, functions, calls: Sorter::new(trace) }
    }

    fn add(&mut self, call: &OpenCall, function: u32, share: Collective, left: u64) -> Result<()> {
        // Across an inter-communicator a rank does not wait for its own side.
        let is_one_group = |&index: &u32| self.trace.communicators[index as usize].remote.is_none();
        let Some(communicator) = share.communicator.filter(is_one_group) else { return Ok(()) };
        let [gives, gets] = [share.sent, share.received].map(|bytes| bytes > 0 || function == BARRIER);
        let series = join([communicator, function]);
        self.calls.push([series, call.process, call.entered, gives.into(), if gets { left } else { NEVER }])
    }
}

impl Consumer for Collectives<'_> {
    type State = OpenCall;

    fn enter(&mut self, thread: &Thread) -> Result<OpenCall> {
        let process = &self.trace.processes[thread.process];
        let trusted_until = if process.task < self.trace.ranks { process.sees_all_until() } else { 0 };
        Ok(OpenCall { process: thread.process as u64, trusted_until, entered: 0, share: None })
    }

    fn batch(&mut self, call: &mut OpenCall, events: &[Event]) -> Result<()> {
        for event in events {
            match event.what {
                What::Begin(name) if self.functions[name as usize].is_some() => {
                    (call.entered, call.share) = (event.time, None);
                }
                What::Collective(share) => call.share = Some(share),
                What::End(name, closing) if call.entered < call.trusted_until => {
                    if let Some(function) = self.functions[name as usize]
                        && let Some(share) = call.share.take()
                    {
                        self.add(call, function, share, if closing == Closing::Recorded { event.time } else { NEVER })?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl Portable for Collectives<'_> {
    fn pack(self, parcel: &mut Parcel<'_>) {
        self.calls.pack(parcel);
    }

    fn unpack(&mut self, parcel: &mut Parcel<'_>) -> Result<()> {
        self.calls.unpack(parcel)
    }
}

/// The n-th calls of a series belong together. `nodes` has each process's node.
pub fn collect(trace: &Trace, found: Vec<Collectives<'_>>, nodes: &[usize], collector: &mut Collector) -> Result<()> {
    let calls = Sorted::from_iter(found.into_iter().map(|found| found.calls));
    let mut numbered = Sorter::<5, 3>::new(trace);
    let (mut walk, mut caller, mut number) = (calls.walk(), None, 0);
    while let Some([series, process, entered, gives, left]) = walk.take()? {
        number = if caller.replace((series, process)) == Some((series, process)) { number + 1 } else { 0 };
        let entered = if gives == 1 { entered } else { NEVER };
        numbered.push([series, number, nodes[process as usize] as u64, entered, left])?;
    }

    let numbered = Sorted::from_iter([numbered]);
    let (mut walk, mut meeting) = (numbered.walk(), Vec::new());
    while let Some(&[series, number, node, ..]) = walk.peek() {
        let (mut last_entry, mut first_exit) = (None, NEVER);
        while let Some([.., entered, left]) = walk.take_if(|row| row[..3] == [series, number, node])? {
            last_entry = last_entry.max((entered != NEVER).then_some(entered as i64));
            first_exit = first_exit.min(left);
        }
        let left = (first_exit != NEVER).then_some(first_exit as i64);
        meeting.push(Attendance { node: node as usize, entered: last_entry, left });
        if walk.peek().is_none_or(|row| row[..2] != [series, number]) {
            if meeting.len() > 1 {
                collector.add_meeting(&meeting)?;
            }
            meeting.clear();
        }
    }
    Ok(())
}
