//! Streams a trace's events to whatever wants them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use kymo_format::nesting::Nesting;
use rayon::prelude::*;

use crate::{Event, Process, Result, Thread, Trace};

/// Takes the events of any number of threads. Batches of different threads may interleave.
pub trait Consumer {
    /// What is kept for a thread between its batches.
    type State;
    /// Unless this asks for them, events come without their arguments, and a `.prv` gives no instants or counters.
    const WANTS_ARGUMENTS: bool = false;
    /// If not, a `.prv` gives no sends or receives, which would have to be sorted first.
    const WANTS_MESSAGES: bool = true;

    fn enter(&mut self, thread: &Thread) -> Result<Self::State>;
    fn batch(&mut self, state: &mut Self::State, events: &[Event]) -> Result<()>;
    fn leave(&mut self, _state: Self::State) -> Result<()> {
        Ok(())
    }
}

/// Takes the place of a second consumer.
impl Consumer for () {
    type State = ();
    const WANTS_MESSAGES: bool = false;

    fn enter(&mut self, _: &Thread) -> Result<()> {
        Ok(())
    }

    fn batch(&mut self, (): &mut (), _: &[Event]) -> Result<()> {
        Ok(())
    }
}

/// Two consumers share one reading.
impl<A: Consumer, B: Consumer> Consumer for (A, B) {
    type State = (A::State, B::State);
    const WANTS_ARGUMENTS: bool = A::WANTS_ARGUMENTS || B::WANTS_ARGUMENTS;
    const WANTS_MESSAGES: bool = A::WANTS_MESSAGES || B::WANTS_MESSAGES;

    fn enter(&mut self, thread: &Thread) -> Result<Self::State> {
        Ok((self.0.enter(thread)?, self.1.enter(thread)?))
    }

    fn batch(&mut self, state: &mut Self::State, events: &[Event]) -> Result<()> {
        self.0.batch(&mut state.0, events)?;
        self.1.batch(&mut state.1, events)
    }

    fn leave(&mut self, state: Self::State) -> Result<()> {
        self.0.leave(state.0)?;
        self.1.leave(state.1)
    }
}

/// Takes a thread's next batch, or `None` after its last.
pub(crate) type Deliver<'a> = dyn FnMut(&Thread, Option<&[Event]>) -> Result<()> + 'a;

/// One process being read for one consumer.
pub(crate) struct Reading<'a> {
    pub trace: &'a Trace,
    pub wants_arguments: bool,
    pub wants_messages: bool,
    pub deliver: &'a mut Deliver<'a>,
    /// Its table is as long as the names, so it passes from thread to thread.
    pub spare: Nesting<u64>,
}

/// The reader of one process, which is independent of the others.
pub(crate) trait Part: Send + Sync {
    /// The steps of progress in reading it.
    fn steps(&self) -> u64;
    fn read(&self, process: &Process, reading: &mut Reading<'_>) -> Result<()>;
}

impl Trace {
    /// Reads every event, in the same order each time.
    pub fn read(&self, consumer: &mut impl Consumer) -> Result<()> {
        self.read_parts(0..self.parts.len(), consumer)
    }

    /// Reads every event on all cores, with a consumer for each. A process goes to one consumer.
    pub fn read_in_parallel<C: Consumer + Send>(&self, new_consumer: impl Fn() -> C + Sync) -> Result<Vec<C>> {
        self.read_parts_in_parallel(0..self.parts.len(), new_consumer)
    }

    pub(crate) fn read_parts(&self, mut parts: Range<usize>, consumer: &mut impl Consumer) -> Result<()> {
        self.begin_reading(parts.clone());
        parts.try_for_each(|part| self.read_part(part, consumer))
    }

    pub(crate) fn read_parts_in_parallel<C: Consumer + Send>(
        &self,
        parts: Range<usize>,
        new_consumer: impl Fn() -> C + Sync,
    ) -> Result<Vec<C>> {
        self.begin_reading(parts.clone());
        let next = AtomicUsize::new(parts.start);
        let work = |_| {
            let mut consumer = new_consumer();
            while let Some(part) = Some(next.fetch_add(1, Relaxed)).filter(|&part| part < parts.end) {
                self.read_part(part, &mut consumer).inspect_err(|_| next.store(parts.end, Relaxed))?;
            }
            Ok(consumer)
        };
        (0..rayon::current_num_threads().min(parts.len())).into_par_iter().map(work).collect()
    }

    fn begin_reading(&self, parts: Range<usize>) {
        self.progress.begin("reading", self.parts[parts].iter().map(|part| part.steps()).sum());
    }

    fn read_part<C: Consumer>(&self, part: usize, consumer: &mut C) -> Result<()> {
        let mut states = HashMap::new();
        let deliver = &mut |thread: &Thread, batch: Option<&[Event]>| {
            let mut state = match states.entry(thread.index) {
                Entry::Occupied(state) => state,
                Entry::Vacant(place) => place.insert_entry(consumer.enter(thread)?),
            };
            match batch {
                Some(events) => consumer.batch(state.get_mut(), events),
                None => consumer.leave(state.remove()),
            }
        };
        let mut reading = Reading {
            trace: self,
            wants_arguments: C::WANTS_ARGUMENTS,
            wants_messages: C::WANTS_MESSAGES,
            deliver,
            spare: Nesting::default(),
        };
        self.parts[part].read(&self.processes[part], &mut reading)
    }
}
