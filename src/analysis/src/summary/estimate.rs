//! What the timeline of a run that kept only a profile would take, and which regions would fill it for little gain.

use std::cmp::Reverse;

use indexmap::IndexSet;
use kymo_format::paths::DATABASE_EXTENSION;
use kymo_format::site::openmp::Construct;
use kymo_trace::Trace;
use serde::Serialize;

use crate::profile::{Costs, Region};

/// A region is worth leaving out if a call takes less than this on average,
const SHORT_NS: u64 = 10_000;
/// if it is recorded at least this often,
const FREQUENT_CALLS: u64 = 1000;
/// and if it has at least one in so many of all events.
const SHARE_OF_EVENTS: u64 = 100;

#[derive(Serialize)]
pub struct Estimate<'a> {
    pub trace_bytes: u64,
    /// By falling size.
    pub leave_out: Vec<Filler<'a>>,
    pub trace_bytes_without: u64,
    /// The value of `--exclude` that leaves them out.
    pub exclude: String,
}

#[derive(Serialize)]
pub struct Filler<'a> {
    pub name: &'a str,
    pub calls: u64,
    pub ns_per_call: u64,
    pub bytes: u64,
    /// What `--exclude` knows it by. That of an OpenMP construct matches it at every place.
    pub pattern: String,
}

impl<'a> Estimate<'a> {
    /// `None` if no process kept totals.
    pub(super) fn of(trace: &Trace, regions: Vec<Region<'a>>) -> Option<Self> {
        // The recorder packs every event as it would for a timeline, and counts the bytes.
        let totals = trace.processes.iter().filter_map(|process| process.totals.as_ref());
        let sum = |all: [u64; 2], more: [u64; 2]| [0, 1].map(|index| all[index].saturating_add(more[index]));
        let [events, bytes] = totals.map(|totals| [totals.omitted_events, totals.omitted_bytes]).reduce(sum)?;
        // A call has two events, but one if it was recorded whole, so there may seem to be more than there were.
        let all_calls = regions.iter().map(|region| recorded_calls(&region.costs)).fold(0, u64::saturating_add);
        let events = events.max(all_calls.saturating_mul(2));
        let filler = |Region { name, category, costs, .. }| {
            let recorded = recorded_calls(&costs);
            let (own_events, ns_per_call) = (recorded.saturating_mul(2), costs.inclusive_ns / costs.calls);
            let is_frequent = recorded >= FREQUENT_CALLS && own_events >= events / SHARE_OF_EVENTS;
            let bytes = (u128::from(bytes) * u128::from(own_events) / u128::from(events.max(1))) as u64;
            (is_frequent && ns_per_call < SHORT_NS).then(|| Filler {
                name,
                calls: costs.calls,
                ns_per_call,
                bytes,
                pattern: exclusion(category, name),
            })
        };
        let mut leave_out: Vec<_> = regions.into_iter().filter_map(filler).collect();
        leave_out.sort_by_key(|filler| (Reverse(filler.bytes), filler.name));
        let databases =
            trace.files.iter().filter(|file| file.extension().is_some_and(|kind| kind == DATABASE_EXTENSION));
        let definitions: u64 = databases.filter_map(|file| Some(file.metadata().ok()?.len())).sum();
        let rest = leave_out.iter().fold(bytes, |rest, filler| rest.saturating_sub(filler.bytes));
        let patterns: IndexSet<_> = leave_out.iter().map(|filler| filler.pattern.as_str()).collect();
        Some(Self {
            trace_bytes: bytes.saturating_add(definitions),
            trace_bytes_without: rest.saturating_add(definitions),
            exclude: Vec::from_iter(patterns).join(","),
            leave_out,
        })
    }
}

pub(crate) fn recorded_calls(costs: &Costs) -> u64 {
    costs.calls.saturating_sub(costs.folded_calls)
}

/// A pattern by which `--exclude` matches a region. What would mean something else in a list of patterns becomes `?`.
pub(crate) fn exclusion(category: &str, name: &str) -> String {
    let name = Construct::of(category, name).map_or(name, |construct| construct.name());
    let last = name.chars().count().saturating_sub(1);
    let letter = |(index, letter): (usize, char)| {
        let is_trimmed = letter.is_whitespace() && (index == 0 || index == last);
        if is_trimmed || letter.is_control() || matches!(letter, ',' | '*') { '?' } else { letter }
    };
    name.chars().enumerate().map(letter).collect()
}
