//! Decides which ends of messages and which collective calls a cut keeps.
//!
//! Partners find each other by their order, so they must stay or go together. Each end or call is known by its thread
//! and its serial number there, and what stays is kept in the external sort.

use std::cmp::Ordering;
use std::collections::HashMap;

use super::selection::Selection;
use crate::messages::{self, Ends};
use crate::sort::{Sorted, Sorter, Walk};
use crate::{Consumer, Event, Result, Thread, Trace, Transfer, What};

/// Gathers the rows `[thread, serial number]` of what stays.
pub(super) struct Keeper(Sorter<2, 2>);

impl Keeper {
    pub fn new(trace: &Trace) -> Self {
        Self(Sorter::new(trace))
    }

    fn keep(&mut self, thread: u64, serial: u64) -> Result<()> {
        self.0.push([thread, serial])
    }

    /// By thread.
    pub fn finish(keepers: Vec<Self>, threads: usize) -> Result<Vec<Sorted<2, 2>>> {
        Sorted::from_iter(keepers.into_iter().map(|keeper| keeper.0)).split(threads)
    }
}

/// Goes through one thread's ends and calls.
pub(super) struct Verdicts<'a> {
    kept: Walk<'a, 2, 2>,
    serial: u64,
}

impl<'a> Verdicts<'a> {
    pub fn new(kept: &'a Sorted<2, 2>) -> Self {
        Self { kept: kept.walk(), serial: 0 }
    }

    pub fn keeps_next(&mut self) -> Result<bool> {
        self.serial += 1;
        Ok(self.kept.take_if(|row| row[1] == self.serial)?.is_some())
    }
}

/// A collective stays one if no member makes its call outside the window.
pub(super) struct Collectives {
    /// By communicator and task: how many calls come before the window, in it, and after it.
    counts: HashMap<(u64, u64), [u64; 3]>,
    /// Communicator, task, time, thread, serial number.
    inside: Sorter<5, 3>,
}

impl Collectives {
    pub fn new(trace: &Trace) -> Self {
        Self { counts: HashMap::new(), inside: Sorter::new(trace) }
    }

    pub fn add(&mut self, place: Ordering, row: [u64; 5]) -> Result<()> {
        self.counts.entry((row[0], row[1])).or_default()[(place as i8 + 1) as usize] += 1;
        if place.is_eq() { self.inside.push(row) } else { Ok(()) }
    }

    /// No two of `all` may have calls of one task.
    pub fn judge(all: Vec<Self>, keeper: &mut Keeper) -> Result<()> {
        let (counts, inside): (Vec<_>, Vec<_>) = all.into_iter().map(|one| (one.counts, one.inside)).unzip();
        let mut counts: HashMap<_, _> = counts.into_iter().flatten().collect();
        let mut shared = HashMap::new();
        for (&(communicator, _), &[before, inside, after]) in &counts {
            let rounds = shared.entry(communicator).or_insert(0..u64::MAX);
            *rounds = rounds.start.max(before)..if after > 0 { rounds.end.min(before + inside) } else { rounds.end };
        }
        let inside = Sorted::from_iter(inside);
        let mut calls = inside.walk();
        while let Some([communicator, task, _, thread, serial]) = calls.take()? {
            let [round, ..] = counts.entry((communicator, task)).or_default();
            if shared[&communicator].contains(round) {
                keeper.keep(thread, serial)?;
            }
            *round += 1;
        }
        Ok(())
    }
}

/// For each thread, the serial numbers of the sends, receives and collectives that stay.
pub(super) fn kept(trace: &Trace, selection: &Selection) -> Result<Vec<Sorted<2, 2>>> {
    let surveys = trace.read_in_parallel(|| Survey {
        trace,
        selection,
        ends: [Sorter::new(trace), Sorter::new(trace)],
        collectives: Collectives::new(trace),
        keeper: Keeper::new(trace),
    })?;
    let (mut sends, mut receives, mut collectives, mut keepers) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for Survey { ends: [sent, received], collectives: calls, keeper, .. } in surveys {
        sends.push(sent);
        receives.push(received);
        collectives.push(calls);
        keepers.push(keeper);
    }
    let mut keeper = Keeper::new(trace);
    judge_messages(trace, &Sorted::from_iter(sends), &Sorted::from_iter(receives), &mut keeper)?;
    Collectives::judge(collectives, &mut keeper)?;
    keepers.push(keeper);
    Keeper::finish(keepers, trace.threads.len())
}

/// Each end's note is its serial number, or 0 outside the window. One that never had a partner stays as it is.
fn judge_messages(trace: &Trace, sends: &Sorted<7, 5>, receives: &Sorted<7, 5>, keeper: &mut Keeper) -> Result<()> {
    let (mut sends, mut receives) = (sends.walk(), receives.walk());
    while let ends @ ([Some(_), _] | [_, Some(_)]) = messages::next_pair(trace, &mut sends, &mut receives)? {
        if ends.iter().flatten().all(|end| end[5] != 0) {
            ends.iter().flatten().try_for_each(|end| keeper.keep(end[4], end[5]))?;
        }
    }
    Ok(())
}

struct Survey<'a> {
    trace: &'a Trace,
    selection: &'a Selection,
    /// The sends and the receives.
    ends: [Ends; 2],
    collectives: Collectives,
    keeper: Keeper,
}

struct Calls {
    thread: Thread,
    serial: u64,
    /// For each open region, when it began and how many details were waiting then.
    open: Vec<(u64, usize)>,
    /// Details, with their times and serial numbers, until their call's end is known.
    waiting: Vec<(What, u64, u64)>,
}

impl Survey<'_> {
    fn add_end(&mut self, thread: &Thread, is_send: bool, transfer: Transfer, serial: u64, end: u64) -> Result<()> {
        let is_inside = self.selection.window.holds(transfer.posted, end);
        let is_trusted = self.trace.processes[thread.process].first_gap.is_none_or(|gap| end <= gap);
        match transfer.route {
            Some((_, peer)) if self.selection.task(peer).is_none() => Ok(()),
            Some(route) if is_trusted => {
                let row = messages::end(thread, is_send, route, transfer, if is_inside { serial } else { 0 });
                self.ends[usize::from(!is_send)].push(row)
            }
            _ if is_inside => self.keeper.keep(thread.index as u64, serial),
            _ => Ok(()),
        }
    }

    fn add(&mut self, thread: &Thread, (what, time, serial): (What, u64, u64), began: u64, end: u64) -> Result<()> {
        let (index, window) = (thread.index as u64, self.selection.window);
        match what {
            What::Send(transfer) => self.add_end(thread, true, transfer, serial, end),
            What::Receive(transfer) => self.add_end(thread, false, transfer, serial, end),
            What::Collective(call) => call.communicator.map_or(Ok(()), |communicator| {
                let place = if time > window.to { Ordering::Greater } else { window.place(began, end) };
                self.collectives.add(place, [communicator.into(), thread.task.into(), time, index, serial])
            }),
            _ => Ok(()),
        }
    }
}

impl Consumer for Survey<'_> {
    type State = Option<Calls>;

    fn enter(&mut self, thread: &Thread) -> Result<Option<Calls>> {
        let calls = Calls { thread: *thread, serial: 0, open: Vec::new(), waiting: Vec::new() };
        Ok(self.selection.task(thread.task).map(|_| calls))
    }

    fn batch(&mut self, calls: &mut Option<Calls>, events: &[Event]) -> Result<()> {
        let Some(Calls { thread, serial, open, waiting }) = calls else { return Ok(()) };
        for &Event { time, what, .. } in events {
            match what {
                What::Begin(_) => open.push((time, waiting.len())),
                What::End(_, closing) if closing != crate::Closing::Complete => {
                    let (began, outer) = open.pop().unwrap_or((time, 0));
                    waiting.drain(outer..).try_for_each(|detail| self.add(thread, detail, began, time))?;
                }
                What::Send(Transfer { paused: true, .. }) | What::Receive(Transfer { paused: true, .. }) => {
                    *serial += 1;
                    self.add(thread, (what, time, *serial), time, time)?;
                }
                What::Send(_) | What::Receive(_) | What::Collective(_) => {
                    *serial += 1;
                    waiting.push((what, time, *serial));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
