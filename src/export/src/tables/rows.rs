//! Fills the tables from a trace. Rows come thread by thread, and messages in the order in which they left.

use std::ops::Range;

use kymo_trace::messages::{Chronology, Matcher};
use kymo_trace::paraver::numbers::state;
use kymo_trace::paraver::{Coding, Deriver, Layout, Place, Sink, Timeline};
use kymo_trace::{Consumer, Event, NameId, Result, Thread, Trace, What};

use super::schema::Cell::{self, Float, Int32, Int64, Text};
use super::schema::{Store, Table};

const APPLICATION: Cell<'static> = Int32(1);

#[inline(always)]
fn small(number: u32) -> Cell<'static> {
    Int32(number as i32)
}

#[inline(always)]
fn large(number: u64) -> Cell<'static> {
    Int64(number as i64)
}

pub fn fill(trace: &Trace, layout: &Layout, store: &mut impl Store) -> Result<()> {
    let coding = Coding::of(trace);
    let mut both = (Filler(Deriver::new(&coding, Records { layout, store })), Matcher::new(trace));
    trace.read(&mut both)?;
    let (Filler(Deriver { lanes, .. }), matcher) = both;
    for message in Chronology::of(trace, vec![matcher])?.messages() {
        let message = message?;
        let (from, to) = (layout.places[message.sender], layout.places[message.receiver]);
        #[rustfmt::skip]
        store.row(Table::Comm, [
            small(from.task), small(from.thread), small(from.cpu), small(to.task), small(to.thread), small(to.cpu),
            large(message.logical_send), large(message.physical_send),
            large(message.logical_receive), large(message.physical_receive),
            large(message.bytes), Int32(message.tag), APPLICATION,
        ])?;
    }
    for name in trace.names_in_use() {
        store.row(Table::Names, [Text(&name.text), Text(&name.category)])?;
    }
    for (number, label) in (0..).zip(state::LABELS) {
        store.row(Table::StateLabels, [Int32(number), Text(label)])?;
    }
    for block in coding.event_types(lanes) {
        for (kind, label) in &block.types {
            store.row(Table::EventTypes, [small(*kind), Text(label)])?;
        }
        // Lanes share their values, which are listed once, for the first.
        for (value, label) in &block.values {
            store.row(Table::EventValues, [small(block.types[0].0), large(*value), Text(label)])?;
        }
    }
    Ok(())
}

/// The rows that are Paraver's records.
struct Records<'a, S> {
    layout: &'a Layout,
    store: &'a mut S,
}

impl<S: Store> Sink for Records<'_, S> {
    #[inline(always)]
    fn state(&mut self, thread: usize, time: Range<u64>, state: u32) -> Result<()> {
        let Place { task, thread, cpu } = self.layout.places[thread];
        let (start, end) = (large(time.start), large(time.end));
        self.store.row(Table::State, [small(task), small(thread), small(cpu), start, end, small(state), APPLICATION])
    }

    #[inline(always)]
    fn event(&mut self, thread: usize, time: u64, kind: u32, value: i64) -> Result<()> {
        let Place { task, thread, cpu } = self.layout.places[thread];
        let cells = [small(task), small(thread), small(cpu), large(time), small(kind), Int64(value), APPLICATION];
        self.store.row(Table::Event, cells)
    }
}

/// Adds the rows of regions, instants and counters to those.
struct Filler<'a, S>(Deriver<'a, Records<'a, S>>);

impl<'a, S: Store> Consumer for Filler<'a, S> {
    /// With the thread's place, and the starts of its open regions.
    type State = (Timeline<'a>, Place, Vec<u64>);

    fn enter(&mut self, thread: &Thread) -> Result<Self::State> {
        Ok((self.0.enter(thread)?, self.0.sink.layout.places[thread.index], Vec::new()))
    }

    fn batch(&mut self, (timeline, place, open): &mut Self::State, events: &[Event]) -> Result<()> {
        self.0.batch(timeline, events)?;
        let (store, task, thread) = (&mut *self.0.sink.store, small(place.task), small(place.thread));
        let region = |name: NameId, depth: usize, start, end| {
            [task, thread, small(name), small(depth as u32), large(start), large(end)]
        };
        for &Event { time, ref what } in events {
            match *what {
                What::Begin(_) | What::Complete { .. } => open.push(time),
                What::End(name, _) => {
                    let start = open.pop().unwrap_or(time);
                    store.row(Table::Region, region(name, open.len(), start, time))?;
                }
                What::Overlap { name, duration, .. } => {
                    store.row(Table::Region, region(name, open.len(), time, time + duration))?;
                }
                What::Instant(name) => store.row(Table::Instant, [task, thread, small(name), large(time)])?,
                What::Counter(name, value) => {
                    store.row(Table::Counter, [task, thread, small(name), large(time), Float(value)])?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn leave(&mut self, (timeline, ..): Self::State) -> Result<()> {
        self.0.leave(timeline)
    }
}
