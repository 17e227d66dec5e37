//! Reads kymo's own samples. They are stored apart from the events, and get their regions from those by their times.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::fast::FixedState;
use kymo_format::record::Record;
use kymo_format::samples::{EVENT, Taken};

use super::clock::Clock;
use super::index::{Index, Place};
use super::source::Chunks;
use super::stacks::StackIds;
use super::survey::Database;
use crate::crew::Spool;
use crate::excerpt::Window;
use crate::samples::{Amount, Batch, FrameId, Sample, SampledEvent, SampledThread, Samples};
use crate::stacks::StackId;
use crate::{Consumer, Event, NameId, Result, Thread, Totals, Trace, What};

const BATCH: usize = 1 << 14;

/// What the samples of one database share.
struct Source {
    database: Database,
    clock: Arc<Clock>,
    stacks: StackIds,
    command: u32,
}

/// The samples of one of [`Samples::threads`].
#[derive(Clone)]
struct Run {
    source: Arc<Source>,
    places: Arc<[Place]>,
    /// Whether they are from the time when the thread had events.
    has_regions: bool,
    /// Whether its process has summed them itself, with those that came too late for the timeline.
    is_summed: bool,
    window: Window,
}

/// Command, region and stack.
type Key = (u32, Option<NameId>, StackId);

#[derive(Clone, Default)]
pub struct Runs {
    /// In the order of [`Samples::threads`], which is that of their processes.
    runs: Vec<Run>,
    /// Each with its process, if that is one of the trace's.
    summed: Vec<(Option<usize>, Key, Amount)>,
    unsampled_kernel_ns: Vec<(Option<usize>, u64)>,
}

/// A process of the trace, with the index that each thread has there.
pub struct Owner<'a> {
    pub process: usize,
    pub totals: Option<&'a Totals>,
    pub by_id: HashMap<u32, usize>,
    pub by_tid: HashMap<u32, usize>,
}

impl Samples {
    fn count(&mut self, more: Amount, lost: u64) {
        self.lost = self.lost.saturating_add(lost);
        match self.events.first_mut() {
            Some(event) => event.total += more,
            None => self.events.extend((more.samples > 0).then(|| SampledEvent { name: EVENT.into(), total: more })),
        }
    }

    fn add_unsampled(&mut self, process: Option<usize>, kernel_ns: u64) {
        self.unsampled_kernel_ns = self.unsampled_kernel_ns.saturating_add(kernel_ns);
        self.runs.unsampled_kernel_ns.extend((kernel_ns > 0).then_some((process, kernel_ns)));
    }

    /// Databases must come in the order of their processes, and those without one last.
    pub(super) fn add_database(&mut self, index: Index, clock: Arc<Clock>, stacks: StackIds, owner: Option<Owner<'_>>) {
        let program = Path::new(index.database.header.command.first().map_or("", String::as_str));
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        let command = self.commands.iter().position(|known| *known == name).unwrap_or(self.commands.len());
        self.commands.extend((command == self.commands.len()).then(|| name.into()));
        let (command, process) = (command as u32, owner.as_ref().map(|owner| owner.process));
        let unnamed = index.totals.clone().filter(|_| owner.is_none()).map(|own| Totals::recorded(own, |_| 0, |_| 0));
        let summed = owner.as_ref().and_then(|owner| owner.totals).or(unnamed.as_ref()).and_then(Totals::samples);
        for &(stack, region, samples, weight) in summed.iter().flat_map(|(rows, _)| *rows) {
            self.count(Amount { samples, weight }, 0);
            self.runs.summed.push((process, (command, region, stacks.get(stack)), Amount { samples, weight }));
        }
        self.count(Amount::default(), summed.map_or(0, |(_, lost)| lost));
        self.add_unsampled(process, index.unsampled_kernel_ns);
        let pid = index.database.header.owner.pid;
        let source = Arc::new(Source { database: index.database, clock, stacks, command });
        let is_summed = summed.is_some();
        for ((tid, id), run) in index.samples {
            if !is_summed {
                self.count(run.total, run.lost);
            }
            let recorded = owner.as_ref().and_then(|owner| owner.by_id.get(&id));
            let thread = recorded.or_else(|| owner.as_ref()?.by_tid.get(&tid)).copied();
            self.threads.push(SampledThread { process, thread, pid, tid });
            let (source, window) = (source.clone(), Window { from: 0, to: u64::MAX });
            self.runs.runs.push(Run {
                source,
                places: run.places.into(),
                has_regions: recorded.is_some(),
                is_summed,
                window,
            });
        }
    }
}

/// Gives a run's samples in the trace's terms.
struct Cursor<'a> {
    run: &'a Run,
    records: Chunks<'a>,
    places: std::slice::Iter<'a, Place>,
    /// The next is the last.
    loaded: Vec<Taken>,
}

impl<'a> Cursor<'a> {
    fn new(trace: &'a Trace, run: &'a Run) -> Self {
        let records = Chunks::new(&run.source.database, &trace.scratch);
        Self { run, records, places: run.places.iter(), loaded: Vec::new() }
    }

    /// Gives those before `time`, and returns the time of the next.
    fn advance(&mut self, time: u64, mut take: impl FnMut(Taken) -> Result<()>) -> Result<u64> {
        let (Source { clock, stacks, .. }, window) = (&*self.run.source, self.run.window);
        loop {
            while let Some(taken) = self.loaded.pop_if(|taken| taken.time < time) {
                take(taken)?;
            }
            if let Some(next) = self.loaded.last() {
                return Ok(next.time);
            }
            let Some(&place) = self.places.next() else { return Ok(u64::MAX) };
            let pick = |record| if let Record::Samples(samples) = record { Some(samples) } else { None };
            self.loaded.extend(self.records.load_as(place, pick)?.taken().filter_map(|taken| {
                let time = clock.monotonic(taken.time);
                window.holds(time, time).then(|| Taken {
                    time: window.shift(time),
                    stack: stacks.get(taken.stack),
                    ..taken
                })
            }));
            self.loaded.reverse();
        }
    }
}

/// Follows the open regions of the threads that have samples.
struct Locator<'a, F> {
    trace: &'a Trace,
    /// The run of each such thread.
    runs: &'a HashMap<usize, usize>,
    take: F,
}

struct Located<'a> {
    run: usize,
    cursor: Cursor<'a>,
    open: Vec<NameId>,
    next_time: u64,
}

impl<'a, F: FnMut(usize, Taken, Option<NameId>) -> Result<()>> Consumer for Locator<'a, F> {
    type State = Option<Located<'a>>;
    const WANTS_MESSAGES: bool = false;

    fn enter(&mut self, thread: &Thread) -> Result<Self::State> {
        let cursor = |run: usize| Cursor::new(self.trace, &self.trace.samples.runs.runs[run]);
        Ok(self.runs.get(&thread.index).map(|&run| Located {
            run,
            cursor: cursor(run),
            open: Vec::new(),
            next_time: 0,
        }))
    }

    fn batch(&mut self, state: &mut Self::State, events: &[Event]) -> Result<()> {
        let Some(Located { run, cursor, open, next_time }) = state else { return Ok(()) };
        for event in events {
            if *next_time < event.time {
                *next_time = cursor.advance(event.time, |taken| (self.take)(*run, taken, open.last().copied()))?;
            }
            match event.what {
                What::Begin(name) | What::Complete { name, .. } => open.push(name),
                What::End(..) => _ = open.pop(),
                _ => {}
            }
        }
        Ok(())
    }

    fn leave(&mut self, state: Self::State) -> Result<()> {
        let Some(Located { run, mut cursor, .. }) = state else { return Ok(()) };
        cursor.advance(u64::MAX, |taken| (self.take)(run, taken, None)).map(drop)
    }
}

impl Runs {
    /// Gives the samples of the `wanted` runs that need no events, and returns the run of each thread that does.
    fn read_unlocated(
        &self,
        trace: &Trace,
        (wanted, with_regions): (impl Fn(usize) -> bool, bool),
        mut take: impl FnMut(usize, Taken, Option<NameId>) -> Result<()>,
    ) -> Result<HashMap<usize, usize>> {
        let mut located = HashMap::new();
        for (number, run) in self.runs.iter().enumerate().filter(|(number, _)| wanted(*number)) {
            match trace.samples.threads[number].thread.filter(|_| with_regions && run.has_regions) {
                Some(thread) if !located.contains_key(&thread) => _ = located.insert(thread, number),
                _ => _ = Cursor::new(trace, run).advance(u64::MAX, |taken| take(number, taken, None))?,
            }
        }
        Ok(located)
    }

    pub fn read(&self, trace: &Trace, take_batch: &mut dyn FnMut(&Batch) -> Result<()>) -> Result<()> {
        let (mut batch, mut stacks) = (Batch::default(), HashMap::new());
        let mut take = |run: usize, Taken { time, stack, weight }, region| {
            if batch.samples.len() >= BATCH {
                take_batch(&std::mem::take(&mut batch))?;
                stacks.clear();
            }
            let stack = *stacks.entry(stack).or_insert_with(|| {
                batch.add_stack(trace.samples.stacks.sampled_frames(stack));
                batch.stacks.len() as u32 - 1
            });
            let command = self.runs[run].source.command;
            batch.samples.push(Sample { time, weight, thread: run as u32, event: 0, command, stack, region });
            Ok(())
        };
        let runs = &self.read_unlocated(trace, (|_| true, true), &mut take)?;
        if !runs.is_empty() && trace.crew.is_helper() {
            let mut spool = Spool::new(trace);
            let take = |run, Taken { time, stack, weight }, region| spool.push(&(run, time, stack, weight, region));
            trace.read_share(&mut Locator { trace, runs, take })?;
            spool.send(&trace.crew)?;
        } else if !runs.is_empty() {
            trace.read_share(&mut Locator { trace, runs, take: &mut take })?;
            for helper in trace.crew.helpers() {
                helper.for_each_value(|(run, time, stack, weight, region)| {
                    take(run, Taken { time, stack, weight }, region)
                })?;
            }
        }
        take_batch(&batch)
    }

    /// `take` gets a command, a region, a stack, and their sums.
    pub fn sum(
        &self,
        trace: &Trace,
        with_regions: bool,
        mut take: impl FnMut(u32, Option<NameId>, &[FrameId], Amount),
    ) -> Result<()> {
        let sums = Mutex::new(HashMap::<Key, Amount, FixedState>::default());
        let add = |run: usize, Taken { stack, weight, .. }, region| {
            let mut sums = sums.lock().unwrap_or_else(PoisonError::into_inner);
            *sums.entry((self.runs[run].source.command, region, stack)).or_default() += Amount { samples: 1, weight };
            Ok(())
        };
        let (crew, share) = (&trace.crew, trace.share());
        trace.compare_notes(crew)?;
        let is_wanted = |number: usize| {
            let process = trace.samples.threads[number].process;
            !self.runs[number].is_summed && process.map_or(!crew.is_helper(), |process| share.contains(&process))
        };
        let runs = &self.read_unlocated(trace, (is_wanted, with_regions), add)?;
        if !runs.is_empty() {
            trace.read_parts_in_parallel(share, || Locator { trace, runs, take: add })?;
        }
        let mut sums = sums.into_inner().unwrap_or_else(PoisonError::into_inner);
        if crew.is_helper() {
            crew.send(&Vec::from_iter(sums.drain()));
        }
        for helper in crew.helpers() {
            let more: Vec<(Key, Amount)> = helper.receive()?;
            more.into_iter().for_each(|(key, amount)| *sums.entry(key).or_default() += amount);
        }
        let mut sums = Vec::from_iter(sums);
        sums.sort_unstable_by_key(|(key, _)| *key);
        for ((command, region, stack), amount) in
            sums.into_iter().chain(self.summed.iter().map(|&(_, key, sum)| (key, sum)))
        {
            take(command, region, &trace.samples.stacks.sampled_frames(stack).collect::<Vec<_>>(), amount);
        }
        Ok(())
    }
}

impl Trace {
    /// The samples of a process as a recorder would store them, with the trace's times and stacks.
    pub fn read_recorded_samples(
        &self,
        process: usize,
        mut take: impl FnMut(&SampledThread, Taken) -> Result<()>,
    ) -> Result<()> {
        let Samples { threads, runs, .. } = &self.samples;
        let first = threads.partition_point(|thread| thread.process.is_some_and(|own| own < process));
        let own = threads.iter().zip(&runs.runs).skip(first).take_while(|(thread, _)| thread.process == Some(process));
        own.into_iter().try_for_each(|(thread, run)| {
            Cursor::new(self, run).advance(u64::MAX, |taken| take(thread, taken)).map(drop)
        })
    }

    /// Gives a cut the samples of the `original` that lie in it. The maps have the cut's indices, by the original's.
    pub(crate) fn keep_samples(
        &mut self,
        original: &Self,
        window: Option<Window>,
        [processes, threads]: [&HashMap<usize, usize>; 2],
    ) -> Result<()> {
        let old = &original.samples;
        let (commands, frames, stacks) = (old.commands.clone(), old.frames.clone(), old.stacks.clone());
        let mut samples = Samples { commands, frames, stacks, ..Samples::default() };
        // What a process has summed over its whole life can't be cut by time.
        let kept = |process: Option<usize>| processes.get(&process?).copied().filter(|_| window.is_none());
        for (process, key, amount) in old.runs.summed.iter().filter_map(|&(own, key, sum)| Some((kept(own)?, key, sum)))
        {
            samples.count(amount, 0);
            samples.runs.summed.push((Some(process), key, amount));
        }
        for &(process, kernel_ns) in old.runs.unsampled_kernel_ns.iter().filter(|(own, _)| kept(*own).is_some()) {
            samples.add_unsampled(kept(process), kernel_ns);
        }
        for (sampled, run) in old.threads.iter().zip(&old.runs.runs) {
            let Some(&process) = sampled.process.and_then(|process| processes.get(&process)) else { continue };
            let run = window.map_or_else(|| run.clone(), |window| Run { window, is_summed: false, ..run.clone() });
            if !run.is_summed {
                Cursor::new(original, &run).advance(u64::MAX, |Taken { weight, .. }| {
                    samples.count(Amount { samples: 1, weight }, 0);
                    Ok(())
                })?;
            }
            let thread = sampled.thread.and_then(|thread| threads.get(&thread).copied());
            samples.threads.push(SampledThread { process: Some(process), thread, ..*sampled });
            samples.runs.runs.push(run);
        }
        self.samples = samples;
        Ok(())
    }
}
