//! Calls and time by region, summed over all threads.

use std::collections::HashMap;

use kymo_format::nesting::Nesting;
use kymo_format::totals::{Sums, Timer};
use kymo_trace::{Closing, Consumer, Event, Process, Result, Thread, Trace, What};
use serde::Serialize;

#[derive(Serialize)]
pub struct Profile<'a> {
    pub duration_ns: u64,
    /// The lifetimes of all threads together, which is what a region's share is a share of.
    pub thread_time_ns: u64,
    /// By falling exclusive time.
    pub regions: Vec<Region<'a>>,
    /// Sample counts by function. No recorder takes samples.
    pub samples: [(); 0],
}

#[derive(Serialize)]
pub struct Region<'a> {
    pub name: &'a str,
    pub calls: u64,
    pub inclusive_ns: u64,
    pub exclusive_ns: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

struct Summer<'a> {
    trace: &'a Trace,
    /// By name.
    sums: Vec<Sums>,
    /// Its table is as long as the names, so it passes from thread to thread.
    spare: Nesting<Timer>,
}

impl Consumer for Summer<'_> {
    /// `None` for a thread whose process has summed its own regions.
    type State = Option<Nesting<Timer>>;

    fn enter(&mut self, thread: &Thread) -> Result<Self::State> {
        Ok(self.trace.processes[thread.process].totals.is_none().then(|| std::mem::take(&mut self.spare)))
    }

    fn batch(&mut self, open: &mut Self::State, events: &[Event]) -> Result<()> {
        let Some(open) = open else { return Ok(()) };
        for event in events {
            match event.what {
                What::Begin(name) | What::Complete { name, .. } => open.begin(name, Timer::at(event.time)),
                // One inside another of its name may be no recursion but a task that ran at the same time.
                What::End(_, Closing::Complete) => {
                    let start = open.innermost_mut().map_or(event.time, |timer| timer.start);
                    if let Some((name, sums)) = open.stop(event.time) {
                        self.sums[name as usize].add(Sums { inclusive: event.time - start, ..sums });
                    }
                }
                What::End(..) => {
                    if let Some((name, sums)) = open.stop(event.time) {
                        self.sums[name as usize].add(sums);
                    }
                }
                What::Overlap { name, duration, .. } => self.sums[name as usize].add(Sums::leaf(duration)),
                _ => {}
            }
        }
        Ok(())
    }

    fn leave(&mut self, open: Self::State) -> Result<()> {
        self.spare = open.unwrap_or_default();
        Ok(())
    }
}

impl<'a> Profile<'a> {
    pub fn of(trace: &'a Trace) -> Result<Self> {
        let zeros = || vec![Sums::default(); trace.names.len()];
        let summers = trace.read_in_parallel(|| Summer { trace, sums: zeros(), spare: Nesting::default() })?;
        let from_timelines = summers.iter().flat_map(|summer| (0..).zip(summer.sums.iter().copied()));
        let totals = trace.processes.iter().filter_map(|process| process.totals.as_ref());
        let mut sums = zeros();
        for (name, more) in from_timelines.chain(totals.flat_map(|totals| totals.regions.iter().copied())) {
            sums[name as usize].add(more);
        }
        // One name may come in several categories.
        let mut by_text = HashMap::<&str, (Sums, Option<&(String, u32)>)>::new();
        for (name, more) in trace.names.iter().zip(sums).filter(|(_, sums)| sums.calls > 0) {
            let (sums, location) = by_text.entry(&name.text).or_default();
            sums.add(more);
            *location = location.or(name.location.as_ref());
        }
        let region = |(name, (Sums { calls, inclusive, exclusive }, location)): (_, (_, Option<&'a (String, u32)>))| {
            let (file, line) = location.map(|(file, line)| (file.as_str(), *line)).unzip();
            Region { name, calls, inclusive_ns: inclusive, exclusive_ns: exclusive, file, line }
        };
        let mut regions: Vec<Region<'_>> = by_text.into_iter().map(region).collect();
        regions.sort_by_key(|region| (std::cmp::Reverse(region.exclusive_ns), region.name));
        let life = |process: &Process| match &process.totals {
            Some(totals) => totals.thread_time,
            None => {
                let lives = trace.threads[process.threads.clone()].iter().map(|thread| thread.end - thread.start);
                lives.fold(0, u64::saturating_add)
            }
        };
        let thread_time_ns = trace.processes.iter().map(life).fold(0, u64::saturating_add);
        Ok(Self { duration_ns: trace.duration, thread_time_ns, regions, samples: [] })
    }
}
