//! Calls and time by region, by call path and by call site, and messages by pair of ranks, summed over all threads.

pub mod counters;
pub mod files;
pub mod sites;
pub mod spread;
pub mod threads;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use kymo_format::totals::chains::{Chain, Chains, Figures};
use kymo_format::totals::{NO_RANK, ThreadSums};
use kymo_trace::crew::{Parcel, Portable};
use kymo_trace::{Consumer, NameId, Process, Result, Trace};
use serde::Serialize;

use self::counters::Counter;
use self::files::{File, files};
use self::sites::{Site, sites};
use self::spread::{OverRanks, Spreads};
use self::threads::{Sink, sum_beside};
use crate::call_paths::{self, CallPath};
use crate::metrics::Counts;
use crate::verdict::Burden;

/// How many call paths are kept apart in all.
const MOST_PATHS: usize = 1 << 18;

#[derive(Serialize)]
pub struct Profile<'a> {
    pub duration_ns: u64,
    /// The lifetimes of all threads together, which is what a region's share is a share of.
    pub thread_time_ns: u64,
    /// By falling exclusive time.
    pub regions: Vec<Region<'a>>,
    /// The longest chain in `call_paths`.
    pub callpath: u32,
    pub call_paths: Vec<CallPath<'a>>,
    pub sites: Vec<Site<'a>>,
    /// By falling time.
    pub files: Vec<File<'a>>,
    pub counters: Vec<Counter<'a>>,
    /// By sender, and then by receiver.
    pub comm_matrix: Vec<Pair>,
    #[serde(skip)]
    pub(crate) burden: Burden,
}

#[derive(Clone, Copy, Serialize)]
pub struct Costs {
    pub calls: u64,
    pub inclusive_ns: u64,
    pub exclusive_ns: u64,
    /// To and from other ranks' memory, devices and files.
    #[serde(skip_serializing_if = "is_zero")]
    pub bytes_out: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub bytes_in: u64,
    /// Those of `calls` that have no events of their own.
    #[serde(skip)]
    pub folded_calls: u64,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

impl From<Figures> for Costs {
    fn from(Figures { calls, inclusive, exclusive, folded, bytes_out, bytes_in, .. }: Figures) -> Self {
        Self { calls, inclusive_ns: inclusive, exclusive_ns: exclusive, bytes_out, bytes_in, folded_calls: folded }
    }
}

#[derive(Serialize)]
pub struct Region<'a> {
    pub name: &'a str,
    /// Of a name with several, the first.
    #[serde(skip)]
    pub category: &'a str,
    #[serde(flatten)]
    pub costs: Costs,
    /// Only of a trace with several ranks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub over_ranks: Option<OverRanks>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// Whether later calls were not recorded, and their time went to their callers.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub throttled: bool,
    /// For the caller to set, as it takes another reading.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<&'a str, Counts>,
}

/// What went from one rank to another. A one-sided call is a message for each way that it carries data.
#[derive(Serialize)]
pub struct Pair {
    pub from: u32,
    pub to: u32,
    pub messages: u64,
    pub bytes: u64,
}

/// The sums of some threads.
struct Pool<'a> {
    /// For each name, the first with its text. Without it no call paths are wanted.
    namesakes: Option<&'a [NameId]>,
    spreads: Option<Spreads<'a>>,
    lived_ns: u64,
    by_name: Vec<Figures>,
    paths: Chains,
    /// Messages and bytes, by sender and receiver.
    pairs: BTreeMap<(u32, u32), (u64, u64)>,
}

impl Pool<'_> {
    fn add_messages(&mut self, ranks: (u32, u32), (messages, bytes): (u64, u64)) {
        let pair = self.pairs.entry(ranks).or_default();
        *pair = (pair.0.saturating_add(messages), pair.1.saturating_add(bytes));
    }

    fn merge(mut self, other: Self) -> Self {
        self.lived_ns = self.lived_ns.saturating_add(other.lived_ns);
        self.by_name.iter_mut().zip(&other.by_name).for_each(|(figures, more)| figures.add(more));
        self.paths.absorb(&other.paths.list(), |name| name);
        self.spreads = self.spreads.zip(other.spreads).map(|(own, more)| own.merge(more));
        other.pairs.into_iter().for_each(|(ranks, more)| self.add_messages(ranks, more));
        self
    }
}

impl Sink for Pool<'_> {
    fn take(&mut self, process: &Process, ThreadSums { part, .. }: ThreadSums) -> Result<()> {
        self.lived_ns = self.lived_ns.saturating_add(part.lived_ns);
        part.chains.iter().for_each(|chain| self.by_name[chain.name as usize].add(&chain.figures.flat()));
        self.spreads.iter_mut().for_each(|spreads| spreads.add(process, &part.chains));
        if let Some(namesakes) = self.namesakes {
            self.paths.absorb(&part.chains, |name| namesakes[name as usize]);
        }
        for (peer, traffic) in part.peers.iter().filter(|(peer, traffic)| *peer != NO_RANK && traffic.sent > 0) {
            self.add_messages((process.task, *peer), (traffic.sent, traffic.bytes));
        }
        for &(peer, [writes, written, reads, read]) in part.targets.iter().filter(|(peer, _)| *peer != NO_RANK) {
            let ways = [((process.task, peer), (writes, written)), ((peer, process.task), (reads, read))];
            ways.into_iter()
                .filter(|(_, (calls, _))| *calls > 0)
                .for_each(|(ranks, more)| self.add_messages(ranks, more));
        }
        Ok(())
    }
}

impl Portable for Pool<'_> {
    fn pack(self, parcel: &mut Parcel<'_>) {
        let by_name = Vec::from_iter(self.by_name.into_iter().map(|figures| Chain { figures, ..Chain::default() }));
        parcel.put(&(self.lived_ns, by_name, self.paths.list(), self.pairs));
        self.spreads.into_iter().for_each(|spreads| spreads.pack(parcel));
    }

    fn unpack(&mut self, parcel: &mut Parcel<'_>) -> Result<()> {
        let (by_name, paths): (Vec<Chain>, Vec<Chain>);
        (self.lived_ns, by_name, paths, self.pairs) = parcel.take()?;
        self.by_name = by_name.into_iter().map(|chain| chain.figures).collect();
        self.paths.absorb(&paths, |name| name);
        self.spreads.as_mut().map_or(Ok(()), |spreads| spreads.unpack(parcel))
    }
}

impl<'a> Profile<'a> {
    /// Without call paths.
    pub fn of(trace: &'a Trace) -> Result<Self> {
        Self::with_call_paths(trace, 0)
    }

    /// `longest` must be one that [`call_paths::longest`] gives.
    pub fn with_call_paths(trace: &'a Trace, longest: u32) -> Result<Self> {
        Self::beside(trace, longest, || ()).map(|(profile, _)| profile)
    }

    /// The same, in one reading with other consumers.
    pub(crate) fn beside<C: Consumer + Send>(
        trace: &'a Trace,
        longest: u32,
        new_companion: impl Fn() -> C + Sync,
    ) -> Result<(Self, Vec<C>)> {
        let has_ranks = spread::ranks(trace).nth(1).is_some();
        let texts = trace.names.iter().map(|name| &name.text);
        let namesakes = (longest > 1 || has_ranks).then(|| call_paths::namesakes(texts));
        let new_pool = || Pool {
            namesakes: namesakes.as_deref().filter(|_| longest > 1),
            spreads: namesakes.as_deref().filter(|_| has_ranks).map(|namesakes| Spreads::new(trace, namesakes)),
            lived_ns: 0,
            by_name: vec![Figures::default(); trace.names.len()],
            paths: Chains::new(longest, MOST_PATHS),
            pairs: BTreeMap::new(),
        };
        let (pools, burden, levels, companions) = sum_beside(trace, longest, new_pool, new_companion)?;
        let all = pools.into_iter().reduce(Pool::merge).unwrap_or_else(new_pool);
        let spreads = all.spreads.map(|spreads| spreads.by_text(trace)).unwrap_or_default();
        let called = || trace.names.iter().zip(all.by_name.iter().copied()).filter(|(_, figures)| figures.calls > 0);
        // One name may come in several categories, and from several sites.
        let mut by_text = HashMap::<&str, (Figures, &str, Option<&(String, u32)>)>::new();
        for (name, more) in called() {
            let (figures, _, location) =
                by_text.entry(&name.text).or_insert((Figures::default(), &name.category, None));
            figures.add(&more);
            *location = location.or(name.location.as_ref());
        }
        let throttled: HashSet<_> =
            trace.names.iter().filter(|name| name.is_throttled).map(|name| name.text.as_str()).collect();
        let region = |(name, (figures, category, location)): (_, (Figures, _, Option<&'a (String, u32)>))| {
            let (file, line) = location.map(|(file, line)| (file.as_str(), *line)).unzip();
            Region {
                name,
                category,
                costs: figures.into(),
                over_ranks: spreads.get(name).copied(),
                file,
                line,
                throttled: throttled.contains(name),
                metrics: BTreeMap::new(),
            }
        };
        let mut regions: Vec<Region<'_>> = by_text.into_iter().map(region).collect();
        regions.sort_by_key(|region| (Reverse(region.costs.exclusive_ns), region.name));
        let pair = |(&(from, to), &(messages, bytes))| Pair { from, to, messages, bytes };
        let profile = Self {
            duration_ns: trace.duration,
            thread_time_ns: all.lived_ns,
            regions,
            callpath: longest,
            call_paths: call_paths::list(trace, &all.paths.list()),
            sites: sites(called()),
            files: files(called()),
            counters: levels.list(trace),
            comm_matrix: all.pairs.iter().map(pair).collect(),
            burden,
        };
        Ok((profile, companions))
    }
}
