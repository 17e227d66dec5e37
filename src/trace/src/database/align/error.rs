//! Estimates how far the nodes' times may still be apart: by how much they could move before a tie breaks.

use super::evidence::{Moment, Tie};
use super::fit::Fit;
use super::graph::{Graph, Leeway};

/// Into how many periods the run is cut, if its ties allow. As a whole it would hide an error that changes its sign.
const PERIODS: usize = 32;
const TIES_PER_NODE_AND_PERIOD: usize = 32;

/// `None` unless the evidence bounds all of these nodes from both sides.
pub fn remaining(fit: &Fit, nodes: &[usize]) -> Option<u64> {
    let at = |moment: Moment| fit.curves[moment.node].at(moment.time);
    let mut ties = fit.ties.clone();
    ties.sort_by_cached_key(|tie| at(tie.after));
    let whole = spread(fit, &ties, nodes)?;
    let periods = (ties.len() / (TIES_PER_NODE_AND_PERIOD * nodes.len())).clamp(1, PERIODS);
    let spreads = ties.chunks(ties.len().div_ceil(periods)).filter_map(|ties| spread(fit, ties, nodes));
    let mut spreads: Vec<u64> = spreads.collect();
    spreads.sort_unstable();
    // A line is held in place across a period of loose ties; a curve much less.
    let by_period = spreads.get(spreads.len() * if fit.bend == 0.0 { 5 } else { 9 } / 10).copied();
    Some(by_period.unwrap_or(0).max(whole).max(fit.misfit.worst).max(sway(fit, nodes).unwrap_or(0)))
}

/// How far a node could be moved at most of its ties, if the clocks may bend as they had to.
///
/// A curve that was bent to the ties touches them on both sides, so it can hardly be moved whole, however wrong it is.
fn sway(fit: &Fit, nodes: &[usize]) -> Option<u64> {
    let graph = (fit.bend > 0.0).then(|| Graph::new(&fit.ties, &fit.curves))?;
    let rooms = graph.rooms(Leeway { rate: fit.bend, tolerance: fit.misfit.worst.try_into().ok()? })?;
    let usual_width = |&node: &usize| {
        let mut widths: Vec<_> = rooms[graph.nodes[node].clone()].iter().filter_map(|room| room.width()).collect();
        widths.sort_unstable();
        widths.get(widths.len() * 9 / 10).copied()
    };
    nodes.iter().filter_map(usual_width).max()?.try_into().ok()
}

/// How far apart two of the nodes could be moved.
fn spread(fit: &Fit, ties: &[Tie], nodes: &[usize]) -> Option<u64> {
    let graph = Graph::new(ties, &fit.curves);
    if nodes.len() < 2 || nodes.iter().any(|&node| graph.references[node] != graph.references[nodes[0]]) {
        return None;
    }
    let rooms = graph.rooms(Leeway { rate: 0.0, tolerance: fit.misfit.worst.try_into().ok()? })?;
    let (mut back, mut on, mut spread) = (0, 0, 0);
    for &node in nodes {
        let room = rooms[graph.nodes[node].start];
        room.width()?;
        spread = room.back.saturating_add(on).max(room.on.saturating_add(back)).max(spread);
        (back, on) = (room.back.max(back), room.on.max(on));
    }
    Some(spread as u64)
}
