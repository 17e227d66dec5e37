//! Derives Paraver's states and events from a thread's regions.

use std::ops::Range;

use super::labels::{Coding, REPAIRS, Usage, type_of_key, type_of_phase, value_of};
use super::numbers::{event, state};
use crate::arguments::Arguments;
use crate::{Collective, Consumer, Event, Id, Result, Thread, What};

/// Takes the records of a thread, given by its index. They come nearly, but not quite, in time order.
pub trait Sink {
    fn state(&mut self, thread: usize, time: Range<u64>, state: u32) -> Result<()>;
    fn event(&mut self, thread: usize, time: u64, kind: u32, value: i64) -> Result<()>;
}

pub struct Deriver<'a, S> {
    coding: &'a Coding<'a>,
    pub sink: S,
    pub usage: Usage,
}

pub struct Timeline<'a> {
    thread: Thread,
    state: u32,
    since: u64,
    /// The entry and the state of each open MPI call.
    calls: Vec<(u64, u32)>,
    /// The pauses that are not over.
    pauses: &'a [Range<u64>],
    is_paused: bool,
    /// When the next pause starts or the present one ends.
    next_switch: u64,
}

impl<'a, S: Sink> Deriver<'a, S> {
    pub fn new(coding: &'a Coding<'a>, sink: S) -> Self {
        Self { coding, sink, usage: Usage::default() }
    }

    fn set_state(&mut self, timeline: &mut Timeline<'_>, time: u64, state: u32) -> Result<()> {
        if time > timeline.since {
            self.sink.state(timeline.thread.index, timeline.since..time, timeline.state)?;
        }
        (timeline.state, timeline.since) = (state, time.max(timeline.since));
        Ok(())
    }

    /// Goes to the state that the open calls and the pause imply.
    fn settle(&mut self, timeline: &mut Timeline<'_>, time: u64) -> Result<()> {
        let outside = if timeline.is_paused { state::TRACING_DISABLED } else { state::RUNNING };
        match timeline.calls.last().map_or(outside, |&(_, state)| state) {
            state if state == timeline.state => Ok(()),
            state => self.set_state(timeline, time, state),
        }
    }

    /// A pause holds for every thread of its process.
    #[cold]
    fn switch_until(&mut self, timeline: &mut Timeline<'_>, until: u64) -> Result<()> {
        let Thread { index, start, end, .. } = timeline.thread;
        while let Some(pause) = timeline.pauses.first() {
            let time = if timeline.is_paused { pause.end } else { pause.start }.max(start);
            if time > until || time >= end {
                timeline.next_switch = if time >= end { u64::MAX } else { time };
                return Ok(());
            }
            timeline.pauses = &timeline.pauses[usize::from(timeline.is_paused)..];
            timeline.is_paused = !timeline.is_paused;
            self.sink.event(index, time, event::TRACING, (!timeline.is_paused).into())?;
            self.settle(timeline, time)?;
        }
        timeline.next_switch = u64::MAX;
        Ok(())
    }

    /// Paraver's values can hold integers and booleans.
    #[inline(never)]
    fn derive_arguments(&mut self, thread: usize, time: u64, arguments: &Arguments) -> Result<()> {
        for (key, value) in arguments.pairs() {
            if let Some(number) = value.as_i64().or(value.as_bool().map(i64::from)) {
                self.sink.event(thread, time, type_of_key(&key), number)?;
                self.usage.keys.insert(key);
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn derive_other(&mut self, timeline: &mut Timeline<'_>, time: u64, what: What) -> Result<()> {
        let thread = timeline.thread.index;
        match what {
            What::Overlap { name, duration, lane } => {
                self.usage.lanes = self.usage.lanes.max(lane + 1);
                self.sink.event(thread, time, event::FIRST_LANE + lane, value_of(name).into())?;
                self.sink.event(thread, time + duration, event::FIRST_LANE + lane, 0)
            }
            What::Point { name, phase, id, .. } => {
                self.usage.phases.insert(phase as u8);
                self.sink.event(thread, time, type_of_phase(phase), value_of(name).into())?;
                match id {
                    Some(Id::Number(id)) => self.sink.event(thread, time, event::ID, id as i64),
                    _ => Ok(()),
                }
            }
            What::StrayEnd(name) | What::OrphanEnd(name) => {
                self.usage.has_stray_ends = true;
                self.sink.event(thread, time, event::STRAY_END, value_of(name).into())
            }
            What::Counter(name, value) if value.is_finite() => {
                let scaled = value * 10f64.powi(self.coding.codes[name as usize].exponent);
                self.sink.event(thread, time, event::FIRST_COUNTER + name, scaled.round() as i64)
            }
            What::Collective(Collective { communicator, sent, received, is_root }) => {
                let entry = timeline.calls.last().map_or(time, |&(entry, _)| entry);
                let details = [
                    Some((event::BYTES_SENT, sent as i64)),
                    Some((event::BYTES_RECEIVED, received as i64)),
                    communicator.map(|index| (event::COMMUNICATOR, i64::from(index) + 1)),
                    is_root.then_some((event::ROOT, 1)),
                ];
                details.into_iter().flatten().try_for_each(|(kind, value)| self.sink.event(thread, entry, kind, value))
            }
            What::Stall(duration) => {
                let start = time.saturating_sub(duration).max(timeline.since);
                self.set_state(timeline, start, state::INPUT_OUTPUT)?;
                self.sink.event(thread, start, event::FLUSH, 1)?;
                self.settle(timeline, time)?;
                self.sink.event(thread, time, event::FLUSH, 0)
            }
            What::Gap => self.sink.event(thread, time, event::GAP, 1),
            _ => Ok(()),
        }
    }
}

impl<'a, S: Sink> Consumer for Deriver<'a, S> {
    type State = Timeline<'a>;
    const WANTS_ARGUMENTS: bool = true;

    fn enter(&mut self, thread: &Thread) -> Result<Timeline<'a>> {
        let pauses = &self.coding.trace.processes[thread.process].pauses;
        let pauses = &pauses[pauses.partition_point(|pause| pause.end <= thread.start)..];
        let (state, calls) = (state::NOT_CREATED, Vec::new());
        let mut timeline =
            Timeline { thread: *thread, state, since: 0, calls, pauses, is_paused: false, next_switch: 0 };
        self.settle(&mut timeline, thread.start)?;
        if thread.number == 0 {
            self.sink.event(thread.index, thread.start, event::APPLICATION, 1)?;
        }
        Ok(timeline)
    }

    fn batch(&mut self, timeline: &mut Timeline<'a>, events: &[Event]) -> Result<()> {
        let thread = timeline.thread.index;
        for event in events {
            let time = event.time;
            if time >= timeline.next_switch {
                self.switch_until(timeline, time)?;
            }
            match event.what {
                What::Begin(name) | What::Complete { name, .. } => {
                    let code = self.coding.codes[name as usize];
                    if let Some(state) = code.state {
                        timeline.calls.push((time, state));
                        self.set_state(timeline, time, state)?;
                    }
                    self.sink.event(thread, time, code.kind, code.value.into())?;
                }
                What::End(name, closing) => {
                    let code = self.coding.codes[name as usize];
                    if code.state.is_some() {
                        timeline.calls.pop();
                        self.settle(timeline, time)?;
                    }
                    self.sink.event(thread, time, code.kind, 0)?;
                    if closing.is_repair() {
                        let reason = REPAIRS.iter().position(|(repair, _)| *repair == closing).unwrap_or(0);
                        self.sink.event(thread, time, event::REPAIR, reason as i64 + 1)?;
                    }
                }
                _ => self.derive_other(timeline, time, event.what)?,
            }
            if let Some(arguments) = &event.arguments {
                self.derive_arguments(thread, time, arguments)?;
            }
        }
        Ok(())
    }

    fn leave(&mut self, mut timeline: Timeline<'a>) -> Result<()> {
        let Thread { index, number, end, .. } = timeline.thread;
        self.switch_until(&mut timeline, end)?;
        self.set_state(&mut timeline, end, state::RUNNING)?;
        if number == 0 { self.sink.event(index, end, event::APPLICATION, 0) } else { Ok(()) }
    }
}
