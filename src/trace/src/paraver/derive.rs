//! Derives Paraver's states and events from a thread's regions.

use std::ops::Range;

use kymo_format::site::openmp::Construct;

use super::labels::openmp::Form;
use super::labels::{Code, Coding, REPAIRS, Usage, type_of_key, type_of_phase, value_of};
use super::numbers::{event, state};
use crate::arguments::Arguments;
use crate::{Collective, Consumer, Event, Id, Moved, Result, Thread, What};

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

#[derive(Clone, Copy)]
struct Open {
    entry: u64,
    kind: u32,
    state: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// One of the program's own threads, which runs unless it is in a call.
    Own,
    /// One of OpenMP's or a device's queue, which is idle outside its constructs or commands.
    Worker,
    /// Its first event will tell.
    Undecided,
}

pub struct Timeline<'a> {
    thread: Thread,
    state: u32,
    since: u64,
    /// The open MPI calls and OpenMP constructs that have a state of their own.
    calls: Vec<Open>,
    /// How many parallel regions that the thread has started are open.
    forks: u32,
    role: Role,
    /// How many I/O calls are open.
    io_calls: u32,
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
        if time > timeline.since && timeline.state != state::IDLE {
            self.sink.state(timeline.thread.index, timeline.since..time, timeline.state)?;
        }
        (timeline.state, timeline.since) = (state, time.max(timeline.since));
        Ok(())
    }

    /// Goes to the state that the open calls and the pause imply.
    fn settle(&mut self, timeline: &mut Timeline<'_>, time: u64) -> Result<()> {
        let outside = if timeline.role == Role::Own { state::RUNNING } else { state::IDLE };
        let state = match timeline.calls.last().map_or(outside, |open| open.state) {
            state::RUNNING if timeline.is_paused => state::TRACING_DISABLED,
            state => state,
        };
        if state == timeline.state { Ok(()) } else { self.set_state(timeline, time, state) }
    }

    fn start_running(&mut self, timeline: &mut Timeline<'_>) -> Result<()> {
        (timeline.role, timeline.state) = (Role::Own, state::NOT_CREATED);
        self.settle(timeline, timeline.thread.start)
    }

    /// A worker starts with its share of another thread's region or, if a pause or a cut hid that, with something in it.
    #[cold]
    fn decide_role(&mut self, timeline: &mut Timeline<'_>, first: What) -> Result<()> {
        let construct = match first {
            What::Complete { name, .. } | What::Point { name, .. } if self.coding.codes[name as usize].is_command => {
                timeline.role = Role::Worker;
                return self.sink.event(timeline.thread.index, timeline.thread.start, event::QUEUE, 1);
            }
            What::Begin(name) | What::End(name, _) if self.coding.codes[name as usize].is_io => return Ok(()),
            What::Moved(_) | What::Counter(..) if self.coding.has_io => return Ok(()),
            What::Begin(name) | What::Complete { name, .. } => self.coding.codes[name as usize].construct,
            What::Stall(_) | What::Gap | What::OrphanEnd(_) => return Ok(()),
            _ => None,
        };
        match construct {
            Some(
                Construct::Parallel | Construct::Barrier | Construct::Loop | Construct::Sections | Construct::Task,
            ) => {
                timeline.role = Role::Worker;
                Ok(())
            }
            _ if timeline.since > 0 => {
                timeline.role = Role::Own;
                self.settle(timeline, timeline.since)
            }
            _ => self.start_running(timeline),
        }
    }

    #[inline(always)]
    fn begin(&mut self, timeline: &mut Timeline<'_>, time: u64, code: &Code) -> Result<()> {
        if let Some(construct) = code.construct {
            return self.derive_construct(timeline, time, code, construct, true);
        }
        let thread = timeline.thread.index;
        timeline.io_calls += u32::from(code.is_io);
        if let Some(state) = code.state {
            timeline.calls.push(Open { entry: time, kind: code.kind, state });
            self.set_state(timeline, time, state)?;
        }
        self.sink.event(thread, time, code.kind, code.value.into())?;
        let Some((function, line)) = code.place else { return Ok(()) };
        self.sink.event(thread, time, event::CALLER, function.into())?;
        self.sink.event(thread, time, event::CALLER_LINE, line.into())
    }

    #[inline(always)]
    fn end(&mut self, timeline: &mut Timeline<'_>, time: u64, code: &Code) -> Result<()> {
        if let Some(construct) = code.construct {
            return self.derive_construct(timeline, time, code, construct, false);
        }
        timeline.io_calls -= u32::from(code.is_io);
        if code.state.is_some() {
            timeline.calls.pop();
            self.settle(timeline, time)?;
        }
        self.sink.event(timeline.thread.index, time, code.kind, 0)
    }

    #[inline(never)]
    fn derive_construct(
        &mut self,
        timeline: &mut Timeline<'_>,
        time: u64,
        code: &Code,
        construct: Construct,
        begins: bool,
    ) -> Result<()> {
        let (thread, form) = (timeline.thread.index, Form::of(construct));
        let mut number = form.number;
        match construct {
            // PyPOP can't read nested regions, so only the outermost is marked as one.
            Construct::ForkJoin => {
                let outer = if begins { timeline.forks } else { timeline.forks.saturating_sub(1) };
                (timeline.forks, number) = (outer + u32::from(begins), number.filter(|_| outer == 0));
            }
            Construct::Parallel if timeline.forks == 0 && timeline.thread.number > 0 => timeline.role = Role::Worker,
            _ => {}
        }
        if let Some(state) = code.state {
            match begins {
                true => timeline.calls.push(Open { entry: time, kind: code.kind, state }),
                false => _ = timeline.calls.pop(),
            }
            self.settle(timeline, time)?;
        }
        if let Some((kind, at_begin, at_end)) = number
            && let Some(value) = if begins { at_begin } else { Some(at_end) }
        {
            self.sink.event(thread, time, kind, value.into())?;
        }
        let named = match form.function.zip(code.place) {
            Some((kind, (function, line))) => [Some((kind, function)), Some((kind + event::LINE_OFFSET, line))],
            None => [(construct != Construct::ForkJoin).then_some((code.kind, code.value)), None],
        };
        let mut named = named.into_iter().flatten();
        named.try_for_each(|(kind, value)| self.sink.event(thread, time, kind, if begins { value.into() } else { 0 }))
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
        let (entry, open_kind) = timeline.calls.last().map_or((time, 0), |open| (open.entry, open.kind));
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
                let Code { exponent, counter, .. } = self.coding.codes[name as usize];
                self.sink.event(thread, time, counter, (value * 10f64.powi(exponent)).round() as i64)
            }
            What::Collective(Collective { communicator, sent, received, is_root }) => {
                let details = [
                    Some((event::BYTES_SENT, sent as i64)),
                    Some((event::BYTES_RECEIVED, received as i64)),
                    communicator.map(|index| (event::COMMUNICATOR, i64::from(index) + 1)),
                    is_root.then_some((event::ROOT, 1)),
                ];
                details.into_iter().flatten().try_for_each(|(kind, value)| self.sink.event(thread, entry, kind, value))
            }
            What::Moved(Moved { sent: 0, received, .. }) if timeline.io_calls > 0 => {
                self.sink.event(thread, time, event::BYTES_READ, received as i64)
            }
            What::Moved(Moved { sent, .. }) if timeline.io_calls > 0 => {
                self.sink.event(thread, time, event::BYTES_WRITTEN, sent as i64)
            }
            What::Moved(Moved { sent, received, .. }) if open_kind == event::MPI_IO => {
                self.sink.event(thread, entry, event::MPI_IO_BYTES, sent.saturating_add(received) as i64)
            }
            What::Moved(Moved { sent, received, route }) => {
                self.sink.event(thread, entry, event::ONE_SIDED_SENT, sent as i64)?;
                self.sink.event(thread, entry, event::ONE_SIDED_RECEIVED, received as i64)?;
                route.map_or(Ok(()), |(_, rank)| {
                    self.sink.event(thread, entry, event::ONE_SIDED_TASK, i64::from(rank) + 1)
                })
            }
            What::Repeated(calls) => {
                self.usage.has_repeated_calls = true;
                self.sink.event(thread, time, event::REPEATED, calls as i64)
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
        let mut timeline = Timeline {
            thread: *thread,
            state: state::IDLE,
            since: 0,
            calls: Vec::new(),
            forks: 0,
            io_calls: 0,
            role: Role::Undecided,
            pauses,
            is_paused: false,
            next_switch: 0,
        };
        if thread.number == 0 || !self.coding.has_openmp && !self.coding.has_io && !self.coding.has_queues {
            self.start_running(&mut timeline)?;
        }
        if thread.number == 0 {
            self.sink.event(thread.index, thread.start, event::APPLICATION, 1)?;
        }
        Ok(timeline)
    }

    fn batch(&mut self, timeline: &mut Timeline<'a>, events: &[Event]) -> Result<()> {
        let (thread, codes) = (timeline.thread.index, &self.coding.codes);
        for event in events {
            let time = event.time;
            if timeline.role == Role::Undecided {
                self.decide_role(timeline, event.what)?;
            }
            if time >= timeline.next_switch {
                self.switch_until(timeline, time)?;
            }
            match event.what {
                What::Begin(name) | What::Complete { name, .. } => self.begin(timeline, time, &codes[name as usize])?,
                What::End(name, closing) => {
                    self.end(timeline, time, &codes[name as usize])?;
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
        if timeline.role == Role::Undecided && self.coding.has_io {
            self.sink.event(index, end, event::ONLY_IO, 1)?;
        }
        if number == 0 { self.sink.event(index, end, event::APPLICATION, 0) } else { Ok(()) }
    }
}
