//! Fits each node to one neighbour, along a tree of pairs that have ties both ways.
//!
//! Solved as one graph, the leeway of every clock on a path adds up, which makes a long chain of nodes slow to settle.
//! A pair has only its own.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::curve::Curve;
use super::evidence::{Moment, Tie};
use super::graph::Graph;
use super::solution::Solution;

/// A pair whose ties change direction less often than this says too little about drift.
const LEAST_TURNS: usize = 4;

fn pair(tie: &Tie) -> (usize, usize) {
    (tie.before.node.min(tie.after.node), tie.before.node.max(tie.after.node))
}

/// Moves the curves and returns the most that a clock had to bend. Does nothing unless the tree reaches every tied node.
pub fn fit(
    mut ties: Vec<Tie>,
    references: &[usize],
    curves: &mut [Curve],
    knots: usize,
    lives: &[Range<i64>],
) -> Option<f64> {
    ties.sort_by_cached_key(|tie| (pair(tie), tie.before.min(tie.after).time));
    let mut rate = 0f64;
    for (parent, child, ties) in branches(&ties, references, curves)? {
        let renumbered = |moment: Moment| Moment { node: usize::from(moment.node == child), ..moment };
        let ties = ties.iter().map(|tie| Tie { before: renumbered(tie.before), after: renumbered(tie.after) });
        let graph = Graph::new(&ties.collect::<Vec<_>>(), &[curves[parent].clone(), curves[child].clone()]);
        if let Some(solution) = Solution::of_offsets(&graph).or_else(|| Solution::bent(&graph)) {
            solution.apply(1, &mut curves[child], Some(knots), &lives[child]);
            rate = rate.max(solution.leeway.rate);
        }
    }
    Some(rate)
}

/// Parent, child and their ties, on the least vague paths from the references. A parent comes before its children.
fn branches<'a>(ties: &'a [Tie], references: &[usize], curves: &[Curve]) -> Option<Vec<(usize, usize, &'a [Tie])>> {
    let mut neighbours = vec![Vec::new(); curves.len()];
    for ties in ties.chunk_by(|a, b| pair(a) == pair(b)) {
        if let ((a, b), Some(vagueness)) = (pair(&ties[0]), vagueness(ties, curves)) {
            neighbours[a].push((b, vagueness, ties));
            neighbours[b].push((a, vagueness, ties));
        }
    }
    let roots = (0..curves.len()).filter(|&node| references[node] == node);
    let mut waiting: BinaryHeap<_> = roots.map(|node| Reverse((0u64, node, node, &ties[..0]))).collect();
    let (mut is_reached, mut branches) = (vec![false; curves.len()], Vec::new());
    while let Some(Reverse((distance, node, parent, ties))) = waiting.pop() {
        if !std::mem::replace(&mut is_reached[node], true) {
            branches.extend((node != parent).then_some((parent, node, ties)));
            let onward = neighbours[node].iter().filter(|(next, ..)| !is_reached[*next]);
            waiting
                .extend(onward.map(|&(next, cost, ties)| Reverse((distance.saturating_add(cost), next, node, ties))));
        }
    }
    is_reached.iter().all(|&is_reached| is_reached).then_some(branches)
}

/// The median round trip, in which the offset cancels out. Many of them count for more than few.
fn vagueness(ties: &[Tie], curves: &[Curve]) -> Option<u64> {
    let at = |moment: Moment| i128::from(curves[moment.node].at(moment.time));
    let turns = ties.array_windows().filter(|[a, b]| a.before.node != b.before.node);
    let trips = turns.map(|[a, b]| (at(a.after) - at(a.before) + at(b.after) - at(b.before)).unsigned_abs());
    let mut trips: Vec<u128> = trips.collect();
    trips.sort_unstable();
    (trips.len() >= LEAST_TURNS).then(|| (1 + trips[trips.len() / 2] / trips.len() as u128) as u64)
}
