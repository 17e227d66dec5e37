//! Where threads ran, and which of them had too few cores.

use std::collections::{BTreeMap, BTreeSet};

use kymo_format::members::Members;
use kymo_trace::{Thread, Trace};

use super::results::{Finding, Kind, Place};
use crate::words::{count, duration, numbered, span, spans};

/// A thread that is no rank's first wants a core of its own if it has queued for this part of its life.
const BUSY: f64 = 0.05;

fn cores_text(cores: &Members) -> String {
    Vec::from_iter(spans(cores.iter().map(|core| core as u32)).iter().map(span)).join(",")
}

/// More threads than cores, all of which must run on those.
struct Crowd<'a> {
    host: &'a str,
    cores: &'a Members,
    threads: Vec<&'a Thread>,
}

fn crowds(trace: &Trace) -> Vec<Crowd<'_>> {
    let mut nodes = BTreeMap::<&str, BTreeMap<&Members, Vec<&Thread>>>::new();
    for (thread, affinity) in trace.threads.iter().zip(&trace.thread_affinities) {
        let process = &trace.processes[thread.process];
        // Any two that live for over half of the run have run at the same time.
        let lives_long = thread.end - thread.start > trace.duration / 2;
        let is_first_of_rank = thread.number == 0 && thread.task < trace.ranks;
        if let Some(affinity) = affinity.as_ref().filter(|own| lives_long && (is_first_of_rank || own.queued >= BUSY)) {
            nodes.entry(&process.host).or_default().entry(&affinity.cores).or_default().push(thread);
        }
    }
    let mut crowds = Vec::new();
    for (host, sets) in nodes {
        let mut sets = Vec::from_iter(sets);
        sets.sort_by_key(|(cores, _)| cores.len());
        // Threads that crowd a few cores are not counted again for a wider set.
        for at in 0..sets.len() {
            let cores = sets[at].0;
            let is_within = |inner: &Members| inner.iter().all(|core| cores.position(core).is_some());
            let within = Vec::from_iter((0..=at).filter(|&inner| is_within(sets[inner].0)));
            if within.iter().map(|&inner| sets[inner].1.len() as u64).sum::<u64>() > cores.len() {
                let threads = within.into_iter().flat_map(|inner| std::mem::take(&mut sets[inner].1)).collect();
                crowds.push(Crowd { host, cores, threads });
            }
        }
    }
    crowds
}

/// `waited` is by thread. A finding needs `least_ns` to be lost, unless threads are bound to one and the same core.
pub fn examine(trace: &Trace, waited: &[u64], least_ns: u64) -> (Vec<Place>, Option<Finding>) {
    let crowds = crowds(trace);
    let crowded = BTreeSet::from_iter(crowds.iter().flat_map(|crowd| &crowd.threads).map(|thread| thread.index));
    let place = |thread: &Thread| Place {
        rank: thread.task,
        thread: thread.number,
        node: trace.processes[thread.process].host.clone(),
        cores: trace.thread_affinities[thread.index].as_ref().map(|own| cores_text(&own.cores)).unwrap_or_default(),
        shared: crowded.contains(&thread.index),
    };
    let lost = |crowd: &Crowd<'_>| -> u64 {
        let of_thread = |thread: &&Thread| {
            let queued = trace.thread_affinities[thread.index].as_ref().map_or(0.0, |own| own.queued);
            // A thread that spins in a wait queues too, and loses nothing by it.
            let idle = waited.get(thread.index).copied().filter(|_| crowd.cores.len() > 1).unwrap_or(0);
            ((queued * (thread.end - thread.start) as f64) as u64).saturating_sub(idle)
        };
        crowd.threads.iter().map(of_thread).fold(0, u64::saturating_add)
    };
    let lost_ns = crowds.iter().map(lost).fold(0, u64::saturating_add);
    let matters = lost_ns >= least_ns || crowds.iter().any(|crowd| crowd.cores.len() == 1);
    let finding = crowds.iter().rev().max_by_key(|crowd| lost(crowd)).filter(|_| matters).map(|worst| {
        let tasks = BTreeSet::from_iter(worst.threads.iter().map(|thread| thread.task));
        let owners = numbered(if trace.ranks > 0 { "rank" } else { "process" }, &spans(tasks.iter().copied()));
        let cores = numbered("core", &spans(worst.cores.iter().map(|core| core as u32)));
        let others = (crowds.len() > 1)
            .then(|| format!(", as do {}", count((crowded.len() - worst.threads.len()) as u64, "other")));
        let (threads, host, others) = (worst.threads.len(), worst.host, others.unwrap_or_default());
        let text = format!(
            "{threads} threads of {owners} share {cores} on {host}{others}, and queue {} for their turn.",
            duration(lost_ns)
        );
        Finding {
            kind: Kind::SharedCore,
            rank: tasks.first().copied().unwrap_or(0),
            region: String::new(),
            lost_ns,
            text,
        }
    });
    (trace.threads.iter().map(place).collect(), finding)
}
