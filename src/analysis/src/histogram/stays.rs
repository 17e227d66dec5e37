//! A thread's time, cut into stays in a state or under an event's value.

use std::ops::RangeInclusive;

use kymo_trace::Result;
use kymo_trace::paraver::Records;
use kymo_trace::paraver::meaning::Meaning;
use kymo_trace::paraver::numbers::event;

use super::Gapless;

pub struct Stay {
    /// The event's type and value, or 0 and the state.
    pub key: (u32, i64),
    pub length: u64,
    /// Its length less the stays inside it.
    pub own_time: u64,
    /// More than 1 for folded polls.
    pub calls: u64,
}

pub fn in_states(records: &Records, thread: usize, mut visit: impl FnMut(Stay) -> Result<()>) -> Result<()> {
    let mut states = Gapless::new(records, thread);
    while let Some((time, state)) = states.take()? {
        let length = time.end - time.start;
        visit(Stay { key: (0, state.into()), length, own_time: length, calls: 1 })?;
    }
    Ok(())
}

struct Open {
    key: (u32, i64),
    start: u64,
    inner_time: u64,
    calls: u64,
}

/// Ends the innermost stay, if there is one.
fn close(open: &mut Vec<Open>, time: u64) -> Option<Stay> {
    let Open { key, start, inner_time, calls } = open.pop()?;
    let length = time - start;
    open.last_mut().into_iter().for_each(|outer| outer.inner_time += length);
    Some(Stay { key, length, own_time: length - inner_time, calls })
}

/// The types must have one meaning. What is still open ends with the thread.
pub fn in_events(
    records: &Records,
    thread: usize,
    kinds: &RangeInclusive<u32>,
    mut visit: impl FnMut(Stay) -> Result<()>,
) -> Result<()> {
    let meaning = Meaning::of(*kinds.start(), &records.labels);
    let (nests, zero_ends) = (matches!(meaning, Meaning::Nested(_)), meaning.names_values());
    let (mut lines, mut open) = (records.lines(thread), Vec::<Open>::new());
    while let Some(line) = lines.take()? {
        for &(kind, value) in line.pairs {
            if kinds.contains(&kind) {
                let is_end = value == 0 && zero_ends;
                if open.last().is_some_and(|last| if is_end { last.key.0 == kind } else { !nests }) {
                    close(&mut open, line.time).map(&mut visit).transpose()?;
                }
                open.extend((!is_end).then_some(Open {
                    key: (kind, value),
                    start: line.time,
                    inner_time: 0,
                    calls: 1,
                }));
                if meaning == Meaning::Instant {
                    close(&mut open, line.time).map(&mut visit).transpose()?;
                }
            } else if kind == event::REPEATED && meaning.category() == "mpi" {
                open.iter_mut().for_each(|call| call.calls = value.max(1) as u64);
            }
        }
    }
    std::iter::from_fn(|| close(&mut open, records.end_of(thread))).try_for_each(visit)
}
