//! Shares the replay out between cores and between the members of a crew, by time.
//!
//! An act first goes through a short stretch before its own, to learn what its threads have lately done. What it
//! knows of them is doubted until it no longer depends on anything earlier, as after a collective. If a doubt reaches
//! a result, the whole replay is done again as one act. So the result is the same however many acts there are.

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use kymo_trace::excerpt::Selection;
use kymo_trace::sort::Sorted;
use kymo_trace::{Result, Trace};
use rayon::prelude::*;

use super::books::{Books, MOST_SUMS};
use super::path::Handovers;
use super::replay::replay;
use super::roles::Roles;
use super::script::Scripts;
use super::stage::{MOST_PAIRS, Stage};
use crate::grow;

/// Each takes the memory of a whole replay.
const MOST_ACTS_OF_A_MEMBER: usize = 4;
/// A rehearsal is this part of an act, but has at least so many cues for each thread.
const ACT_OVER_REHEARSAL: u64 = 32;
const REHEARSED_CUES: u64 = 16;

pub struct Act {
    /// Of the cues that count.
    pub times: Range<u64>,
    rehearsed_from: u64,
}

/// What a member has found in its share of the trace.
pub struct Play<'a> {
    pub trace: &'a Trace,
    pub roles: &'a Roles<'a>,
    pub chosen: Option<&'a Selection>,
    pub scripts: &'a Scripts<'a>,
    /// Collectives and teams are followed from the start of the run, so an act needs all earlier cues of theirs.
    pub of_threads: Sorted<4, 2>,
    pub of_messages: Sorted<4, 2>,
}

/// Acts of about equally many cues. `runs` has the times and the number of each batch of cues.
fn plan(runs: &[(Range<u64>, u64)], threads: u64, most: u64) -> Vec<Act> {
    let cues: u64 = runs.iter().map(|(_, cues)| cues).sum();
    let count = (cues / (2 * REHEARSED_CUES * threads.max(1))).clamp(1, most);
    let rehearsal = (cues / count / ACT_OVER_REHEARSAL).max(REHEARSED_CUES * threads);
    let cues_before = |time: u64| {
        let part = |times: &Range<u64>| {
            (time.clamp(times.start, times.end) - times.start) as f64 / (times.end - times.start) as f64
        };
        runs.iter().map(|(times, cues)| (*cues as f64 * part(times)) as u64).sum::<u64>()
    };
    let time_after = |cues: u64| {
        (0..63).rev().fold(0, |time, bit| if cues_before(time | 1 << bit) < cues { time | 1 << bit } else { time })
    };
    let act = |number: u64| {
        let before = cues / count * number;
        let end = if number + 1 == count { u64::MAX } else { time_after(before + cues / count) };
        Act { times: time_after(before)..end, rehearsed_from: time_after(before.saturating_sub(rehearsal)) }
    };
    (0..count).map(act).collect()
}

impl<'a> Play<'a> {
    /// Every member of the crew must call it. Each gets the whole books, and the handovers of its own acts.
    pub fn perform(&self) -> Result<(Books<'a>, Vec<Handovers>)> {
        let own = Vec::from_iter(self.of_threads.extents().chain(self.of_messages.extents()));
        let (runs, cores): (Vec<_>, Vec<_>) =
            self.trace.crew.exchange((own, rayon::current_num_threads()))?.into_iter().unzip();
        let most = cores.len() * cores.into_iter().fold(MOST_ACTS_OF_A_MEMBER, usize::min);
        let acts = plan(&runs.concat(), self.trace.threads.len() as u64, most as u64);
        if let Some(outcome) = self.attempt(&acts)? {
            return Ok(outcome);
        }
        Ok(self.attempt(&[Act { times: 0..u64::MAX, rehearsed_from: 0 }])?.expect("one act is never in doubt"))
    }

    /// `None` if the result may differ from that of one act.
    fn attempt(&self, acts: &[Act]) -> Result<Option<(Books<'a>, Vec<Handovers>)>> {
        let Self { trace, roles, chosen, .. } = *self;
        let acts_of = |member| acts.chunks(acts.len().div_ceil(trace.crew.size())).nth(member).unwrap_or_default();
        let nothing = || (Scripts::new(trace, []), (Sorted::new(trace), Sorted::new(trace)));
        let part_for = |member| match acts_of(member) {
            [] => nothing(),
            own @ [first, ..] => {
                let times = first.rehearsed_from..own[own.len() - 1].times.end;
                (self.scripts.around(&times), (self.of_threads.around(0..times.end), self.of_messages.around(times)))
            }
        };
        let (scripts, (of_threads, of_messages)): (Vec<_>, (Vec<_>, Vec<_>)) =
            trace.deal(part_for, nothing)?.into_iter().unzip();
        let [of_threads, of_messages] = [of_threads, of_messages].map(Sorted::<4, 2>::from_iter);
        let scripts = Scripts::new(trace, scripts.into_iter().flat_map(|scripts| scripts.list));

        let (own, is_in_vain) = (acts_of(trace.crew.rank()), AtomicBool::new(false));
        let cues_of = |act: &Act| {
            Sorted::from_iter([
                of_threads.around(0..act.times.end),
                of_messages.around(act.rehearsed_from..act.times.end),
            ])
        };
        trace.progress.begin("finding waits", own.iter().map(|act| cues_of(act).rows()).sum());
        let perform = |act: &Act| {
            let scripts = scripts.around(&(act.rehearsed_from..act.times.end));
            let mut stage = Stage::new(trace, roles, &scripts.list, chosen, act.rehearsed_from)?;
            replay(trace, &cues_of(act), act, &mut stage, &is_in_vain).map(|()| stage.finish())
        };
        let (takings, handovers): (Vec<_>, _) =
            own.par_iter().map(perform).collect::<Result<Vec<_>>>()?.into_iter().unzip();

        let (mut books, mut pairs) = (Books::new(roles, chosen), 0);
        for takings in trace.crew.exchange(takings)?.into_iter().flatten() {
            if takings.is_doubtful {
                return Ok(None);
            }
            pairs += takings.pairs;
            takings.sums.into_iter().for_each(|(key, time)| grow(books.sums.entry(key).or_default(), time));
            for (key, time) in takings.refunds {
                books.sums.entry(key).and_modify(|sum| *sum = sum.saturating_sub(time));
            }
        }
        // What happens at these limits depends on all that came before.
        let is_exact = acts.len() == 1 || pairs < MOST_PAIRS && books.sums.len() < MOST_SUMS;
        books.sums.retain(|_, sum| *sum > 0);
        Ok(is_exact.then_some((books, handovers)))
    }
}
