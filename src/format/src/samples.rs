//! Where threads were found, and the stacks that led there.

use serde::{Deserialize, Serialize};

/// What kymo's own samples are of. Their weights are nanoseconds.
pub const EVENT: &str = "cpu-clock";
/// The fact that says how they were taken.
pub const METHOD_FACT: &str = "sampling";
/// The fact that gives the nanoseconds in the kernel, where they were not sampled.
pub const KERNEL_FACT: &str = "unsampled_kernel_ns";
/// The stack without frames, which is also the caller of each outermost one.
pub const NO_STACK: u32 = 0;

/// Defines stacks before their first use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stacks {
    /// Id, path and build id.
    pub modules: Vec<(u32, String, String)>,
    /// Id, the stack of its callers, and the module and the address of its innermost frame. Module 0 is unknown.
    pub stacks: Vec<(u32, u32, u32, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Taken {
    /// On the monotonic clock.
    pub time: u64,
    pub stack: u32,
    pub weight: u64,
}

/// Consecutive samples of one thread.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Samples {
    /// 0 if it had recorded no event yet.
    pub thread: u32,
    pub tid: u32,
    /// How many there was no room for.
    pub lost: u64,
    /// The time since the row before, the stack and the weight.
    rows: Vec<(u64, u32, u64)>,
}

impl Samples {
    pub fn new(thread: u32, tid: u32, lost: u64, taken: impl IntoIterator<Item = Taken>) -> Self {
        let row = |last: &mut u64, Taken { time, stack, weight }| {
            let step = time.saturating_sub(*last);
            *last += step;
            Some((step, stack, weight))
        };
        Self { thread, tid, lost, rows: taken.into_iter().scan(0, row).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.lost == 0
    }

    /// A weight is cut to about 18 minutes, so that no sum of them overflows.
    pub fn taken(&self) -> impl Iterator<Item = Taken> {
        self.rows.iter().scan(0u64, |time, &(step, stack, weight)| {
            *time = time.saturating_add(step);
            Some(Taken { time: *time, stack, weight: weight.min(1 << 40) })
        })
    }
}
