//! Each region's least, mean and greatest time over the ranks.

use std::cmp::Reverse;
use std::collections::HashMap;

use kymo_format::totals::chains::Chain;
use kymo_trace::crew::{Parcel, Portable};
use kymo_trace::{NameId, Process, Result, Trace};
use serde::{Deserialize, Serialize};

/// A rank's time is that of all its threads. One that never entered the region counts with 0.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct OverRanks {
    pub inclusive: Spread,
    pub exclusive: Spread,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Spread {
    pub min_ns: u64,
    pub mean_ns: u64,
    pub max_ns: u64,
    /// The first that has the maximum.
    pub max_rank: u32,
}

fn is_rank(ranks: u32, process: &Process) -> bool {
    ranks == 0 || process.task < ranks
}

/// Outside a job, every process counts as one.
pub fn ranks(trace: &Trace) -> impl Iterator<Item = &Process> {
    trace.processes.iter().filter(|process| is_rank(trace.ranks, process))
}

/// Of the ranks that have entered a region.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Extremes {
    ranks: u64,
    sum: u64,
    least: u64,
    most: (u64, Reverse<u32>),
}

impl Extremes {
    const NONE: Self = Self { ranks: 0, sum: 0, least: u64::MAX, most: (0, Reverse(u32::MAX)) };

    fn add(&mut self, more: Self) {
        *self = Self {
            ranks: self.ranks + more.ranks,
            sum: self.sum.saturating_add(more.sum),
            least: self.least.min(more.least),
            most: self.most.max(more.most),
        };
    }

    fn spread(self, ranks: u64) -> Spread {
        let min_ns = if self.ranks < ranks { 0 } else { self.least };
        Spread { min_ns, mean_ns: self.sum / ranks, max_ns: self.most.0, max_rank: self.most.1.0 }
    }
}

/// Takes threads process by process. Pairs are of inclusive and exclusive time.
pub(super) struct Spreads<'a> {
    job_size: u32,
    namesakes: &'a [NameId],
    by_name: Vec<[Extremes; 2]>,
    task: u32,
    of_task: foldhash::HashMap<NameId, [u64; 2]>,
}

impl<'a> Spreads<'a> {
    pub fn new(trace: &Trace, namesakes: &'a [NameId]) -> Self {
        let by_name = vec![[Extremes::NONE; 2]; namesakes.len()];
        Self { job_size: trace.ranks, namesakes, by_name, task: 0, of_task: Default::default() }
    }

    pub fn add(&mut self, process: &Process, chains: &[Chain]) {
        if process.task != self.task {
            self.end_task();
            self.task = process.task;
        }
        for Chain { name, figures, .. } in chains.iter().filter(|_| is_rank(self.job_size, process)) {
            let [inclusive, exclusive] = self.of_task.entry(self.namesakes[*name as usize]).or_default();
            *inclusive = inclusive.saturating_add(figures.flat().inclusive);
            *exclusive = exclusive.saturating_add(figures.exclusive);
        }
    }

    fn end_task(&mut self) {
        for (name, times) in self.of_task.drain() {
            for (all, time) in self.by_name[name as usize].iter_mut().zip(times) {
                all.add(Extremes { ranks: 1, sum: time, least: time, most: (time, Reverse(self.task)) });
            }
        }
    }

    pub fn merge(mut self, mut other: Self) -> Self {
        other.end_task();
        self.by_name
            .as_flattened_mut()
            .iter_mut()
            .zip(other.by_name.as_flattened())
            .for_each(|(all, more)| all.add(*more));
        self
    }

    pub fn by_text(mut self, trace: &Trace) -> HashMap<&str, OverRanks> {
        self.end_task();
        let ranks = ranks(trace).count() as u64;
        let entered = trace.names.iter().zip(self.by_name).filter(|(_, [inclusive, _])| inclusive.ranks > 0);
        let spreads = entered.map(|(name, all)| (name.text.as_str(), all.map(|extremes| extremes.spread(ranks))));
        spreads.map(|(text, [inclusive, exclusive])| (text, OverRanks { inclusive, exclusive })).collect()
    }
}

impl Portable for Spreads<'_> {
    fn pack(mut self, parcel: &mut Parcel<'_>) {
        self.end_task();
        parcel.put(&self.by_name);
    }

    fn unpack(&mut self, parcel: &mut Parcel<'_>) -> Result<()> {
        parcel.take().map(|by_name| self.by_name = by_name)
    }
}
