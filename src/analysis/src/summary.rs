//! What a trace holds, and whether to trust it.

use std::collections::BTreeMap;

use kymo_trace::messages::{self, Matcher};
use kymo_trace::{Closing, Consumer, Ending, Event, Format, NameId, Peer, Process, Result, Run, Thread, Trace, What};
use serde::Serialize;

use crate::caveats::{caveats, is_complete, missing_ranks};
use crate::open_regions::OpenRegions;

#[derive(Serialize)]
pub struct Summary<'a> {
    pub format: Format,
    pub run: &'a Run,
    pub other_runs: &'a [Run],
    /// In a job, only its ranks.
    pub processes: usize,
    pub other_processes: usize,
    pub ranks: u32,
    pub missing_ranks: Vec<u32>,
    pub threads: usize,
    pub events: u64,
    pub lost_events: u64,
    pub complete: bool,
    /// The input's own time at the start.
    pub origin_ns: i64,
    pub duration_ns: u64,
    pub messages: u64,
    pub unmatched_messages: u64,
    pub half_paused_messages: u64,
    /// The events that the size budget kept out of the timeline, and from when.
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
    pub clock: &'a str,
    pub ending: Ending,
    pub threads: usize,
    pub events: u64,
    pub lost_events: u64,
}

impl<'a> Summary<'a> {
    pub fn of(trace: &'a Trace) -> Result<Self> {
        let checker = || Checker { trace, findings: Findings::default() };
        let (checkers, matchers): (Vec<_>, Vec<_>) =
            trace.read_in_parallel(|| (checker(), Matcher::new(trace)))?.into_iter().unzip();
        let tally = messages::pair(trace, matchers, |_| Ok(()))?;
        let mut findings = checkers.into_iter().fold(Findings::default(), |all, checker| all.merge(checker.findings));
        findings.open_regions.extend(OpenRegions::in_totals(trace));
        findings.open_regions.sort_by_key(|open| (open.process, open.thread));
        let name = |(id, counts): (NameId, Unpaired<'a>)| Unpaired { name: &trace.names[id as usize].text, ..counts };
        let unpaired: Vec<_> = findings.unpaired.into_iter().map(name).collect();

        let sum = |part: fn(&Process) -> u64| trace.processes.iter().map(part).fold(0, u64::saturating_add);
        let is_counted = |process: &&Process| trace.ranks == 0 || process.task < trace.ranks;
        let processes = trace.processes.iter().filter(is_counted).count();
        let totals = trace.processes.iter().filter_map(|process| process.totals.as_ref());
        Ok(Self {
            format: trace.format,
            origin_ns: trace.origin,
            run: &trace.run,
            other_runs: &trace.other_runs,
            processes,
            other_processes: trace.processes.len() - processes,
            ranks: trace.ranks,
            missing_ranks: missing_ranks(trace).collect(),
            threads: trace.processes.iter().map(thread_count).sum(),
            events: sum(|process| process.events),
            lost_events: sum(|process| process.lost_events),
            complete: is_complete(trace),
            duration_ns: trace.duration,
            messages: tally.matched,
            unmatched_messages: tally.unmatched,
            half_paused_messages: tally.half_paused,
            omitted_events: sum(|process| process.totals.as_ref().map_or(0, |totals| totals.omitted_events)),
            timeline_missing_from_ns: totals.map(|totals| totals.timeline_until).min(),
            stalled_ns: findings.stalled_ns,
            bad_names: findings.bad_names,
            escaped_names: trace.names.iter().filter(|name| name.escaped).count(),
            ends_without_begin: unpaired.iter().map(|counts| counts.ends_without_begin).sum(),
            begins_without_end: unpaired.iter().map(|counts| counts.begins_without_end).sum(),
            unpaired,
            open_regions: findings.open_regions,
            warnings: caveats(trace),
            process_list: trace.processes.iter().map(ProcessFacts::of).collect(),
        })
    }
}

/// Past the size budget, new threads are only counted.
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
            clock,
            ending,
            threads: thread_count(process),
            events,
            lost_events,
        }
    }
}

#[derive(Default)]
struct Findings<'a> {
    stalled_ns: u64,
    bad_names: u64,
    unpaired: BTreeMap<NameId, Unpaired<'a>>,
    open_regions: Vec<OpenRegions<'a>>,
}

impl Findings<'_> {
    fn merge(mut self, mut other: Self) -> Self {
        self.stalled_ns = self.stalled_ns.saturating_add(other.stalled_ns);
        self.bad_names += other.bad_names;
        self.open_regions.append(&mut other.open_regions);
        for (name, more) in other.unpaired {
            let counts = self.unpaired.entry(name).or_default();
            counts.ends_without_begin += more.ends_without_begin;
            counts.begins_without_end += more.begins_without_end;
        }
        self
    }
}

struct Checker<'a> {
    trace: &'a Trace,
    findings: Findings<'a>,
}

struct Watch {
    thread: Thread,
    depth: usize,
    /// The peer of the open call, and that call's depth.
    peer: Option<(usize, Peer)>,
    /// Innermost first.
    interrupted: Vec<(NameId, Option<Peer>)>,
    /// After damage, an end without a begin is not the program's fault.
    had_gap: bool,
}

impl Consumer for Checker<'_> {
    type State = Watch;

    fn enter(&mut self, thread: &Thread) -> Result<Watch> {
        Ok(Watch { thread: *thread, depth: 0, peer: None, interrupted: Vec::new(), had_gap: false })
    }

    fn batch(&mut self, watch: &mut Watch, events: &[Event]) -> Result<()> {
        let findings = &mut self.findings;
        for event in events {
            match event.what {
                What::Begin(_) | What::Complete { .. } => watch.depth += 1,
                What::Peer(peer) => watch.peer = Some((watch.depth, peer)),
                What::End(name, closing) => {
                    let peer = watch.peer.take_if(|(depth, _)| *depth == watch.depth).map(|(_, peer)| peer);
                    watch.depth -= 1;
                    match closing {
                        Closing::Crossed | Closing::Unended => {
                            findings.unpaired.entry(name).or_default().begins_without_end += 1;
                        }
                        Closing::Interrupted => watch.interrupted.push((name, peer)),
                        _ => {}
                    }
                }
                What::StrayEnd(name) if !watch.had_gap => {
                    findings.unpaired.entry(name).or_default().ends_without_begin += 1;
                }
                What::Gap => watch.had_gap = !self.trace.processes[watch.thread.process].damage.is_empty(),
                What::Stall(duration) => findings.stalled_ns = findings.stalled_ns.saturating_add(duration),
                What::BadName => findings.bad_names += 1,
                _ => {}
            }
        }
        Ok(())
    }

    fn leave(&mut self, Watch { thread, interrupted, .. }: Watch) -> Result<()> {
        let (process, name) =
            (&self.trace.processes[thread.process], self.trace.thread_identities[thread.index].name());
        let open = OpenRegions::of(self.trace, process, (thread.number, name), interrupted.len(), &interrupted);
        self.findings.open_regions.extend(open);
        Ok(())
    }
}
