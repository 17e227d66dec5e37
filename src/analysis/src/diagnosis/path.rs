//! The critical path: from the end of the run backwards, and at each wait over to the thread that was waited for.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kymo_trace::sort::{Sorted, Sorter};
use kymo_trace::tape::Tape;
use kymo_trace::{Result, Trace};
use rayon::prelude::*;

use super::actor::part;
use super::results::{CriticalPath, PathRank, PathRegion};
use super::roles::Roles;
use super::script::Script;

/// Rows of the time backwards, the thread that waited, and the one that came.
pub struct Handovers(Sorter<3, 1>);

impl Handovers {
    pub fn new(trace: &Trace) -> Self {
        Self(Sorter::new(trace))
    }

    #[inline(always)]
    pub fn add(&mut self, [early, late]: [usize; 2], time: u64) -> Result<()> {
        self.0.push([!time, early as u64, late as u64])
    }
}

/// For each thread, its stretches on the path in time order, each as its distance from the last and its length.
fn stretches(trace: &Trace, scripts: &[Script], handovers: Handovers, last: usize) -> Result<Vec<Tape>> {
    let (handovers, mut found) = (Sorted::from_iter([handovers.0]), Sorter::<3, 1>::new(trace));
    let (mut rows, mut thread, mut to) = (handovers.walk(), last as u64, scripts[last].end);
    while let Some([backwards, early, late]) = rows.take()? {
        if early == thread && !backwards < to {
            found.push([!backwards, to, thread])?;
            (thread, to) = (late, !backwards);
        }
    }
    found.push([scripts[thread as usize].start.min(to), to, thread])?;
    let (found, mut tapes) =
        (Sorted::from_iter([found]), Vec::from_iter(scripts.iter().map(|_| (0, Tape::new(trace)))));
    let mut rows = found.walk();
    while let Some([from, to, thread]) = rows.take()? {
        let (end, tape) = &mut tapes[thread as usize];
        if from < to {
            tape.push([from - std::mem::replace(end, to), to - from])?;
        }
    }
    Ok(tapes.into_iter().map(|(_, tape)| tape).collect())
}

/// Adds a thread's time on the path to `by_region`, and gives its sum.
fn measure(script: &Script, stretches: &Tape, by_region: &mut [u64]) -> Result<u64> {
    let (mut calls, mut stretches) = (script.read(), stretches.play());
    let (mut from, mut to, mut is_over, mut now, mut sum) = (0, 0, false, script.start, 0);
    // Its spans must come in time order.
    let mut on_path = |start: u64, end: u64| -> Result<Option<u64>> {
        let mut covered = to.min(end).saturating_sub(from.max(start));
        while to < end && !is_over {
            match stretches.take()? {
                Some([gap, length]) => (from, to) = (to + gap, to + gap + length),
                None => (from, is_over) = (to, true),
            }
            covered += to.min(end).saturating_sub(from.max(start));
        }
        sum += covered;
        Ok(Some(covered).filter(|&covered| covered > 0 || !is_over))
    };
    while let Some(call) = calls.take()? {
        let Some(covered) = on_path(now, call.entry)? else { break };
        for &(region, time) in calls.work.iter().take_while(|_| covered > 0) {
            by_region[region as usize] += part(time, covered, call.entry - now);
        }
        by_region[call.name as usize] += on_path(call.entry, call.exit)?.unwrap_or(0);
        now = call.exit;
    }
    Ok(sum)
}

pub fn critical_path(
    trace: &Trace,
    roles: &Roles<'_>,
    scripts: &[Script],
    handovers: Handovers,
) -> Result<Option<CriticalPath>> {
    let key = |&thread: &usize| {
        let is_rank = trace.threads[thread].task < trace.ranks;
        (is_rank, !scripts[thread].is_worker, scripts[thread].end, Reverse(thread))
    };
    let Some(last) = (0..scripts.len()).max_by_key(key) else { return Ok(None) };
    let stretches = stretches(trace, scripts, handovers, last)?;
    let share = scripts.len().div_ceil(rayon::current_num_threads());
    let of_share = |(scripts, stretches): (&[Script], &[Tape])| {
        let mut by_region = vec![0; roles.regions()];
        let sums = scripts.iter().zip(stretches).map(|(script, own)| measure(script, own, &mut by_region));
        sums.collect::<Result<Vec<_>>>().map(|sums| (sums, by_region))
    };
    let shares: Vec<_> =
        scripts.par_chunks(share).zip(stretches.par_chunks(share)).map(of_share).collect::<Result<_>>()?;

    let mut by_rank = BTreeMap::<u32, u64>::new();
    for (thread, time) in trace.threads.iter().zip(shares.iter().flat_map(|(sums, _)| sums)) {
        *by_rank.entry(thread.task).or_default() += time;
    }
    let length_ns = by_rank.values().sum::<u64>();
    let share = |time: u64| time as f64 / length_ns as f64;
    let by_region = (0..roles.regions()).map(|at| (at as u32, shares.iter().map(|(_, times)| times[at]).sum()));
    let regions = by_falling_time(by_region).map(|(region, time_ns)| PathRegion {
        name: roles.text(region).into(),
        time_ns,
        share: share(time_ns),
    });
    let ranks =
        by_falling_time(by_rank.into_iter()).map(|(rank, time_ns)| PathRank { rank, time_ns, share: share(time_ns) });
    Ok((length_ns > 0).then(|| CriticalPath { length_ns, regions: regions.collect(), ranks: ranks.collect() }))
}

fn by_falling_time(times: impl Iterator<Item = (u32, u64)>) -> impl Iterator<Item = (u32, u64)> {
    let mut times = Vec::from_iter(times.filter(|&(_, time)| time > 0));
    times.sort_by_key(|&(_, time)| Reverse(time));
    times.into_iter()
}
