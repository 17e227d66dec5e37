//! Where threads were found when they were interrupted, and how much each such finding stands for.
//!
//! Frames, events and commands are interned for the whole trace. Stacks are interned batch by batch, because a
//! recursive program never stops making new ones.

use std::ops::{AddAssign, Range};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::database::Runs;
use crate::stacks::Stacks;
use crate::{NameId, Result, Trace};

/// An index into [`Samples::frames`].
pub type FrameId = u32;
/// What a frame without a name is shown as.
pub const UNKNOWN: &str = "[unknown]";
pub const HOW_TO_SAMPLE: &str = "To take some: `kymo run -m sample -- PROGRAM`; or `perf record -g -- PROGRAM`, and then `perf script > samples.txt`";

/// A text that is not known is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Frame {
    pub function: String,
    /// The executable or library.
    pub module: String,
    /// The source file and line, which is 0 if only the file is known.
    pub location: Option<(String, u32)>,
    pub is_inlined: bool,
    pub is_kernel: bool,
}

impl Frame {
    pub fn is_named(&self) -> bool {
        !self.function.is_empty()
    }

    pub fn name(&self) -> &str {
        if self.is_named() { &self.function } else { UNKNOWN }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    pub time: u64,
    /// How much of its event it stands for.
    pub weight: u64,
    /// Indices into [`Samples::threads`], [`Samples::events`], [`Samples::commands`] and the stacks of its batch.
    pub thread: u32,
    pub event: u32,
    pub command: u32,
    pub stack: u32,
    /// The innermost that was open.
    pub region: Option<NameId>,
}

/// A thread that has recorded no event is no part of the timeline, and nor is such a process among others that have.
#[derive(Clone, Copy, Debug)]
pub struct SampledThread {
    /// Indices into [`Trace::processes`] and [`Trace::threads`].
    pub process: Option<usize>,
    pub thread: Option<usize>,
    pub pid: u32,
    pub tid: u32,
}

/// Samples of any threads, in any order.
#[derive(Default)]
pub struct Batch {
    pub samples: Vec<Sample>,
    /// Each is a part of `frames`.
    pub(crate) stacks: Vec<Range<u32>>,
    pub(crate) frames: Vec<FrameId>,
}

impl Batch {
    /// The innermost frame comes first. There may be none.
    pub fn stack(&self, stack: u32) -> &[FrameId] {
        let Range { start, end } = self.stacks[stack as usize];
        &self.frames[start as usize..end as usize]
    }

    pub fn stack_count(&self) -> u32 {
        self.stacks.len() as u32
    }

    pub(crate) fn add_stack(&mut self, frames: impl Iterator<Item = FrameId>) {
        let start = self.frames.len() as u32;
        self.frames.extend(frames);
        self.stacks.push(start..self.frames.len() as u32);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amount {
    pub samples: u64,
    pub weight: u64,
}

impl AddAssign for Amount {
    fn add_assign(&mut self, more: Self) {
        *self = Self {
            samples: self.samples.saturating_add(more.samples),
            weight: self.weight.saturating_add(more.weight),
        };
    }
}

/// What triggered samples, such as a clock or page faults. Weights of different events don't add up.
#[derive(Clone, Debug, Serialize)]
pub struct SampledEvent {
    pub name: String,
    #[serde(flatten)]
    pub total: Amount,
}

impl SampledEvent {
    /// Whether its weights are nanoseconds. Where perf's text shows no periods, each is 1.
    pub fn is_time(&self) -> bool {
        ["cpu-clock", "task-clock"].iter().any(|clock| self.name.starts_with(clock))
            && self.total.weight > self.total.samples
    }
}

/// Where a reader keeps its batches.
pub(crate) trait Batches: Send + Sync {
    fn count(&self) -> usize;
    fn load(&self, index: usize) -> Result<Batch>;
}

#[derive(Clone, Default)]
pub struct Samples {
    pub events: Vec<SampledEvent>,
    /// The names that threads had when they were sampled.
    pub commands: Vec<String>,
    pub frames: Vec<Frame>,
    pub threads: Vec<SampledThread>,
    /// How many kymo had no room for.
    pub lost: u64,
    /// CPU time that its samples leave out.
    pub unsampled_kernel_ns: u64,
    pub stacks: Arc<Stacks>,
    /// Another tool's samples, or else kymo's own.
    pub(crate) batches: Option<Arc<dyn Batches>>,
    pub(crate) runs: Runs,
}

impl Trace {
    pub fn has_only_samples(&self) -> bool {
        !self.samples.events.is_empty() && self.names_in_use().is_empty()
    }

    /// Those that have times, which in a profile none have. Every member of a crew must call it; the lead gets all.
    pub fn read_samples(&self, mut take: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
        let Some(batches) = &self.samples.batches else { return self.samples.runs.read(self, &mut take) };
        self.progress.begin("reading", batches.count() as u64);
        (0..batches.count()).try_for_each(|index| take(&batches.load(index)?).map(|()| self.progress.advance(1)))
    }

    /// The same as [`Self::sum_samples`], by region instead of command. Another tool's samples have no regions.
    pub fn sum_samples_by_region(&self, mut take: impl FnMut(Option<NameId>, &[FrameId], Amount)) -> Result<()> {
        self.samples.runs.sum(self, true, |_, region, stack, amount| take(region, stack, amount))
    }

    /// Gives sums of one event's samples, each with the command and the stack that they share. A pair may come again.
    pub fn sum_samples(&self, event: u32, mut take: impl FnMut(u32, &[FrameId], Amount)) -> Result<()> {
        if self.samples.batches.is_none() {
            return self.samples.runs.sum(self, false, |command, _, stack, amount| take(command, stack, amount));
        }
        self.read_samples(|batch| {
            let mut sums = vec![None::<(u32, Amount)>; batch.stacks.len()];
            for sample in batch.samples.iter().filter(|sample| sample.event == event) {
                let one = Amount { samples: 1, weight: sample.weight };
                match &mut sums[sample.stack as usize] {
                    Some((command, sum)) if *command == sample.command => *sum += one,
                    other => {
                        if let Some((command, sum)) = other.replace((sample.command, one)) {
                            take(command, batch.stack(sample.stack), sum);
                        }
                    }
                }
            }
            let rest = (0..).zip(sums).filter_map(|(stack, sum)| Some((stack, sum?)));
            rest.for_each(|(stack, (command, sum))| take(command, batch.stack(stack), sum));
            Ok(())
        })
    }
}
