//! Puts the largest waits into sentences.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kymo_trace::{Format, NameId, Trace};

use super::actor::{Cause, Symptom};
use super::results::{Finding, Kind, NO_REGION};
use super::roles::Roles;
use crate::grow;
use crate::profile::Profile;
use crate::words::{count, numbered, percent, spans};

/// A finding has at least this part of the threads' time, without that in starting and ending MPI,
const OF_WORKING_TIME: f64 = 0.05;
/// and this part of all of it.
const OF_ALL_TIME: f64 = 0.02;
/// In a recording, a few time slices are the scheduler's doing.
const NOISE_NS: u64 = 10_000_000;
/// A sentence names the ranks that cause at least this part of what the worst one does, if they are few.
const NAMED: f64 = 0.5;
const MOST_NAMED: usize = 3;

pub fn least_ns(trace: &Trace, thread_time: u64, edge_time: u64) -> u64 {
    let parts = [thread_time.saturating_sub(edge_time) as f64 * OF_WORKING_TIME, thread_time as f64 * OF_ALL_TIME];
    (parts[0].max(parts[1]) as u64).max(if trace.format == Format::Kymo { NOISE_NS } else { 1 })
}

/// The waits that one region causes, in MPI or in one of the ways of OpenMP.
#[derive(Default)]
struct Case {
    lost: u64,
    tasks: BTreeMap<u32, u64>,
    symptoms: BTreeMap<Symptom, u64>,
}

fn largest<K: Copy + Ord>(sums: &BTreeMap<K, u64>) -> (K, u64) {
    let (&key, &sum) = sums.iter().max_by_key(|&(&key, &sum)| (sum, Reverse(key))).expect("a case has a wait");
    (key, sum)
}

pub struct Writer<'a> {
    pub trace: &'a Trace,
    pub roles: &'a Roles<'a>,
    pub profile: &'a Profile<'a>,
    /// What a share of the run is a part of.
    pub thread_time: u64,
}

impl Writer<'_> {
    pub fn findings(&self, sums: impl Iterator<Item = ((Symptom, Cause), u64)>, least_ns: u64) -> Vec<Finding> {
        let mut cases = BTreeMap::<(NameId, Kind), Case>::new();
        for ((symptom @ (kind, _), cause), lost) in sums {
            let family = if matches!(kind, Kind::OpenmpBarrier | Kind::OpenmpSerial) { kind } else { Kind::Collective };
            let case = cases.entry((cause.region, family)).or_default();
            grow(&mut case.lost, lost);
            grow(case.tasks.entry(cause.task).or_default(), lost);
            grow(case.symptoms.entry(symptom).or_default(), lost);
        }
        let cases = cases.into_iter().filter(|(_, case)| case.lost >= least_ns);
        cases.map(|((region, _), case)| self.finding(self.roles.text(region), &case)).collect()
    }

    fn finding(&self, region: &str, case: &Case) -> Finding {
        let (((kind, _), _), (rank, worst)) = (largest(&case.symptoms), largest(&case.tasks));
        let named = Vec::from_iter(
            case.tasks.iter().filter(|(_, lost)| **lost as f64 >= NAMED * worst as f64).map(|(&task, _)| task),
        );
        let noun = if self.trace.ranks > 0 { "rank" } else { "process" };
        let who = match named.len() {
            0..=MOST_NAMED => numbered(noun, &spans(named.iter().copied())),
            many => format!("{}, above all {noun} {rank}", count(many as u64, noun)),
        };
        let share = percent(case.lost as f64 / self.thread_time.max(1) as f64);
        let place = if region == NO_REGION { "outside any region".into() } else { format!("in {region}") };
        let of_whom = if self.trace.processes.len() > 1 { format!(" of {who}") } else { String::new() };
        let text = match kind {
            Kind::OpenmpBarrier => format!(
                "Threads wait {share} of the run at OpenMP barriers, since the work{of_whom} {place} is uneven."
            ),
            Kind::OpenmpSerial => {
                format!("Threads idle {share} of the run while the first thread{of_whom} works alone {place}.")
            }
            _ => format!(
                "Ranks wait {share} of the run in {} for {who}, {}.",
                self.calls(case),
                self.reason(region, &place, &named)
            ),
        };
        Finding { kind, rank, region: region.into(), lost_ns: case.lost, text }
    }

    /// The one or two with the most waiting.
    fn calls(&self, case: &Case) -> String {
        let mut calls = BTreeMap::new();
        case.symptoms.iter().for_each(|(&(_, call), &lost)| grow(calls.entry(call).or_default(), lost));
        let mut calls = Vec::from_iter(calls);
        calls.sort_by_key(|&(_, lost)| Reverse(lost));
        calls.retain(|&(_, lost)| lost >= case.lost / 5 || lost == largest(&case.symptoms).1);
        Vec::from_iter(calls.iter().take(2).map(|&(call, _)| self.roles.text(call))).join(" and ")
    }

    fn reason(&self, region: &str, place: &str, named: &[u32]) -> String {
        let spread = self.profile.regions.iter().find(|own| own.name == region).and_then(|own| own.over_ranks);
        let spread = spread.map(|spread| spread.exclusive).filter(|spread| named == [spread.max_rank]);
        let ranks = crate::profile::spread::ranks(self.trace).count() as u64;
        match spread.map(|spread| (spread, spread.max_ns as f64 / spread.mean_ns.max(1) as f64)) {
            Some((spread, _)) if spread.max_ns / ranks == spread.mean_ns => format!("which alone works {place}"),
            Some((_, ratio)) if ratio >= 1.05 => format!("which spends {ratio:.1} times the mean {place}"),
            _ => {
                let place = if region == NO_REGION { "between MPI calls" } else { place };
                format!("which {} longer {place}", if named.len() == 1 { "takes" } else { "take" })
            }
        }
    }
}
