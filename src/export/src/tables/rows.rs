//! Fills the tables from a trace. Rows come thread by thread, and messages in the order in which they left.
//! For a store that splits, messages come thread by thread too.

use std::cell::RefCell;
use std::ops::Range;

use kymo_trace::messages::{Chronology, Matcher, Message, pair_share};
use kymo_trace::paraver::{
    Coding, Communication, Deriver, Entries, Labels, Layout, Object, Place, Records, Sink, State, States, Usage,
};
use kymo_trace::sort::{Sorter, halves, join};
use kymo_trace::{Consumer, Event, Result, Thread, Trace};

use super::events::Filler;
use super::schema::Cell::{Int32, Int64};
use super::schema::{Store, Table, large, small};
use super::{catalogue, samples};

pub fn fill<S: Store>(trace: &Trace, layout: &Layout, store: &mut S) -> Result<()> {
    let store = RefCell::new(store);
    let labels = match trace.paraver() {
        Some(records) => {
            // Its instants, counters and arguments are all rows of `event`, and are not repeated.
            let both = (Copier { records, store: &store }, Filler::<_, false>::new(trace, layout, &store));
            trace.read(&mut (Turner(&store), both))?;
            let add = |sent| add_message(trace, *store.borrow_mut(), |thread| records.objects[thread], sent);
            let mut by_sender = BySender(Sorter::new(trace));
            records.messages().try_for_each(|sent| if S::SPLITS { by_sender.add(sent?) } else { add(sent?) })?;
            by_sender.write(add)?;
            records.labels.clone()
        }
        None => derive(trace, layout, &store)?,
    };
    if trace.crew.is_helper() {
        return trace.read_samples(|_| Ok(()));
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
fn add_message(trace: &Trace, store: &mut impl Store, object: impl Fn(usize) -> Object, sent: Communication) -> Result<()> {
    let (message, [from_cpu, to_cpu]) = sent;
    let (from, to) = (object(message.sender), object(message.receiver));
    store.turn_to(trace.threads[message.sender].task + 1)?;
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

/// For a store that splits: orders messages by their sender, and then by when they left.
struct BySender(Sorter<8, 2>);

impl BySender {
    fn add(&mut self, (message, cpus): Communication) -> Result<()> {
        let Message { sender, receiver, bytes, tag, .. } = message;
        let [posted, sent, awaited, received] = message.times();
        self.0.push([
            sender as u64,
            sent,
            join([receiver as u32, tag as u32]),
            join(cpus),
            bytes,
            posted,
            awaited,
            received,
        ])
    }

    fn write(self, mut add: impl FnMut(Communication) -> Result<()>) -> Result<()> {
        self.0.for_each_row(|[sender, sent, target, cpus, bytes, posted, awaited, received]| {
            let [receiver, tag] = halves(target);
            let (sender, receiver, tag) = (sender as usize, receiver as usize, tag as i32);
            let ends = Message { sender, receiver, bytes, tag, ..Message::default() };
            add((ends.with_times([posted, sent, awaited, received]), halves(cpus)))
        })
    }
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
    let usage =
        trace.crew.exchange(std::mem::take(&mut deriver.usage))?.into_iter().fold(Usage::default(), Usage::merge);
    let with_cpus = |message: Message| (message, [message.sender, message.receiver].map(|end| layout.places[end].cpu));
    let add = |sent| add_message(trace, *store.borrow_mut(), |thread| deriver.sink.owner(thread).0, sent);
    if S::SPLITS {
        let mut by_sender = BySender(Sorter::new(trace));
        pair_share(trace, vec![matcher], |message| by_sender.add(with_cpus(message)))?;
        by_sender.write(add)?;
    } else {
        Chronology::of(trace, matcher.join_crew()?)?.messages().try_for_each(|message| add(with_cpus(message?)))?;
    }
    store.borrow_mut().join_crew(&trace.crew)?;
    filler.join_crew(trace)?;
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
