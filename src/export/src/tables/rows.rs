//! Fills the tables from a trace. Rows come thread by thread, and messages in the order in which they left.
//! For a store that splits, messages come thread by thread too.

use std::cell::RefCell;
use std::ops::Range;

use kymo_trace::messages::{Chronology, Matcher, Message};
use kymo_trace::paraver::{
    Coding, Deriver, Entries, Labels, Layout, Object, Place, Records, Sink, State, States, Usage,
};
use kymo_trace::sort::Sorter;
use kymo_trace::{Consumer, Event, Result, Thread, Trace};

use super::events::Filler;
use super::schema::Cell::{Int32, Int64};
use super::schema::{Store, Table, large, small};
use super::{catalogue, samples};
use crate::sorting::{for_each_row, halves, join};

pub fn fill(trace: &Trace, layout: &Layout, store: &mut impl Store) -> Result<()> {
    let store = RefCell::new(store);
    let labels = match trace.paraver() {
        Some(records) => {
            // Its instants, counters and arguments are all rows of `event`, and are not repeated.
            let both = (Copier { records, store: &store }, Filler::<_, false>::new(trace, layout, &store));
            trace.read(&mut (Turner(&store), both))?;
            add_messages(trace, *store.borrow_mut(), records.messages(), |thread| records.objects[thread])?;
            records.labels.clone()
        }
        None => derive(trace, layout, &store)?,
    };
    if trace.crew.is_helper() {
        return Ok(());
    }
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
    for_each_row(sorter, |[sender, target, cpus, bytes, times @ ..]| {
        let [receiver, tag] = halves(target);
        let (sender, receiver, tag) = (sender as usize, receiver as usize, tag as i32);
        add((Message { sender, receiver, bytes, tag, ..Message::default() }.with_times(times), halves(cpus)))
    })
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
    let mut all = (Turner(store), ((deriver, Filler::<_, true>::new(trace, layout, store)), Matcher::new(trace)));
    trace.read_share(&mut all)?;
    let (_, ((mut deriver, filler), matcher)) = all;
    store.borrow_mut().join_crew(&trace.crew)?;
    filler.join_crew(trace)?;
    let usages = trace.crew.exchange(std::mem::take(&mut deriver.usage))?;
    let usage = usages.into_iter().fold(Usage::default(), Usage::merge);
    let with_cpus = |message: Message| (message, [message.sender, message.receiver].map(|end| layout.places[end].cpu));
    let chronology = Chronology::of(trace, matcher.join_crew()?)?;
    let messages = chronology.messages().map(|message| message.map(with_cpus));
    add_messages(trace, *store.borrow_mut(), messages, |thread| deriver.sink.owner(thread).0)?;
    Ok(Labels::derived(coding.event_types(&usage), layout))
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
