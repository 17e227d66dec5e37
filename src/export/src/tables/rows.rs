//! Fills the tables from a trace. Rows come thread by thread, and messages in the order in which they left.
//! For a store that splits, messages come thread by thread too.

use std::cell::RefCell;
use std::ops::Range;

use kymo_trace::arguments::Arguments;
use kymo_trace::messages::{Chronology, Matcher, Message};
use kymo_trace::paraver::{Coding, Deriver, Entries, Labels, Layout, Object, Place, Records, Sink, State, States};
use kymo_trace::sort::Sorter;
use kymo_trace::{Consumer, Event, Id, NameId, Phase, Result, Scope, Thread, Trace, What};

use super::arguments::ArgumentRows;
use super::schema::Cell::{self, Float, Int32, Int64, Letter};
use super::schema::{Store, TABLES, Table, large, small};
use super::{catalogue, samples};
use crate::sorting::{for_each_row, halves, join};

pub fn fill(trace: &Trace, layout: &Layout, store: &mut impl Store) -> Result<()> {
    let store = RefCell::new(store);
    let labels = match trace.paraver() {
        Some(records) => {
            // Its instants, counters and arguments are all rows of `event`, and are not repeated.
            let both = (Copier { records, store: &store }, Filler::<_, false>::new(layout, &store));
            trace.read(&mut (Turner(&store), both))?;
            add_messages(trace, *store.borrow_mut(), records.messages(), |thread| records.objects[thread])?;
            records.labels.clone()
        }
        None => derive(trace, layout, &store)?,
    };
    samples::fill(trace, layout, *store.borrow_mut())?;
    catalogue::fill(trace, layout, &labels, store.into_inner())
}

/// A thread on a CPU.
type Owner = (Object, u32);

#[inline(always)]
fn add_state(store: &mut impl Store, (own, cpu): Owner, time: Range<u64>, state: u32) -> Result<()> {
    let (start, end) = (large(time.start), large(time.end));
    store.row(
        Table::State,
        [small(own.task), small(own.thread), small(cpu), start, end, small(state), small(own.application)],
    )
}

#[inline(always)]
fn add_event(store: &mut impl Store, (own, cpu): Owner, time: u64, (kind, value): (u32, i64)) -> Result<()> {
    let cells = [
        small(own.task),
        small(own.thread),
        small(cpu),
        large(time),
        small(kind),
        Int64(value),
        small(own.application),
    ];
    store.row(Table::Event, cells)
}

#[rustfmt::skip]
fn add_message(store: &mut impl Store, [(from, from_cpu), (to, to_cpu)]: [Owner; 2], message: Message) -> Result<()> {
    store.row(Table::Comm, [
        small(from.task), small(from.thread), small(from_cpu), small(to.task), small(to.thread), small(to_cpu),
        large(message.logical_send), large(message.physical_send),
        large(message.logical_receive), large(message.physical_receive),
        large(message.bytes), Int32(message.tag), small(from.application),
    ])
}

/// Adds a `.prv`'s own states and events. It keeps pace with the regions, so that the writer is never idle for long.
struct Copier<'a, 'b, S> {
    records: &'a Records,
    store: &'a RefCell<&'b mut S>,
}

type Uncopied<'a> = (Object, States<'a>, Entries<'a>);

impl<S: Store> Copier<'_, '_, S> {
    fn copy_until(&self, (object, states, lines): &mut Uncopied<'_>, until: u64) -> Result<()> {
        let (store, object) = (&mut **self.store.borrow_mut(), *object);
        while states.peek()?.is_some_and(|time| time <= until)
            && let Some(State { time, cpu, state }) = states.take()?
        {
            add_state(store, (object, cpu), time, state)?;
        }
        while lines.peek()?.is_some_and(|time| time <= until)
            && let Some(line) = lines.take()?
        {
            for &pair in line.pairs {
                add_event(store, (object, line.cpu), line.time, pair)?;
            }
        }
        Ok(())
    }
}

impl<'a, S: Store> Consumer for Copier<'a, '_, S> {
    type State = Uncopied<'a>;
    const WANTS_MESSAGES: bool = false;

    fn enter(&mut self, &Thread { index, .. }: &Thread) -> Result<Self::State> {
        Ok((self.records.objects[index], self.records.states(index), self.records.lines(index)))
    }

    fn batch(&mut self, uncopied: &mut Self::State, events: &[Event]) -> Result<()> {
        self.copy_until(uncopied, events.last().map_or(0, |event| event.time))
    }

    fn leave(&mut self, mut uncopied: Self::State) -> Result<()> {
        self.copy_until(&mut uncopied, u64::MAX)
    }
}

/// Each message comes with the CPUs of its two ends.
fn add_messages<S: Store>(
    trace: &Trace,
    store: &mut S,
    mut messages: impl Iterator<Item = Result<(Message, [u32; 2])>>,
    object: impl Fn(usize) -> Object,
) -> Result<()> {
    let mut add = |(message, [from, to]): (Message, [u32; 2])| {
        store.turn_to(trace.threads[message.sender].task + 1)?;
        add_message(store, [(object(message.sender), from), (object(message.receiver), to)], message)
    };
    if !S::SPLITS {
        return messages.try_for_each(|message| add(message?));
    }
    let mut sorter = Sorter::<8, 1>::new(trace);
    for message in messages {
        let (message @ Message { sender, receiver, bytes, tag, .. }, cpus) = message?;
        let [a, b, c, d] = message.times();
        sorter.push([sender as u64, join([receiver as u32, tag as u32]), join(cpus), bytes, a, b, c, d])?;
    }
    for_each_row(
        sorter,
        |[sender, target, cpus, bytes, logical_send, physical_send, logical_receive, physical_receive]| {
            let [receiver, tag] = halves(target);
            let (sender, receiver, tag) = (sender as usize, receiver as usize, tag as i32);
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
            add((message, halves(cpus)))
        },
    )
}

/// Tells the store whose rows follow, so it must be the first of the consumers.
struct Turner<'a, 'b, S>(&'a RefCell<&'b mut S>);

impl<S: Store> Consumer for Turner<'_, '_, S> {
    type State = ();
    const WANTS_MESSAGES: bool = false;

    fn enter(&mut self, thread: &Thread) -> Result<()> {
        self.0.borrow_mut().turn_to(thread.task + 1)
    }

    fn batch(&mut self, (): &mut (), _: &[Event]) -> Result<()> {
        Ok(())
    }
}

/// All rows of any other trace, in one reading.
fn derive<S: Store>(trace: &Trace, layout: &Layout, store: &RefCell<&mut S>) -> Result<Labels> {
    let coding = Coding::of(trace);
    let deriver = Deriver::new(&coding, Derived { layout, store });
    let mut all = (Turner(store), ((deriver, Filler::<_, true>::new(layout, store)), Matcher::new(trace)));
    trace.read(&mut all)?;
    let (_, ((deriver, _), matcher)) = all;
    let with_cpus = |message: Message| (message, [message.sender, message.receiver].map(|end| layout.places[end].cpu));
    let chronology = Chronology::of(trace, vec![matcher])?;
    let messages = chronology.messages().map(|message| message.map(with_cpus));
    add_messages(trace, *store.borrow_mut(), messages, |thread| deriver.sink.owner(thread).0)?;
    Ok(Labels::derived(coding.event_types(&deriver.usage), layout))
}

struct Derived<'a, 'b, S> {
    layout: &'a Layout,
    store: &'a RefCell<&'b mut S>,
}

impl<S> Derived<'_, '_, S> {
    #[inline(always)]
    fn owner(&self, thread: usize) -> Owner {
        let Place { task, thread, cpu, .. } = self.layout.places[thread];
        (Object { application: 1, task, thread }, cpu)
    }
}

impl<S: Store> Sink for Derived<'_, '_, S> {
    #[inline(always)]
    fn state(&mut self, thread: usize, time: Range<u64>, state: u32) -> Result<()> {
        add_state(*self.store.borrow_mut(), self.owner(thread), time, state)
    }

    #[inline(always)]
    fn event(&mut self, thread: usize, time: u64, kind: u32, value: i64) -> Result<()> {
        add_event(*self.store.borrow_mut(), self.owner(thread), time, (kind, value))
    }
}

/// Adds the rows of regions, and with `ALL` those of instants, counters and arguments.
struct Filler<'a, 'b, S, const ALL: bool> {
    layout: &'a Layout,
    store: &'a RefCell<&'b mut S>,
    /// How many each of those tables has.
    rows: [u64; TABLES.len()],
    arguments: ArgumentRows,
}

impl<'a, 'b, S: Store, const ALL: bool> Filler<'a, 'b, S, ALL> {
    fn new(layout: &'a Layout, store: &'a RefCell<&'b mut S>) -> Self {
        Self { layout, store, rows: [0; TABLES.len()], arguments: ArgumentRows::default() }
    }

    #[inline(always)]
    fn add<const N: usize>(
        &mut self,
        table: Table,
        cells: [Cell<'_>; N],
        arguments: [&Option<Arguments>; 2],
    ) -> Result<()> {
        let (store, rows) = (&mut **self.store.borrow_mut(), &mut self.rows[table as usize]);
        for arguments in arguments.into_iter().flatten() {
            self.arguments.add(store, table, *rows, arguments)?;
        }
        *rows += 1;
        store.row(table, cells)
    }
}

impl<S: Store, const ALL: bool> Consumer for Filler<'_, '_, S, ALL> {
    /// The thread's place, and the start and arguments of each open region.
    type State = (Place, Vec<(u64, Option<Arguments>)>);
    const WANTS_ARGUMENTS: bool = ALL;
    const WANTS_MESSAGES: bool = false;

    fn enter(&mut self, thread: &Thread) -> Result<Self::State> {
        Ok((self.layout.places[thread.index], Vec::new()))
    }

    fn batch(&mut self, (place, open): &mut Self::State, events: &[Event]) -> Result<()> {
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
                What::Repeated(calls) if ALL => {
                    if let Some((_, at_start @ None)) = open.last_mut() {
                        *at_start = Arguments::of([("calls", calls.into())].into_iter());
                    }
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
}
