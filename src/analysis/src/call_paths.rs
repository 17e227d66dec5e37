//! Calls and time by chain of regions.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::Hash;

use kymo_format::totals::chains::{Chain, FIRST_CHAIN, NO_CALLERS, UNKNOWN_CALLERS};
use kymo_trace::{NameId, Trace};
use serde::Serialize;

use crate::profile::Costs;

/// The default of `callpath`, which also holds for a trace that has no measurement.
pub const DEFAULT_LONGEST: u32 = 100;
/// Stands at the start of a path whose other regions there was no room for.
pub const OTHER_CALLERS: &str = "(other callers)";

#[derive(Serialize)]
pub struct CallPath<'a> {
    /// Outermost first.
    pub path: Vec<&'a str>,
    #[serde(flatten)]
    pub costs: Costs,
}

/// The longest chain to keep apart: the one that is `wanted`, or else the measurement's. Fails with a sentence.
pub fn longest(trace: &Trace, wanted: Option<u32>) -> Result<u32, String> {
    let kept = trace.processes.iter().filter_map(|process| Some(process.totals.as_ref()?.longest)).max();
    let measured = trace.measurement.as_ref().and_then(|measurement| measurement.number("callpath")?.try_into().ok());
    match (wanted, kept) {
        (Some(wanted @ 2..), Some(kept)) if wanted != kept => Err(format!(
            "this profile was summed while the program ran, with callpath = {kept}; record with --callpath {wanted}"
        )),
        _ => Ok(wanted.or(kept).or(measured).unwrap_or(DEFAULT_LONGEST)),
    }
}

/// For each key, the index of the first that equals it.
pub fn namesakes<K: Hash + Eq>(keys: impl Iterator<Item = K>) -> Vec<NameId> {
    let mut first = HashMap::new();
    keys.zip(0..).map(|(key, index)| *first.entry(key).or_insert(index)).collect()
}

/// Calls `visit` with each chain that was used and with its names, of which `None` is [`OTHER_CALLERS`].
///
/// A chain comes before those that go on from it, and of those the longest in time first.
pub fn walk(chains: &[Chain], mut visit: impl FnMut(&[Option<NameId>], &Chain)) {
    let mut callees = vec![Vec::new(); chains.len() + FIRST_CHAIN as usize];
    let mut order: Vec<(u32, &Chain)> = (FIRST_CHAIN..).zip(chains).collect();
    order.sort_by_key(|(_, chain)| (chain.figures.inclusive, Reverse(chain.name)));
    order.into_iter().for_each(|(id, chain)| callees[chain.callers.min(id - 1) as usize].push((id, chain)));
    for (root, mut path) in [(NO_CALLERS, vec![]), (UNKNOWN_CALLERS, vec![None])] {
        let at = |depth: usize| move |&(id, chain)| (depth, id, chain);
        let mut waiting: Vec<(usize, u32, &Chain)> = callees[root as usize].iter().map(at(path.len())).collect();
        while let Some((depth, id, chain)) = waiting.pop() {
            path.truncate(depth);
            path.push(Some(chain.name));
            if !chain.figures.is_empty() {
                visit(&path, chain);
            }
            waiting.extend(callees[id as usize].iter().map(at(depth + 1)));
        }
    }
}

pub(crate) fn list<'a>(trace: &'a Trace, chains: &[Chain]) -> Vec<CallPath<'a>> {
    let text = |name: &Option<NameId>| name.map_or(OTHER_CALLERS, |name| &trace.names[name as usize].text);
    let mut paths = Vec::new();
    walk(chains, |path, chain| {
        paths.push(CallPath { path: path.iter().map(text).collect(), costs: chain.figures.into() })
    });
    paths
}
