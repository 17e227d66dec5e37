//! The events of each location.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashSet;
use indexmap::IndexSet;
use kymo_analysis::call_paths::namesakes;
use kymo_trace::arguments::label;
use kymo_trace::sort::{Sorted, Sorter, Walk, halves};
use kymo_trace::{At, Collective, Consumer, Event, NameId, Phase, Result, Thread, Trace, What};

use super::library::{Archive, Events, UNDEFINED};
use super::location;
use super::traffic::{POST, RECEIVE, SEND, Traffic};
use crate::labels;
use crate::roles::Operation;

/// The parameters: how many calls a region stands for, and the name of an instant.
pub const CALLS: u32 = 0;
pub const INSTANT: u32 = 1;
const MEASUREMENT_ON: u8 = 1;
const MEASUREMENT_OFF: u8 = 2;

/// What the definitions must cover. An id is a place in its list, since readers want no gaps between ids.
#[derive(Default)]
pub struct Written {
    /// Each with its name and its number of events.
    pub locations: BTreeMap<u64, (String, u64)>,
    pub regions: Vec<NameId>,
    pub counters: IndexSet<NameId>,
    /// These are the first strings.
    pub instants: IndexSet<NameId>,
}

impl Written {
    fn close(&mut self, events: Events<'_>, name: String, path: &Path) -> Result<()> {
        let (location, count) = events.close().at(path)?;
        self.locations.insert(location, (name, count));
        Ok(())
    }
}

pub fn write(trace: &Trace, archive: &Archive, traffic: &Traffic, path: &Path) -> Result<Written> {
    let namesakes = namesakes(trace.names.iter().map(|name| &name.text));
    let (regions, overlaps, written) = (vec![UNDEFINED; trace.names.len()], Sorter::new(trace), Written::default());
    let mut writer = Writer { trace, archive, traffic, path, namesakes, regions, overlaps, written };
    trace.read(&mut writer)?;
    let Writer { overlaps, mut written, .. } = writer;
    write_lanes(trace, archive, overlaps, &mut written, path)?;
    // Every rank needs a location, even one that left no trace.
    for task in 0..trace.tasks() {
        if !written.locations.contains_key(&location(task, 0)) {
            written.close(archive.events(location(task, 0)).at(path)?, "thread 0".into(), path)?;
        }
    }
    if written.locations.is_empty() {
        written.close(archive.events(0).at(path)?, "thread 0".into(), path)?;
    }
    Ok(written)
}

/// One lane at a time, since each open location takes a file and some megabytes.
fn write_lanes(trace: &Trace, archive: &Archive, rows: Sorter<5, 3>, written: &mut Written, path: &Path) -> Result<()> {
    let mut next_number = Vec::from_iter(trace.processes.iter().map(|process| process.threads.len() as u32));
    let rows = Sorted::from_iter([rows]);
    let mut rows = rows.walk();
    while let Some(&[index, lane, ..]) = rows.peek() {
        let thread = &trace.threads[index as usize];
        let mut out = archive.events(location(thread.task, next_number[thread.process])).at(path)?;
        next_number[thread.process] += 1;
        while let Some([.., time, duration, region]) = rows.take_if(|row| row[..2] == [index, lane])? {
            out.enter(time, region as u32).and_then(|()| out.leave(time + duration, region as u32)).at(path)?;
        }
        written.close(out, format!("{}, overlapping {}", labels::thread(trace, thread), lane + 1), path)?;
    }
    Ok(())
}

struct Writer<'a> {
    trace: &'a Trace,
    archive: &'a Archive,
    traffic: &'a Traffic,
    path: &'a Path,
    /// Both by name.
    namesakes: Vec<NameId>,
    regions: Vec<u32>,
    /// The thread, the lane, the time, the duration and the region.
    overlaps: Sorter<5, 3>,
    written: Written,
}

struct Location<'a> {
    thread: Thread,
    out: Events<'a>,
    steps: Walk<'a, 7, 4>,
    roots: Walk<'a, 3, 2>,
    /// The messages whose receive was posted by an earlier call than the one that will finish it.
    requests: HashSet<u64>,
    /// The open regions with their starts, and when one last began.
    open: Vec<(NameId, u64)>,
    begun: u64,
    /// Whether one has ended since then.
    has_ended_one: bool,
    collectives: u64,
    /// That of the open call, with its root.
    collective: Option<(Operation, Collective, u32)>,
}

impl Location<'_> {
    /// Writes the steps of messages that come before an event at `now`. One that `ends` a call takes its own along.
    #[inline(always)]
    fn catch_up(&mut self, now: u64, ends: bool, path: &Path) -> Result<()> {
        if self.steps.peek().is_some_and(|step| step[1] <= now) { self.write_steps(now, ends, path) } else { Ok(()) }
    }

    fn write_steps(&mut self, now: u64, ends: bool, path: &Path) -> Result<()> {
        let is_instantaneous = self.begun == now;
        let is_due =
            |step: &[u64; 7]| step[1] < now || ends && step[1] == now && (step[2] == RECEIVE || is_instantaneous);
        while let Some([_, time, step, message, route, tag, bytes]) = self.steps.take_if(is_due)? {
            let ([peer, communicator], tag) = (halves(route), tag as u32);
            match step {
                SEND => self.out.send(time, peer, communicator, tag, bytes),
                POST if route <= now => Ok(()),
                POST => {
                    self.requests.insert(message);
                    self.out.post_receive(time, message)
                }
                _ if self.requests.remove(&message) => {
                    self.out.finish_receive(time, peer, communicator, tag, bytes, message)
                }
                _ => self.out.receive(time, peer, communicator, tag, bytes),
            }
            .at(path)?;
        }
        Ok(())
    }
}

impl Writer<'_> {
    #[inline(always)]
    fn region(&mut self, name: NameId) -> u32 {
        let namesake = self.namesakes[name as usize];
        let region = &mut self.regions[namesake as usize];
        if *region == UNDEFINED {
            *region = self.written.regions.len() as u32;
            self.written.regions.push(name);
        }
        *region
    }

    #[inline(never)]
    fn write_other(&mut self, at: &mut Location<'_>, event: &Event) -> Result<()> {
        let (names, time, path) = (&self.trace.names, event.time, self.path);
        match event.what {
            What::Peer(_) | What::Send(_) | What::Receive(_) | What::Moved(_) | What::Gap | What::BadName => {
                return Ok(());
            }
            What::Overlap { name, duration, lane } => {
                let region = self.region(name).into();
                return self.overlaps.push([at.thread.index as u64, lane.into(), time, duration, region]);
            }
            _ => at.catch_up(time, false, path)?,
        }
        match event.what {
            What::Collective(share) => {
                at.collectives += 1;
                let root = at.roots.take_if(|row| row[1] == at.collectives)?.map_or(UNDEFINED, |row| row[2] as u32);
                let Some(&(call, entry)) = at.open.last() else { return Ok(()) };
                let operation = Operation::of(&names[call as usize]).filter(|_| share.communicator.is_some());
                match operation.filter(|_| at.collective.is_none()) {
                    Some(operation) => at.collective = Some((operation, share, root)),
                    None => return Ok(()),
                }
                // Times must not fall, and a region inside the call has been written already.
                at.out.begin_collective(if at.has_ended_one { time } else { entry })
            }
            What::Counter(name, value) => at.out.metric(time, self.written.counters.insert_full(name).0 as u32, value),
            // The locations have their names already.
            What::Point { name, phase: Phase::Metadata, .. }
                if label(&names[name as usize].text, event.arguments.as_ref()).is_some() =>
            {
                Ok(())
            }
            What::Point { name, .. } | What::StrayEnd(name) | What::OrphanEnd(name) => {
                at.out.text(time, INSTANT, self.written.instants.insert_full(name).0 as u32)
            }
            What::Repeated(calls) => at.out.number(time, CALLS, calls),
            What::Pause => at.out.switch(time, MEASUREMENT_OFF),
            What::Resume => at.out.switch(time, MEASUREMENT_ON),
            What::Stall(waited) => at.out.flush(time.saturating_sub(waited), time),
            _ => Ok(()),
        }
        .at(path)
    }
}

impl<'a> Consumer for Writer<'a> {
    type State = Location<'a>;
    const WANTS_ARGUMENTS: bool = true;
    const WANTS_MESSAGES: bool = false;

    fn enter(&mut self, thread: &Thread) -> Result<Location<'a>> {
        Ok(Location {
            thread: *thread,
            out: self.archive.events(location(thread.task, thread.number)).at(self.path)?,
            steps: self.traffic.steps[thread.index].walk(),
            roots: self.traffic.roots[thread.index].walk(),
            requests: HashSet::default(),
            open: Vec::new(),
            begun: 0,
            has_ended_one: false,
            collectives: 0,
            collective: None,
        })
    }

    fn batch(&mut self, at: &mut Location<'a>, events: &[Event]) -> Result<()> {
        let path = self.path;
        events.iter().try_for_each(|event| match event.what {
            What::Begin(name) | What::Complete { name, .. } => {
                at.catch_up(event.time, false, path)?;
                at.open.push((name, event.time));
                (at.begun, at.has_ended_one) = (event.time, false);
                at.out.enter(event.time, self.region(name)).at(path)
            }
            What::End(name, _) => {
                at.catch_up(event.time, true, path)?;
                at.has_ended_one = at.open.pop().is_some();
                if let Some((operation, Collective { communicator, sent, received, .. }, root)) = at.collective.take() {
                    let communicator = communicator.unwrap_or(UNDEFINED);
                    at.out.end_collective(event.time, operation.0, communicator, root, sent, received).at(path)?;
                }
                at.out.leave(event.time, self.region(name)).at(path)
            }
            _ => self.write_other(at, event),
        })
    }

    fn leave(&mut self, mut at: Location<'a>) -> Result<()> {
        at.catch_up(u64::MAX, false, self.path)?;
        self.written.close(at.out, labels::thread(self.trace, &at.thread), self.path)
    }
}
