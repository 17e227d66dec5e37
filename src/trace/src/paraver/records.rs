//! Any trace as Paraver's records: a `.prv`'s own, or those that are derived from regions.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::store::{Entries, Store};
use super::{Coding, Deriver, Header, Labels, Layout, Object, Sink, Usage};
use crate::crew::Crew;
use crate::messages::{Matcher, Message};
use crate::scratch::Scratch;
use crate::sort::{Sorted, Sorter};
use crate::{Error, Progress, Result, Trace};

/// A thread is a place in `objects`, here and in a [`Message`].
pub struct Records {
    pub header: Header,
    pub labels: Labels,
    /// Every thread that the header declares.
    pub objects: Vec<Object>,
    /// What a failure names.
    pub path: PathBuf,
    pub progress: Arc<dyn Progress>,
    pub(crate) scratch: Arc<Scratch>,
    pub(super) store: Store,
    messages: Sorted<8, 2>,
    pub(super) ends: OnceLock<Result<Store>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    pub time: Range<u64>,
    pub cpu: u32,
    pub state: u32,
}

/// A message, with the CPUs of its sender and its receiver.
pub type Communication = (Message, [u32; 2]);

pub(super) fn states_of(thread: usize) -> usize {
    2 * thread
}

pub(super) fn lines_of(thread: usize) -> usize {
    2 * thread + 1
}

pub struct States<'a>(Entries<'a>);

impl States<'_> {
    /// When the next begins.
    #[inline(always)]
    pub fn peek(&mut self) -> Result<Option<u64>> {
        self.0.peek()
    }

    #[inline(always)]
    pub fn take(&mut self) -> Result<Option<State>> {
        Ok(self.0.take()?.map(|entry| {
            let (state, length) = entry.pairs[0];
            State { time: entry.time..entry.time + length as u64, cpu: entry.cpu, state }
        }))
    }
}

impl Records {
    /// By their beginnings.
    pub fn states(&self, thread: usize) -> States<'_> {
        States(self.store.entries(states_of(thread)))
    }

    /// The thread's lines of events, in time order. Each has pairs of type and value.
    pub fn lines(&self, thread: usize) -> Entries<'_> {
        self.store.entries(lines_of(thread))
    }

    /// In the order in which they left.
    pub fn messages(&self) -> impl Iterator<Item = Result<Communication>> {
        let mut walk = self.messages.walk();
        std::iter::from_fn(move || walk.take().map(|row| row.map(Message::of_row)).transpose())
    }

    pub fn message_count(&self) -> u64 {
        self.messages.rows()
    }

    /// How many states and how many events the thread has.
    pub fn counts(&self, thread: usize) -> [u64; 2] {
        [states_of(thread), lines_of(thread)].map(|stream| self.store.outline(stream).pairs)
    }

    /// The last moment that one of the thread's states or events covers.
    pub fn end_of(&self, thread: usize) -> u64 {
        self.store.outline(states_of(thread)).reach.max(self.store.outline(lines_of(thread)).reach)
    }

    pub fn last_event_of(&self, thread: usize) -> u64 {
        self.store.outline(lines_of(thread)).reach
    }

    pub(super) fn first_cpu(&self, thread: usize) -> u32 {
        let first = |stream| self.store.outline(stream).first;
        first(states_of(thread)).or(first(lines_of(thread))).map_or(0, |(_, cpu)| cpu)
    }

    /// The threads of each task, over all applications.
    pub fn tasks(&self) -> Vec<Range<usize>> {
        let teams = self.header.applications.iter().flatten().map(|task| task.threads as usize);
        teams.scan(0, |first, team| Some(std::mem::replace(first, *first + team)..*first)).collect()
    }

    /// Whether any of these threads has a record. A rank that left no trace has none.
    pub fn has_any(&self, mut threads: Range<usize>) -> bool {
        threads.any(|thread| self.counts(thread) != [0, 0])
    }

    /// For other records with the same labels.
    pub fn builder(&self, header: Header) -> Builder {
        Builder::new(header, self.labels.clone(), self.path.clone(), &self.scratch, &self.progress)
    }

    pub fn sorter<const N: usize, const KEY: usize>(&self) -> Sorter<N, KEY> {
        Sorter::using(&self.scratch)
    }

    pub(super) fn store(&self, streams: usize) -> Store {
        Store::new(&self.scratch, streams)
    }
}

/// Takes records in any order.
pub struct Builder {
    /// The threads of its header must stay as they are.
    pub records: Records,
    messages: Sorter<8, 2>,
}

impl Builder {
    pub(super) fn new(
        header: Header,
        labels: Labels,
        path: PathBuf,
        scratch: &Arc<Scratch>,
        progress: &Arc<dyn Progress>,
    ) -> Self {
        let objects = header.objects();
        let (store, scratch, progress) = (Store::new(scratch, 2 * objects.len()), scratch.clone(), progress.clone());
        let (messages, ends) = Default::default();
        Self {
            messages: Sorter::using(&scratch),
            records: Records { header, labels, objects, path, progress, scratch, store, messages, ends },
        }
    }

    #[inline(always)]
    pub fn state(&mut self, thread: usize, state: State) -> Result<()> {
        add_state(&mut self.records.store, thread, state)
    }

    /// A line without pairs is left out.
    #[inline(always)]
    pub fn line(&mut self, thread: usize, time: u64, cpu: u32, pairs: &[(u32, i64)]) -> Result<()> {
        self.records.store.add(lines_of(thread), time..time, cpu, pairs)
    }

    #[inline(always)]
    pub fn message(&mut self, (message, cpus): Communication) -> Result<()> {
        self.messages.push(message.to_row(cpus))
    }

    pub fn finish(mut self) -> Result<Records> {
        self.records.store.sort()?;
        Ok(Records { messages: Sorted::from_iter([self.messages]), ..self.records })
    }
}

#[inline(always)]
fn add_state(store: &mut Store, thread: usize, State { time, cpu, state }: State) -> Result<()> {
    let length = time.end.saturating_sub(time.start) as i64;
    store.add(states_of(thread), time, cpu, &[(state, length)])
}

/// Takes derived records, each event as a line of its own.
struct Collector<'a> {
    layout: &'a Layout,
    store: Store,
}

impl Sink for Collector<'_> {
    #[inline(always)]
    fn state(&mut self, thread: usize, time: Range<u64>, state: u32) -> Result<()> {
        let place = self.layout.places[thread];
        add_state(&mut self.store, place.object, State { time, cpu: place.cpu, state })
    }

    #[inline(always)]
    fn event(&mut self, thread: usize, time: u64, kind: u32, value: i64) -> Result<()> {
        let place = self.layout.places[thread];
        self.store.add(lines_of(place.object), time..time, place.cpu, &[(kind, value)])
    }
}

impl Trace {
    /// The records of a `.prv`, if that is what this was read from.
    pub fn paraver(&self) -> Option<&Arc<Records>> {
        self.records.as_ref()
    }

    /// [`Self::records`] for what would be wrong if a part of the timeline were missing.
    pub fn whole_records(&self) -> Result<Arc<Records>> {
        // Derived anew from its regions, a part of a `.prv` would lose the file's own states.
        if let (whole, Some(part)) = self.whole()
            && whole.paraver().is_some()
        {
            return whole.cut_records(part).map(Arc::new);
        }
        match self.processes.iter().any(|process| process.totals.is_some()) {
            true => {
                Err(Error::new(&self.path, "this needs the whole timeline, which stops where max_size was reached"))
            }
            false => self.records(),
        }
    }

    /// Unless they are a `.prv`'s own, each call reads the trace. [`Layout::places`] finds a thread among them.
    pub fn records(&self) -> Result<Arc<Records>> {
        self.records_by(&Crew::default())
    }

    /// The same, for the lead of `crew`. Its helpers get none.
    pub fn records_by(&self, crew: &Crew) -> Result<Arc<Records>> {
        if let Some(own) = self.paraver() {
            return Ok(own.clone());
        }
        let (coding, layout) = (Coding::of(self), Layout::of(self));
        let mut builder = Builder::new(
            Header::of(self, &layout),
            Labels::default(),
            self.path.clone(),
            &self.scratch,
            &self.progress,
        );
        let streams = 2 * builder.records.objects.len();
        let new_store = || Store::new(&self.scratch, streams);
        let new = || (Deriver::new(&coding, Collector { layout: &layout, store: new_store() }), Matcher::new(self));
        let (mut usage, mut own, mut own_matchers, mut matchers) =
            (Usage::default(), new_store(), Vec::new(), Vec::new());
        for (deriver, matcher) in self.read_by(crew, new)? {
            usage = usage.merge(deriver.usage);
            own.join(deriver.sink.store);
            own_matchers.push(matcher);
        }
        own.sort()?;
        crew.gather(&self.scratch, vec![own], new_store, |store| builder.records.store.join(store))?;
        crew.gather(&self.scratch, own_matchers, || Matcher::new(self), |matcher| matchers.push(matcher))?;
        let usage = crew.exchange(usage)?.into_iter().fold(Usage::default(), Usage::merge);
        builder.records.labels = Labels::derived(coding.event_types(&usage), &layout);
        crate::messages::pair(self, matchers, |message| {
            let [from, to] = [message.sender, message.receiver].map(|thread| layout.places[thread]);
            builder.message((Message { sender: from.object, receiver: to.object, ..message }, [from.cpu, to.cpu]))
        })?;
        builder.finish().map(Arc::new)
    }
}
