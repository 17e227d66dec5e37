//! What a process has to say of its memory and its node, apart from any thread.

use serde::{Deserialize, Serialize};

/// Values of a counter of the category [`GAUGE`](crate::category::GAUGE).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gauge {
    pub name: u32,
    /// Each with its time on the monotonic clock.
    pub values: Vec<(u64, f64)>,
}

/// A later one replaces an earlier one. Sizes are bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// Whether the process was ending, so that what it had not freed has leaked.
    pub is_final: bool,
    pub peak_resident: Option<u64>,
    pub heap: Option<Heap>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Heap {
    pub peak: u64,
    /// By the stack that allocated.
    pub stacks: Vec<(u32, Blocks)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[u64; 4]", into = "[u64; 4]")]
pub struct Blocks {
    pub allocations: u64,
    pub bytes: u64,
    /// Those of them that have not been freed.
    pub live_blocks: u64,
    pub live_bytes: u64,
}

impl From<[u64; 4]> for Blocks {
    fn from([allocations, bytes, live_blocks, live_bytes]: [u64; 4]) -> Self {
        Self { allocations, bytes, live_blocks, live_bytes }
    }
}

impl From<Blocks> for [u64; 4] {
    fn from(Blocks { allocations, bytes, live_blocks, live_bytes }: Blocks) -> Self {
        [allocations, bytes, live_blocks, live_bytes]
    }
}

impl Blocks {
    pub fn add(&mut self, more: Self) {
        let [own, more]: [[u64; 4]; 2] = [(*self).into(), more.into()];
        *self = std::array::from_fn(|index| own[index].saturating_add(more[index])).into();
    }
}
