//! What is compared of one run, whichever tool measured it, and which runs repeat one another.

use indexmap::IndexMap;

use super::statistics::Estimate;

#[derive(Clone, Debug, Default)]
pub struct Timings {
    /// Runs with the same one are repeats.
    pub workload: String,
    /// Of the whole run, if that is known.
    pub duration_ns: Option<f64>,
    pub has_exclusive: bool,
    pub regions: IndexMap<String, Timing>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    pub calls: f64,
    pub inclusive_ns: f64,
    pub exclusive_ns: f64,
}

impl Timings {
    /// Namesakes are summed.
    pub fn add(&mut self, name: String, more: Timing) {
        let timing = self.regions.entry(name).or_default();
        timing.calls += more.calls;
        timing.inclusive_ns += more.inclusive_ns;
        timing.exclusive_ns += more.exclusive_ns;
    }

    /// What a region's share is a share of. Inclusive times overlap, so of them only the longest counts.
    pub(super) fn whole_ns(&self) -> f64 {
        match self.has_exclusive {
            true => self.regions.values().map(|timing| timing.exclusive_ns).sum(),
            false => self.regions.values().map(|timing| timing.inclusive_ns).fold(0.0, f64::max),
        }
    }
}

/// The runs of one workload. There is at least one.
#[derive(Default)]
pub(super) struct Repeats<'a>(pub Vec<&'a Timings>);

impl<'a> Repeats<'a> {
    pub fn by_workload(runs: &'a [Timings]) -> IndexMap<&'a str, Self> {
        let mut workloads = IndexMap::<_, Self>::new();
        runs.iter().for_each(|run| workloads.entry(run.workload.as_str()).or_default().0.push(run));
        workloads
    }

    pub fn has_exclusive(&self) -> bool {
        self.0.iter().all(|run| run.has_exclusive)
    }

    pub fn has(&self, region: &str) -> bool {
        self.0.iter().any(|run| run.regions.contains_key(region))
    }

    /// A run that lacks the region has spent nothing in it.
    pub fn estimate(&self, region: &str, figure: impl Fn(&Timing) -> f64) -> Estimate {
        Estimate::of(self.0.iter().map(|run| run.regions.get(region).map_or(0.0, &figure)).collect())
    }

    pub fn duration(&self) -> Option<Estimate> {
        self.0.iter().map(|run| run.duration_ns).collect::<Option<_>>().map(Estimate::of)
    }

    pub fn whole_ns(&self) -> f64 {
        Estimate::of(self.0.iter().map(|run| run.whole_ns()).collect()).mean
    }
}
