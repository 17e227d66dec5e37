//! Fills the tables from a trace. Rows come thread by thread, and messages in the order in which they left.

use std::ops::Range;

use kymo_trace::arguments::Arguments;
use kymo_trace::messages::{Chronology, Matcher};
use kymo_trace::paraver::{Coding, Deriver, Layout, Place, Sink, Timeline};
use kymo_trace::{Consumer, Event, Id, NameId, Phase, Result, Scope, Thread, Trace, What};

use super::arguments::ArgumentRows;
use super::catalogue;
use super::schema::Cell::{self, Float, Int32, Int64, Letter};
use super::schema::{Store, TABLES, Table, large, small};

const APPLICATION: Cell<'static> = Int32(1);

pub fn fill(trace: &Trace, layout: &Layout, store: &mut impl Store) -> Result<()> {
    let coding = Coding::of(trace);
    let deriver = Deriver::new(&coding, Records { layout, store });
    let mut both =
        (Filler { deriver, rows: [0; TABLES.len()], arguments: ArgumentRows::default() }, Matcher::new(trace));
    trace.read(&mut both)?;
    let (Filler { deriver: Deriver { usage, .. }, .. }, matcher) = both;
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
    catalogue::fill(trace, layout, &coding.event_types(&usage), store)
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

/// Adds the rows of regions, instants, counters and their arguments to those.
struct Filler<'a, S> {
    deriver: Deriver<'a, Records<'a, S>>,
    /// How many each of those tables has.
    rows: [u64; TABLES.len()],
    arguments: ArgumentRows,
}

impl<S: Store> Filler<'_, S> {
    #[inline(always)]
    fn add<const N: usize>(
        &mut self,
        table: Table,
        cells: [Cell<'_>; N],
        arguments: [&Option<Arguments>; 2],
    ) -> Result<()> {
        let (store, rows) = (&mut *self.deriver.sink.store, &mut self.rows[table as usize]);
        for arguments in arguments.into_iter().flatten() {
            self.arguments.add(store, table, *rows, arguments)?;
        }
        *rows += 1;
        store.row(table, cells)
    }
}

impl<'a, S: Store> Consumer for Filler<'a, S> {
    /// With the thread's place, and the start and arguments of each open region.
    type State = (Timeline<'a>, Place, Vec<(u64, Option<Arguments>)>);
    const WANTS_ARGUMENTS: bool = true;

    fn enter(&mut self, thread: &Thread) -> Result<Self::State> {
        Ok((self.deriver.enter(thread)?, self.deriver.sink.layout.places[thread.index], Vec::new()))
    }

    fn batch(&mut self, (timeline, place, open): &mut Self::State, events: &[Event]) -> Result<()> {
        self.deriver.batch(timeline, events)?;
        let (task, thread) = (small(place.task), small(place.thread));
        let region = |name: NameId, depth: usize, start, end| {
            [task, thread, small(name), small(depth as u32), large(start), large(end)]
        };
        let instant = |name, time, phase: Phase, scope: Scope, id| {
            let (id, id_name) = match id {
                None => (0, -1),
                Some(Id::Number(number)) => (number, -1),
                Some(Id::Name(name)) => (0, name as i32),
            };
            let (phase, scope) = (Letter(phase.letter()), Letter(scope.letter()));
            [task, thread, small(name), large(time), phase, scope, large(id), Int32(id_name)]
        };
        for &Event { time, ref what, ref arguments } in events {
            let own = [arguments, &None];
            match *what {
                What::Begin(_) | What::Complete { .. } => open.push((time, arguments.clone())),
                What::End(name, _) => {
                    let (start, at_start) = open.pop().unwrap_or((time, None));
                    self.add(Table::Region, region(name, open.len(), start, time), [&at_start, arguments])?;
                }
                What::Overlap { name, duration, .. } => {
                    self.add(Table::Region, region(name, open.len(), time, time + duration), own)?;
                }
                What::Point { name, phase, scope, id } => {
                    self.add(Table::Instant, instant(name, time, phase, scope, id), own)?
                }
                What::StrayEnd(name) | What::OrphanEnd(name) => {
                    self.add(Table::Instant, instant(name, time, Phase::End, Scope::Thread, None), own)?;
                }
                What::Counter(name, value) => {
                    self.add(Table::Counter, [task, thread, small(name), large(time), Float(value)], own)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn leave(&mut self, (timeline, ..): Self::State) -> Result<()> {
        self.deriver.leave(timeline)
    }
}
