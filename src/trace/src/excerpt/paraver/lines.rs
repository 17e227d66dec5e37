//! Cuts one thread's lines of events. What is open at an edge is opened again at the start, or closed at the end.

use std::collections::{HashMap, HashSet};

use foldhash::fast::FixedState;

use crate::Result;
use crate::excerpt::Window;
use crate::excerpt::partners::Verdicts;
use crate::paraver::meaning::Meaning;
use crate::paraver::numbers::event;
use crate::paraver::{Entry, Labels, Records};

type Pair = (u32, i64);
type Write<'a> = dyn FnMut(u64, u32, &[Pair]) -> Result<()> + 'a;

/// Below this, all types are the user's.
const FIRST_TRACER_TYPE: u32 = 30_000_000;
/// A type that opens again and again without closing is no stack, and must not fill the memory.
const MOST_OPEN: usize = 1 << 12;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// A value opens, and 0 closes the innermost.
    Stack,
    /// A value holds until the next.
    Level,
    /// A count since the reading before.
    Counter,
    Switch,
    /// It says more of what opens at its time.
    Detail,
    Other,
}

pub struct Types<'a> {
    labels: &'a Labels,
    /// Those that ever have the value 0.
    with_ends: HashSet<u32, FixedState>,
    roles: HashMap<u32, Role, FixedState>,
}

impl<'a> Types<'a> {
    pub fn new(labels: &'a Labels, with_ends: HashSet<u32, FixedState>) -> Self {
        Self { labels, with_ends, roles: HashMap::default() }
    }

    fn role(&mut self, kind: u32) -> Role {
        let meaning = |kind| Meaning::of(kind, self.labels);
        let is_source_line =
            || kind > event::OPENMP_PARALLEL && matches!(meaning(kind - event::LINE_OFFSET), Meaning::Nested(_));
        *self.roles.entry(kind).or_insert_with(|| match meaning(kind) {
            Meaning::Nested(_) => Role::Stack,
            Meaning::InTurn(_) | Meaning::Lane => Role::Level,
            Meaning::Counter => Role::Counter,
            Meaning::Switch => Role::Switch,
            Meaning::Instant => Role::Other,
            _ if matches!(kind, event::APPLICATION | event::OPENMP_LOCK) => Role::Level,
            _ if kind < FIRST_TRACER_TYPE => {
                if self.with_ends.contains(&kind) {
                    Role::Level
                } else {
                    Role::Other
                }
            }
            _ if is_source_line() => Role::Stack,
            _ if (event::INSTANT..event::FIRST_ARGUMENT).contains(&kind) => Role::Other,
            _ => Role::Detail,
        })
    }
}

/// What opens at the window's last moment belongs to what follows, if anything does.
pub fn opens_too_late(records: &Records, window: Window, time: u64) -> bool {
    time >= window.to && window.to < records.header.duration
}

struct Open {
    began: u64,
    pair: Pair,
    /// Only of one that began before the window.
    details: Vec<Pair>,
}

pub struct LineClipper<'a, 'b> {
    records: &'a Records,
    thread: usize,
    window: Window,
    types: &'a mut Types<'b>,
    verdicts: Verdicts<'a>,
    /// In the order in which they began.
    open: Vec<Open>,
    was_switched_off: bool,
    read_counters: HashSet<u32, FixedState>,
    /// Whether something was not opened at the window's end, so that no details follow either.
    has_refused: bool,
    cpu: u32,
}

impl<'a, 'b> LineClipper<'a, 'b> {
    pub fn new(
        records: &'a Records,
        thread: usize,
        window: Window,
        types: &'a mut Types<'b>,
        verdicts: Verdicts<'a>,
    ) -> Self {
        let (open, read_counters) = Default::default();
        Self {
            records,
            thread,
            window,
            types,
            verdicts,
            open,
            was_switched_off: false,
            read_counters,
            has_refused: false,
            cpu: 0,
        }
    }

    /// Follows what is open. Says whether the pair belongs in the cut, if its time does.
    fn track(&mut self, time: u64, (kind, value): Pair, role: Role) -> bool {
        if value != 0 && opens_too_late(self.records, self.window, time) {
            self.has_refused = true;
            return false;
        }
        let innermost = || self.open.iter().rposition(|open| open.pair.0 == kind);
        let closes = value == 0 || role == Role::Level || self.open.len() >= MOST_OPEN;
        let closed = closes.then(innermost).flatten().map(|place| self.open.remove(place));
        if value != 0 {
            self.open.push(Open { began: time, pair: (kind, value), details: Vec::new() });
        }
        value != 0 || time > self.window.from || closed.is_none_or(|closed| closed.began == time)
    }

    /// Leaves in `kept` what the cut has of the line, if it has its time.
    fn take_in(&mut self, Entry { time, cpu, pairs }: Entry<'_>, kept: &mut Vec<Pair>) -> Result<()> {
        let is_early = time < self.window.from;
        self.cpu = cpu;
        kept.clear();
        for &(kind, mut value) in pairs {
            let stays = match self.types.role(kind) {
                role @ (Role::Stack | Role::Level) => self.track(time, (kind, value), role) && !is_early,
                Role::Detail => (kind != event::COMMUNICATOR || self.verdicts.keeps_next()?) && !self.has_refused,
                Role::Switch if is_early => {
                    self.was_switched_off = value == 0;
                    false
                }
                Role::Counter if !is_early && self.window.from > 0 && self.read_counters.insert(kind) => {
                    // It counts from before the cut.
                    value = 0;
                    true
                }
                _ => !is_early,
            };
            kept.extend(stays.then_some((kind, value)));
        }
        if is_early && let Some(open) = self.open.last_mut().filter(|open| open.began == time) {
            open.details.append(kept);
        }
        Ok(())
    }

    /// Writes what the thread is in at the start, and then the lines of that moment.
    fn start(&mut self, first_lines: Vec<(u32, Vec<Pair>)>, write: &mut Write<'_>) -> Result<()> {
        let from = self.window.from;
        if self.was_switched_off {
            write(from, self.cpu, &[(event::TRACING, 0)])?;
        }
        for open in self.open.iter().filter(|open| open.began < from) {
            write(from, self.cpu, &[&[open.pair], &open.details[..]].concat())?;
        }
        first_lines.iter().try_for_each(|(cpu, pairs)| write(from, *cpu, pairs))
    }

    pub fn run(mut self, write: &mut Write<'_>) -> Result<()> {
        let (Window { from, to }, end) = (self.window, self.records.end_of(self.thread));
        if end < from {
            return Ok(());
        }
        let (mut lines, mut kept, mut first_lines) = (self.records.lines(self.thread), Vec::new(), Vec::new());
        while lines.peek()?.is_some_and(|time| time <= from)
            && let Some(line) = lines.take()?
        {
            self.take_in(line, &mut kept)?;
            first_lines.extend((line.time == from).then(|| (line.cpu, kept.clone())));
        }
        self.start(first_lines, write)?;
        while let Some(line) = lines.take()?.filter(|line| line.time <= to) {
            self.take_in(line, &mut kept)?;
            write(line.time, line.cpu, &kept)?;
        }
        if end <= to {
            return Ok(());
        }
        self.open.iter().rev().try_for_each(|open| write(to, self.cpu, &[(open.pair.0, 0)]))?;
        // A replay follows a rank only up to its last event.
        let lacks_end = self.open.iter().all(|open| open.pair.0 != event::APPLICATION);
        if lacks_end && self.records.objects[self.thread].thread == 1 {
            write(to, self.cpu, &[(event::APPLICATION, 0)])?;
        }
        Ok(())
    }
}
