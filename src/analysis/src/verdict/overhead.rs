//! An estimate of what recording cost the program, and the setting that would lower it.

use std::cmp::Reverse;

use indexmap::IndexSet;
use kymo_trace::{Format, Trace};
use serde::{Deserialize, Serialize};

use crate::profile::Profile;
use crate::summary::estimate::{exclusion, recorded_calls};
use crate::words::{count, duration};

/// Rounded up from `docs/performance.md`, with the flusher's share. A call's peer or message is an event here.
const EVENT_NS: u64 = 20;
const SAMPLE_NS: u64 = 40_000;
/// Above this part of the run, a verdict has advice.
const TOLERABLE: f64 = 0.05;
const MOST_EXCLUDED: usize = 3;

/// What recording asked of one thread.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Burden {
    pub events: u64,
    pub stalled_ns: u64,
}

impl Burden {
    fn events_ns(self) -> u64 {
        self.events.saturating_mul(EVENT_NS)
    }

    pub(crate) fn heavier(self, other: Self) -> Self {
        std::cmp::max_by_key(self, other, |one| (one.events_ns().saturating_add(one.stalled_ns), one.events))
    }
}

/// A part of the run's length, and advice if it is too much. Only kymo's own traces have it.
pub(super) fn estimate(trace: &Trace, profile: &Profile<'_>) -> Option<(f64, Option<String>)> {
    (trace.format == Format::Kymo).then_some(())?;
    // Totals know only the sums of a process.
    let summed = trace.processes.iter().filter_map(|process| {
        let (totals, threads) = process.totals.as_ref().map(|totals| (totals, u64::from(totals.threads.max(1))))?;
        let events = process.events.saturating_add(totals.omitted_events) / threads;
        Some(Burden { events, stalled_ns: totals.stalled_ns() / threads })
    });
    let burden = summed.fold(profile.burden, Burden::heavier);
    let taken = trace.samples.events.first().map(|event| event.total).unwrap_or_default();
    // No thread has more samples than its process, or than it would have if it ran all the time.
    let of_busy_thread = trace.duration / taken.weight.checked_div(taken.samples).unwrap_or(0).max(1);
    let samples = of_busy_thread.min(taken.samples / trace.processes.len().max(1) as u64);

    let (events_ns, samples_ns) = (burden.events_ns(), samples.saturating_mul(SAMPLE_NS));
    let all_ns = events_ns.saturating_add(samples_ns).saturating_add(burden.stalled_ns);
    let share = (all_ns as f64 / trace.duration.max(1) as f64).min(1.0);
    let advice = || match events_ns.max(samples_ns).max(burden.stalled_ns) {
        most if most == events_ns => leave_out(profile, 1.0 - TOLERABLE / share),
        most if most == samples_ns => "a longer --sampling-period would take fewer samples".into(),
        most => format!("a thread waited {} for the flusher; a larger --ring-size would spare it that", duration(most)),
    };
    Some((share, (share > TOLERABLE).then(advice)))
}

/// Names the most frequent regions, until they have the `wanted` part of all calls.
fn leave_out(profile: &Profile<'_>, wanted: f64) -> String {
    let mut regions: Vec<_> = profile.regions.iter().map(|region| (recorded_calls(&region.costs), region)).collect();
    regions.sort_by_key(|(calls, region)| (Reverse(*calls), region.name));
    let all: f64 = regions.iter().map(|(calls, _)| *calls as f64).sum();
    let (mut patterns, mut spared) = (IndexSet::new(), 0u64);
    for (calls, region) in regions.into_iter().take(MOST_EXCLUDED) {
        if spared as f64 <= wanted * all {
            patterns.insert(exclusion(region.category, region.name));
            spared = spared.saturating_add(calls);
        }
    }
    match Vec::from_iter(patterns).join(",").replace('\'', r"'\''") {
        patterns if patterns.is_empty() => "--exclude can leave out the most frequent instants and counters".into(),
        patterns => format!("--exclude='{patterns}' would leave out {}", count(spared, "call")),
    }
}
