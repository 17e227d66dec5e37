//! Streams a trace's events to whatever wants them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use crate::{Event, Result, Thread, Trace};

/// Takes the events of any number of threads. Batches of different threads may interleave.
pub trait Consumer {
    /// What is kept for a thread between its batches.
    type State;

    fn enter(&mut self, thread: &Thread) -> Result<Self::State>;
    fn batch(&mut self, state: &mut Self::State, events: &[Event]) -> Result<()>;
    fn leave(&mut self, _state: Self::State) -> Result<()> {
        Ok(())
    }
}

/// Two consumers share one reading.
impl<A: Consumer, B: Consumer> Consumer for (A, B) {
    type State = (A::State, B::State);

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

/// A reader of one input format.
pub(crate) trait Source: Send + Sync {
    /// How many parts can be read independently. No thread is in two.
    fn parts(&self) -> usize;
    /// The steps of progress in reading all parts.
    fn steps(&self) -> u64;
    fn read_part(&self, trace: &Trace, part: usize, deliver: &mut Deliver<'_>) -> Result<()>;
}

impl Trace {
    /// Reads every event, in the same order each time.
    pub fn read(&self, consumer: &mut impl Consumer) -> Result<()> {
        self.progress.begin("reading", self.source.steps());
        (0..self.source.parts()).try_for_each(|part| self.read_part(part, consumer))
    }

    /// Reads every event on all cores, with a consumer for each. A process goes to one consumer.
    pub fn read_in_parallel<C: Consumer + Send>(&self, new_consumer: impl Fn() -> C + Sync) -> Result<Vec<C>> {
        self.progress.begin("reading", self.source.steps());
        let (next, parts) = (AtomicUsize::new(0), self.source.parts());
        let work = |_| {
            let mut consumer = new_consumer();
            while let Some(part) = Some(next.fetch_add(1, Relaxed)).filter(|&part| part < parts) {
                self.read_part(part, &mut consumer).inspect_err(|_| next.store(parts, Relaxed))?;
            }
            Ok(consumer)
        };
        (0..rayon::current_num_threads().min(parts)).into_par_iter().map(work).collect()
    }

    fn read_part(&self, part: usize, consumer: &mut impl Consumer) -> Result<()> {
        let mut states = HashMap::new();
        self.source.read_part(self, part, &mut |thread, batch| {
            let mut state = match states.entry(thread.index) {
                Entry::Occupied(state) => state,
                Entry::Vacant(place) => place.insert_entry(consumer.enter(thread)?),
            };
            match batch {
                Some(events) => consumer.batch(state.get_mut(), events),
                None => consumer.leave(state.remove()),
            }
        })
    }
}
