//! Sums calls and time by name as chunks go by, for a process whose timeline may stop at its size budget.

use kymo_format::event::kind;
use kymo_format::general::{General, Phase, Track};
use kymo_format::nesting::{Ending, Nesting};
use kymo_format::record::{Chunk, ClockPair};
use kymo_format::totals::{Sums, Timer};
use kymo_format::unpack::{Raw, Unpacker};
use rustc_hash::FxHashMap;

use crate::names;

/// Converts between ticks and the nanoseconds of `kymo_now`.
#[derive(Clone, Copy)]
pub struct Scale {
    origin_ticks: u64,
    ticks_per_ns: f64,
}

impl Scale {
    pub fn new(origin: ClockPair, now: ClockPair) -> Self {
        let (ticks, ns) = (now.ticks.saturating_sub(origin.ticks), now.monotonic_ns - origin.monotonic_ns);
        Self { origin_ticks: origin.ticks, ticks_per_ns: ticks.max(1) as f64 / ns.max(1) as f64 }
    }

    fn ticks(self, ns: u64) -> u64 {
        (ns as f64 * self.ticks_per_ns) as u64
    }

    fn ticks_at(self, time_ns: u64) -> u64 {
        self.origin_ticks.saturating_add(self.ticks(time_ns))
    }

    fn ns(self, ticks: u64) -> u64 {
        (ticks as f64 / self.ticks_per_ns).round() as u64
    }
}

type Regions = Nesting<Timer>;

#[derive(Default)]
pub struct Tally {
    unpacker: Unpacker,
    /// By ring, which has one thread at a time: what is open, and the ticks of the last event.
    threads: Vec<(Regions, u64)>,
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
        regions.stop(ticks).map(|closed| add(&mut self.in_ticks, closed)).is_some()
    }

    fn begin(&mut self, regions: &mut Regions, name: u64, ticks: u64) {
        if regions.is_full() {
            self.stop(regions, ticks);
        }
        regions.begin(checked(name), Timer::at(ticks));
    }

    fn end(&mut self, regions: &mut Regions, name: u64, ticks: u64) {
        while let ending @ (Ending::Innermost | Ending::Outer) = regions.judge_end(checked(name)) {
            self.stop(regions, ticks);
            if ending == Ending::Innermost {
                break;
            }
        }
    }

    fn complete(&mut self, regions: &mut Regions, name: u64, start: u64, duration_ns: u64, scale: Scale) {
        add(&mut self.in_ns, (checked(name), Sums::leaf(duration_ns)));
        if let Some(outer) = regions.innermost_mut().filter(|outer| outer.start <= start) {
            outer.inside = outer.inside.saturating_add(scale.ticks(duration_ns));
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
        let Self { unpacker, threads, tracks, closed } = self;
        threads.resize_with(threads.len().max(ring + 1), Default::default);
        let (regions, last_ticks) = &mut threads[ring];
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
                            if !regions.open().is_empty() {
                                tracks.insert(track, regions);
                            }
                        }
                    }
                }
                Raw::Extended(kind::LOST, &[_, ends, begins, ..]) => {
                    for _ in 0..ends {
                        if regions.judge_lost_end() {
                            closed.stop(regions, *last_ticks);
                        }
                    }
                    regions.begin_unseen(begins);
                }
                Raw::Extended(kind::THREAD_END, _) => while closed.stop(regions, ticks) {},
                _ => {}
            }
            *last_ticks = ticks;
        });
    }

    /// Each name's calls, inclusive and exclusive nanoseconds, with open regions counted up to `ticks`.
    pub fn regions(&self, ticks: u64, scale: Scale) -> Vec<(u32, u64, u64, u64)> {
        let mut closed = self.closed.clone();
        for mut regions in self.threads.iter().map(|(regions, _)| regions).chain(self.tracks.values()).cloned() {
            while closed.stop(&mut regions, ticks) {}
        }
        let Closed { in_ticks, mut in_ns } = closed;
        for (name, Sums { calls, inclusive, exclusive }) in (0..).zip(in_ticks) {
            add(&mut in_ns, (name, Sums { calls, inclusive: scale.ns(inclusive), exclusive: scale.ns(exclusive) }));
        }
        let called = (0..).zip(in_ns).filter(|(_, sums)| sums.calls > 0);
        called.map(|(name, sums)| (name, sums.calls, sums.inclusive, sums.exclusive)).collect()
    }
}
