//! Sums a thread's metrics by region, by the rules of time: each metric is a clock of its own.

use rustc_hash::FxHashMap;

use super::{Sums, Timer};
use crate::nesting::Nesting;

/// By region and metric.
pub type MetricSums = FxHashMap<(u32, u32), Sums>;

#[derive(Clone, Default)]
pub struct Meter(Vec<Metric>);

#[derive(Clone, Default)]
struct Metric {
    name: u32,
    count: u64,
    /// As they were at the last reading.
    regions: Nesting<Timer>,
}

impl Metric {
    fn close_down_to(&mut self, depth: usize, sums: &mut MetricSums) {
        while self.regions.open().len() > depth
            && let Some((region, more)) = self.regions.stop(self.count)
        {
            sums.entry((region, self.name)).or_default().add(more);
        }
    }
}

impl Meter {
    /// A reading follows each begin and end, so its `count` belongs to the regions that were open before those.
    pub fn read<T>(&mut self, name: u32, count: u64, open: &[(u32, T)], sums: &mut MetricSums) {
        let metric = match self.0.iter().position(|metric| metric.name == name) {
            Some(place) => &mut self.0[place],
            None => self.0.push_mut(Metric { name, ..Metric::default() }),
        };
        metric.count = metric.count.saturating_add(count);
        let mut pairs = metric.regions.open().iter().zip(open);
        let kept = pairs.rposition(|(before, now)| before.0 == now.0).map_or(0, |innermost| innermost + 1);
        metric.close_down_to(kept, sums);
        open[kept..].iter().for_each(|(region, _)| metric.regions.begin(*region, Timer::at(metric.count)));
    }

    pub fn finish(self, sums: &mut MetricSums) {
        self.0.into_iter().for_each(|mut metric| metric.close_down_to(0, sums));
    }
}
