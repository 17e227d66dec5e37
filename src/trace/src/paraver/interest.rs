//! The region of interest: from where a program switches tracing on to where it switches it off for the last time.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use rayon::prelude::*;

use super::numbers::{MPI_FINALIZE, MPI_INIT, event};
use super::{Header, Records, State};
use crate::{Error, Result};

/// When a thread enters a region and when it leaves it, as far as its events say.
pub type Marks = [Option<u64>; 2];

/// From the first thread's entry to the last one's exit.
pub fn window(marks: &[Marks]) -> Option<Range<u64>> {
    let (on, off) = (marks.iter().filter_map(|own| own[0]).min()?, marks.iter().filter_map(|own| own[1]).max()?);
    (on <= off).then_some(on..off)
}

/// Each thread's marks: those of its switches, and those of the time between `MPI_Init` and `MPI_Finalize`.
pub fn marks(records: &Records) -> Result<(Vec<Marks>, Vec<Marks>)> {
    let of_thread = |thread: usize| {
        let (mut switches, mut mpi, mut is_starting) = ([None; 2], [None; 2], false);
        let mut lines = records.lines(thread);
        while let Some(line) = lines.take()? {
            for &pair in line.pairs {
                match pair {
                    (event::TRACING, 0) => switches[1] = Some(line.time),
                    (event::TRACING, 1) => switches = [switches[0].or(Some(line.time)), Some(records.end_of(thread))],
                    (event::TRACING, value) => {
                        let (object, time) = (records.objects[thread], line.time);
                        let cause = format!("{object} switches tracing to {value} at {time} ns; only 0 and 1 can be");
                        return Err(Error::new(&records.path, cause));
                    }
                    (event::OTHER_MPI, 0) if std::mem::take(&mut is_starting) => mpi[0] = Some(line.time),
                    (event::OTHER_MPI, MPI_INIT) => is_starting = true,
                    (event::OTHER_MPI, MPI_FINALIZE) => mpi[1] = Some(line.time),
                    _ => {}
                }
            }
        }
        // A job that was killed, as at its time limit, has no `MPI_Finalize`.
        mpi[1] = mpi[1].or(mpi[0].map(|_| records.end_of(thread)));
        Ok((switches, mpi))
    };
    (0..records.objects.len()).into_par_iter().map(of_thread).collect()
}

/// Cuts as Paraver's cutter does for PyPOP: a state that is not wholly inside is dropped. It adds no comment.
pub fn cut(records: &Records, window: Range<u64>) -> Result<Records> {
    let (start, length) = (window.start, window.end - window.start);
    let is_inside = |time: u64| (start..=window.end + 1).contains(&time);
    let shifted = |time: u64| (time - start).min(length);
    let mut builder = records.builder(Header { duration: length, ..records.header.clone() });
    for thread in 0..records.objects.len() {
        let (mut states, mut lines, mut first_state) = (records.states(thread), records.lines(thread), None);
        while let Some(State { time, cpu, state }) = states.take()? {
            if is_inside(time.start) && is_inside(time.end) {
                first_state.get_or_insert(time.start);
                builder.state(thread, State { time: shifted(time.start)..shifted(time.end), cpu, state })?;
            }
        }
        let (mut read_counters, mut open, mut pairs, mut cpu) = (HashSet::new(), BTreeSet::new(), Vec::new(), 0);
        while let Some(line) = lines.take()? {
            if !is_inside(line.time) || first_state.is_none_or(|first| line.time < first) {
                continue;
            }
            pairs.clear();
            for &(kind, value) in line.pairs {
                let is_counter = event::COUNTERS.iter().any(|counters| counters.contains(&kind));
                // A first reading counts from before the cut.
                pairs.push((kind, if is_counter && read_counters.insert(kind) { 0 } else { value }));
                // Only a type whose 0 has a label can be open.
                _ = if value == 0 || records.labels.of_value(kind, 0).is_none() {
                    open.remove(&kind)
                } else {
                    open.insert(kind)
                };
            }
            cpu = line.cpu;
            builder.line(thread, shifted(line.time), cpu, &pairs)?;
        }
        builder.line(thread, length, cpu, &open.into_iter().map(|kind| (kind, 0)).collect::<Vec<_>>())?;
    }
    for message in records.messages() {
        let (message, cpus) = message?;
        if message.times().into_iter().all(is_inside) {
            builder.message((message.with_times(message.times().map(shifted)), cpus))?;
        }
    }
    builder.finish()
}
