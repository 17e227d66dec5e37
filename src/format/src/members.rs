//! The members of a communicator, in a form whose size does not grow with a regular job's.

use serde::{Deserialize, Serialize};

/// World ranks in the communicator's order, as runs of (first, stride, count). -1 is a process of another job.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Members(Vec<(i32, i32, u32)>);

impl Members {
    /// The ranks from 0 to `size - 1`.
    pub fn world(size: u32) -> Self {
        (0..size as i32).collect()
    }

    pub fn len(&self) -> u64 {
        self.0.iter().map(|&(_, _, count)| u64::from(count)).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The world rank of the member that has `rank` in the communicator.
    pub fn get(&self, mut rank: u32) -> Option<i32> {
        self.0.iter().find_map(|&(first, stride, count)| {
            let found = (rank < count).then(|| nth(first, stride, rank));
            rank = rank.saturating_sub(count);
            found
        })
    }

    /// The rank in the communicator of the member that has `world_rank`.
    pub fn position(&self, world_rank: i32) -> Option<u32> {
        let mut before = 0u32;
        self.0.iter().find_map(|&(first, stride, count)| {
            let step = world_rank.wrapping_sub(first).checked_div(stride).unwrap_or(0) as u32;
            let found = (step < count && nth(first, stride, step) == world_rank).then(|| before.wrapping_add(step));
            before = before.wrapping_add(count);
            found
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = i32> {
        self.0.iter().flat_map(|&(first, stride, count)| (0..count).map(move |step| nth(first, stride, step)))
    }
}

fn nth(first: i32, stride: i32, step: u32) -> i32 {
    first.wrapping_add(stride.wrapping_mul(step as i32))
}

impl FromIterator<i32> for Members {
    fn from_iter<I: IntoIterator<Item = i32>>(ranks: I) -> Self {
        let mut runs: Vec<(i32, i32, u32)> = Vec::new();
        for rank in ranks {
            match runs.last_mut() {
                Some((first, stride, count @ 1)) => (*stride, *count) = (rank.wrapping_sub(*first), 2),
                Some((first, stride, count)) if nth(*first, *stride, *count) == rank => *count += 1,
                _ => runs.push((rank, 1, 1)),
            }
        }
        Self(runs)
    }
}
