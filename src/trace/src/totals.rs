//! The profile that a process has summed itself.

use kymo_format::record::ClockPair;
use kymo_format::totals::{self, OTHER_THREADS, Part, Tally, ThreadSums};

use crate::{Ending, NameId, Process};

/// The whole profile of a process whose timeline stops early, or that has none.
#[derive(Clone, Debug)]
pub struct Totals {
    pub timeline_until: u64,
    /// When they were taken.
    pub until: u64,
    /// The events that are in here but not in the timeline, and what they would have taken there.
    pub omitted_events: u64,
    pub omitted_bytes: u64,
    /// How many threads have recorded.
    pub threads: u32,
    /// The longest chain of regions that was kept apart.
    pub longest: u32,
    /// With the trace's names.
    stored: totals::Totals,
}

impl Totals {
    /// `time` converts the process's ticks, and `id` its names.
    pub(crate) fn recorded(mut stored: totals::Totals, time: impl Fn(u64) -> u64, id: impl Fn(u32) -> NameId) -> Self {
        stored.rename(id);
        Self {
            timeline_until: time(stored.since_ticks),
            until: time(stored.until.ticks),
            omitted_events: stored.omitted,
            omitted_bytes: stored.omitted_bytes,
            threads: stored.threads,
            longest: stored.longest,
            stored,
        }
    }

    /// For a database whose ticks are the trace's times. `id` gives its id for a name.
    pub fn to_record(&self, until: ClockPair, id: impl FnMut(NameId) -> u32) -> totals::Totals {
        let origin_ns = until.monotonic_ns.saturating_sub(self.stored.until_ns());
        let origin = ClockPair { ticks: origin_ns, monotonic_ns: origin_ns, ..self.stored.origin };
        let mut totals = totals::Totals { since_ticks: self.timeline_until, origin, until, ..self.stored.clone() };
        // Their stacks are the original database's.
        (totals.samples, totals.lost_samples) = Default::default();
        totals.rename(id);
        totals
    }

    /// Maps every length of time, for a clock that runs at another rate.
    pub fn stretch(&mut self, length: impl Fn(u64) -> u64) {
        self.stored.stretch(length);
    }

    pub fn stalled_ns(&self) -> u64 {
        self.stored.stalled_ns
    }

    /// Rows of region, metric, inclusive count and exclusive count.
    pub fn counts(&self) -> &[(NameId, NameId, u64, u64)] {
        &self.stored.counts
    }

    /// Their sums, by the database's own stacks, and how many were lost.
    pub(crate) fn samples(&self) -> Option<(&[totals::SampleRow], u64)> {
        Some((&self.stored.samples, self.stored.lost_samples?))
    }

    fn number(&self, thread: u32) -> u32 {
        match self.stored.main_thread {
            main if thread == main => 0,
            main if thread < main => thread,
            _ => thread.saturating_sub(1),
        }
    }

    /// The number of each thread that had not ended, and its open regions, outermost first.
    pub fn open(&self) -> impl Iterator<Item = (u32, Vec<NameId>)> {
        let alive = self.stored.live.iter().filter(|live| !live.ended);
        alive.map(|live| (self.number(live.thread), live.open.iter().map(|(name, ..)| *name).collect()))
    }

    /// With open regions closed at the end of `process`, whose totals these are.
    pub fn settled(&self, process: &Process) -> totals::Totals {
        // What a process did after its recorder gave up is not known.
        let since = if process.recording_failed { 0 } else { process.end.saturating_sub(self.until) };
        let end = self.stored.until_ns().saturating_add(since);
        Tally::new(self.stored.clone(), process.pid).settle(end, process.ending == Ending::Clean)
    }

    /// The parts of the [settled](Self::settled) totals, by number.
    pub fn by_thread(&self, process: &Process) -> Vec<ThreadSums> {
        let parts = self.settled(process).parts.into_iter();
        let (others, apart): (Vec<_>, Vec<_>) = parts.partition(|part| part.thread == OTHER_THREADS);
        let own = |part: Part| ThreadSums { number: self.number(part.thread), threads: 1, part };
        let mut all: Vec<_> = apart.into_iter().map(own).collect();
        all.sort_by_key(|sums| sums.number);
        let number = all.last().map_or(0, |last| last.number.saturating_add(1));
        let threads = self.threads.saturating_sub(all.len() as u32);
        all.extend(others.into_iter().map(|part| ThreadSums { number, threads, part }));
        all
    }
}
