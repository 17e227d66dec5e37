//! How each thread spent its time: the quantities that the efficiencies are made of.

use std::ops::Range;

use kymo_trace::Result;
use kymo_trace::paraver::numbers::{MPI_INIT, event, state};
use kymo_trace::paraver::{Records, State, States};
use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct ThreadTimes {
    /// Both count from 0.
    pub rank: usize,
    pub thread: usize,
    /// In any state but idle and disabled.
    pub runtime_ns: u64,
    pub useful_ns: u64,
    pub serial_useful_ns: u64,
    pub openmp_useful_ns: u64,
    /// Inside OpenMP, and not in an MPI call.
    pub openmp_runtime_ns: u64,
    pub useful_instructions: u64,
    pub useful_cycles: u64,
    /// When tracing was off.
    #[serde(skip)]
    pub disabled: Vec<Range<u64>>,
    /// When `MPI_Init` returned.
    #[serde(skip)]
    pub initialised: u64,
    /// Whether it ever was in MPI, or in a state other than useful, not created, I/O or paused.
    #[serde(skip)]
    pub has_waited: bool,
    /// Whether it is a library's helper or a device's queue, and so none of the program's threads.
    #[serde(skip)]
    pub is_aside: bool,
}

/// Sums a thread's states up to later and later moments.
struct Sums<'a> {
    states: States<'a>,
    /// What is left of the present one.
    current: Option<State>,
    until: u64,
    times: ThreadTimes,
}

impl Sums<'_> {
    /// The runtime and the useful time before `time`.
    fn before(&mut self, time: u64) -> Result<[u64; 2]> {
        while self.until < time {
            if self.current.as_ref().is_none_or(|current| current.time.end <= self.until) {
                self.current = self.states.take()?;
            }
            let Some(State { time: span, state, .. }) = &self.current else { break };
            let (from, to) = (span.start.clamp(self.until, time), span.end.clamp(self.until, time));
            match *state {
                state::IDLE => {}
                state::TRACING_DISABLED => self.times.disabled.extend((from < to).then_some(from..to)),
                _ => self.times.runtime_ns += to - from,
            }
            self.times.useful_ns += if *state == state::RUNNING { to - from } else { 0 };
            self.times.has_waited |=
                !matches!(*state, state::RUNNING | state::NOT_CREATED | state::INPUT_OUTPUT | state::TRACING_DISABLED);
            self.until = to;
        }
        Ok([self.times.runtime_ns, self.times.useful_ns])
    }
}

/// A counter's sum, and the useful time before its last reading.
struct Counter(u64, Option<u64>);

impl Counter {
    /// A reading counts if any useful time has passed since the one before.
    fn read(&mut self, count: i64, useful: u64) {
        if self.1.replace(useful).is_some_and(|before| useful > before) {
            self.0 = self.0.saturating_add(count.max(0) as u64);
        }
    }
}

/// Only the time within `window` counts.
pub fn of_thread(records: &Records, thread: usize, window: &Range<u64>) -> Result<ThreadTimes> {
    let mut sums =
        Sums { states: records.states(thread), current: None, until: window.start, times: ThreadTimes::default() };
    // In a window, the first reading counts from before it.
    let mut counters = [(); 2].map(|()| Counter(0, (window.start == 0).then_some(0)));
    let (mut lines, mut depth, mut call, mut last) = (records.lines(thread), 0u64, 0, [0; 2]);
    let mut settle = |sums: &mut Sums<'_>, time: u64, depth, call| -> Result<()> {
        let now = sums.before(time.min(window.end))?;
        sums.times.openmp_runtime_ns += if depth > 0 && call == 0 { now[0] - last[0] } else { 0 };
        sums.times.openmp_useful_ns += if depth > 0 { now[1] - last[1] } else { 0 };
        last = now;
        Ok(())
    };
    while let Some(line) = lines.take()? {
        for &(kind, value) in line.pairs {
            match kind {
                event::INSTRUCTIONS | event::CYCLES if (window.start..=window.end).contains(&line.time) => {
                    counters[usize::from(kind == event::CYCLES)].read(value, sums.before(line.time)?[1]);
                }
                event::OPENMP_PARALLEL | event::OPENMP_BARRIER | event::OPENMP_FUNCTION | event::OPENMP_TASK => {
                    settle(&mut sums, line.time, depth, call)?;
                    depth = if value == 0 { depth.saturating_sub(1) } else { depth + 1 };
                }
                event::POINT_TO_POINT..=event::MPI_IO => {
                    if depth > 0 {
                        settle(&mut sums, line.time, depth, call)?;
                    }
                    if (kind, call) == (event::OTHER_MPI, MPI_INIT) {
                        sums.times.initialised = line.time;
                    }
                    (call, sums.times.has_waited) = (value, true);
                }
                event::ONLY_IO | event::QUEUE => sums.times.is_aside = true,
                _ => {}
            }
        }
    }
    settle(&mut sums, window.end, depth, call)?;
    let [Counter(useful_instructions, _), Counter(useful_cycles, _)] = counters;
    let serial_useful_ns = sums.times.useful_ns - sums.times.openmp_useful_ns;
    Ok(ThreadTimes { serial_useful_ns, useful_instructions, useful_cycles, ..sums.times })
}
