//! Tells which processes share a node, and gives each its clock: first on its node's wall clock, then aligned.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexSet;
use kymo_format::record::Header;

use super::align::Curve;
use super::clock::{Clock, Readings, wall_offset};
use super::index::Index;

/// The domain of databases whose times have been aligned before, as those of an excerpt have.
const ALIGNED_DOMAIN: &str = "aligned";

/// Machines that were cloned while they ran have one boot id, so the host counts too.
fn node(header: &Header) -> (&str, &str) {
    (&header.clock_domain, if header.clock_domain == ALIGNED_DOMAIN { "" } else { &header.host })
}

/// Each process's node, numbered as they first appear.
pub fn numbers<'a>(headers: impl Iterator<Item = &'a Header>) -> Vec<usize> {
    let mut nodes = IndexSet::new();
    headers.map(|header| nodes.insert_full(node(header)).0).collect()
}

/// Each process's clock, and the wall time at which the trace's is 0.
pub fn clocks(indices: &[Index]) -> (Vec<Arc<Clock>>, u64) {
    let headers = || indices.iter().map(|index| &*index.database.header);
    let (mut offsets, mut sharers) = (HashMap::new(), HashMap::<_, Vec<&Readings>>::new());
    for (header, index) in headers().zip(indices) {
        offsets.entry(node(header)).or_insert(wall_offset(header.origin));
        sharers.entry((node(header), &header.clock)).or_default().push(&index.readings);
    }
    let origins = headers().map(|header| i128::from(header.origin.monotonic_ns) + offsets[&node(header)]);
    let zero = origins.min().unwrap_or(0);
    let clock = |(key, readings): (&(_, _), &Vec<&Readings>)| {
        (*key, Arc::new(Clock::new(&Readings::merged(readings.iter().copied()), offsets[&key.0] - zero)))
    };
    let clocks: HashMap<_, _> = sharers.iter().map(clock).collect();
    let of_each = headers().map(|header| clocks[&(node(header), &header.clock)].clone());
    (of_each.collect(), zero.clamp(0, i64::MAX.into()) as u64)
}

/// Puts each node's curve on its processes' clocks, such that the first process again starts at 0. Returns how far the
/// trace's 0 has moved for that.
pub fn correct(processes: Vec<(&Header, &mut Arc<Clock>)>, nodes: &[usize], curves: &[Curve]) -> i64 {
    let origins = processes.iter().zip(nodes);
    let origins =
        origins.map(|((header, clock), &node)| curves[node].at(clock.monotonic(header.origin.monotonic_ns) as i64));
    let zero = origins.min().unwrap_or(0);
    let mut corrected = HashMap::new();
    for ((header, clock), &node) in processes.into_iter().zip(nodes) {
        let correct = || Arc::new(clock.corrected_by(curves[node].moved(&[(0, zero.saturating_neg())])));
        *clock = corrected.entry((node, &header.clock)).or_insert_with(correct).clone();
    }
    zero
}
