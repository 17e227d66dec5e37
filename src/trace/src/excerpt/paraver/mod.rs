//! Cuts Paraver's records.

mod header;
mod lines;

use std::cmp::Ordering;
use std::collections::HashSet;

use self::lines::{LineClipper, Types};
use super::partners::{Collectives, Keeper, Verdicts};
use super::selection::{Selection, Window};
use crate::messages::Message;
use crate::paraver::numbers::event;
use crate::paraver::{Records, State, interest};
use crate::sort::Sorted;
use crate::{Result, Trace};

impl Trace {
    /// The cut to a marked region of interest is the one that PyPOP gets from Paraver's cutter. Others clip.
    pub fn cut_records(&self, selection: &Selection) -> Result<Records> {
        let (records, Window { from, to }) = (self.records()?, selection.window);
        let mut cut =
            if selection.is_marked { interest::cut(&records, from..to)? } else { clip(self, &records, selection)? };
        if selection.is_marked && selection.ranks.is_some() {
            cut = clip(self, &cut, &Selection { window: Window { from: 0, to: to - from }, ..selection.clone() })?;
        }
        cut.header.comments.extend(header::comments(&records.path, selection));
        Ok(cut)
    }
}

fn clip(trace: &Trace, records: &Records, selection: &Selection) -> Result<Records> {
    let window = selection.window;
    let tasks = (0..).zip(records.tasks()).filter(|&(task, _)| selection.task(task).is_some());
    let threads: Vec<(u32, usize)> = tasks.flat_map(|(task, team)| team.map(move |thread| (task, thread))).collect();
    let mut places = vec![None; records.objects.len()];
    threads.iter().enumerate().for_each(|(place, &(_, thread))| places[thread] = Some(place));

    records.progress.begin("cutting", 2 * threads.len() as u64);
    let (kept, with_ends) = survey(trace, records, window, &threads)?;
    let mut types = Types::new(&records.labels, with_ends);
    let mut builder = records.builder(header::cut(&records.header, selection));
    builder.records.labels.levels = header::levels(records, &builder.records, selection, &places);
    for (place, &(_, thread)) in threads.iter().enumerate() {
        let mut states = records.states(thread);
        while let Some(State { time, cpu, state }) = states.take()?.filter(|state| state.time.start <= window.to) {
            if window.place(time.start, time.end).is_eq() {
                builder.state(place, State { time: window.shift(time.start)..window.shift(time.end), cpu, state })?;
            }
        }
        let write = &mut |time, cpu, pairs: &[(u32, i64)]| builder.line(place, window.shift(time), cpu, pairs);
        LineClipper::new(records, thread, window, &mut types, Verdicts::new(&kept[thread])).run(write)?;
        records.progress.advance(1);
    }
    for message in records.messages() {
        let (message, cpus) = message?;
        if let (Some(sender), Some(receiver)) = (places[message.sender], places[message.receiver])
            && message.times().into_iter().all(|time| window.holds(time, time))
        {
            let shifted = message.with_times(message.times().map(|time| window.shift(time)));
            builder.message((Message { sender, receiver, ..shifted }, cpus))?;
        }
    }
    builder.finish()
}

/// Which of each thread's communicator events stay, and which event types ever have the value 0.
fn survey(
    trace: &Trace,
    records: &Records,
    window: Window,
    threads: &[(u32, usize)],
) -> Result<(Vec<Sorted<2, 2>>, HashSet<u32, foldhash::fast::FixedState>)> {
    let (mut collectives, mut with_ends) = (Collectives::new(trace), HashSet::default());
    for &(task, thread) in threads {
        let application = u64::from(records.objects[thread].application) << 32;
        let (mut lines, mut serials, mut open) = (records.lines(thread), 1.., Vec::new());
        let mut close = |open: &mut Vec<[u64; 5]>, end: u64| {
            open.drain(..).try_for_each(|row| {
                let is_late = lines::opens_too_late(records, window, row[2]);
                collectives.add(if is_late { Ordering::Greater } else { window.place(row[2], end) }, row)
            })
        };
        while let Some(line) = lines.take()? {
            if line.pairs.iter().any(|(kind, _)| (event::POINT_TO_POINT..=event::MPI_IO).contains(kind)) {
                close(&mut open, line.time)?;
            }
            for &(kind, value) in line.pairs {
                if kind == event::COMMUNICATOR {
                    let (communicator, serial) = (application | u64::from(value as u32), serials.next().unwrap_or(0));
                    open.push([communicator, task.into(), line.time, thread as u64, serial]);
                } else if value == 0 {
                    with_ends.insert(kind);
                }
            }
        }
        close(&mut open, records.end_of(thread))?;
        records.progress.advance(1);
    }
    let mut keeper = Keeper::new(trace);
    Collectives::judge(vec![collectives], &mut keeper)?;
    Ok((Keeper::finish(vec![keeper], records.objects.len())?, with_ends))
}
