//! Samples each thread on its CPU time.
//!
//! A perf event leaves addresses in a buffer, with no signal. The flusher empties that, or else a timer has the thread
//! do it once in a while. For stacks each sample also interrupts its thread, which unwinds itself. Without perf events
//! the timer takes the samples. None of this starts the recording before there is something to store.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64};

use kymo_format::record::{Fact, Record};
use kymo_format::samples::{KERNEL_FACT, METHOD_FACT, Samples, Taken};
use kymo_measurement::settings::Sampling;

use super::code::Code;
use crate::boundary::alarm::Alarm;
use crate::boundary::clock::monotonic_ns;
use crate::boundary::fork::UNFORKED;
use crate::boundary::guest::{self, Guest};
use crate::boundary::hooks;
use crate::boundary::perf::{Entry, SampleBuffer, system_calls_are_filtered};
use crate::boundary::stack::{Registers, SpareStack};
use crate::boundary::thread_local::writer;
use crate::boundary::usage::Usage;
use crate::session::{Session, lock};
use crate::{chosen, pause, process};

/// With less, a thread would do little but handle its samples.
const SHORTEST_PERIOD_NS: u64 = 100_000;
/// The kernel looks at a timer only on a tick that finds its thread running. A signal later than this was blocked.
const LATEST_SIGNAL_NS: u64 = 100_000_000;
/// Their time is not the job's, and a trace is easier to handle with one database for each rank.
const LAUNCHERS: [&str; 10] =
    ["kymo", "mpirun", "mpiexec", "orterun", "orted", "prterun", "prted", "hydra_pmi_proxy", "srun", "slurmstepd"];
/// A young thread stores its samples sooner, and then waits twice as long each time, so that a crash loses few of them.
const FIRST_WAIT_NS: u64 = 100_000_000;
/// A thread stores its samples once they have so many frames.
const MOST_FRAMES: usize = 1 << 14;
/// Of less CPU time, nothing is said if it was missed.
const NOTABLE_NS: u64 = 500_000_000;

const BY_PERF: u8 = 1;
const BY_TIMER: u8 = 2;

/// A forked child makes its own.
pub struct Sampler {
    settings: Sampling,
    /// How long samples may wait in memory.
    interval_ns: u64,
    has_flusher: AtomicBool,
    threads: Mutex<Threads>,
    /// Those that were used, and those that the database names.
    methods: [AtomicU8; 2],
    usage_before: Usage,
    sampled_ns: AtomicU64,
    collected_ns: AtomicU64,
}

#[derive(Default)]
struct Threads {
    all: Vec<&'static Sampled>,
    free: Vec<&'static Sampled>,
}

/// Threads use it one after another.
pub struct Sampled {
    sampler: &'static Sampler,
    /// The recorder's id for the thread, once that has recorded an event.
    thread: AtomicU32,
    state: Mutex<State>,
    /// Only its thread takes this lock.
    stack: Mutex<Option<SpareStack>>,
}

#[derive(Default)]
struct State {
    tid: u32,
    buffer: Option<SampleBuffer>,
    alarm: Option<Alarm>,
    /// Time, how many periods it stands for, and a part of `addresses`.
    waiting: Vec<(u64, u64, Range<usize>)>,
    addresses: Vec<u64>,
    lost: u64,
    /// How long the next samples may wait.
    wait_ns: u64,
    /// The buffer was full when it last had samples. The kernel counts its losses only with the next that fits.
    was_full: bool,
}

fn own() -> Option<&'static Sampled> {
    let is_of_this_process = |own: &&Sampled| UNFORKED.sampler.get().is_some_and(|now| std::ptr::eq(now, own.sampler));
    writer().inside.sampled.get().filter(is_of_this_process)
}

impl Sampler {
    fn get(guest: &Guest) -> Option<&'static Self> {
        if let Some(sampler) = UNFORKED.sampler.get() {
            return Some(sampler);
        }
        // Valgrind runs a translation of the program, and takes the handler's change of stacks for a fault.
        let preload = chosen::early_environment(guest).text("LD_PRELOAD").unwrap_or_default();
        let early = chosen::early_settings(guest).filter(|_| !preload.contains("/vgpreload"))?;
        let wanted = early
            .sampling
            .filter(|_| !LAUNCHERS.contains(&guest::program_name().split('.').next().unwrap_or_default()))?;
        Some(UNFORKED.sampler.get_or_init(|| {
            Box::leak(Box::new(Self {
                settings: Sampling { period_ns: wanted.period_ns.max(SHORTEST_PERIOD_NS), ..wanted },
                interval_ns: early.flush_interval.as_nanos() as u64,
                has_flusher: AtomicBool::new(false),
                threads: Mutex::default(),
                methods: Default::default(),
                usage_before: Usage::of_process(),
                sampled_ns: AtomicU64::new(0),
                collected_ns: AtomicU64::new(0),
            }))
        }))
    }

    fn all(&self) -> impl Iterator<Item = &'static Sampled> {
        (0..).map_while(|index| lock(&self.threads).all.get(index).copied())
    }

    fn set_alarm(&self, state: &State) {
        let interval_ns = match &state.buffer {
            None => self.settings.period_ns,
            Some(buffer) => match buffer.capacity() as u64 / 2 * self.settings.period_ns {
                half_full if half_full < self.interval_ns => half_full.min(state.wait_ns),
                _ if self.has_flusher.load(Relaxed) => 0,
                _ => state.wait_ns,
            },
        };
        state.alarm.iter().for_each(|alarm| alarm.set(interval_ns));
    }

    /// Does the flusher's work, for the threads that sleep or that block the signal.
    fn collect_if_due(&self, guest: &Guest, now: u64) {
        let is_due = |last: u64| (now.saturating_sub(last) >= self.interval_ns / 2).then_some(now);
        if !self.has_flusher.load(Relaxed) && self.collected_ns.try_update(Relaxed, Relaxed, is_due).is_ok() {
            collect(guest);
            process::started_session().inspect(|session| session.place_samples(guest, now));
        }
    }

    fn note(&self, guest: &Guest, text: &str) {
        if let Some(session) = self.session(guest) {
            session.note_once(guest, text);
        }
    }

    /// For a thread that will have no further sample.
    fn note_if_full(&self, guest: &Guest, state: &mut State) {
        if std::mem::take(&mut state.was_full) {
            self.note(
                guest,
                "the last samples of a thread are missing, as it blocked SIGURG until its buffer was full",
            );
        }
    }

    /// The session, if samples are still wanted in it. Sampling began before the program could say otherwise.
    fn session(&self, guest: &Guest) -> Option<&'static Session> {
        writer().inside.starts_for_samples.set(true);
        let session = process::session(guest);
        writer().inside.starts_for_samples.set(false);
        let session = session.filter(|session| session.chosen.settings.sampling.is_some())?;
        let methods = self.methods[0].load(Relaxed);
        if self.methods[1].swap(methods, Relaxed) != methods {
            let text = ["", "perf events", "CPU timers", "perf events and CPU timers"][usize::from(methods)];
            session.define(guest, &Record::Fact(Fact { key: METHOD_FACT.into(), text: text.into() }).to_bytes());
        }
        Some(session)
    }
}

/// Returns whether the measurement wants samples.
pub fn start_thread(guest: &Guest) -> bool {
    let Some(sampler) = Sampler::get(guest) else { return false };
    if own().is_some() {
        return true;
    }
    let sampled = {
        let mut threads = lock(&sampler.threads);
        let (thread, state, stack) = Default::default();
        threads
            .free
            .pop()
            .unwrap_or_else(|| *threads.all.push_mut(Box::leak(Box::new(Sampled { sampler, thread, state, stack }))))
    };
    let Sampling { period_ns, depth } = sampler.settings;
    let tid = rustix::thread::gettid().as_raw_pid() as u32;
    let wanted = (3 * sampler.interval_ns / period_ns) as usize;
    let open = || SampleBuffer::open(guest, period_ns, wanted, (depth > 1).then_some(tid)).ok();
    let state = &mut *lock(&sampled.state);
    (state.tid, state.buffer, state.alarm) =
        (tid, (!system_calls_are_filtered()).then(open).flatten(), Alarm::new(tid));
    state.wait_ns = FIRST_WAIT_NS.min(sampler.interval_ns);
    sampler.methods[0].fetch_or(if state.buffer.is_some() { BY_PERF } else { BY_TIMER }, Relaxed);
    sampler.set_alarm(state);
    sampled.thread.store(writer().thread_id(), Relaxed);
    writer().inside.sampled.set(Some(sampled));
    hooks::watch_thread();
    true
}

/// The calling thread has recorded its first event.
pub fn note_thread_id(id: u32) {
    own().inspect(|sampled| sampled.thread.store(id, Relaxed));
}

pub fn end_thread(guest: &Guest) {
    let Some(sampled) = own() else { return };
    writer().inside.sampled.set(None);
    let mut state = lock(&sampled.state);
    sampled.store(guest, &mut state);
    sampled.sampler.note_if_full(guest, &mut state);
    (state.buffer, state.alarm) = (None, None);
    drop(state);
    lock(&sampled.sampler.threads).free.push(sampled);
}

/// While the flusher runs, no thread has to be interrupted only to empty its buffer.
pub fn note_flusher(runs: bool) {
    let Some(sampler) = UNFORKED.sampler.get() else { return };
    sampler.has_flusher.store(runs, Relaxed);
    sampler.all().for_each(|sampled| sampler.set_alarm(&lock(&sampled.state)));
}

/// Stores the samples of all threads. No lock of the recorder's may be held.
pub fn collect(guest: &Guest) {
    if let Some(sampler) = UNFORKED.sampler.get().filter(|_| !process::is_borrowing()) {
        sampler.all().for_each(|sampled| sampled.store(guest, &mut lock(&sampled.state)));
    }
}

/// The same from the program's code, at no cost if it is not sampled.
pub fn collect_now() {
    if UNFORKED.sampler.get().is_some() && !guest::is_visiting() {
        guest::visit(collect);
    }
}

/// Stores the last samples, and says how much of the process's time they have missed.
pub fn finish(guest: &Guest) {
    let Some(sampler) = UNFORKED.sampler.get().filter(|_| !process::is_borrowing()) else { return };
    collect(guest);
    sampler.all().for_each(|sampled| sampler.note_if_full(guest, &mut lock(&sampled.state)));
    let (now, before) = (Usage::of_process(), &sampler.usage_before);
    let (user_ns, kernel_ns) =
        (now.user_ns.saturating_sub(before.user_ns), now.kernel_ns.saturating_sub(before.kernel_ns));
    let percent = 100 * sampler.sampled_ns.load(Relaxed) / user_ns.max(1);
    if user_ns > NOTABLE_NS.max(10 * sampler.settings.period_ns) && percent < 50 {
        let cause = "threads that use less than one period, or that block SIGURG for long, are missed";
        sampler.note(guest, &format!("samples cover only {percent}% of the CPU time: {cause}"));
    }
    if sampler.methods[1].load(Relaxed) == BY_PERF
        && let Some(session) = sampler.session(guest)
    {
        session.define(
            guest,
            &Record::Fact(Fact { key: KERNEL_FACT.into(), text: kernel_ns.to_string().into() }).to_bytes(),
        );
    }
}

/// For the handler of the signal, in which all signals are blocked.
pub fn interrupt(registers: Registers, intervals: u64) {
    let Some(sampled) = own() else { return };
    let mut stack = lock(&sampled.stack);
    if stack.is_none() {
        *stack = SpareStack::new();
    }
    let Some(stack) = stack.as_mut() else { return };
    writer().inside.is_being_sampled.set(true);
    stack.run(&mut || _ = guest::visit(|guest| sampled.interrupt(guest, registers, intervals)));
    writer().inside.is_being_sampled.set(false);
}

impl State {
    /// `add` gives the sample's addresses.
    fn add(&mut self, time: u64, periods: u64, add: impl FnOnce(&mut Vec<u64>)) {
        if self.waiting.try_reserve(1).is_err() || self.addresses.try_reserve(1).is_err() {
            return self.lost += 1;
        }
        let first = self.addresses.len();
        add(&mut self.addresses);
        self.waiting.push((time, periods, first..self.addresses.len()));
    }

    fn empty_buffer(&mut self) {
        let Some(mut buffer) = self.buffer.take() else { return };
        let is_full = buffer.empty(|entry| match entry {
            Entry::Sample { address, time } => self.add(time, 1, |addresses| addresses.push(address)),
            Entry::Lost(samples) => self.lost += samples,
        });
        (self.buffer, self.was_full) = (Some(buffer), is_full.unwrap_or(self.was_full));
    }
}

impl Sampled {
    fn interrupt(&self, guest: &Guest, registers: Registers, intervals: u64) {
        let (Sampling { period_ns, depth }, now) = (self.sampler.settings, monotonic_ns());
        let unwind = |addresses: &mut Vec<u64>| match depth {
            1 => addresses.push(registers.instruction),
            _ => Code::get(guest).unwind(guest, registers, depth, addresses),
        };
        let mut state = lock(&self.state);
        state.empty_buffer();
        if state.buffer.is_none() {
            let is_late = (intervals - 1) * period_ns > LATEST_SIGNAL_NS;
            if is_late { state.lost += intervals } else { state.add(now, intervals, unwind) }
        } else if let Some((time, _, frames)) = state.waiting.last().cloned()
            && state.addresses[frames.clone()] == [registers.instruction]
        {
            // Otherwise the signal was held up, and the stack is no longer that of the sample.
            state.waiting.pop();
            state.addresses.truncate(frames.start);
            state.add(time, 1, unwind);
        }
        let is_only_for_this = state.buffer.is_some() && depth == 1;
        let is_old = state.waiting.first().is_some_and(|(time, ..)| now.saturating_sub(*time) >= state.wait_ns);
        if is_only_for_this || is_old || state.addresses.len() >= MOST_FRAMES {
            state.wait_ns = (2 * state.wait_ns).min(self.sampler.interval_ns);
            if state.buffer.is_some() {
                self.sampler.set_alarm(&state);
            }
            self.store(guest, &mut state);
            drop(state);
            self.sampler.collect_if_due(guest, now);
        }
    }

    fn store(&self, guest: &Guest, state: &mut State) {
        let period_ns = self.sampler.settings.period_ns;
        state.empty_buffer();
        if state.waiting.is_empty() && state.lost == 0 {
            return;
        }
        let periods: u64 = state.waiting.iter().map(|(_, periods, _)| periods).sum();
        self.sampler.sampled_ns.fetch_add((periods + state.lost) * period_ns, Relaxed);
        // Samples are collected at each pause and resumption, so these are all of one kind.
        if let Some(session) =
            self.sampler.session(guest).filter(|session| !session.has_failed() && !pause::is_by_program())
        {
            let window = &session.chosen.settings.window;
            state.waiting.retain(|(time, ..)| window.contains(&time.saturating_sub(session.origin.monotonic_ns)));
            let samples = Code::get(guest).with_tables(guest, |tables| {
                let taken = state.waiting.iter().flat_map(|(time, periods, frames)| {
                    let stack = tables.intern(&state.addresses[frames.clone()]);
                    std::iter::repeat_n(Taken { time: *time, stack, weight: period_ns }, *periods as usize)
                });
                let samples = Samples::new(self.thread.load(Relaxed), state.tid, state.lost, taken);
                tables.define(guest, session);
                samples
            });
            samples
                .filter(|samples| !samples.is_empty())
                .into_iter()
                .for_each(|samples| session.store_samples(guest, samples));
        }
        state.waiting.clear();
        state.addresses.clear();
        state.lost = 0;
    }
}
