//! The efficiency of each parallel region. `docs/histogram.md` defines the figures.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};
use kymo_trace::Result;
use kymo_trace::paraver::numbers::{event, state};
use kymo_trace::paraver::{Entries, Labels, Records, States};
use rayon::prelude::*;

use crate::replay::standing::{Standing, standings};
use crate::words::count;

const FUNCTIONS: [u32; 2] = [event::OPENMP_FUNCTION, event::OPENMP_TASK];
const LOCATIONS: [u32; 2] = [FUNCTIONS[0] + event::LINE_OFFSET, FUNCTIONS[1] + event::LINE_OFFSET];
/// Regions times threads that are measured at once.
const BATCH: usize = 1 << 15;

/// What tells one region of the program from another.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    pub functions: String,
    pub locations: String,
}

impl Fingerprint {
    fn of(events: &[(u32, i64)], labels: &Labels) -> Self {
        let label = |&(kind, value): &(u32, i64)| labels.of_value(kind, value).map_or(value.to_string(), String::from);
        let [functions, locations] = [FUNCTIONS, LOCATIONS].map(|kinds| {
            let distinct: IndexSet<_> = events.iter().filter(|(kind, _)| kinds.contains(kind)).map(label).collect();
            Vec::from_iter(distinct).join(":")
        });
        Self { functions, locations }
    }
}

/// The sums over one region or several. Computation is a thread's useful time inside a region.
#[derive(Clone, Copy, Debug, Default)]
pub struct Figures {
    pub instances: u64,
    pub length: u64,
    pub total_computation: u64,
    pub mean_computation: f64,
    pub most_computation: u64,
    /// The most computation less the mean.
    pub imbalance: f64,
}

impl Figures {
    fn add(&mut self, more: &Self) {
        self.instances += more.instances;
        self.length = self.length.saturating_add(more.length);
        self.total_computation = self.total_computation.saturating_add(more.total_computation);
        self.mean_computation += more.mean_computation;
        self.most_computation = self.most_computation.max(more.most_computation);
        self.imbalance += more.imbalance;
    }

    pub fn delay(&self) -> f64 {
        self.length as f64 - self.mean_computation
    }

    /// A region of no length has none.
    pub fn load_balance(&self) -> Option<f64> {
        (self.length > 0).then(|| 1.0 - self.imbalance / self.length as f64)
    }

    pub fn parallel_efficiency(&self) -> Option<f64> {
        (self.length > 0).then(|| self.mean_computation / self.length as f64)
    }
}

pub struct Region {
    /// Counts from 1, over all applications.
    pub task: usize,
    pub start: u64,
    pub figures: Figures,
    pub fingerprint: Arc<Fingerprint>,
}

/// Forks and joins that make no region.
#[derive(Clone, Copy, Default)]
struct LeftOut {
    unpaired: u64,
    of_other_threads: u64,
}

/// The outermost regions of a rank's first thread.
struct Forks<'a> {
    lines: Entries<'a>,
    depth: u64,
    start: u64,
    unpaired: u64,
}

impl Forks<'_> {
    /// Adds to `spans` until it has more than `wanted`, or there are no more.
    fn fill(&mut self, spans: &mut Vec<Range<u64>>, wanted: usize) -> Result<()> {
        while spans.len() <= wanted {
            let Some(line) = self.lines.take()? else { break };
            for &(_, value) in line.pairs.iter().filter(|(kind, _)| *kind == event::OPENMP_PARALLEL) {
                match (value, self.depth) {
                    (0, 0) => self.unpaired += 1,
                    (0, 1) => spans.push(self.start..line.time),
                    (_, 0) => self.start = line.time,
                    _ => {}
                }
                self.depth = if value == 0 { self.depth.saturating_sub(1) } else { self.depth + 1 };
            }
        }
        Ok(())
    }
}

/// One thread of a team, read from region to region.
struct Member<'a> {
    states: States<'a>,
    /// Its latest useful time, which may reach into regions to come.
    useful: Range<u64>,
    lines: Entries<'a>,
    forks_outside: u64,
}

/// What a thread did in a batch of regions.
struct Share {
    computation: Vec<u64>,
    /// A region's place in the batch, and an event of its fingerprint.
    events: BTreeSet<(usize, (u32, i64))>,
}

impl Member<'_> {
    fn computation(&mut self, span: &Range<u64>) -> Result<u64> {
        let mut sum = 0;
        loop {
            sum += self.useful.end.min(span.end).saturating_sub(self.useful.start.max(span.start));
            if self.useful.end > span.end || self.states.peek()?.is_none_or(|begin| begin >= span.end) {
                return Ok(sum);
            }
            let (counted, next) = (self.useful.end, self.states.take()?.filter(|next| next.state == state::RUNNING));
            self.useful =
                next.map_or(counted..counted, |next| next.time.start.max(counted)..next.time.end.max(counted));
        }
    }

    /// Reads the events before `span.end`, and gives those of a fingerprint from `span.start` on.
    fn read(&mut self, span: Range<u64>, mut found: impl FnMut((u32, i64))) -> Result<()> {
        while self.lines.peek()?.is_some_and(|time| time < span.end) {
            let Some(line) = self.lines.take()? else { break };
            for &(kind, value) in line.pairs.iter().filter(|(_, value)| *value != 0) {
                if line.time < span.start {
                    self.forks_outside += u64::from(kind == event::OPENMP_PARALLEL);
                } else if FUNCTIONS.contains(&kind) || LOCATIONS.contains(&kind) {
                    found((kind, value));
                }
            }
        }
        Ok(())
    }

    fn share(&mut self, spans: &[Range<u64>], taken: usize) -> Result<Share> {
        let mut share = Share { computation: Vec::with_capacity(taken), events: BTreeSet::new() };
        for (place, span) in spans[..taken].iter().enumerate() {
            share.computation.push(self.computation(span)?);
            // A function that starts just as one region ends and the next begins is the next one's.
            let end = spans.get(place + 1).map_or(u64::MAX, |next| next.start).min(span.end + 1);
            self.read(span.start..end, |event| _ = share.events.insert((place, event)))?;
        }
        Ok(share)
    }
}

fn ever_runs(records: &Records, thread: usize) -> Result<bool> {
    let mut states = records.states(thread);
    while let Some(next) = states.take()? {
        if next.state == state::RUNNING {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The regions of one rank, a batch at a time.
pub struct Team<'a> {
    labels: &'a Labels,
    task: usize,
    forks: Forks<'a>,
    spans: Vec<Range<u64>>,
    members: Vec<Member<'a>>,
    running: usize,
    fingerprints: HashMap<Vec<(u32, i64)>, Arc<Fingerprint>>,
}

impl<'a> Team<'a> {
    /// `threads` is one of [`Records::tasks`].
    pub fn new(records: &'a Records, task: usize, threads: Range<usize>) -> Result<Self> {
        let member = |thread| Member {
            states: records.states(thread),
            useful: 0..0,
            lines: records.lines(thread),
            forks_outside: 0,
        };
        Ok(Self {
            labels: &records.labels,
            task,
            forks: Forks { lines: records.lines(threads.start), depth: 0, start: 0, unpaired: 0 },
            spans: Vec::new(),
            running: threads.clone().map(|thread| ever_runs(records, thread).map(usize::from)).sum::<Result<_>>()?,
            members: threads.map(member).collect(),
            fingerprints: HashMap::default(),
        })
    }

    /// In time order.
    pub fn next_regions(&mut self) -> Result<Option<Vec<Region>>> {
        let wanted = BATCH.div_ceil(self.members.len());
        self.forks.fill(&mut self.spans, wanted)?;
        let taken = self.spans.len().min(wanted);
        if taken == 0 {
            return Ok(None);
        }
        let shares = self.members.par_iter_mut().map(|member| member.share(&self.spans, taken));
        let shares = shares.collect::<Result<Vec<_>>>()?;
        let mut events: Vec<_> = shares.iter().flat_map(|share| &share.events).collect();
        events.sort();
        events.dedup();
        let mut events = events.into_iter().peekable();
        let region = |(place, span): (usize, Range<u64>)| {
            let computation = || shares.iter().map(|share| share.computation[place]);
            let (total, most) = (computation().fold(0, u64::saturating_add), computation().fold(0, u64::max));
            let mean = total as f64 / self.running.max(1) as f64;
            let figures = Figures {
                instances: 1,
                length: span.end - span.start,
                total_computation: total,
                mean_computation: mean,
                most_computation: most,
                imbalance: most as f64 - mean,
            };
            let own = std::iter::from_fn(|| events.next_if(|(own, _)| *own == place)).map(|(_, event)| *event);
            let known = self.fingerprints.entry(own.collect());
            let fingerprint = known.or_insert_with_key(|events| Fingerprint::of(events, self.labels).into()).clone();
            Region { task: self.task, start: span.start, figures, fingerprint }
        };
        Ok(Some(self.spans.drain(..taken).enumerate().map(region).collect()))
    }

    /// After the last region.
    fn left_out(mut self) -> Result<LeftOut> {
        let rest = |member: &mut Member<'_>| member.read(u64::MAX..u64::MAX, |_| {}).map(|()| member.forks_outside);
        let of_other_threads = self.members[1..].par_iter_mut().map(rest).sum::<Result<_>>()?;
        Ok(LeftOut { unpaired: self.forks.unpaired + u64::from(self.forks.depth > 0), of_other_threads })
    }
}

type Groups = IndexMap<Arc<Fingerprint>, Figures, foldhash::fast::RandomState>;

/// All regions, summed by their fingerprints.
pub struct Summary {
    groups: Groups,
    /// The trace's length, once for each rank.
    pub rank_time: f64,
    /// What a reader of the figures should know, each as a sentence.
    pub remarks: Vec<String>,
}

impl Summary {
    pub fn of(records: &Records) -> Result<Self> {
        let teams = records.tasks();
        records.progress.begin("summing", teams.len() as u64);
        let of_rank = |(rank, threads): (usize, &Range<usize>)| {
            let (mut team, mut groups) = (Team::new(records, rank + 1, threads.clone())?, Groups::default());
            while let Some(regions) = team.next_regions()? {
                regions.into_iter().for_each(|own| groups.entry(own.fingerprint).or_default().add(&own.figures));
            }
            records.progress.advance(1);
            Ok((groups, team.left_out()?))
        };
        let (mut groups, mut left_out) = (Groups::default(), LeftOut::default());
        for (own, more) in teams.par_iter().enumerate().map(of_rank).collect::<Result<Vec<_>>>()? {
            own.into_iter().for_each(|(fingerprint, figures)| groups.entry(fingerprint).or_default().add(&figures));
            left_out.unpaired += more.unpaired;
            left_out.of_other_threads += more.of_other_threads;
        }
        let remarks = [
            (left_out.unpaired, "whose start or end is not in the trace"),
            (left_out.of_other_threads, "that another thread than a rank's first has started"),
        ];
        let remark = |(regions, which)| format!("left out: {} {which}", count(regions, "parallel region"));
        let mut remarks: Vec<_> = remarks.into_iter().filter(|(regions, _)| *regions > 0).map(remark).collect();
        remarks.extend(groups.is_empty().then(|| "the trace has no OpenMP parallel region".into()));
        let ranks = standings(records)?.into_iter().filter(|&standing| standing == Standing::Rank).count();
        Ok(Self { groups, rank_time: ranks as f64 * records.header.duration as f64, remarks })
    }

    pub fn regions(&self) -> u64 {
        self.groups.values().map(|figures| figures.instances).sum()
    }

    /// By one part of the fingerprint. The group that loses the most time comes last.
    pub fn by(&self, part: fn(&Fingerprint) -> &str) -> Vec<(&str, Figures)> {
        let mut merged = IndexMap::<_, Figures>::new();
        self.groups.iter().for_each(|(fingerprint, figures)| merged.entry(part(fingerprint)).or_default().add(figures));
        merged.sorted_by(|_, one, _, other| one.delay().total_cmp(&other.delay())).collect()
    }
}
