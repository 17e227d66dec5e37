//! Who sends how much to whom, with ranks in groups if they are many.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Budget;
use crate::profile::Pair;

const MOST_CELLS: usize = 256 * 256;

#[derive(Serialize)]
pub struct Matrix {
    pub ranks: u32,
    /// How many ranks share a row or a column.
    pub group: u32,
    /// The sending group, the receiving group, messages and bytes.
    pub cells: Vec<(u32, u32, u64, u64)>,
}

impl Matrix {
    /// `None` if nothing was sent.
    pub fn of(pairs: &[Pair], ranks: u32, budget: Budget) -> Option<Self> {
        let ranks = pairs.iter().map(|pair| pair.from.max(pair.to).saturating_add(1)).max()?.max(ranks);
        let group = ranks.div_ceil(budget.of(MOST_CELLS).isqrt() as u32);
        let mut sums = BTreeMap::<_, (u64, u64)>::new();
        for pair in pairs {
            let (messages, bytes) = sums.entry((pair.from / group, pair.to / group)).or_default();
            (*messages, *bytes) = (messages.saturating_add(pair.messages), bytes.saturating_add(pair.bytes));
        }
        let cells = sums.into_iter().map(|((from, to), (messages, bytes))| (from, to, messages, bytes)).collect();
        Some(Self { ranks, group, cells })
    }
}
