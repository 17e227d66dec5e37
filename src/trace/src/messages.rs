//! Pairs sends with receives.
//!
//! MPI keeps the order of messages that share communicator, sender, receiver and tag. So on each such channel the
//! n-th send belongs to the n-th receive, counted in the order in which the receives were posted.

use std::cmp::Ordering;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::crew::{Crew, Parcel, Portable};
use crate::sort::{Sorted, Sorter, Walk, halves, join};
use crate::{Consumer, Ending, Event, Result, Thread, Trace, Transfer, What};

/// The channel (two columns), when it was posted, its order among equals, its thread, a note of the caller's, its bytes.
pub(crate) type End = [u64; 7];
pub(crate) type Ends = Sorter<7, 5>;
/// In place of the bytes of an end that came during a pause.
const PAUSED: u64 = u64::MAX;

/// `route` is the transfer's communicator and peer.
#[inline]
pub(crate) fn end(thread: &Thread, is_send: bool, route: (u32, u32), transfer: Transfer, note: u64) -> End {
    let ((communicator, peer), Transfer { tag, posted, order, bytes, paused, .. }) = (route, transfer);
    let tasks = if is_send { join([thread.task, peer]) } else { join([peer, thread.task]) };
    let bytes = if paused { PAUSED } else { bytes };
    [tasks, join([communicator, tag as u32]), posted, order.into(), thread.index as u64, note, bytes]
}

/// The next send with its receive, or either alone. At the end there is neither.
#[inline]
pub(crate) fn next_pair(
    trace: &Trace,
    sends: &mut Walk<'_, 7, 5>,
    receives: &mut Walk<'_, 7, 5>,
) -> Result<[Option<End>; 2]> {
    let order = match (sends.peek(), receives.peek()) {
        (Some(send), Some(receive)) if is_still_awaited(trace, send, receive) => Ordering::Less,
        (Some(send), Some(receive)) => (send[0], send[1]).cmp(&(receive[0], receive[1])),
        (send, _) => send.map_or(Ordering::Greater, |_| Ordering::Less),
    };
    Ok([sends.take_if(|_| order.is_le())?, receives.take_if(|_| order.is_ge())?])
}

/// A message, with its four times where Extrae puts them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Message {
    /// Indices into [`Trace::threads`].
    pub sender: usize,
    pub receiver: usize,
    pub logical_send: u64,
    pub physical_send: u64,
    pub logical_receive: u64,
    pub physical_receive: u64,
    pub bytes: u64,
    pub tag: i32,
}

impl Message {
    pub fn times(&self) -> [u64; 4] {
        [self.logical_send, self.physical_send, self.logical_receive, self.physical_receive]
    }

    pub fn with_times(self, [logical_send, physical_send, logical_receive, physical_receive]: [u64; 4]) -> Self {
        Self { logical_send, physical_send, logical_receive, physical_receive, ..self }
    }

    /// With the CPUs of its two ends, as a row whose first two columns give the order in which messages left.
    #[inline(always)]
    pub(crate) fn to_row(self, [from, to]: [u32; 2]) -> [u64; 8] {
        let (from, to) = (join([self.sender as u32, from]), join([self.receiver as u32, to]));
        let [posted, sent, awaited, received] = self.times();
        [sent, from, posted, to, awaited, received, self.bytes, self.tag as u64]
    }

    #[inline(always)]
    pub(crate) fn of_row([sent, from, posted, to, awaited, received, bytes, tag]: [u64; 8]) -> (Self, [u32; 2]) {
        let ([sender, from], [receiver, to]) = (halves(from), halves(to));
        let ends =
            Self { sender: sender as usize, receiver: receiver as usize, bytes, tag: tag as i32, ..Self::default() };
        (ends.with_times([posted, sent, awaited, received]), [from, to])
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub matched: u64,
    /// Sends and receives whose other end is not in the trace.
    pub unmatched: u64,
    /// Those whose other end came during a pause.
    pub half_paused: u64,
}

/// Gathers the ends of messages while a trace is read.
pub struct Matcher<'a> {
    trace: &'a Trace,
    sends: Ends,
    receives: Ends,
    unmatched: u64,
    /// By rank, whether it was to record. Messages with any other lack nothing.
    is_chosen: Vec<bool>,
}

pub struct Calls {
    thread: Thread,
    /// After a gap, counting on a channel would pair the wrong ends.
    trusted_until: u64,
    /// The ends of the open call, each with whether it is a send.
    pending: Vec<(bool, Transfer)>,
}

impl<'a> Matcher<'a> {
    pub fn new(trace: &'a Trace) -> Self {
        Self {
            trace,
            sends: Sorter::new(trace),
            receives: Sorter::new(trace),
            unmatched: 0,
            is_chosen: trace.chosen_ranks(),
        }
    }

    /// After each member of the crew has read its share with one. The lead gets all, and a helper none.
    pub fn join_crew(self) -> Result<Vec<Self>> {
        let trace = self.trace;
        trace.gather(vec![self], || Self::new(trace))
    }

    fn add(&mut self, calls: &Calls, is_send: bool, transfer: Transfer, now: u64, physical: u64) -> Result<()> {
        let Some(route @ (_, peer)) = transfer.route.filter(|_| now <= calls.trusted_until) else {
            self.unmatched += u64::from(!transfer.paused);
            return Ok(());
        };
        if self.is_chosen.get(peer as usize) == Some(&false) {
            return Ok(());
        }
        let ends = if is_send { &mut self.sends } else { &mut self.receives };
        ends.push(end(&calls.thread, is_send, route, transfer, physical))
    }
}

impl Consumer for Matcher<'_> {
    type State = Calls;

    fn enter(&mut self, thread: &Thread) -> Result<Calls> {
        let trusted_until = self.trace.processes[thread.process].first_gap.unwrap_or(u64::MAX);
        Ok(Calls { thread: *thread, trusted_until, pending: Vec::new() })
    }

    fn batch(&mut self, calls: &mut Calls, events: &[Event]) -> Result<()> {
        for event in events.iter().take_while(|_| self.trace.paraver().is_none()) {
            match event.what {
                What::Send(transfer) | What::Receive(transfer) => {
                    let is_send = matches!(event.what, What::Send(_));
                    match transfer.paused {
                        true => self.add(calls, is_send, transfer, event.time, event.time)?,
                        false => calls.pending.push((is_send, transfer)),
                    }
                }
                What::End(name, _) if !calls.pending.is_empty() && self.trace.names[name as usize].is_mpi() => {
                    // A call that also receives sends first.
                    let exchanges = calls.pending.iter().any(|(is_send, _)| !is_send);
                    for &(is_send, transfer) in &calls.pending {
                        let physical = if is_send && exchanges { transfer.posted } else { event.time };
                        self.add(calls, is_send, transfer, event.time, physical)?;
                    }
                    calls.pending.clear();
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl Portable for Matcher<'_> {
    fn pack(self, parcel: &mut Parcel<'_>) {
        parcel.put(&self.unmatched);
        (self.sends, self.receives).pack(parcel);
    }

    fn unpack(&mut self, parcel: &mut Parcel<'_>) -> Result<()> {
        self.unmatched = parcel.take()?;
        self.sends.unpack(parcel)?;
        self.receives.unpack(parcel)
    }
}

/// A rank that died, or still runs, may have finished a receive but not one that it posted before. Only the sizes tell.
fn is_still_awaited(trace: &Trace, send: &End, receive: &End) -> bool {
    let has_ended = || trace.processes[trace.threads[receive[4] as usize].process].ending == Ending::Clean;
    send[..2] == receive[..2] && send[6] != receive[6] && ![send[6], receive[6]].contains(&PAUSED) && !has_ended()
}

/// Calls `each` for every message whose two ends the matchers have, channel by channel.
pub fn pair(trace: &Trace, matchers: Vec<Matcher<'_>>, mut each: impl FnMut(Message) -> Result<()>) -> Result<Tally> {
    pair_with_communicators(trace, matchers, |message, _| each(message))
}

/// The same, with the index of each message's communicator if that is known.
pub fn pair_with_communicators(
    trace: &Trace,
    matchers: Vec<Matcher<'_>>,
    mut each: impl FnMut(Message, Option<u32>) -> Result<()>,
) -> Result<Tally> {
    // A `.prv`'s messages are paired already, and have no communicator to pair them by.
    if let Some(records) = trace.paraver() {
        records.messages().try_for_each(|message| each(message?.0, None))?;
        return Ok(Tally { matched: records.message_count(), ..Tally::default() });
    }
    pair_among(&Crew::default(), trace, matchers, each)
}

/// [`pair`] for what this member's share has sent. Each member of the crew must call it, and gets the tally of all.
pub fn pair_share(
    trace: &Trace,
    matchers: Vec<Matcher<'_>>,
    mut each: impl FnMut(Message) -> Result<()>,
) -> Result<Tally> {
    if trace.crew.size() == 1 {
        return pair(trace, matchers, each);
    }
    pair_among(&trace.crew, trace, matchers, |message, _| each(message))
}

/// By member, the range of an end's first column that has the senders of its share.
fn channels(trace: &Trace, crew: &Crew) -> Vec<Range<u64>> {
    let first_of = |process: usize| match trace.processes.get(process) {
        _ if process == 0 => 0,
        Some(process) => join([process.task, 0]),
        None => u64::MAX,
    };
    let mut channels = Vec::from_iter(trace.shares(crew).into_iter().map(|own| first_of(own.start)..first_of(own.end)));
    channels.last_mut().into_iter().for_each(|last| last.end = u64::MAX);
    channels
}

fn pair_among(
    crew: &Crew,
    trace: &Trace,
    matchers: Vec<Matcher<'_>>,
    mut each: impl FnMut(Message, Option<u32>) -> Result<()>,
) -> Result<Tally> {
    let mut tally = Tally { unmatched: matchers.iter().map(|matcher| matcher.unmatched).sum(), ..Tally::default() };
    let (sends, receives): (Vec<_>, Vec<_>) = matchers.into_iter().map(|ends| (ends.sends, ends.receives)).unzip();
    let (sends, receives, channels) = (Sorted::from_iter(sends), Sorted::from_iter(receives), channels(trace, crew));
    let receives =
        crew.deal(&trace.scratch, |member| receives.around(channels[member].clone()), || Sorted::new(trace))?;
    let (receives, own) = (Sorted::from_iter(receives), &channels[crew.rank()]);
    trace.progress.begin("matching messages", sends.rows().max(receives.rows()));
    let (mut sends, mut receives) = (sends.walk(), receives.walk());
    while receives.take_if(|receive| receive[0] < own.start)?.is_some() {}
    for step in 1u64.. {
        match next_pair(trace, &mut sends, &mut receives)? {
            [None, None] => break,
            [None, Some([channel, ..])] if channel >= own.end => break,
            [Some([.., PAUSED]) | None, Some([.., PAUSED]) | None] => {}
            [Some([.., PAUSED]), _] | [_, Some([.., PAUSED])] => tally.half_paused += 1,
            [None, _] | [_, None] => tally.unmatched += 1,
            [Some([_, envelope, logical_send, _, sender, physical_send, bytes]), Some(receive)] => {
                let [_, _, logical_receive, _, receiver, physical_receive, _] = receive;
                let (sender, receiver, tag) = (sender as usize, receiver as usize, envelope as i32);
                tally.matched += 1;
                let message = Message {
                    sender,
                    receiver,
                    logical_send,
                    physical_send,
                    logical_receive,
                    physical_receive,
                    bytes,
                    tag,
                };
                each(message, Some(halves(envelope)[0]))?;
            }
        }
        if step.is_multiple_of(1 << 16) {
            trace.progress.advance(1 << 16);
        }
    }
    let add = |all: Tally, more: Tally| Tally {
        matched: all.matched + more.matched,
        unmatched: all.unmatched + more.unmatched,
        half_paused: all.half_paused + more.half_paused,
    };
    Ok(crew.exchange(tally)?.into_iter().fold(Tally::default(), add))
}

/// The messages in the order in which they left.
pub struct Chronology(Sorted<8, 2>);

impl Chronology {
    pub fn of(trace: &Trace, matchers: Vec<Matcher<'_>>) -> Result<Self> {
        let mut sorter = Sorter::new(trace);
        pair(trace, matchers, |message| sorter.push(message.to_row([0, 0])))?;
        Ok(Self(Sorted::from_iter([sorter])))
    }

    pub fn messages(&self) -> impl Iterator<Item = Result<Message>> {
        let mut walk = self.0.walk();
        let message = |row| Message::of_row(row).0;
        std::iter::from_fn(move || walk.take().map(|row| row.map(message)).transpose())
    }
}
