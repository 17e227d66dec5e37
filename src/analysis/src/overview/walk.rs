//! Turns each thread's events into what a timeline shows.

use std::ops::Range;

use kymo_trace::{Consumer, Event, Format, NameId, Phase, Result, Thread, Trace, What};

use super::vocabulary::{OUTSIDE, PAUSED, Vocabulary, Word};

#[derive(Clone, Copy)]
pub enum Level {
    /// How many regions are open around it.
    Nested(usize),
    /// For a region that does not nest with the others.
    Lane(usize),
}

/// Takes what one thread did. Each kind comes in the order of time, and spans do within their level.
pub trait Observer {
    /// `is_cut` if the program recorded no end.
    fn span(&mut self, level: Level, word: Word, time: Range<u64>, is_cut: bool);
    /// A stretch in which `word` was the innermost.
    fn stay(&mut self, word: Word, time: Range<u64>);
    fn instant(&mut self, word: Word, time: u64);
    fn reading(&mut self, counter: NameId, time: u64, value: f64);
}

/// Gives each thread an observer, and takes it back, on any core.
pub trait Gatherer: Sync {
    type Observer: Observer;

    fn start(&self, thread: &Thread) -> Self::Observer;
    fn finish(&self, thread: &Thread, observer: Self::Observer);
}

pub fn walk<G: Gatherer>(trace: &Trace, vocabulary: &Vocabulary<'_>, gatherer: &G) -> Result<()> {
    // Only a `.prv` holds back its instants and counters from a consumer that wants no arguments.
    match trace.format {
        Format::Paraver => trace.read_in_parallel(|| Walker::<G, true> { trace, vocabulary, gatherer }).map(drop),
        _ => trace.read_in_parallel(|| Walker::<G, false> { trace, vocabulary, gatherer }).map(drop),
    }
}

struct Walker<'a, G, const IS_PARAVER: bool> {
    trace: &'a Trace,
    vocabulary: &'a Vocabulary<'a>,
    gatherer: &'a G,
}

struct Place<'a, O> {
    thread: Thread,
    observer: O,
    /// Each with when it began.
    open: Vec<(Word, u64)>,
    /// Up to when the observer has been told of the stays.
    time: u64,
    /// Those of the process that are not over yet.
    pauses: &'a [Range<u64>],
    /// A `.prv` has no such list, but marks on each thread.
    is_switched_off: bool,
}

impl<O: Observer> Place<'_, O> {
    #[inline]
    fn advance(&mut self, to: u64) {
        match self.open.last() {
            Some(&(word, _)) => self.stay(word, to),
            None => self.stay_outside(to),
        }
    }

    #[inline]
    fn stay(&mut self, word: Word, to: u64) {
        if self.time < to {
            self.observer.stay(word, self.time..to);
            self.time = to;
        }
    }

    /// Time in a pause must not pass for time outside any region.
    fn stay_outside(&mut self, to: u64) {
        while let Some(pause) = self.pauses.first().filter(|pause| pause.start < to) {
            self.stay(OUTSIDE, pause.start);
            self.pause(pause.end.min(to));
            if pause.end > to {
                return;
            }
            self.pauses = &self.pauses[1..];
        }
        if self.is_switched_off { self.pause(to) } else { self.stay(OUTSIDE, to) }
    }

    fn pause(&mut self, to: u64) {
        if self.time < to {
            self.observer.span(Level::Nested(0), PAUSED, self.time..to, false);
            self.stay(PAUSED, to);
        }
    }
}

/// From a thread's start to where its timeline ends.
pub fn life(trace: &Trace, thread: &Thread) -> Range<u64> {
    let until = trace.processes[thread.process].totals.as_ref().map_or(u64::MAX, |totals| totals.timeline_until);
    thread.start.min(until)..thread.end.min(until)
}

impl<'a, G: Gatherer, const IS_PARAVER: bool> Consumer for Walker<'a, G, IS_PARAVER> {
    type State = Place<'a, G::Observer>;
    const WANTS_ARGUMENTS: bool = IS_PARAVER;
    const WANTS_MESSAGES: bool = false;

    fn enter(&mut self, thread: &Thread) -> Result<Self::State> {
        let pauses = &self.trace.processes[thread.process].pauses;
        Ok(Place {
            thread: *thread,
            observer: self.gatherer.start(thread),
            open: Vec::new(),
            time: thread.start,
            pauses: &pauses[pauses.partition_point(|pause| pause.end <= thread.start)..],
            is_switched_off: false,
        })
    }

    fn batch(&mut self, place: &mut Self::State, events: &[Event]) -> Result<()> {
        let word = |name| self.vocabulary.word(name);
        for &Event { time, ref what, .. } in events {
            match *what {
                What::Begin(name) | What::Complete { name, .. } => {
                    place.advance(time);
                    place.open.push((word(name), time));
                }
                What::End(_, closing) => {
                    place.advance(time);
                    if let Some((word, start)) = place.open.pop() {
                        place.observer.span(Level::Nested(place.open.len()), word, start..time, closing.is_repair());
                    }
                }
                What::Overlap { name, duration, lane } => {
                    place.observer.span(Level::Lane(lane as usize), word(name), time..time + duration, false);
                }
                What::Point { name, phase, .. } if phase != Phase::Metadata => place.observer.instant(word(name), time),
                What::Counter(name, value) if value.is_finite() => place.observer.reading(name, time, value),
                What::Pause | What::Resume if IS_PARAVER => {
                    place.advance(time);
                    place.is_switched_off = *what == What::Pause;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn leave(&mut self, mut place: Self::State) -> Result<()> {
        place.advance(life(self.trace, &place.thread).end);
        self.gatherer.finish(&place.thread, place.observer);
        Ok(())
    }
}
