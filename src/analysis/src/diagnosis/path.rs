//! The critical path: from the end of the run backwards, and at each wait over to the thread that was waited for.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use kymo_trace::sort::{Sorted, Sorter};
use kymo_trace::tape::Tape;
use kymo_trace::{Result, Trace};
use rayon::prelude::*;

use super::actor::part;
use super::results::{CriticalPath, PathRank, PathRegion};
use super::roles::Roles;
use super::script::{Outline, Script};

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

/// For each of the `wanted` threads, its stretches on the path in time order, each as its distance from the last and
/// its length.
fn stretches(
    trace: &Trace,
    outlines: &[Outline],
    handovers: &Sorted<3, 1>,
    last: usize,
    wanted: Range<usize>,
) -> Result<Vec<Tape>> {
    let mut found = Sorter::<3, 1>::new(trace);
    let mut add =
        |row: [u64; 3]| if row[0] < row[1] && wanted.contains(&(row[2] as usize)) { found.push(row) } else { Ok(()) };
    let (mut rows, mut thread, mut to) = (handovers.walk(), last as u64, outlines[last].end);
    while let Some([backwards, early, late]) = rows.take()? {
        if early == thread && !backwards < to {
            add([!backwards, to, thread])?;
            (thread, to) = (late, !backwards);
        }
    }
    add([outlines[thread as usize].start, to, thread])?;
    let mut tapes = Vec::from_iter(wanted.clone().map(|_| (0, Tape::new(trace))));
    found.for_each_row(|[from, to, thread]| {
        let (end, tape) = &mut tapes[thread as usize - wanted.start];
        tape.push([from - std::mem::replace(end, to), to - from]);
        tape.may_break().map(drop)
    })?;
    Ok(tapes.into_iter().map(|(_, tape)| tape).collect())
}

/// Adds a thread's time on the path to `by_region`, and gives its sum.
fn measure(script: &Script, stretches: &Tape, by_region: &mut [u64]) -> Result<u64> {
    let (mut calls, mut stretches) = (script.read(), stretches.play());
    let (mut from, mut to, mut is_over, mut now, mut sum) = (0, 0, false, script.outline.start, 0);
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

/// Every member of the crew must call it, with the scripts of its `own` threads and the handovers of its acts.
pub fn critical_path(
    trace: &Trace,
    roles: &Roles<'_>,
    outlines: &[Outline],
    (own, scripts): (Range<usize>, &[Script]),
    handovers: Vec<Handovers>,
) -> Result<Option<CriticalPath>> {
    let key = |&thread: &usize| {
        let is_rank = trace.threads[thread].task < trace.ranks;
        (is_rank, !outlines[thread].is_worker, outlines[thread].end, Reverse(thread))
    };
    let Some(last) = (0..outlines.len()).max_by_key(key) else { return Ok(None) };
    let handovers = Sorted::from_iter(handovers.into_iter().map(|handovers| handovers.0));
    let handovers = Sorted::from_iter(trace.deal(|_| handovers.clone(), || Sorted::new(trace))?);
    let stretches = stretches(trace, outlines, &handovers, last, own)?;
    let share = scripts.len().div_ceil(rayon::current_num_threads()).max(1);
    let of_share = |(scripts, stretches): (&[Script], &[Tape])| {
        let mut by_region = vec![0; roles.regions()];
        let sums = scripts.iter().zip(stretches).map(|(script, own)| measure(script, own, &mut by_region));
        sums.collect::<Result<Vec<_>>>().map(|sums| (sums, by_region))
    };
    let shares: Vec<_> =
        scripts.par_chunks(share).zip(stretches.par_chunks(share)).map(of_share).collect::<Result<_>>()?;
    let shares = trace.crew.exchange(shares)?.concat();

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
