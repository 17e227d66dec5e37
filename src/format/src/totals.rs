//! How calls, inclusive and exclusive time are summed: the same for a recorder that keeps a profile and for a reader.
//!
//! A thread's regions are summed by [`chains`], in a [`Ledger`]. A [`Tally`] does that for all chunks of a process,
//! and is stored as [`Totals`], from which another can go on.

pub mod chains;
mod ledger;
mod meter;
mod regions;
mod sampled;
mod tally;

use serde::{Deserialize, Serialize};

pub use self::ledger::{Ledger, NO_RANK, OTHER_THREADS, Part, ThreadSums, Traffic};
pub use self::meter::{Meter, MetricSums};
pub use self::sampled::SampleRow;
pub use self::tally::Tally;
use crate::members::Members;
use crate::nesting::Nesting;
use crate::record::ClockPair;

/// The profile of a whole process whose timeline stops early, or that has none. A later one replaces an earlier one.
///
/// Times are nanoseconds since `origin`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Totals {
    /// From when events are missing from the timeline.
    pub since_ticks: u64,
    pub origin: ClockPair,
    /// When these totals were taken.
    pub until: ClockPair,
    /// The events that are in the totals but not in the timeline, and what they would have taken there.
    pub omitted: u64,
    pub omitted_bytes: u64,
    /// When the process started.
    pub born_ns: u64,
    /// How many threads have recorded, and which is the main one, or 0.
    pub threads: u32,
    pub main_thread: u32,
    /// The longest chain of regions that is kept apart.
    pub longest: u32,
    /// The most threads that were alive at once.
    pub rings: u32,
    /// Whether all threads were put into one part, to save room.
    pub pooled: bool,
    /// A region's calls are in here from its begin, and its time from its end.
    pub parts: Vec<Part>,
    /// The threads that may go on. Their lives are not yet in `parts`.
    pub live: Vec<Live>,
    pub stalled_ns: u64,
    pub bad_names: u64,
    /// Name, ends without a begin, begins without an end.
    pub unpaired: Vec<(u32, u64, u64)>,
    /// For each communicator, by its id, which of `groups` has its peers: from 1, or 0 for none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub communicators: Vec<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<Members>,
    /// The names of the metrics, and rows of region, metric, inclusive count and exclusive count.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub counts: Vec<(u32, u32, u64, u64)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<SampleRow>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost_samples: Option<u64>,
}

/// Where a thread was when totals were taken.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Live {
    pub thread: u32,
    /// The end of the ring words that have been summed.
    pub to: u64,
    pub born_ns: u64,
    pub last_ns: u64,
    pub ended: bool,
    /// Its innermost region is a poll whose end is held back, and may be long over.
    pub polling: bool,
    /// The world rank that its last call with a peer named.
    pub peer: u32,
    /// Name, start, and the time of the regions directly inside; outermost first.
    pub open: Vec<(u32, u64, u64)>,
}

impl Totals {
    pub fn until_ns(&self) -> u64 {
        self.until.monotonic_ns.saturating_sub(self.origin.monotonic_ns)
    }

    /// Maps every length of time, for a clock that runs at another rate.
    pub fn stretch(&mut self, length: impl Fn(u64) -> u64) {
        let stretch = |time: &mut u64| *time = length(*time);
        for Part { lived_ns, chains, .. } in &mut self.parts {
            let figures = chains.iter_mut().map(|chain| &mut chain.figures);
            let times = figures.flat_map(|sums| [&mut sums.inclusive, &mut sums.exclusive, &mut sums.outermost]);
            times.chain([lived_ns]).for_each(stretch);
        }
        for Live { born_ns, last_ns, open, .. } in &mut self.live {
            open.iter_mut().flat_map(|(_, start, inside)| [start, inside]).chain([born_ns, last_ns]).for_each(stretch);
        }
        self.until.monotonic_ns = self.origin.monotonic_ns.saturating_add(length(self.until_ns()));
    }

    /// Replaces every name's id.
    pub fn rename(&mut self, mut id: impl FnMut(u32) -> u32) {
        let in_chains = self.parts.iter_mut().flat_map(|part| &mut part.chains).map(|chain| &mut chain.name);
        let open = self.live.iter_mut().flat_map(|live| &mut live.open);
        let counted = self.counts.iter_mut().flat_map(|(region, metric, ..)| [region, metric]).chain(&mut self.metrics);
        let sampled = self.samples.iter_mut().filter_map(|(_, region, ..)| region.as_mut());
        for name in in_chains.chain(open.chain(&mut self.unpaired).map(|(name, ..)| name)).chain(counted).chain(sampled)
        {
            *name = id(*name);
        }
    }
}

/// The sums of one name, in any one unit of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sums {
    pub calls: u64,
    /// Of a recursion, only the outermost call counts.
    pub inclusive: u64,
    pub exclusive: u64,
}

impl Sums {
    /// One call with nothing inside it.
    pub fn leaf(duration: u64) -> Self {
        Self { calls: 1, inclusive: duration, exclusive: duration }
    }

    #[inline(always)]
    pub fn add(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.inclusive = self.inclusive.saturating_add(other.inclusive);
        self.exclusive = self.exclusive.saturating_add(other.exclusive);
    }
}

/// An open region that is being timed.
#[derive(Clone, Copy, Debug)]
pub struct Timer {
    pub start: u64,
    /// The time of the regions directly inside it.
    pub inside: u64,
}

impl Timer {
    #[inline(always)]
    pub fn at(start: u64) -> Self {
        Self { start, inside: 0 }
    }
}

impl Nesting<Timer> {
    /// Closes the innermost region at `time`, and gives its name and what it adds to that name's sums.
    #[inline(always)]
    pub fn stop(&mut self, time: u64) -> Option<(u32, Sums)> {
        let (name, timer) = self.close()?;
        let duration = time.saturating_sub(timer.start);
        if let Some(outer) = self.innermost_mut() {
            outer.inside = outer.inside.saturating_add(duration);
        }
        let inclusive = if self.is_open(name) { 0 } else { duration };
        Some((name, Sums { calls: 1, inclusive, exclusive: duration.saturating_sub(timer.inside) }))
    }
}
