//! One region over a series of versions.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::Timings;
use super::timings::Repeats;

/// The runs of one version on one platform.
pub struct Stage {
    pub version: String,
    pub platform: String,
    pub runs: Vec<Timings>,
}

/// Times and calls are those of a typical run.
#[derive(Serialize)]
pub struct Step {
    pub version: String,
    pub platform: String,
    pub workload: String,
    pub name: String,
    pub runs: usize,
    pub calls: u64,
    pub inclusive_ns: i64,
    pub exclusive_ns: Option<i64>,
    /// Of the inclusive time, as a fraction of that in the last version that had it on this platform.
    pub change: Option<f64>,
}

/// Whether `wanted` is the region's name, or that without the file that follows it in parentheses.
pub fn is_meant(wanted: &str, region: &str) -> bool {
    region.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with(" (") && rest.ends_with(')'))
}

/// A step for each region of each workload. `stages` come oldest first, and hold only the regions that are wanted.
pub fn of(stages: &[Stage]) -> Vec<Step> {
    let (mut steps, mut last) = (Vec::new(), HashMap::new());
    for Stage { version, platform, runs } in stages {
        let workloads = Repeats::by_workload(runs);
        for (&workload, repeats) in &workloads {
            for name in repeats.0.iter().flat_map(|run| run.regions.keys()).collect::<BTreeSet<_>>() {
                let inclusive = repeats.estimate(name, |timing| timing.inclusive_ns).mean;
                let exclusive = repeats.estimate(name, |timing| timing.exclusive_ns).mean;
                // As in a comparison, an only workload is the same one whatever its name.
                let earlier = last.insert((platform, Some(workload), name), inclusive);
                let only = (workloads.len() == 1).then(|| last.insert((platform, None, name), inclusive)).flatten();
                steps.push(Step {
                    version: version.clone(),
                    platform: platform.clone(),
                    workload: workload.into(),
                    name: name.clone(),
                    runs: repeats.0.len(),
                    calls: repeats.estimate(name, |timing| timing.calls).mean.round() as u64,
                    inclusive_ns: inclusive.round() as i64,
                    exclusive_ns: repeats.has_exclusive().then_some(exclusive.round() as i64),
                    change: earlier.or(only).filter(|&earlier| earlier > 0.0).map(|earlier| inclusive / earlier - 1.0),
                });
            }
        }
    }
    steps
}
