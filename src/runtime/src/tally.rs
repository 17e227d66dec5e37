//! Sums calls and time by name as chunks go by, for a process whose timeline may stop at its size budget.

use kymo_format::event::kind;
use kymo_format::general::{General, Phase, Track};
use kymo_format::nesting::{Ending, Nesting};
use kymo_format::record::{Chunk, ClockPair, Totals};
use kymo_format::totals::{Sums, Timer};
use kymo_format::unpack::{Raw, Unpacker};
use rustc_hash::FxHashMap;

use crate::names;

/// How many of a thread's open regions the totals name.
const MOST_OPEN_NAMES: usize = 64;
const MOST_FINISHED: usize = 4096;

/// Converts between ticks and the nanoseconds of `kymo_now`. Floats would set off a program's floating-point traps.
#[derive(Clone, Copy)]
pub struct Scale {
    origin_ticks: u64,
    /// These many ticks took these many nanoseconds.
    ticks: u64,
    ns: u64,
}

fn times_fraction(value: u64, numerator: u64, denominator: u64) -> u64 {
    (u128::from(value) * u128::from(numerator) / u128::from(denominator.max(1))).try_into().unwrap_or(u64::MAX)
}

impl Scale {
    pub fn new(origin: ClockPair, now: ClockPair) -> Self {
        let (ticks, ns) = (now.ticks.saturating_sub(origin.ticks), now.monotonic_ns - origin.monotonic_ns);
        Self { origin_ticks: origin.ticks, ticks, ns }
    }

    fn ticks(self, ns: u64) -> u64 {
        times_fraction(ns, self.ticks, self.ns)
    }

    fn ticks_at(self, time_ns: u64) -> u64 {
        self.origin_ticks.saturating_add(self.ticks(time_ns))
    }

    fn ns(self, ticks: u64) -> u64 {
        times_fraction(ticks, self.ns, self.ticks)
    }
}

#[derive(Clone, Default)]
struct Regions {
    nesting: Nesting<Timer>,
    /// The start, end and length of finished regions that no other holds yet, as a complete one may still claim them.
    finished: Vec<[u64; 3]>,
}

impl Regions {
    /// Notes a finished region, and returns the ticks of those that it holds.
    fn finish(&mut self, start: u64, end: u64) -> u64 {
        let mut inside = 0u64;
        while let Some([.., length]) = self.finished.pop_if(|&mut [from, to, _]| start <= from && to <= end) {
            inside = inside.saturating_add(length);
        }
        // Old ones are kept in bulk, and taken to be spread evenly.
        if let Some([from, to, length]) = self.finished.last_mut()
            && (*from..*to).contains(&start)
            && *to <= end
            && *length < *to - *from
        {
            let share = times_fraction(*length, *to - start, *to - *from);
            (inside, *length, *to) = (inside.saturating_add(share), *length - share, start);
        }
        if self.finished.len() >= MOST_FINISHED {
            let merge = |&[[from, _, first], [_, to, second]]: &[[u64; 3]; 2]| {
                [from, to.max(from), first.saturating_add(second)]
            };
            self.finished = self.finished.as_chunks().0.iter().map(merge).collect();
        }
        self.finished.push([start, end, end - start]);
        inside
    }
}

/// The thread that has a ring.
#[derive(Default)]
struct Writer {
    id: u32,
    regions: Regions,
    /// When it started, unless it has ended.
    alive_since: Option<u64>,
    last_ticks: u64,
}

#[derive(Default)]
pub struct Tally {
    unpacker: Unpacker,
    /// By ring, which has one thread at a time.
    threads: Vec<Writer>,
    last_thread: u32,
    /// Of the threads that have ended.
    lived_ticks: u64,
    /// By the process and thread that the caller gave. Only those that have an open region are kept.
    tracks: FxHashMap<[Option<Track>; 2], Regions>,
    closed: Closed,
}

/// By name. Begins and ends are timed in ticks, complete events in nanoseconds.
#[derive(Clone, Default)]
struct Closed {
    in_ticks: Vec<Sums>,
    in_ns: Vec<Sums>,
}

fn add(sums: &mut Vec<Sums>, (name, more): (u32, Sums)) {
    sums.resize(sums.len().max(name as usize + 1), Sums::default());
    sums[name as usize].add(more);
}

/// Ids that were never handed out count as one name, so that they can't make the tables grow.
fn checked(name: u64) -> u32 {
    if name <= names::count().into() { name as u32 } else { 0 }
}

impl Closed {
    fn stop(&mut self, regions: &mut Regions, ticks: u64) -> bool {
        let Some(start) = regions.nesting.innermost_mut().map(|timer| timer.start) else { return false };
        regions.finish(start, ticks.max(start));
        regions.nesting.stop(ticks).map(|closed| add(&mut self.in_ticks, closed)).is_some()
    }

    fn begin(&mut self, regions: &mut Regions, name: u64, ticks: u64) {
        if regions.nesting.is_full() {
            self.stop(regions, ticks);
        }
        regions.nesting.begin(checked(name), Timer::at(ticks));
    }

    fn end(&mut self, regions: &mut Regions, name: u64, ticks: u64) {
        while let ending @ (Ending::Innermost | Ending::Outer) = regions.nesting.judge_end(checked(name)) {
            self.stop(regions, ticks);
            if ending == Ending::Innermost {
                break;
            }
        }
    }

    fn complete(&mut self, regions: &mut Regions, name: u64, start: u64, duration_ns: u64, scale: Scale) {
        let ticks = scale.ticks(duration_ns);
        let inside = regions.finish(start, start.saturating_add(ticks));
        let exclusive = duration_ns.saturating_sub(scale.ns(inside));
        add(&mut self.in_ns, (checked(name), Sums { exclusive, ..Sums::leaf(duration_ns) }));
        if let Some(outer) = regions.nesting.innermost_mut().filter(|outer| outer.start <= start) {
            outer.inside = outer.inside.saturating_add(ticks.saturating_sub(inside));
        }
    }

    /// Events with times of their own nest in the order in which they were recorded: there is no room to sort them.
    fn general(&mut self, regions: &mut Regions, event: General, recorded: u64, scale: Scale) {
        let by_default = || recorded.saturating_sub(scale.ticks(event.duration));
        let (name, ticks) = (event.name.into(), event.time.map_or_else(by_default, |time| scale.ticks_at(time)));
        match event.phase {
            Phase::Begin => self.begin(regions, name, ticks),
            Phase::End => self.end(regions, name, ticks),
            Phase::Complete => self.complete(regions, name, ticks, event.duration, scale),
            _ => {}
        }
    }
}

impl Tally {
    pub fn add_chunk(&mut self, ring: usize, chunk: &Chunk<'_>, scale: Scale) {
        let Self { unpacker, threads, last_thread, lived_ticks, tracks, closed } = self;
        threads.resize_with(threads.len().max(ring + 1), Default::default);
        let Writer { id, regions, alive_since, last_ticks } = &mut threads[ring];
        if std::mem::replace(id, chunk.thread) != chunk.thread && chunk.from == 0 {
            *alive_since = Some(if chunk.thread == 1 { scale.origin_ticks } else { chunk.first_ticks });
            regions.finished.clear();
        }
        *last_thread = chunk.thread.max(*last_thread);
        let own_process = Track::Number(std::process::id().into());
        let _ = unpacker.unpack(chunk, |ticks, event| {
            match event {
                Raw::Begin(name) => closed.begin(regions, name.into(), ticks),
                Raw::Extended(kind::BEGIN_WITH_PEER | kind::BEGIN_WITH_ARGUMENTS, &[name, ..]) => {
                    closed.begin(regions, name, ticks);
                }
                Raw::End(name) => closed.end(regions, name.into(), ticks),
                Raw::Extended(kind::NAMED_END, &[name, ..]) => closed.end(regions, name, ticks),
                Raw::Extended(kind::COMPLETE, &[name, start_ns, duration_ns, ..]) => {
                    closed.complete(regions, name, scale.ticks_at(start_ns), duration_ns, scale);
                }
                Raw::Extended(kind::GENERAL, fields) if let Ok(Some((event, _))) = General::decode(fields) => {
                    match [event.process.filter(|process| *process != own_process), event.thread] {
                        [None, None] => closed.general(regions, event, ticks, scale),
                        track => {
                            let mut regions = tracks.remove(&track).unwrap_or_default();
                            closed.general(&mut regions, event, ticks, scale);
                            if !regions.nesting.open().is_empty() {
                                tracks.insert(track, regions);
                            }
                        }
                    }
                }
                Raw::Extended(kind::LOST, &[_, ends, begins, ..]) => {
                    for _ in 0..ends {
                        if regions.nesting.judge_lost_end() {
                            closed.stop(regions, *last_ticks);
                        }
                    }
                    regions.nesting.begin_unseen(begins);
                }
                Raw::Extended(kind::THREAD_END, _) => {
                    while closed.stop(regions, ticks) {}
                    *lived_ticks += alive_since.take().map_or(0, |since| ticks.saturating_sub(since));
                }
                _ => {}
            }
            *last_ticks = ticks;
        });
    }

    /// The profile, with open regions and live threads counted up to `until`.
    pub fn totals(&self, until: ClockPair, scale: Scale) -> Totals {
        let mut closed = self.closed.clone();
        for open in self.threads.iter().map(|thread| &thread.regions).chain(self.tracks.values()) {
            let mut regions = Regions { nesting: open.nesting.clone(), finished: Vec::new() };
            while closed.stop(&mut regions, until.ticks) {}
        }
        let Closed { in_ticks, mut in_ns } = closed;
        for (name, Sums { calls, inclusive, exclusive }) in (0..).zip(in_ticks) {
            add(&mut in_ns, (name, Sums { calls, inclusive: scale.ns(inclusive), exclusive: scale.ns(exclusive) }));
        }
        let called = (0..).zip(in_ns).filter(|(_, sums)| sums.calls > 0);
        let lives = self.threads.iter().filter_map(|thread| Some(until.ticks.saturating_sub(thread.alive_since?)));
        let open = self.threads.iter().map(|thread| (thread.id, thread.regions.nesting.open()));
        let innermost = |open: &[(u32, Timer)]| {
            open[open.len().saturating_sub(MOST_OPEN_NAMES)..].iter().map(|(name, _)| *name).collect()
        };
        Totals {
            until,
            regions: called.map(|(name, sums)| (name, sums.calls, sums.inclusive, sums.exclusive)).collect(),
            threads: self.last_thread,
            thread_ns: scale.ns(self.lived_ticks + lives.sum::<u64>()),
            open: open
                .filter(|(_, open)| !open.is_empty())
                .map(|(id, open)| (id, open.len() as u32, innermost(open)))
                .collect(),
            ..Totals::default()
        }
    }
}
