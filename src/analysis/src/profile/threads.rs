//! The sums of each thread: from its timeline, or from the totals that its process kept.

use kymo_format::totals::chains::Stack;
use kymo_format::totals::{Ledger, NO_RANK, ThreadSums};
use kymo_trace::crew::{Parcel, Portable, Spool};
use kymo_trace::{Closing, Consumer, Event, Process, Result, Thread, Trace, Transfer, What};

use super::counters::Levels;
use crate::verdict::Burden;

/// Takes the sums of one thread after another.
pub trait Sink {
    fn take(&mut self, process: &Process, sums: ThreadSums) -> Result<()>;
}

impl<F: FnMut(&Process, ThreadSums) -> Result<()>> Sink for F {
    fn take(&mut self, process: &Process, sums: ThreadSums) -> Result<()> {
        self(process, sums)
    }
}

struct Summer<'a, S> {
    trace: &'a Trace,
    longest: u32,
    sink: S,
    /// Their tables are as long as the names, so they pass from thread to thread.
    spare: Option<(Ledger, Stack)>,
    /// That of the thread with the heaviest.
    burden: Burden,
    levels: Levels,
}

impl<'a, S> Summer<'a, S> {
    fn new(trace: &'a Trace, longest: u32, sink: S) -> Self {
        Self { trace, longest, sink, spare: None, burden: Burden::default(), levels: Levels::default() }
    }
}

fn peer(transfer: &Transfer) -> u32 {
    transfer.route.map_or(NO_RANK, |(_, rank)| rank)
}

impl<S: Sink> Consumer for Summer<'_, S> {
    /// `None` for a thread whose process has summed its own regions.
    type State = Option<(Thread, Burden, (Ledger, Stack))>;

    fn enter(&mut self, thread: &Thread) -> Result<Self::State> {
        let tables = || self.spare.take().unwrap_or_else(|| (Ledger::new(self.longest), Stack::default()));
        Ok(self.trace.processes[thread.process]
            .totals
            .is_none()
            .then(tables)
            .map(|tables| (*thread, Burden::default(), tables)))
    }

    fn batch(&mut self, state: &mut Self::State, events: &[Event]) -> Result<()> {
        let Some((_, burden, (ledger, stack))) = state else { return Ok(()) };
        burden.events += events.len() as u64;
        for event in events {
            let chains = &mut ledger.chains;
            match &event.what {
                What::Begin(name) | What::Complete { name, .. } => chains.begin(stack, *name, event.time),
                What::End(_, closing) => _ = chains.end(stack, event.time, *closing == Closing::Complete),
                What::Overlap { name, duration, .. } => chains.add_call(&Stack::default(), *name, *duration, *duration),
                What::Repeated(calls) => chains.repeat(stack, *calls),
                What::Moved(moved) => {
                    chains.moved(stack, moved.sent, moved.received);
                    moved.route.inspect(|&(_, peer)| ledger.access(peer, moved.sent, moved.received));
                }
                What::Counter(name, value) => self.levels.add(*name, *value),
                What::Send(transfer) => ledger.send(peer(transfer), transfer.bytes, transfer.paused),
                What::Receive(transfer) => ledger.receive(peer(transfer), transfer.paused),
                What::Stall(waited) => burden.stalled_ns = burden.stalled_ns.saturating_add(*waited),
                _ => {}
            }
        }
        Ok(())
    }

    fn leave(&mut self, state: Self::State) -> Result<()> {
        let Some((thread, burden, (mut ledger, stack))) = state else { return Ok(()) };
        self.burden = self.burden.heavier(burden);
        ledger.lived_ns = thread.end - thread.start;
        let sums = ThreadSums { number: thread.number, threads: 1, part: ledger.to_part(thread.number + 1) };
        ledger.clear();
        self.spare = Some((ledger, stack));
        self.sink.take(&self.trace.processes[thread.process], sums)
    }
}

impl<S: Portable> Portable for Summer<'_, S> {
    fn pack(self, parcel: &mut Parcel<'_>) {
        parcel.put(&(self.burden, self.levels));
        self.sink.pack(parcel);
    }

    fn unpack(&mut self, parcel: &mut Parcel<'_>) -> Result<()> {
        (self.burden, self.levels) = parcel.take()?;
        self.sink.unpack(parcel)
    }
}

fn from_totals(trace: &Trace, sink: &mut impl Sink) -> Result<()> {
    trace.processes.iter().try_for_each(|process| {
        let mut threads = process.totals.iter().flat_map(|totals| totals.by_thread(process));
        threads.try_for_each(|sums| sink.take(process, sums))
    })
}

/// In the same order each time. Timelines are summed with chains up to `longest`; totals have their own.
pub fn sum_threads(trace: &Trace, longest: u32, sink: impl Sink) -> Result<()> {
    let mut summer = Summer::new(trace, longest, sink);
    trace.crew.order(longest)?;
    trace.read_share(&mut summer)?;
    for helper in trace.crew.helpers() {
        helper.for_each_value(|(task, number, part)| {
            let process = trace.process_of_task(task).expect("all members see the same trace");
            summer.sink.take(process, ThreadSums { number, threads: 1, part })
        })?;
    }
    from_totals(trace, &mut summer.sink)
}

/// A helper's part in every [`sum_threads`] of its lead.
pub fn help_sum_threads(trace: &Trace) -> Result<()> {
    while let Some(longest) = trace.crew.next_order()? {
        let mut spool = Spool::new(trace);
        let keep = |process: &Process, sums: ThreadSums| spool.push(&(process.task, sums.number, sums.part));
        trace.read_share(&mut Summer::new(trace, longest, keep))?;
        spool.send(&trace.crew)?;
    }
    Ok(())
}

/// The same on all cores, with a sink for each, in one reading with other consumers, which stay with their member.
pub(super) fn sum_beside<S: Sink + Portable + Send, C: Consumer + Send>(
    trace: &Trace,
    longest: u32,
    new_sink: impl Fn() -> S + Sync,
    new_companion: impl Fn() -> C + Sync,
) -> Result<(Vec<S>, Burden, Levels, Vec<C>)> {
    let new_summer = || Summer::new(trace, longest, new_sink());
    let (summers, companions) = trace.read_share_in_parallel(|| (new_summer(), new_companion()))?.into_iter().unzip();
    let summers = trace.gather(summers, new_summer)?;
    let burden = summers.iter().map(|summer| summer.burden).fold(Burden::default(), Burden::heavier);
    let levels = summers.iter().fold(Levels::default(), |all, summer| all.merge(&summer.levels));
    let mut last = new_sink();
    from_totals(trace, &mut last)?;
    Ok((summers.into_iter().map(|summer| summer.sink).chain([last]).collect(), burden, levels, companions))
}
