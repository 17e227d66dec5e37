//! Sums a process's chunks as they go by: in the recorder, and after a kill for those that it had not saved.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::chains::{Chain, UNKNOWN_CALLERS, grow};
use super::regions::{Regions, Unpaired};
use super::sampled::Sampled;
use super::{Ledger, Live, Meter, MetricSums, NO_RANK, OTHER_THREADS, Part, Sums, Totals};
use crate::event::{kind, to_count, to_signed};
use crate::general::{General, Phase, Track};
use crate::members::Members;
use crate::record::{Chunk, ClockPair, Communicator, Record};
use crate::samples::Taken;
use crate::unpack::{Raw, Unpacker};
use crate::{MAX_NAME_ID, MAX_RECORD_BYTES};

/// Threads that have ended keep a part of their own if they were among the first this many.
const THREADS_APART: u32 = 256;
/// The last totals say where a thread was, unless its stack is so deep that it would make them large.
const DEEPEST_KEPT: usize = 1024;

/// Turns ticks into the nanoseconds of `kymo_now`. Floats would set off a program's floating-point traps.
#[derive(Clone, Copy)]
struct Scale {
    origin_ticks: u64,
    ns_per_tick: u64,
}

impl Scale {
    const FRACTION_BITS: u32 = 48;

    fn of(totals: &Totals) -> Self {
        let ticks = totals.until.ticks.saturating_sub(totals.origin.ticks).max(1);
        let rate = (u128::from(totals.until_ns()) << Self::FRACTION_BITS) / u128::from(ticks);
        Self { origin_ticks: totals.origin.ticks, ns_per_tick: rate.try_into().unwrap_or(u64::MAX) }
    }

    #[inline(always)]
    fn span(self, ticks: u64) -> u64 {
        ((u128::from(ticks) * u128::from(self.ns_per_tick)) >> Self::FRACTION_BITS) as u64
    }

    #[inline(always)]
    fn time(self, ticks: u64) -> u64 {
        self.span(ticks.saturating_sub(self.origin_ticks))
    }
}

#[derive(Clone)]
struct Thread {
    /// Its `open` is in `regions`.
    live: Live,
    regions: Regions,
    ledger: Ledger,
    meter: Meter,
}

#[derive(Clone)]
pub struct Tally {
    /// Without the lists that the other fields have.
    head: Totals,
    pid: u32,
    threads: BTreeMap<u32, Thread>,
    /// What threads that are kept apart had summed when they were retired, or before this tally went on.
    retired: BTreeMap<u32, Part>,
    others: Ledger,
    /// By the process and thread that the caller gave. Only those that have an open region are kept.
    tracks: FxHashMap<[Option<Track>; 2], Regions>,
    unpaired: Unpaired,
    group_numbers: FxHashMap<Members, u32>,
    counts: MetricSums,
    sampled: Sampled,
}

impl Tally {
    /// Starts from empty totals, or goes on from saved ones. Their names must be small numbers.
    pub fn new(mut totals: Totals, pid: u32) -> Self {
        let longest = totals.longest;
        let thread = |mut live: Live| {
            let mut ledger = Ledger::new(longest);
            let regions = Regions::resume(&mut ledger.chains, &std::mem::take(&mut live.open), live.last_ns);
            (live.thread, Thread { live, regions, ledger, meter: Meter::default() })
        };
        let counted =
            |(region, metric, inclusive, exclusive)| ((region, metric), Sums { calls: 0, inclusive, exclusive });
        let mut retired: BTreeMap<_, _> = totals.parts.drain(..).map(|part| (part.thread, part)).collect();
        let mut others = Ledger::new(longest);
        retired.remove(&OTHER_THREADS).inspect(|part| others.absorb(part));
        Self {
            pid,
            threads: totals.live.drain(..).map(thread).collect(),
            retired,
            others,
            tracks: FxHashMap::default(),
            unpaired: totals.unpaired.drain(..).map(|(name, ends, begins)| (name, (ends, begins))).collect(),
            group_numbers: totals.groups.iter().cloned().zip(1..).collect(),
            counts: totals.counts.drain(..).map(counted).collect(),
            sampled: Sampled::resume(std::mem::take(&mut totals.samples)),
            head: totals,
        }
    }

    /// The figures that are of the whole process.
    pub fn head(&self) -> &Totals {
        &self.head
    }

    /// How far the ring words of a thread have been summed, unless it is new or has been retired.
    pub fn position(&self, thread: u32) -> Option<u64> {
        self.threads.get(&thread).map(|thread| thread.live.to)
    }

    /// Takes a reading of the clocks, samples, or the definition of a thread or a communicator. Returns whether it was needed.
    pub fn note(&mut self, record: &Record<'_>) -> bool {
        match record {
            Record::Clock(pair) if pair.ticks > self.head.until.ticks => self.head.until = *pair,
            Record::Thread(thread) if thread.tid == self.pid => self.head.main_thread = thread.id,
            Record::Samples(samples) => {
                let origin = self.head.origin.monotonic_ns;
                let since_origin = |taken: Taken| Taken { time: taken.time.saturating_sub(origin), ..taken };
                self.sampled.expect(samples.thread, samples.taken().map(since_origin));
                grow(self.head.lost_samples.get_or_insert(0), samples.lost);
            }
            Record::Communicator(Communicator { id: id @ ..=MAX_NAME_ID, members, remote, .. }) => {
                let Totals { communicators, groups, .. } = &mut self.head;
                let number = self.group_numbers.entry(remote.as_ref().unwrap_or(members).clone());
                communicators.resize(communicators.len().max(*id as usize + 1), 0);
                communicators[*id as usize] = *number.or_insert_with_key(|peers| {
                    groups.push(peers.clone());
                    groups.len() as u32
                });
            }
            _ => return false,
        }
        true
    }

    /// For when every event before this time on the monotonic clock has been added.
    pub fn place_samples(&mut self, before_ns: u64) {
        let time = before_ns.saturating_sub(self.head.origin.monotonic_ns);
        self.sampled.place_all(time, |thread| self.threads.get(&thread)?.regions.innermost());
    }

    /// Moves the latest reading on to `ticks`, at the rate so far.
    pub fn extrapolate(&mut self, ticks: u64) {
        let ClockPair { ticks: known, monotonic_ns, wall_ns } = self.head.until;
        let ns = Scale::of(&self.head).span(ticks.saturating_sub(known));
        let (monotonic_ns, wall_ns) = (monotonic_ns.saturating_add(ns), wall_ns.saturating_add(ns));
        self.note(&Record::Clock(ClockPair { ticks, monotonic_ns, wall_ns }));
    }

    /// Counts a chunk that is not in the timeline, where it would have taken `bytes`.
    pub fn omit(&mut self, chunk: &Chunk<'_>, bytes: u64) {
        self.omit_from(chunk.first_ticks, chunk.count, bytes);
    }

    pub fn omit_from(&mut self, ticks: u64, events: u64, bytes: u64) {
        if self.head.omitted_bytes == 0 || events > 0 && ticks < self.head.since_ticks {
            self.head.since_ticks = ticks;
        }
        grow(&mut self.head.omitted, events);
        grow(&mut self.head.omitted_bytes, bytes);
    }

    /// Has a counter summed by region. Returns whether it is new.
    pub fn add_metric(&mut self, name: u32) -> bool {
        let is_new = !self.head.metrics.contains(&name);
        self.head.metrics.extend(is_new.then_some(name));
        is_new
    }

    /// Names past `last_name` were never handed out. They count as one, so that they can't make the tables grow.
    pub fn add_chunk(&mut self, unpacker: &mut Unpacker, chunk: &Chunk<'_>, last_name: u32) {
        let Self { head, pid, threads, others, tracks, unpaired, counts, sampled, .. } = self;
        let scale = Scale::of(head);
        let Thread { live, regions, ledger, meter } = threads.entry(chunk.thread).or_insert_with(|| {
            let (thread, ended) = (chunk.thread, chunk.from > 0);
            let is_first = !ended && thread == head.main_thread.max(1);
            let born_ns = if is_first { head.born_ns } else { scale.time(chunk.first_ticks) };
            let live = Live { thread, born_ns, last_ns: born_ns, ended, peer: NO_RANK, ..Live::default() };
            Thread { live, regions: Regions::default(), ledger: Ledger::new(head.longest), meter: Meter::default() }
        });
        (live.to, head.threads) = (chunk.to, head.threads.max(chunk.thread));
        let known = |name: u64| if name <= last_name.into() { name as u32 } else { 0 };
        let Totals { communicators, groups, stalled_ns, bad_names, metrics, .. } = head;
        let rank = |communicator: u64, peer: u64| {
            let peers = groups.get((*communicators.get(communicator as usize)? as usize).checked_sub(1)?)?;
            u32::try_from(peers.get(to_signed(peer).try_into().ok()?)?).ok()
        };
        let rank = |communicator, peer| rank(communicator, peer).unwrap_or(NO_RANK);
        let mut next_sample = 0;
        let _ = unpacker.unpack(chunk, |ticks, event| {
            let previous = live.last_ns;
            let time = scale.time(ticks).max(previous);
            (live.last_ns, live.polling) = (time, false);
            if next_sample < time {
                next_sample = sampled.place(chunk.thread, time, regions.innermost());
            }
            let chains = &mut ledger.chains;
            let (kind, fields) = match event {
                Raw::Begin(name) => return regions.begin(chains, known(name.into()), time, unpaired),
                Raw::End(name) => return regions.end(chains, known(name.into()), time, unpaired),
                Raw::Instant(_) => return,
                Raw::Extended(kind, fields) => (kind, fields),
            };
            match (kind, fields) {
                (kind::BEGIN_WITH_PEER, &[name, communicator, peer, ..]) => {
                    live.peer = rank(communicator, peer);
                    regions.begin(chains, known(name), time, unpaired);
                }
                (kind::BEGIN_WITH_ARGUMENTS, &[name, ..]) => regions.begin(chains, known(name), time, unpaired),
                (kind::NAMED_END, &[name, ..]) => regions.end(chains, known(name), time, unpaired),
                (kind::COMPLETE, &[name, start, duration, ..]) => {
                    regions.complete(chains, known(name), start, duration)
                }
                (kind::GENERAL, _) if let Ok(Some((event, _))) = General::decode(fields) => {
                    let name = known(event.name.into());
                    let time = event.time.unwrap_or(time.saturating_sub(event.duration));
                    let mut add = |regions: &mut Regions, chains: &mut _| match event.phase {
                        Phase::Begin => regions.begin(chains, name, time, unpaired),
                        Phase::End => regions.end(chains, name, time, unpaired),
                        Phase::Complete => regions.complete(chains, name, time, event.duration),
                        _ => {}
                    };
                    match [event.process.filter(|process| *process != Track::Number((*pid).into())), event.thread] {
                        [None, None] => add(regions, chains),
                        track => {
                            let mut regions = tracks.remove(&track).unwrap_or_default();
                            add(&mut regions, &mut others.chains);
                            tracks.extend((regions.depth() > 0).then_some((track, regions)));
                        }
                    }
                }
                (kind::LOST, &[_, ends, begins, ..]) => {
                    live.peer = NO_RANK;
                    regions.skip(chains, ends, begins, previous);
                }
                (kind::COUNTER, &[name, count, ..]) if metrics.contains(&known(name)) => {
                    meter.read(known(name), to_count(count), regions.stack.nesting.open(), counts);
                }
                (kind::THREAD_END, _) => live.ended = true,
                (kind::STALL, &[waited, ..]) => grow(stalled_ns, scale.span(waited).min(time - previous)),
                (kind::BAD_NAME, _) => grow(bad_names, 1),
                (kind::SENT_PAUSED, &[communicator, peer, ..]) => ledger.send(rank(communicator, peer), 0, true),
                (kind::RECEIVED_PAUSED, &[communicator, peer, ..]) => ledger.receive(rank(communicator, peer), true),
                // The rest are details of the open call.
                _ if regions.depth() == 0 => {}
                (kind::SENT, &[bytes, communicator, peer, ..]) => ledger.send(rank(communicator, peer), bytes, false),
                (kind::SENT, &[bytes]) => ledger.send(live.peer, bytes, false),
                (kind::RECEIVED, &[_, communicator, peer, ..]) => ledger.receive(rank(communicator, peer), false),
                (kind::RECEIVED, &[_]) => ledger.receive(live.peer, false),
                (kind::REPEATED, &[calls, ..]) => chains.repeat(&regions.stack, calls),
                (kind::REPEATED, []) => live.polling = true,
                (kind::MOVED, &[out, into, ref target @ ..]) => {
                    chains.moved(&regions.stack, out, into);
                    target
                        .first_chunk()
                        .inspect(|&&[communicator, peer]| ledger.access(rank(communicator, peer), out, into));
                }
                _ => {}
            }
        });
    }

    /// The process has this many rings. So many threads are kept apart in any case.
    pub fn count_rings(&mut self, rings: u32) {
        self.head.rings = rings;
    }

    /// Frees what a thread holds, if it has ended.
    pub fn retire(&mut self, thread: u32) {
        if self.threads.get(&thread).is_some_and(|thread| thread.live.ended) {
            self.close(thread, 0, true);
        }
    }

    /// Ends a thread's regions and its life, at `until_ns` if it had not ended. `is_clean` makes open ones a fault.
    fn close(&mut self, thread: u32, until_ns: u64, is_clean: bool) {
        let Some(Thread { live, mut regions, mut ledger, meter }) = self.threads.remove(&thread) else { return };
        meter.finish(&mut self.counts);
        self.sampled.place(thread, u64::MAX, regions.innermost());
        let end = if live.ended { live.last_ns } else { until_ns.max(live.last_ns) };
        let unpaired = if is_clean || live.ended { &mut self.unpaired } else { &mut Unpaired::new() };
        if live.polling {
            regions.stop(&mut ledger.chains, live.last_ns);
        }
        while regions.cut_short(&mut ledger.chains, end, unpaired) {}
        ledger.lived_ns = end.saturating_sub(live.born_ns);
        let stays_apart = !live.ended || thread <= THREADS_APART.max(self.head.rings);
        let earlier = self.retired.remove(&thread).inspect(|part| ledger.absorb(part));
        match earlier.is_some() || stays_apart && !self.head.pooled && thread != OTHER_THREADS {
            true => _ = self.retired.insert(thread, ledger.to_part(thread)),
            false => self.others.absorb(&ledger.to_part(thread)),
        }
    }

    /// The totals of a process that ended at `until_ns`, cleanly or not: nothing is open in them.
    pub fn settle(mut self, until_ns: u64, is_clean: bool) -> Totals {
        while let Some(&thread) = self.threads.keys().next() {
            self.close(thread, until_ns, is_clean);
        }
        self.totals(u64::MAX)
    }

    /// Totals that no tally will go on from, as [`Self::totals`] makes them.
    pub fn last_totals(mut self, room: u64, is_clean: bool) -> Totals {
        let is_kept = |thread: &Thread| !thread.live.ended && (1..=DEEPEST_KEPT).contains(&thread.regions.depth());
        let is_done = |thread: &&Thread| thread.live.ended || is_clean && !is_kept(thread);
        for thread in self.threads.values().filter(is_done).map(|thread| thread.live.thread).collect::<Vec<_>>() {
            self.close(thread, self.head.until_ns(), is_clean);
        }
        (self.head.communicators, self.head.groups) = Default::default();
        self.totals(room)
    }

    /// The totals so far. If their record is longer than `room`, they give up their threads, and then their chains.
    pub fn totals(&self, room: u64) -> Totals {
        let (mut counts, mut sampled) = (self.counts.clone(), self.sampled.clone());
        self.threads.values().for_each(|thread| thread.meter.clone().finish(&mut counts));
        sampled.place_all(u64::MAX, |thread| self.threads.get(&thread)?.regions.innermost());
        let mut totals = Totals {
            counts: counts
                .into_iter()
                .map(|((region, metric), sums)| (region, metric, sums.inclusive, sums.exclusive))
                .collect(),
            samples: sampled.rows(),
            parts: self.parts(),
            live: (self.threads.values())
                .map(|thread| Live { open: thread.regions.open(), ..thread.live.clone() })
                .collect(),
            unpaired: self.unpaired.iter().map(|(name, (ends, begins))| (*name, *ends, *begins)).collect(),
            ..self.head.clone()
        };
        let is_too_long = |totals: &Totals| encoded_length(totals) > room.min(MAX_RECORD_BYTES as u64 / 2);
        if totals.pooled || totals.parts.len() > 1 && is_too_long(&totals) {
            (totals.parts, totals.pooled) = (vec![self.merge(OTHER_THREADS, &totals.parts)], true);
        }
        if self.head.longest > 1 && is_too_long(&totals) {
            for part in &mut totals.parts {
                for chain in &mut part.chains {
                    *chain = Chain { callers: UNKNOWN_CALLERS, name: chain.name, figures: chain.figures.flat() };
                }
                *part = self.merge(part.thread, [&*part]);
            }
        }
        totals
    }

    fn parts(&self) -> Vec<Part> {
        let mut others = self.others.clone();
        // The times of tracks are the caller's, so no reader could tell when to close their regions.
        for mut regions in self.tracks.values().cloned() {
            while regions.stop(&mut others.chains, self.head.until_ns()).is_some() {}
        }
        let mut parts = self.retired.clone();
        for (&thread, Thread { ledger, .. }) in &self.threads {
            let part = ledger.to_part(thread);
            let whole = parts.remove(&thread).map(|earlier| self.merge(thread, [&earlier, &part]));
            parts.insert(thread, whole.unwrap_or(part));
        }
        let others = Some(others.to_part(OTHER_THREADS)).filter(|part| *part != Part::default());
        parts.into_values().chain(others).collect()
    }

    fn merge<'a>(&self, thread: u32, parts: impl IntoIterator<Item = &'a Part>) -> Part {
        let mut ledger = Ledger::new(self.head.longest);
        parts.into_iter().for_each(|part| ledger.absorb(part));
        ledger.to_part(thread)
    }
}

fn encoded_length(totals: &Totals) -> u64 {
    rmp_serde::to_vec_named(totals).map_or(u64::MAX, |bytes| bytes.len() as u64)
}
