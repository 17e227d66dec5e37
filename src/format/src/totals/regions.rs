//! Sums regions in the order in which they were recorded, for a tally, which has no room to sort them.

use std::collections::BTreeMap;

use super::Timer;
use super::chains::{Chains, Stack, grow};
use crate::nesting::Ending;

const MOST_FINISHED: usize = 4096;

/// By name, ends without a begin and begins without an end.
pub type Unpaired = BTreeMap<u32, (u64, u64)>;

#[derive(Clone, Default)]
pub struct Regions {
    pub stack: Stack,
    /// The start, end and length of finished regions that no other holds yet, as a complete one may still claim them.
    finished: Vec<[u64; 3]>,
}

impl Regions {
    /// Goes on from what [`Self::open`] gave at the time `now`.
    pub fn resume(chains: &mut Chains, open: &[(u32, u64, u64)], now: u64) -> Self {
        let mut regions = Self::default();
        for &(name, start, inside) in open {
            chains.reopen(&mut regions.stack, name, Timer { start, inside });
        }
        regions.finished.extend(open.last().map(|&(_, start, inside)| [start, now.max(start), inside]));
        regions
    }

    pub fn open(&self) -> Vec<(u32, u64, u64)> {
        self.stack.nesting.open().iter().map(|(name, timer)| (*name, timer.start, timer.inside)).collect()
    }

    pub fn innermost(&self) -> Option<u32> {
        self.stack.nesting.open().last().map(|(name, _)| *name)
    }

    pub fn depth(&self) -> usize {
        self.stack.nesting.open().len()
    }

    /// Notes a finished region, and returns the time of those that it holds.
    #[inline(always)]
    fn finish(&mut self, start: u64, end: u64) -> u64 {
        let mut inside = 0u64;
        while let Some([.., length]) = self.finished.pop_if(|&mut [from, to, _]| start <= from && to <= end) {
            grow(&mut inside, length);
        }
        // Old ones are kept in bulk, and taken to be spread evenly.
        if let Some([from, to, length]) = self.finished.last_mut()
            && (*from..*to).contains(&start)
            && *to <= end
            && *length < *to - *from
        {
            let share = (u128::from(*length) * u128::from(*to - start) / u128::from(*to - *from)) as u64;
            (inside, *length, *to) = (inside.saturating_add(share), *length - share, start);
        }
        if self.finished.len() >= MOST_FINISHED {
            let merge = |&[[from, _, first], [_, to, second]]: &[[u64; 3]; 2]| {
                [from, to.max(from), first.saturating_add(second)]
            };
            self.finished = self.finished.as_chunks().0.iter().map(merge).collect();
        }
        self.finished.push([start, end, end - start]);
        inside
    }

    /// Closes the innermost region, and gives its name.
    #[inline(always)]
    pub fn stop(&mut self, chains: &mut Chains, time: u64) -> Option<u32> {
        let start = self.stack.nesting.innermost_mut()?.start;
        self.finish(start, time.max(start));
        chains.end(&mut self.stack, time, false)
    }

    /// The same for one that had no end.
    #[cold]
    pub fn cut_short(&mut self, chains: &mut Chains, time: u64, unpaired: &mut Unpaired) -> bool {
        self.stop(chains, time).map(|name| grow(&mut unpaired.entry(name).or_default().1, 1)).is_some()
    }

    #[inline(always)]
    pub fn begin(&mut self, chains: &mut Chains, name: u32, time: u64, unpaired: &mut Unpaired) {
        if self.stack.nesting.is_full() {
            self.cut_short(chains, time, unpaired);
        }
        chains.begin(&mut self.stack, name, time);
    }

    #[inline(always)]
    pub fn end(&mut self, chains: &mut Chains, name: u32, time: u64, unpaired: &mut Unpaired) {
        loop {
            match self.stack.nesting.judge_end(name) {
                Ending::Innermost => {
                    self.stop(chains, time);
                    return;
                }
                Ending::Outer => _ = self.cut_short(chains, time, unpaired),
                Ending::Unseen => return,
                Ending::Stray => return grow(&mut unpaired.entry(name).or_default().0, 1),
            }
        }
    }

    /// The regions that it holds have been summed already, so they lose their time to it but keep their chains.
    pub fn complete(&mut self, chains: &mut Chains, name: u32, start: u64, duration: u64) {
        let exclusive = duration.saturating_sub(self.finish(start, start.saturating_add(duration)));
        match self.stack.nesting.innermost_mut().filter(|outer| outer.start <= start) {
            Some(outer) => {
                grow(&mut outer.inside, exclusive);
                chains.add_call(&self.stack, name, duration, exclusive);
            }
            None => chains.add_call(&Stack::default(), name, duration, exclusive),
        }
    }

    /// Accounts for dropped events, of which the recorder kept what they did to the nesting.
    pub fn skip(&mut self, chains: &mut Chains, ends: u64, begins: u64, time: u64) {
        // The bound only keeps a false count from taking for ever.
        for _ in 0..ends.min(self.depth() as u64 + (1 << 16)) {
            if self.stack.nesting.judge_lost_end() {
                self.stop(chains, time);
            }
        }
        self.stack.nesting.begin_unseen(begins);
    }
}
