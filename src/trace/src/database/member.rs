//! A process of the run, and what its clock makes of its life, its pauses, its totals and its threads.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::SystemTime;

use super::clock::{Clock, wall_offset};
use super::index::{Index, ThreadIndex};
use super::source::Recording;
use crate::cast::NewThread;
use crate::{Affinity, Closing, Ending, Identity, NameId, Process, Totals, Trace};

pub struct Member {
    pub index: Index,
    pub recording: Recording,
    pub task: u32,
    pub ending: Ending,
    /// The index's ids of the threads, in the trace's order.
    pub threads: Vec<u32>,
}

impl Member {
    pub fn describe(&self, trace: &Trace) -> (Process, Vec<NewThread>) {
        let Self { index, recording, .. } = self;
        let process = process(index, &recording.clock, self.task, self.ending, |local| recording.name(trace, local));
        let thread = |(number, id)| new_thread(&index.threads[id], number, &recording.clock, &process);
        let threads = (0..).zip(&self.threads).map(thread).collect();
        (process, threads)
    }

    /// A sampled thread would pass for a busy one among those of a timeline. Gauges need the main one to stand on.
    pub fn threads_without_events(&self, process: &Process, has_timeline: bool) -> Vec<NewThread> {
        let (clock, mut lives) = (&self.recording.clock, BTreeMap::new());
        for (&(tid, _), run) in self.index.samples.iter().filter(|_| !has_timeline) {
            let life = |(first, last)| ((tid != process.pid, tid), (clock.monotonic(first), clock.monotonic(last)));
            lives.extend(run.times.map(life));
        }
        if !lives.is_empty() || self.threads.is_empty() && !self.recording.gauges.is_empty() {
            lives.insert((false, process.pid), (process.start, process.end));
        }
        let thread = |((_, tid), life)| NewThread {
            tid,
            identity: Identity::default(),
            affinity: None,
            life: Some(life),
            closing: Closing::Unended,
            loose: Default::default(),
        };
        lives.into_iter().map(thread).collect()
    }
}

fn process(index: &Index, clock: &Clock, task: u32, ending: Ending, id: impl Fn(u32) -> NameId) -> Process {
    let header = &index.database.header;
    let first_ticks = if header.forked { header.started.ticks } else { header.origin.ticks };
    let start = clock.time(first_ticks);
    let mut end = clock.time(index.last_ticks).max(start);
    if ending == Ending::Running {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i128;
        end = end.max(clock.monotonic((now - wall_offset(header.started)).max(0) as u64));
    }
    if let (Ending::Killed, Some(died_ns)) = (ending, index.died_ns) {
        end = end.max(clock.monotonic(died_ns));
    }
    let totals = index.totals.clone().map(|recorded| {
        let stretcher = clock.stretcher([first_ticks, recorded.until.ticks]);
        let mut totals = Totals::recorded(recorded, |ticks| clock.time(ticks), &id);
        totals.stretch(stretcher);
        totals
    });
    let lost = index.threads.values().map(|thread| thread.lost).chain([index.lost_without_ring, index.lost_to_damage]);
    Process {
        task,
        identity: Identity::default(),
        host: header.host.clone(),
        pid: header.owner.pid,
        command: header.command.clone(),
        clock: header.clock.clone(),
        start,
        end,
        ending,
        threads: 0..0,
        pauses: pauses(index.switches.clone(), clock, end),
        events: index.events,
        lost_events: lost.fold(0, u64::saturating_add),
        first_gap: index.first_gap_ticks.map(|ticks| clock.time(ticks)),
        tail_may_be_missing: !matches!(ending, Ending::Clean | Ending::Aborted) && !index.has_rings,
        recording_failed: index.has_failed,
        damage: index.damage.clone(),
        notes: index.notes.clone(),
        facts: index.facts.clone(),
        totals,
        memory: None,
    }
}

fn pauses(mut switches: Vec<(u64, bool)>, clock: &Clock, end: u64) -> Vec<Range<u64>> {
    switches.sort_by_key(|(ticks, _)| *ticks);
    switches.dedup_by_key(|(_, pauses)| *pauses);
    // A forked child can be paused from birth.
    let from_birth = switches.first().filter(|(_, pauses)| !pauses).map(|_| 0);
    let times: Vec<u64> = from_birth.into_iter().chain(switches.iter().map(|&(ticks, _)| clock.time(ticks))).collect();
    times.chunks(2).map(|pause| pause[0]..pause.get(1).copied().unwrap_or(end)).collect()
}

fn new_thread(thread: &ThreadIndex, number: u32, clock: &Clock, process: &Process) -> NewThread {
    let first = thread.first_ticks.map_or(process.start, |ticks| clock.time(ticks));
    let start = if number == 0 { first.min(process.start) } else { first };
    let last = clock.time(thread.last_ticks).max(start);
    let stops_early = process.recording_failed || process.totals.is_some() || thread.lost > thread.lost_in_gaps;
    let (until, closing) = match process.ending {
        _ if thread.has_ended => (last, Closing::Unended),
        _ if stops_early => (last, Closing::Lost),
        Ending::Clean => (process.end.max(last), Closing::Unended),
        _ => (process.end.max(last), Closing::Interrupted),
    };
    let affinity = thread.affinity.as_ref().map(|own| Affinity {
        cores: own.cores.clone(),
        queued: (own.queued_ns as f64 / (until - start).max(1) as f64).min(1.0),
    });
    NewThread {
        tid: thread.tid,
        identity: Identity::default(),
        affinity,
        life: Some((start, until)),
        closing,
        loose: Default::default(),
    }
}
