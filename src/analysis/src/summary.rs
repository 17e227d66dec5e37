//! What a trace holds, and whether to trust it.

pub mod estimate;
mod findings;
pub mod header;

use std::collections::BTreeMap;

use kymo_format::category::{MPIT, OPENACC, OPENCL, SHMEM};
use kymo_format::measurement::{Measurement, Setting};
use kymo_format::site::openmp;
use kymo_trace::samples::SampledEvent;
use kymo_trace::{Alignment, Ending, Format, NameId, Process, Result, Run, Trace};
use serde::Serialize;

use self::estimate::Estimate;
use self::findings::Findings;
use self::header::HeaderFacts;
use crate::caveats::{is_profile_only, left_out_ranks};
use crate::open_regions::OpenRegions;
use crate::profile::spread;
use crate::verdict::Verdict;

#[derive(Serialize)]
pub struct Summary<'a> {
    pub verdict: Verdict,
    pub format: Format,
    #[serde(flatten)]
    pub header: Option<HeaderFacts<'a>>,
    /// For the caller to set, as it takes another reading of the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub md5: Option<String>,
    pub run: &'a Run,
    pub other_runs: &'a [Run],
    pub measurement: Option<&'a Measurement>,
    /// The attributes that were on, but of whose runtimes nothing was recorded.
    pub nothing_seen: Vec<&'static str>,
    /// Whether the run was to keep no timeline.
    pub profile_only: bool,
    /// Only of such a run.
    pub estimate: Option<Estimate<'a>>,
    /// In a job, only its ranks.
    pub processes: usize,
    pub other_processes: usize,
    pub ranks: u32,
    pub missing_ranks: Vec<u32>,
    /// Those that the measurement did not ask to record.
    pub left_out_ranks: Vec<u32>,
    pub threads: usize,
    pub events: u64,
    pub lost_events: u64,
    pub sampled_events: &'a [SampledEvent],
    pub lost_samples: u64,
    pub complete: bool,
    /// The input's own time at the start.
    pub origin_ns: i64,
    pub duration_ns: u64,
    pub messages: u64,
    pub unmatched_messages: u64,
    pub half_paused_messages: u64,
    pub messages_with_left_out_ranks: u64,
    pub alignment: Option<&'a Alignment>,
    /// The events that are in the profile alone, and from when the size budget kept them out of the timeline.
    pub omitted_events: u64,
    pub timeline_missing_from_ns: Option<u64>,
    /// How long threads waited for room in their rings.
    pub stalled_ns: u64,
    pub bad_names: u64,
    pub escaped_names: usize,
    pub ends_without_begin: u64,
    pub begins_without_end: u64,
    pub unpaired: Vec<Unpaired<'a>>,
    pub open_regions: Vec<OpenRegions<'a>>,
    pub warnings: Vec<String>,
    pub process_list: Vec<ProcessFacts<'a>>,
}

/// The begins and ends of one name that had no partner.
#[derive(Default, Serialize)]
pub struct Unpaired<'a> {
    pub name: &'a str,
    pub ends_without_begin: u64,
    pub begins_without_end: u64,
}

#[derive(Serialize)]
pub struct ProcessFacts<'a> {
    pub process: u32,
    /// What the program called it.
    pub name: Option<String>,
    pub host: &'a str,
    pub pid: u32,
    pub command: &'a [String],
    pub facts: &'a BTreeMap<String, String>,
    pub clock: &'a str,
    pub ending: Ending,
    pub threads: usize,
    pub events: u64,
    pub lost_events: u64,
}

impl<'a> Summary<'a> {
    pub fn of(trace: &'a Trace) -> Result<Self> {
        let ((findings, profile), profile_only) = (Findings::of(trace)?, is_profile_only(trace));
        let verdict = Verdict::new(trace, &profile, findings.messages.unmatched);
        let name = |(id, counts): (NameId, Unpaired<'a>)| Unpaired { name: &trace.names[id as usize].text, ..counts };
        let unpaired: Vec<_> = findings.unpaired.into_iter().map(name).collect();

        let sum = |part: fn(&Process) -> u64| trace.processes.iter().map(part).fold(0, u64::saturating_add);
        let processes = spread::ranks(trace).count();
        let totals = trace.processes.iter().filter_map(|process| process.totals.as_ref());
        Ok(Self {
            format: trace.format,
            header: trace.paraver().map(|records| HeaderFacts::of(&records.header)),
            md5: None,
            origin_ns: trace.origin,
            run: &trace.run,
            other_runs: &trace.other_runs,
            measurement: trace.measurement.as_ref(),
            nothing_seen: nothing_seen(trace),
            profile_only,
            estimate: if profile_only { Estimate::of(trace, profile.regions) } else { None },
            processes,
            other_processes: trace.processes.len() - processes,
            ranks: trace.ranks,
            missing_ranks: verdict.missing_ranks.clone(),
            left_out_ranks: left_out_ranks(trace),
            threads: trace.processes.iter().map(thread_count).sum(),
            events: sum(|process| process.events),
            lost_events: verdict.lost_events,
            sampled_events: &trace.samples.events,
            lost_samples: trace.samples.lost,
            complete: verdict.complete,
            duration_ns: trace.duration,
            messages: findings.messages.matched,
            unmatched_messages: verdict.unmatched_messages,
            half_paused_messages: findings.messages.half_paused,
            messages_with_left_out_ranks: findings.with_left_out_ranks,
            alignment: trace.alignment.as_ref(),
            omitted_events: sum(|process| process.totals.as_ref().map_or(0, |totals| totals.omitted_events)),
            timeline_missing_from_ns: totals.map(|totals| totals.timeline_until).min().filter(|_| !profile_only),
            stalled_ns: findings.stalled_ns,
            bad_names: findings.bad_names,
            escaped_names: trace.names.iter().filter(|name| name.escaped).count(),
            ends_without_begin: unpaired.iter().map(|counts| counts.ends_without_begin).sum(),
            begins_without_end: unpaired.iter().map(|counts| counts.begins_without_end).sum(),
            unpaired,
            open_regions: findings.open_regions,
            warnings: verdict.warnings.clone(),
            process_list: trace.processes.iter().map(ProcessFacts::of).collect(),
            verdict,
        })
    }
}

/// `mpi`, `nvtx` and OpenMP's runtime are watched unasked, so that it means nothing if a program does without them.
fn nothing_seen(trace: &Trace) -> Vec<&'static str> {
    let Some(measurement) = &trace.measurement else { return Vec::new() };
    let is_asked_for = |attribute: &&str| match *attribute {
        openmp::CATEGORY => measurement.text(attribute) == Some("opari"),
        _ => measurement.attributes.get(*attribute) == Some(&Setting::Switch(true)),
    };
    let is_unseen = |attribute: &&str| {
        let mut facts = trace.processes.iter().flat_map(|process| process.facts.keys());
        !trace.names.iter().any(|name| name.category == *attribute) && !facts.any(|key| key.starts_with(attribute))
    };
    [SHMEM, OPENCL, OPENACC, MPIT, openmp::CATEGORY].into_iter().filter(is_asked_for).filter(is_unseen).collect()
}

/// Without a timeline, new threads are only counted.
fn thread_count(process: &Process) -> usize {
    process.threads.len().max(process.totals.as_ref().map_or(0, |totals| totals.threads as usize))
}

impl<'a> ProcessFacts<'a> {
    fn of(process: &'a Process) -> Self {
        let Process { task, pid, ending, events, lost_events, ref host, ref command, ref clock, .. } = *process;
        Self {
            process: task,
            name: process.identity.name(),
            host,
            pid,
            command,
            facts: &process.facts,
            clock,
            ending,
            threads: thread_count(process),
            events,
            lost_events,
        }
    }
}
