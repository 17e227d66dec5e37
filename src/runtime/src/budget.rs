//! Keeps a process within its share of `max_size`. Past it the timeline stops, and the profile goes on.
//!
//! The profile covers the whole run, since what a region adds to it depends on all that was open before.

use std::sync::Mutex;

use kymo_format::event::kind;
use kymo_format::nesting::{Ending, Nesting};
use kymo_format::record::{Chunk, ClockPair, Totals};
use kymo_format::totals::{Sums, Timer};
use kymo_format::unpack::{Raw, Unpacker};

use crate::names;
use crate::session::{Session, lock};

/// What the last records take, beside each name's totals.
const CLOSING_BYTES: u64 = 512;
const TOTALS_BYTES_PER_NAME: u64 = 33;

pub struct Budget {
    bytes: u64,
    profile: Mutex<Profile>,
}

#[derive(Default)]
struct Profile {
    unpacker: Unpacker,
    /// By ring: a ring has one thread at a time.
    threads: Vec<Open>,
    /// By name. Begins and ends are timed in ticks, complete events in nanoseconds.
    in_ticks: Vec<Sums>,
    in_ns: Vec<Sums>,
    since_ticks: Option<u64>,
    omitted: u64,
}

#[derive(Default)]
struct Open {
    regions: Nesting<Timer>,
    last_ticks: u64,
}

fn add(sums: &mut Vec<Sums>, (name, more): (u32, Sums)) {
    sums.resize(sums.len().max(name as usize + 1), Sums::default());
    sums[name as usize].add(more);
}

fn ticks_per_ns(origin: ClockPair, now: ClockPair) -> f64 {
    now.ticks.saturating_sub(origin.ticks).max(1) as f64 / (now.monotonic_ns - origin.monotonic_ns).max(1) as f64
}

impl Budget {
    pub fn new(bytes: u64) -> Self {
        Self { bytes, profile: Mutex::default() }
    }

    /// Adds a chunk of `bytes` to the profile, and returns whether the database has room for it.
    pub fn admit(&self, session: &Session, ring: usize, chunk: &Chunk<'_>, bytes: u64) -> bool {
        let mut profile = lock(&self.profile);
        profile.add_chunk(ring, chunk, session.origin, ticks_per_ns(session.origin, session.clock.pair()));
        let closing = CLOSING_BYTES + TOTALS_BYTES_PER_NAME * u64::from(names::count());
        let first_omission = profile.since_ticks.is_none();
        if first_omission && session.database.size() + bytes + closing <= self.bytes {
            return true;
        }
        if chunk.count > 0 || first_omission {
            profile.since_ticks = Some(profile.since_ticks.unwrap_or(u64::MAX).min(chunk.first_ticks));
        }
        profile.omitted += chunk.count;
        drop(profile);
        if first_omission {
            session.go_over_budget();
        }
        false
    }

    /// The profile so far, with open regions counted up to now, if the timeline has stopped.
    pub fn totals(&self, origin: ClockPair, until: ClockPair) -> Option<Totals> {
        let profile = lock(&self.profile);
        let since_ticks = profile.since_ticks?;
        let mut in_ticks = profile.in_ticks.clone();
        for thread in &profile.threads {
            let mut regions = thread.regions.clone();
            std::iter::from_fn(|| regions.stop(until.ticks)).for_each(|closed| add(&mut in_ticks, closed));
        }
        let ns = |ticks: u64| (ticks as f64 / ticks_per_ns(origin, until)).round() as u64;
        let mut sums = profile.in_ns.clone();
        for (name, Sums { calls, inclusive, exclusive }) in (0..).zip(in_ticks) {
            add(&mut sums, (name, Sums { calls, inclusive: ns(inclusive), exclusive: ns(exclusive) }));
        }
        let called = (0..).zip(sums).filter(|(_, sums)| sums.calls > 0);
        let regions = called.map(|(name, sums)| (name, sums.calls, sums.inclusive, sums.exclusive)).collect();
        Some(Totals { since_ticks, until, omitted: profile.omitted, regions })
    }
}

impl Profile {
    fn add_chunk(&mut self, ring: usize, chunk: &Chunk<'_>, origin: ClockPair, ticks_per_ns: f64) {
        self.threads.resize_with(self.threads.len().max(ring + 1), Open::default);
        let Open { regions, last_ticks } = &mut self.threads[ring];
        // Ids that were never handed out count as one name, so that they can't make the tables grow.
        let known = names::count();
        let checked = |name: u64| if name <= known.into() { name as u32 } else { 0 };
        let in_ticks = &mut self.in_ticks;
        let mut stop = |regions: &mut Nesting<Timer>, ticks| regions.stop(ticks).map(|closed| add(in_ticks, closed));
        let _ = self.unpacker.unpack(chunk, |ticks, event| {
            let mut begin = |name: u64| {
                if regions.is_full() {
                    stop(regions, ticks);
                }
                regions.begin(checked(name), Timer::at(ticks));
            };
            match event {
                Raw::Begin(name) => begin(name.into()),
                Raw::Extended(kind::BEGIN_WITH_PEER, &[name, ..]) => begin(name),
                Raw::End(name) => {
                    while let ending @ (Ending::Innermost | Ending::Outer) = regions.judge_end(checked(name.into())) {
                        stop(regions, ticks);
                        if ending == Ending::Innermost {
                            break;
                        }
                    }
                }
                Raw::Extended(kind::COMPLETE, &[name, start_ns, duration_ns, ..]) => {
                    add(&mut self.in_ns, (checked(name), Sums::leaf(duration_ns)));
                    let [start, duration] = [start_ns, duration_ns].map(|ns| (ns as f64 * ticks_per_ns) as u64);
                    let encloses = |outer: &&mut Timer| outer.start <= origin.ticks.saturating_add(start);
                    if let Some(outer) = regions.innermost_mut().filter(encloses) {
                        outer.inside = outer.inside.saturating_add(duration);
                    }
                }
                Raw::Extended(kind::LOST, &[_, ends, begins, ..]) => {
                    for _ in 0..ends {
                        if regions.judge_lost_end() {
                            stop(regions, *last_ticks);
                        }
                    }
                    regions.begin_unseen(begins);
                }
                Raw::Extended(kind::THREAD_END, _) => while stop(regions, ticks).is_some() {},
                _ => {}
            }
            *last_ticks = ticks;
        });
    }
}
