//! What the page shows of one trace. `script/types.js` describes the same data.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use kymo_analysis::call_paths;
use kymo_analysis::caveats::require_timeline;
use kymo_analysis::diagnosis::{Diagnosis, Examination, Wait};
use kymo_analysis::overview::flame::Flame;
use kymo_analysis::overview::matrix::Matrix;
use kymo_analysis::overview::vocabulary::{Entry, Vocabulary, Word, clipped};
use kymo_analysis::overview::{Budget, Timeline};
use kymo_analysis::profile::spread::{self, Spread};
use kymo_analysis::profile::{Costs, Profile, Region};
use kymo_analysis::samples::Chosen;
use kymo_analysis::verdict::Verdict;
use kymo_trace::{Error, Result, Trace};
use serde::Serialize;
use serde_json::{Value, json};

use super::block::{Block, bounded};
use super::chop::Chop;
use crate::report;

/// In each table of the diagnosis.
const MOST_ROWS: usize = 8192;
const MOST_SAMPLED_EVENTS: usize = 4;

/// What does not depend on the budget.
pub struct Run<'a> {
    trace: &'a Trace,
    profile: Profile<'a>,
    verdict: Verdict,
    diagnosis: Diagnosis,
}

#[derive(Serialize)]
struct Data<'a> {
    facts: Value,
    chop: Chop,
    verdict: Value,
    diagnosis: Value,
    names: Vec<Entry<'a>>,
    regions: Vec<RegionRow>,
    omitted_regions: usize,
    timeline: Option<Timeline<'a>>,
    no_timeline: Option<String>,
    call_paths: Flame<'a>,
    samples: Vec<Sampled<'a>>,
    omitted_samples: usize,
    matrix: Option<Matrix>,
}

#[derive(Serialize)]
struct RegionRow {
    word: Word,
    #[serde(flatten)]
    costs: Costs,
    over_ranks: Option<Spread>,
    place: Option<String>,
    throttled: bool,
}

#[derive(Serialize)]
struct Sampled<'a> {
    event: String,
    samples: u64,
    flame: Flame<'a>,
}

impl<'a> Run<'a> {
    pub fn of(trace: &'a Trace) -> Result<Self> {
        // A timeline has whole chains, whatever the measurement's profile keeps. Totals have only their own.
        let has_totals = trace.processes.iter().any(|process| process.totals.is_some());
        let longest = call_paths::longest(trace, (!has_totals).then_some(call_paths::DEFAULT_LONGEST));
        let longest = longest.map_err(|cause| Error::new(&trace.path, cause))?;
        let Examination { verdict, mut diagnosis, profile } = Examination::of(trace, longest)?;
        diagnosis.placement.sort_by_key(|place| !place.shared);
        Ok(Self { trace, profile, verdict, diagnosis })
    }

    /// The verdict, the findings and the regions, as text.
    pub fn preview(&self) -> String {
        report::opening(&self.verdict, &self.diagnosis.findings) + "\n" + &report::table(&self.profile, &[])
    }

    pub fn into_block(self, room: usize, output: &Path) -> Result<Block> {
        Block::within(room, output, |budget| self.data(budget))
    }

    fn data(&self, budget: Budget) -> Result<Data<'a>> {
        let Self { trace, profile, verdict, .. } = self;
        let vocabulary = Vocabulary::of(trace, &profile.regions, budget);
        let row = |region: &Region<'_>| {
            Some(RegionRow {
                word: vocabulary.find(region.name)?,
                costs: region.costs,
                over_ranks: region.over_ranks.map(|spreads| spreads.exclusive),
                place: region.file.zip(region.line).map(|(file, line)| format!("{}:{line}", clipped(file))),
                throttled: region.throttled,
            })
        };
        let regions: Vec<_> = profile.regions.iter().filter_map(row).collect();
        let no_timeline = require_timeline(trace, &trace.path).err().map(|cause| clipped(&cause.to_string()).into());
        let samples = self.samples(budget)?;
        Ok(Data {
            facts: bounded(self.facts(), 0),
            chop: Chop::of(trace),
            verdict: json!({
                "trusted": verdict.trusted,
                "sentences": bounded(json!(verdict.sentences), usize::MAX),
                "warnings": bounded(json!(verdict.warnings), usize::MAX),
            }),
            diagnosis: self.diagnosis(budget.of(MOST_ROWS)),
            names: vocabulary.entries(),
            omitted_regions: profile.regions.len() - regions.len(),
            regions,
            timeline: no_timeline.is_none().then(|| Timeline::of(trace, &vocabulary, budget)).transpose()?,
            no_timeline,
            call_paths: Flame::of_regions(&profile.call_paths, budget),
            omitted_samples: trace.samples.events.len() - samples.len(),
            samples,
            matrix: Matrix::of(&profile.comm_matrix, trace.ranks, budget),
        })
    }

    fn facts(&self) -> Value {
        let (trace, (whole, part)) = (self.trace, self.trace.whole());
        let hosts = trace.processes.iter().map(|process| &process.host).filter(|host| !host.is_empty());
        json!({
            "path": trace.path.to_string_lossy(),
            "format": trace.format.title(),
            "command": trace.run.command.join(" "),
            "started_ms": whole.run.started_ns / 1_000_000,
            "duration_ns": trace.duration,
            "thread_time_ns": self.profile.thread_time_ns,
            "ranks": trace.ranks,
            "processes": spread::ranks(trace).count(),
            "threads": trace.threads.len(),
            "nodes": hosts.collect::<HashSet<_>>().len(),
            "events": whole.processes.iter().map(|process| process.events).fold(0, u64::saturating_add),
            "whole_ns": whole.duration,
            "origin_ns": part.map_or(0, |part| part.window.from),
            "chosen_ranks": part.and_then(|part| part.ranks.as_ref()).map(ToString::to_string),
        })
    }

    fn diagnosis(&self, most: usize) -> Value {
        let Diagnosis { findings, waits, critical_path, placement, .. } = &self.diagnosis;
        let mut by_kind = BTreeMap::<_, u64>::new();
        for wait in waits {
            let sum = by_kind.entry(wait.kind.title()).or_default();
            *sum = sum.saturating_add(wait.lost_ns);
        }
        let wait = |Wait { kind, rank, region, lost_ns, .. }: &Wait| json!({"kind": kind.title(), "rank": rank, "region": region, "lost_ns": lost_ns});
        let lists = json!({
            "findings": findings,
            "waits_by_kind": Vec::from_iter(by_kind),
            "waits": Vec::from_iter(waits.iter().take(most).map(wait)),
            "omitted_waits": waits.len().saturating_sub(most),
            "critical_path": critical_path,
            "placement": placement[..placement.len().min(most)],
            "omitted_placement": placement.len().saturating_sub(most),
        });
        // The short lists stay whole at any budget.
        bounded(lists, most.max(8))
    }

    /// Those of the events with the most.
    fn samples(&self, budget: Budget) -> Result<Vec<Sampled<'a>>> {
        let trace = self.trace;
        let mut all: Vec<_> =
            (0..).zip(&trace.samples.events).map(|(index, event)| Chosen { trace, index, event }).collect();
        all.sort_by_key(|chosen| std::cmp::Reverse(chosen.event.total.samples));
        all.truncate(MOST_SAMPLED_EVENTS);
        let budget = Budget(budget.0 / all.len() as f64);
        let sampled = |chosen: Chosen<'a>| {
            let (event, samples) = (clipped(&chosen.event.name).into(), chosen.event.total.samples);
            Ok(Sampled { event, samples, flame: Flame::of_samples(chosen, budget)? })
        };
        all.into_iter().map(sampled).collect()
    }
}
