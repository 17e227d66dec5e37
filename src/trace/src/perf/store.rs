//! Gives the pieces' samples their places in the trace, and keeps them in the scratch file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::fast::FixedState;
use indexmap::{IndexMap, IndexSet};
use kymo_format::scan::Bytes;

use super::lines::Ids;
use super::piece::{Origin, Piece, Strange};
use crate::cast::NewThread;
use crate::consumer::{Part, Reading};
use crate::samples::{Amount, Batch, Batches, Frame, Sample, SampledEvent, SampledThread, Samples, UNKNOWN};
use crate::scratch::Scratch;
use crate::{Closing, Error, Given, Identity, Process, Result, Thread, Trace};

struct Life {
    first: u64,
    last: u64,
    /// That of the last sample.
    command: u32,
    samples: u64,
}

#[derive(Default)]
pub struct Store {
    threads: IndexMap<Ids, Life, FixedState>,
    events: IndexMap<String, Amount, FixedState>,
    commands: IndexSet<String, FixedState>,
    frames: IndexSet<Frame, FixedState>,
    lost: BTreeMap<Option<i64>, u64>,
    places: Vec<Range<u64>>,
    pub lines: u64,
    pub strange: Strange,
}

impl Store {
    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    /// The thread, the event and the command.
    fn intern(&mut self, Origin { ids, command, event }: Origin<String>) -> [u32; 3] {
        let (thread, event) = (self.threads.entry(ids), self.events.entry(event));
        let indices = [thread.index(), event.index(), self.commands.insert_full(command).0];
        thread.or_insert(Life { first: u64::MAX, last: 0, command: 0, samples: 0 });
        event.or_default();
        indices.map(|index| index as u32)
    }

    pub fn add(&mut self, piece: Piece, trace: &Trace) -> Result<()> {
        let Piece { mut batch, origins, frames, lost, lines, strange } = piece;
        if self.strange.count == 0 {
            self.strange.first = self.lines + strange.first;
        }
        self.strange.count += strange.count;
        self.lines += lines;
        for (process, samples) in lost {
            let sum = self.lost.entry(process).or_default();
            *sum = sum.saturating_add(samples);
        }
        let origins: Vec<_> = origins.into_iter().map(|origin| self.intern(origin)).collect();
        let frames: Vec<_> = frames.into_iter().map(|frame| self.frames.insert_full(frame).0 as u32).collect();
        batch.frames.iter_mut().for_each(|frame| *frame = frames[*frame as usize]);
        for sample in &mut batch.samples {
            [sample.thread, sample.event, sample.command] = origins[sample.thread as usize];
            let (life, total) = (&mut self.threads[sample.thread as usize], &mut self.events[sample.event as usize]);
            if sample.time >= life.last {
                (life.last, life.command) = (sample.time, sample.command);
            }
            (life.first, life.samples) = (life.first.min(sample.time), life.samples + 1);
            if total.weight.checked_add(sample.weight).is_none() {
                return Err(Error::new(&trace.path, "the periods of one event add up to more than 64 bits hold"));
            }
            *total += Amount { samples: 1, weight: sample.weight };
        }
        if !batch.samples.is_empty() {
            self.places.push(trace.scratch.append(&encode(&batch))?);
        }
        Ok(())
    }

    /// Without the column of process ids, all threads are of one process.
    pub fn finish(mut self, trace: &mut Trace) {
        let zero = self.threads.values().map(|life| life.first).min().unwrap_or(0);
        let given = |id: Option<i64>| Some(id.map_or(Given::Nothing, Given::Number));
        let mut order: Vec<_> = self.threads.iter().enumerate().collect();
        order.sort_by_key(|&(_, (&(process, thread), _))| (given(process), given(thread)));
        let mut threads = vec![0; order.len()];
        (0..).zip(&order).for_each(|(place, (seen, _))| threads[*seen] = place);
        let own = |id: Option<i64>| id.and_then(|id| id.try_into().ok()).unwrap_or(0);
        for group in order.chunk_by(|(_, (one, _)), (_, (other, _))| one.0 == other.0) {
            let (pid, lives) = (group[0].1.0.0, || group.iter().map(|(_, thread)| *thread));
            let thread = |(&(_, tid), life): (&Ids, &Life)| NewThread {
                tid: own(tid),
                identity: Identity { given: given(tid), label: Some(self.commands[life.command as usize].clone()) },
                life: Some((life.first - zero, life.last - zero)),
                affinity: None,
                closing: Closing::Unended,
                loose: Default::default(),
            };
            let process = Process {
                task: trace.tasks(),
                identity: Identity { given: given(pid), label: None },
                pid: own(pid),
                start: lives().map(|(_, life)| life.first - zero).min().unwrap_or(0),
                end: lives().map(|(_, life)| life.last - zero).max().unwrap_or(0),
                events: lives().map(|(_, life)| life.samples).sum(),
                lost_events: self.lost.remove(&pid).unwrap_or(0),
                ..Process::default()
            };
            trace.add_process(process, lives().map(thread).collect(), |_| WithoutEvents);
        }
        // A process that lost all of its samples is not in the trace.
        if let Some(first) = trace.processes.first_mut() {
            first.lost_events = self.lost.into_values().fold(first.lost_events, u64::saturating_add);
        }
        let named = |name: String| if name.is_empty() { UNKNOWN.into() } else { name };
        let sampled = |&Thread { index, process, tid, .. }: &Thread| SampledThread {
            process: Some(process),
            thread: Some(index),
            pid: trace.processes[process].pid,
            tid,
        };
        trace.origin = zero as i64;
        trace.samples = Samples {
            events: self.events.into_iter().map(|(name, total)| SampledEvent { name: named(name), total }).collect(),
            commands: self.commands.into_iter().map(named).collect(),
            frames: self.frames.into_iter().collect(),
            batches: Some(Arc::new(Stored { scratch: trace.scratch.clone(), places: self.places, threads, zero })),
            threads: trace.threads.iter().map(sampled).collect(),
            ..Samples::default()
        };
    }
}

struct WithoutEvents;

impl Part for WithoutEvents {
    fn steps(&self) -> u64 {
        0
    }

    fn read(&self, process: &Process, reading: &mut Reading<'_>) -> Result<()> {
        reading.trace.threads[process.threads.clone()].iter().try_for_each(|thread| (reading.deliver)(thread, None))
    }
}

/// In 32-bit words: how many samples, the samples, and each stack after its length.
fn encode(batch: &Batch) -> Vec<u8> {
    let mut words = Vec::with_capacity(1 + 8 * batch.samples.len() + batch.stacks.len() + batch.frames.len());
    words.push((batch.samples.len() as u32).to_ne_bytes());
    for &Sample { time, weight, thread, event, command, stack, .. } in &batch.samples {
        let [[early, late], [light, heavy]] = [time, weight].map(|wide| [wide as u32, (wide >> 32) as u32]);
        words.extend([early, late, light, heavy, thread, event, command, stack].map(u32::to_ne_bytes));
    }
    for stack in (0..batch.stacks.len() as u32).map(|stack| batch.stack(stack)) {
        words.push((stack.len() as u32).to_ne_bytes());
        words.extend(stack.iter().map(|frame| frame.to_ne_bytes()));
    }
    words.into_flattened()
}

struct Stored {
    scratch: Arc<Scratch>,
    places: Vec<Range<u64>>,
    /// Each thread's index in the trace, by the order in which they were seen.
    threads: Vec<u32>,
    zero: u64,
}

impl Batches for Stored {
    fn count(&self) -> usize {
        self.places.len()
    }

    fn load(&self, index: usize) -> Result<Batch> {
        let Range { start, end } = self.places[index];
        let mut words = vec![[0; 4]; (end - start) as usize / 4];
        self.scratch.fill(words.as_flattened_mut(), start).map_err(Scratch::failure)?;
        let (samples, mut stacks) = words[1..].split_at(8 * u32::from_ne_bytes(words[0]) as usize);
        let sample = |words: &[[u8; 4]; 8]| {
            let [early, late, light, heavy, thread, event, command, stack] = words.map(u32::from_ne_bytes);
            let [time, weight] =
                [(early, late), (light, heavy)].map(|(low, high)| u64::from(high) << 32 | u64::from(low));
            Sample {
                time: time - self.zero,
                weight,
                thread: self.threads[thread as usize],
                event,
                command,
                stack,
                region: None,
            }
        };
        let mut batch = Batch { samples: samples.as_chunks().0.iter().map(sample).collect(), ..Batch::default() };
        while let Some((length, rest)) = stacks.split_first() {
            let (stack, rest) = rest.split_at(u32::from_ne_bytes(*length) as usize);
            batch.add_stack(stack.iter().copied().map(u32::from_ne_bytes));
            stacks = rest;
        }
        Ok(batch)
    }
}
