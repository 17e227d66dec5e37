//! Makes a thread's events what the model promises: in time order and properly nested, in batches.
//!
//! A reader feeds a [`Nester`] the events that are in order already. The thread's loose events are merged in.

use kymo_format::general::Phase;
use kymo_format::nesting::{Ending, Nesting};

use crate::arguments::{Arguments, Loader};
use crate::consumer::Reading;
use crate::loose::{Loose, LooseEvent, Pairing};
use crate::sort::{Sorter, Walk};
use crate::weave::{Take, weave};
use crate::{Closing, Event, NameId, Result, Thread, What};

/// Small enough to stay in the processor's cache until it is consumed.
const BATCH: usize = 256;

pub struct Timeline {
    pub loose: Loose,
    /// When, and why, the regions end that are still open after the last event.
    pub until: u64,
    pub closing: Closing,
}

impl Timeline {
    /// `feed` gives the events that are in order. It may be called twice, and is told which time is the last.
    pub fn read(
        &self,
        thread: &Thread,
        reading: &mut Reading<'_>,
        mut feed: impl FnMut(&mut Nester<'_, '_>, bool) -> Result<()>,
    ) -> Result<()> {
        let Reading { trace, wants_arguments, deliver, spare, .. } = reading;
        let loader = Loader(wants_arguments.then_some(&*trace.scratch));
        let mut nest = |take: &mut Take<'_>, is_last: bool| {
            let mut nester = Nester {
                time: thread.start,
                until: self.until,
                nesting: std::mem::take(spare),
                loose: &self.loose,
                points: self.loose.points.walk(),
                next_loose: 0,
                loader: if is_last { loader } else { Loader(None) },
                out: Vec::with_capacity(BATCH),
                take,
                outcome: Ok(()),
            };
            feed(&mut nester, is_last)?;
            nester.advance(u64::MAX);
            nester.close_all(self.closing);
            nester.hand_over();
            *spare = nester.nesting;
            nester.outcome
        };
        let take = &mut |events: &[Event]| deliver(thread, Some(events));
        match self.loose.wholes.rows() {
            0 => nest(take, true)?,
            _ => weave(&self.loose, loader, || Sorter::new(trace), nest, take)?,
        }
        trace.progress.advance(self.loose.rows());
        deliver(thread, None)
    }
}

pub struct Nester<'a, 'b> {
    /// That of the last event.
    pub time: u64,
    until: u64,
    /// Each open region, with a number that its begin came with.
    pub nesting: Nesting<u64>,
    loose: &'a Loose,
    points: Walk<'a, 5, 2>,
    /// No loose event is left before this time.
    next_loose: u64,
    loader: Loader<'a>,
    out: Vec<Event>,
    take: &'a mut Take<'b>,
    /// After a failure, events are discarded.
    pub outcome: Result<()>,
}

impl Nester<'_, '_> {
    pub fn wants_arguments(&self) -> bool {
        self.loader.0.is_some()
    }

    /// Moves on to `time`, as far as that is forward and within the thread's life.
    #[inline(always)]
    pub fn advance(&mut self, time: u64) {
        if self.next_loose < time {
            self.merge_loose(time);
        }
        self.time = time.min(self.until).max(self.time);
    }

    #[cold]
    fn merge_loose(&mut self, before: u64) {
        let mut merge = || {
            while let Some(row) = self.points.take_if(|row| self.loose.time(row[1]) < before)? {
                let (event, ticket) = LooseEvent::from_row(row);
                self.time = self.loose.time(event.time).min(self.until).max(self.time);
                self.add(event, self.loader.load(ticket)?);
                self.outcome.clone()?;
            }
            Ok(self.points.peek().map_or(u64::MAX, |row| self.loose.time(row[1])))
        };
        let next: Result<u64> = merge();
        self.next_loose = next.map_err(|failure| self.outcome = Err(failure)).unwrap_or(u64::MAX);
    }

    /// Adds an event of any phase but a complete region's, at the present time.
    pub fn add(&mut self, event: LooseEvent, arguments: Option<Arguments>) {
        let LooseEvent { name, phase, scope, id, pairing, .. } = event;
        match phase {
            Phase::Begin if pairing == Pairing::PerhapsEnd && self.loose.repeats_are_ends => self.end(name, arguments),
            Phase::Begin => self.begin(name, 0, arguments),
            Phase::End if pairing == Pairing::Innermost && !self.nesting.is_open(name) => {
                self.end(self.nesting.open().last().map_or(name, |(innermost, _)| *innermost), arguments);
            }
            Phase::End => self.end(name, arguments),
            Phase::Counter => self.emit(What::Counter(name, event.value), arguments),
            _ => self.emit(What::Point { name, phase, scope, id }, arguments),
        }
    }

    #[inline(always)]
    pub fn emit(&mut self, what: What, arguments: Option<Arguments>) {
        if self.out.len() == self.out.capacity() {
            self.hand_over();
        }
        // With no call left in `push`, the event is made in its place. A copy would wait for the stores that made it.
        assert!(self.out.len() != self.out.capacity());
        self.out.push(Event { time: self.time, what, arguments });
    }

    #[inline(never)]
    fn hand_over(&mut self) {
        if self.outcome.is_ok() {
            self.outcome = (self.take)(&self.out);
        }
        self.out.clear();
    }

    #[inline(always)]
    pub fn begin(&mut self, name: NameId, number: u64, arguments: Option<Arguments>) {
        if self.nesting.is_full() {
            self.close(Closing::Unended);
        }
        self.nesting.begin(name, number);
        self.emit(What::Begin(name), arguments);
    }

    #[inline(always)]
    pub fn end(&mut self, name: NameId, arguments: Option<Arguments>) {
        loop {
            match self.nesting.judge_end(name) {
                Ending::Innermost => {
                    self.nesting.close();
                    return self.emit(What::End(name, Closing::Recorded), arguments);
                }
                Ending::Outer => self.close(Closing::Crossed),
                Ending::Unseen => return self.emit(What::OrphanEnd(name), arguments),
                Ending::Stray => return self.emit(What::StrayEnd(name), arguments),
            }
        }
    }

    /// Closes the innermost region, which had no end.
    #[cold]
    pub fn close(&mut self, closing: Closing) {
        if let Some((name, _)) = self.nesting.close() {
            self.emit(What::End(name, closing), None);
        }
    }

    pub fn close_all(&mut self, closing: Closing) {
        while !self.nesting.open().is_empty() {
            self.close(closing);
        }
        self.nesting.clear();
    }
}
