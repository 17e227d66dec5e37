//! Sums samples by stack and region. They come before the events around them, and wait for those.

use std::collections::{BTreeMap, VecDeque};

use super::chains::grow;
use crate::samples::Taken;

/// Stack, region, samples and weight.
pub type SampleRow = (u32, Option<u32>, u64, u64);

#[derive(Clone, Default)]
pub struct Sampled {
    sums: BTreeMap<(u32, Option<u32>), (u64, u64)>,
    /// By thread, with the times of the totals.
    waiting: BTreeMap<u32, VecDeque<Taken>>,
}

impl Sampled {
    pub fn resume(rows: Vec<SampleRow>) -> Self {
        let mut sampled = Self::default();
        rows.into_iter().for_each(|row| sampled.add(row));
        sampled
    }

    fn add(&mut self, (stack, region, samples, weight): SampleRow) {
        let sums = self.sums.entry((stack, region)).or_default();
        grow(&mut sums.0, samples);
        grow(&mut sums.1, weight);
    }

    pub fn expect(&mut self, thread: u32, taken: impl Iterator<Item = Taken>) {
        self.waiting.entry(thread).or_default().extend(taken);
    }

    /// Puts a thread's samples before `time` into `region`, and gives the time of its next.
    #[cold]
    pub fn place(&mut self, thread: u32, time: u64, region: Option<u32>) -> u64 {
        let Some(mut waiting) = self.waiting.remove(&thread) else { return u64::MAX };
        while let Some(Taken { stack, weight, .. }) = waiting.pop_front_if(|taken| taken.time < time) {
            self.add((stack, region, 1, weight));
        }
        let Some(next) = waiting.front().map(|taken| taken.time) else { return u64::MAX };
        self.waiting.insert(thread, waiting);
        next
    }

    /// The same for all threads, each with its `region`.
    pub fn place_all(&mut self, time: u64, region: impl Fn(u32) -> Option<u32>) {
        for thread in self.waiting.keys().copied().collect::<Vec<_>>() {
            self.place(thread, time, region(thread));
        }
    }

    pub fn rows(&self) -> Vec<SampleRow> {
        self.sums.iter().map(|(&(stack, region), &(samples, weight))| (stack, region, samples, weight)).collect()
    }
}
