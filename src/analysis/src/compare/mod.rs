//! What got slower or faster from one set of runs to another.

pub mod history;
mod statistics;
mod timings;

use std::cmp::Reverse;

use indexmap::IndexSet;
use serde::Serialize;

use self::statistics::Estimate;
use self::timings::Repeats;
pub use self::timings::{Timing, Timings};
use crate::words::{count, list};

/// The chance that noise alone makes any region that matters seem changed.
const RISK: f64 = 0.05;
/// Without repeated runs, a smaller change is taken for noise.
const NOTABLE_CHANGE: f64 = 0.05;

/// One of the two things that are compared.
pub struct Side {
    pub label: String,
    pub runs: Vec<Timings>,
}

#[derive(Clone, Copy)]
pub struct Options {
    /// The growth, as a fraction, above which the comparison fails.
    pub fail_over: Option<f64>,
    /// A region with a smaller share of the time, both before and after, can't fail it.
    pub min_share: f64,
    pub inclusive: bool,
}

#[derive(Serialize)]
pub struct Comparison {
    pub before: String,
    pub after: String,
    pub fail_over: Option<f64>,
    pub failed: bool,
    /// That all the intervals of whole runs, and of regions that matter, hold together.
    pub confidence: f64,
    pub workloads: Vec<Workload>,
    /// Of all workloads, by falling size of their change.
    pub regions: Vec<Change>,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct Workload {
    pub name: String,
    pub runs_before: usize,
    pub runs_after: usize,
    /// Which of a region's times is compared: `exclusive` or `inclusive`.
    pub time: &'static str,
    pub whole_run: Option<Change>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Slower,
    Faster,
    New,
    Gone,
    /// The difference may be noise.
    Same,
}

/// Times and calls are those of a typical run.
#[derive(Serialize)]
pub struct Change {
    pub name: String,
    pub workload: String,
    pub status: Status,
    pub before_ns: i64,
    pub after_ns: i64,
    pub change_ns: i64,
    /// As a fraction of the time before, if there was any.
    pub change: Option<f64>,
    /// Where the true change lies, if there are repeated runs.
    pub interval_ns: Option<[i64; 2]>,
    pub interval: Option<[f64; 2]>,
    pub calls_before: u64,
    pub calls_after: u64,
    /// Whether its share of the time is large enough to fail the comparison.
    pub matters: bool,
    pub fails: bool,
}

/// What is known of a region, or of a whole run, before it is judged. Each pair is before and after.
struct Evidence<'a> {
    name: &'a str,
    time: [Estimate; 2],
    calls: [f64; 2],
    is_there: [bool; 2],
    matters: bool,
}

impl Evidence<'_> {
    fn judge(&self, workload: &str, risk: f64, fail_over: Option<f64>) -> Change {
        let [before, after] = self.time;
        let difference = after.mean - before.mean;
        let margin = before.margin(&after, risk);
        let noise = margin.unwrap_or(before.mean * fail_over.map_or(NOTABLE_CHANGE, |limit| limit.min(NOTABLE_CHANGE)));
        let status = match self.is_there {
            [false, _] => Status::New,
            [_, false] => Status::Gone,
            _ if difference > noise => Status::Slower,
            _ if difference < -noise => Status::Faster,
            _ => Status::Same,
        };
        let bounds = margin.map(|margin| [(difference - margin).max(-before.mean), difference + margin]);
        let is_over = fail_over.is_some_and(|limit| difference > limit * before.mean);
        let [before_ns, after_ns] = [before, after].map(|time| time.mean.round() as i64);
        Change {
            name: self.name.into(),
            workload: workload.into(),
            status,
            before_ns,
            after_ns,
            change_ns: after_ns.saturating_sub(before_ns),
            change: (before.mean > 0.0).then(|| difference / before.mean),
            interval_ns: bounds.map(|bounds| bounds.map(|bound| bound.round() as i64)),
            interval: bounds.filter(|_| before.mean > 0.0).map(|bounds| bounds.map(|bound| bound / before.mean)),
            calls_before: self.calls[0].round() as u64,
            calls_after: self.calls[1].round() as u64,
            matters: self.matters,
            fails: self.matters && status == Status::Slower && is_over,
        }
    }
}

/// One workload on both sides.
struct Pair<'a> {
    name: String,
    sides: [Repeats<'a>; 2],
}

impl<'a> Pair<'a> {
    fn is_exclusive(&self, options: &Options) -> bool {
        !options.inclusive && self.sides.iter().all(Repeats::has_exclusive)
    }

    fn regions(&self, options: &Options) -> Vec<Evidence<'a>> {
        let is_exclusive = self.is_exclusive(options);
        let figure = |timing: &Timing| if is_exclusive { timing.exclusive_ns } else { timing.inclusive_ns };
        let sides = self.sides.each_ref();
        let least = sides.map(|side| side.whole_ns() * options.min_share);
        let runs = self.sides.iter().flat_map(|side| side.0.iter().copied());
        let names: IndexSet<_> = runs.flat_map(|run| run.regions.keys()).collect();
        let evidence = |name: &'a String| {
            let time = sides.map(|side| side.estimate(name, figure));
            Evidence {
                name,
                time,
                calls: sides.map(|side| side.estimate(name, |timing| timing.calls).mean),
                is_there: sides.map(|side| side.has(name)),
                matters: time.iter().zip(least).any(|(time, least)| time.mean > 0.0 && time.mean >= least),
            }
        };
        names.into_iter().map(evidence).collect()
    }

    fn whole_run(&self) -> Option<Evidence<'a>> {
        let time = [self.sides[0].duration()?, self.sides[1].duration()?];
        Some(Evidence { name: "whole run", time, calls: [1.0; 2], is_there: [true; 2], matters: true })
    }
}

/// Workloads go together by name, unless each side has only one. Those without a partner get a warning.
fn pairs<'a>(sides: [&'a Side; 2], warnings: &mut Vec<String>) -> Vec<Pair<'a>> {
    let [mut before, mut after] = sides.map(|side| Repeats::by_workload(&side.runs));
    let mut names: Vec<_> = before.keys().filter(|name| after.contains_key(*name)).map(|&name| [name; 2]).collect();
    if before.len() == 1 && after.len() == 1 {
        names = vec![[before.keys()[0], after.keys()[0]]];
    }
    let pair = |[old, new]: [&str; 2]| {
        let name = if old == new { old.into() } else { format!("{old}, then {new}") };
        Some(Pair { name, sides: [before.swap_remove(old)?, after.swap_remove(new)?] })
    };
    let pairs = names.into_iter().filter_map(pair).collect();
    for (side, left) in sides.into_iter().zip([before, after]).filter(|(_, left)| !left.is_empty()) {
        warnings.push(format!("only {} has {}", side.label, list(left.keys().map(|name| format!("{name:?}")))));
    }
    pairs
}

impl Comparison {
    /// Fails with a sentence if the sides have no workload in common.
    pub fn of(before: &Side, after: &Side, options: &Options) -> Result<Self, String> {
        let mut warnings = Vec::new();
        let pairs = pairs([before, after], &mut warnings);
        if pairs.is_empty() {
            let advice = "`--repeats all` takes all of a side for runs of one program";
            return Err(format!("there is nothing to compare: {}. {advice}", warnings.join("; ")));
        }
        let evidence: Vec<_> = pairs.iter().map(|pair| (pair.whole_run(), pair.regions(options))).collect();
        // Each of many regions must be surer, or one of them would always seem changed.
        let tests = evidence.iter().flat_map(|(whole, regions)| whole.iter().chain(regions)).filter(|one| one.matters);
        let risk = RISK / tests.count().max(1) as f64;
        let (mut workloads, mut regions) = (Vec::new(), Vec::new());
        for (pair, (whole_run, own_regions)) in pairs.iter().zip(&evidence) {
            let judge = |evidence: &Evidence<'_>| evidence.judge(&pair.name, risk, options.fail_over);
            regions.extend(own_regions.iter().map(judge));
            workloads.push(Workload {
                name: pair.name.clone(),
                runs_before: pair.sides[0].0.len(),
                runs_after: pair.sides[1].0.len(),
                time: if pair.is_exclusive(options) { "exclusive" } else { "inclusive" },
                whole_run: whole_run.as_ref().map(judge),
            });
        }
        regions.sort_by_key(|change: &Change| Reverse(change.change_ns.unsigned_abs()));
        let mut comparison = Self {
            before: before.label.clone(),
            after: after.label.clone(),
            fail_over: options.fail_over,
            failed: false,
            confidence: 1.0 - RISK,
            workloads,
            regions,
            warnings,
        };
        comparison.failed = comparison.failures().count() > 0;
        comparison.warnings.extend(comparison.doubts());
        Ok(comparison)
    }

    fn changes(&self) -> impl Iterator<Item = &Change> {
        self.regions.iter().chain(self.workloads.iter().flat_map(|workload| &workload.whole_run))
    }

    pub fn failures(&self) -> impl Iterator<Item = &Change> {
        self.changes().filter(|change| change.fails)
    }

    /// What the runs are too few or too noisy to tell.
    fn doubts(&self) -> Vec<String> {
        let is_single = self.workloads.iter().any(|workload| workload.runs_before == 1 && workload.runs_after == 1);
        let single = is_single.then(|| "with one run on each side, a change can't be told from noise".into());
        let may_be_over = |change: &&Change| {
            let reach = self.fail_over.zip(change.interval).is_some_and(|(limit, [_, highest])| highest > limit);
            reach && change.matters && change.status == Status::Same
        };
        let unsure: Vec<_> = self.changes().filter(may_be_over).map(|change| change.name.clone()).collect();
        let noisy = (!unsure.is_empty()).then(|| {
            let (times, names) = (count(unsure.len() as u64, "time"), list(unsure.into_iter()));
            format!("noise may hide a change above the limit in {times}: {names}. More runs would tell")
        });
        single.into_iter().chain(noisy).collect()
    }
}
