//! Ties as a system of difference constraints, solved by shortest paths.
//!
//! Each moment that a tie names is a point, and the unknown is how far to shift it. A tie bounds the difference of two
//! shifts by its slack. Neighbours on one clock may differ by a rate times their distance. In each group of tied
//! nodes the first is the reference, and stays where it is.

use std::collections::VecDeque;
use std::ops::Range;

use super::curve::Curve;
use super::evidence::{Moment, Tie};

pub const UNBOUNDED: i64 = i64::MAX;
const NO_POINT: usize = usize::MAX;

/// How far the clocks may bend, and by how many nanoseconds a tie may be broken.
#[derive(Clone, Copy, Default)]
pub struct Leeway {
    pub rate: f64,
    pub tolerance: i64,
}

/// How far a point can be moved back and on before it breaks a chain of ties with its reference.
#[derive(Clone, Copy)]
pub struct Room {
    pub back: i64,
    pub on: i64,
}

impl Room {
    pub fn width(self) -> Option<i64> {
        (self.back != UNBOUNDED && self.on != UNBOUNDED).then(|| self.back.saturating_add(self.on))
    }

    /// A point that fits stays. One that does not goes as far inside as it was outside, at most to the middle.
    fn shift(self) -> i64 {
        let inside = |outside: i64| outside.saturating_add(self.width().map_or(0, |width| outside.min(width / 2)));
        inside(self.back.min(0).saturating_neg()) - inside(self.on.min(0).saturating_neg())
    }
}

/// For each point, the points whose shifts it bounds, each with the slack.
struct Edges {
    starts: Vec<usize>,
    targets: Vec<(usize, i64)>,
}

impl Edges {
    fn new(points: usize, edges: impl Iterator<Item = (usize, usize, i64)>) -> Self {
        let mut edges: Vec<_> = edges.collect();
        edges.sort_unstable_by_key(|edge| edge.0);
        let mut starts = vec![0; points + 1];
        edges.iter().for_each(|edge| starts[edge.0 + 1] += 1);
        (0..points).for_each(|point| starts[point + 1] += starts[point]);
        Self { starts, targets: edges.into_iter().map(|(_, to, slack)| (to, slack)).collect() }
    }
}

pub struct Graph {
    /// By node and time.
    pub points: Vec<Moment>,
    /// Each node's points.
    pub nodes: Vec<Range<usize>>,
    /// The points' times as they are aligned so far.
    times: Vec<i64>,
    pub references: Vec<usize>,
    /// A shift on pushes what comes after, and a shift back what comes before.
    to_later: Edges,
    to_earlier: Edges,
}

impl Graph {
    pub fn new(ties: &[Tie], curves: &[Curve]) -> Self {
        let mut points: Vec<Moment> = ties.iter().flat_map(|tie| [tie.before, tie.after]).collect();
        points.sort_unstable();
        points.dedup();
        let start = |node| points.partition_point(|point| point.node < node);
        let nodes: Vec<_> = (0..curves.len()).map(|node| start(node)..start(node + 1)).collect();
        let times: Vec<i64> = points.iter().map(|point| curves[point.node].at(point.time)).collect();
        let find = |Moment { node, time }| {
            nodes[node].start + points[nodes[node].clone()].partition_point(|point| point.time < time)
        };
        let ends = ties.iter().map(|tie| (find(tie.before), find(tie.after)));
        let edges: Vec<_> = ends.map(|(from, to)| (from, to, times[to].saturating_sub(times[from]))).collect();
        Self {
            references: references(ties, curves.len()),
            to_earlier: Edges::new(points.len(), edges.iter().map(|&(from, to, slack)| (to, from, slack))),
            to_later: Edges::new(points.len(), edges.into_iter()),
            points,
            nodes,
            times,
        }
    }

    fn is_fixed(&self, point: usize) -> bool {
        let node = self.points[point].node;
        self.references[node] == node
    }

    /// `None` if the ties can't all hold.
    pub fn rooms(&self, leeway: Leeway) -> Option<Vec<Room>> {
        let start = || (0..self.points.len()).map(|point| if self.is_fixed(point) { 0 } else { UNBOUNDED }).collect();
        let on = Search::run(self, &self.to_earlier, leeway, start())?;
        let back = Search::run(self, &self.to_later, leeway, start())?;
        Some(back.into_iter().zip(on).map(|(back, on)| Room { back, on }).collect())
    }

    /// Shifts with which all ties hold, each with its room.
    pub fn solve(&self, leeway: Leeway) -> Option<Vec<(i64, Room)>> {
        let rooms = self.rooms(leeway)?;
        // What still clashes is settled once by moving only back and once only on. The mean of two solutions is one.
        let back = Search::run(self, &self.to_earlier, leeway, rooms.iter().map(|room| room.shift()).collect())?;
        let on = Search::run(self, &self.to_later, leeway, rooms.iter().map(|room| -room.shift()).collect())?;
        let mean = |(back, negated): (i64, i64)| ((i128::from(back) - i128::from(negated)) >> 1) as i64;
        Some(back.into_iter().zip(on).map(mean).zip(rooms).collect())
    }
}

/// For each node, the first of those that ties connect it to.
fn references(ties: &[Tie], nodes: usize) -> Vec<usize> {
    fn first(links: &mut [usize], mut node: usize) -> usize {
        while links[node] != node {
            links[node] = links[links[node]];
            node = links[node];
        }
        node
    }
    let mut links: Vec<usize> = (0..nodes).collect();
    for tie in ties {
        let [a, b] = [tie.before, tie.after].map(|moment| first(&mut links, moment.node));
        links[a.max(b)] = a.min(b);
    }
    (0..nodes).map(|node| first(&mut links, node)).collect()
}

/// Bellman and Ford's search, a node at a time, so that a change runs along a clock in one step.
struct Search<'a> {
    graph: &'a Graph,
    leeway: Leeway,
    values: Vec<i64>,
    /// The point that gave each its value.
    causes: Vec<usize>,
    /// By node, the points that have yet to pass their values on.
    lowered: Vec<Vec<usize>>,
    is_lowered: Vec<bool>,
}

impl<'a> Search<'a> {
    /// The greatest solution that is nowhere above `values`, if there is any.
    fn run(graph: &'a Graph, edges: &Edges, leeway: Leeway, values: Vec<i64>) -> Option<Vec<i64>> {
        let is_lowered: Vec<bool> = values.iter().map(|&value| value != UNBOUNDED).collect();
        let lowered = graph.nodes.iter().map(|points| points.clone().filter(|&point| is_lowered[point]).collect());
        let lowered: Vec<Vec<usize>> = lowered.collect();
        let mut waiting: VecDeque<usize> = (0..lowered.len()).filter(|&node| !lowered[node].is_empty()).collect();
        let mut search = Self { graph, leeway, causes: vec![NO_POINT; values.len()], values, lowered, is_lowered };
        let mut work = 0;
        while let Some(node) = waiting.pop_front() {
            search.spread_along(node);
            for point in std::mem::take(&mut search.lowered[node]) {
                search.is_lowered[point] = false;
                for &(target, slack) in &edges.targets[edges.starts[point]..edges.starts[point + 1]] {
                    let node = graph.points[target].node;
                    let was_idle = search.lowered[node].is_empty();
                    if search.lower(target, point, slack.saturating_add(leeway.tolerance)) && was_idle {
                        if graph.is_fixed(target) {
                            return None;
                        }
                        waiting.push_back(node);
                    }
                }
                work += 1;
            }
            if work > 2 * search.values.len() {
                if search.has_cycle() {
                    return None;
                }
                work = 0;
            }
        }
        // Only a cycle goes on down to where the sums saturate.
        (!search.values.contains(&i64::MIN)).then_some(search.values)
    }

    #[inline]
    fn lower(&mut self, point: usize, cause: usize, distance: i64) -> bool {
        let bound = self.values[cause].saturating_add(distance);
        let is_lower = bound < self.values[point];
        if is_lower {
            (self.values[point], self.causes[point]) = (bound, cause);
            if !std::mem::replace(&mut self.is_lowered[point], true) {
                self.lowered[self.graph.points[point].node].push(point);
            }
        }
        is_lower
    }

    fn spread_along(&mut self, node: usize) {
        let (Range { start, end }, times, rate) = (self.graph.nodes[node].clone(), &self.graph.times, self.leeway.rate);
        let give = |earlier: usize| (times[earlier + 1].abs_diff(times[earlier]) as f64 * rate) as i64;
        self.lowered[node].sort_unstable();
        let sources = self.lowered[node].len();
        for source in 0..sources {
            let mut point = self.lowered[node][source];
            while point + 1 < end && self.lower(point + 1, point, give(point)) {
                point += 1;
            }
        }
        for source in (0..sources).rev() {
            let mut point = self.lowered[node][source];
            while point > start && self.lower(point - 1, point, give(point - 1)) {
                point -= 1;
            }
        }
    }

    /// A point that is its own cause would be lowered for ever.
    fn has_cycle(&self) -> bool {
        let mut reached_from = vec![NO_POINT; self.causes.len()];
        (0..self.causes.len()).any(|start| {
            let mut point = start;
            while point != NO_POINT && reached_from[point] == NO_POINT {
                reached_from[point] = start;
                point = self.causes[point];
            }
            point != NO_POINT && reached_from[point] == start
        })
    }
}
