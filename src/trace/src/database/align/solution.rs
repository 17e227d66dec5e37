//! Solves a set of ties with the least bending of the clocks, and turns the shifts into curves.

use std::ops::Range;

use super::curve::Curve;
use super::graph::{Graph, Leeway, Room};

/// Rates go up in steps of four, from 4 in a billion to a quarter.
const RATE_STEPS: i32 = 14;
/// Beyond any real clock. It holds where the evidence contradicts itself, and no bending would help.
const PLAUSIBLE_RATE: f64 = 1e-3;
/// The knots of a straight line.
pub const LINE: usize = 2;

pub struct Solution<'a> {
    graph: &'a Graph,
    pub leeway: Leeway,
    shifts: Vec<(i64, Room)>,
}

impl<'a> Solution<'a> {
    fn with(graph: &'a Graph, leeway: Leeway) -> Option<Self> {
        Some(Self { graph, leeway, shifts: graph.solve(leeway)? })
    }

    pub fn of_offsets(graph: &'a Graph) -> Option<Self> {
        Self::with(graph, Leeway::default())
    }

    /// For a graph that offsets alone don't solve.
    pub fn bent(graph: &'a Graph) -> Option<Self> {
        let rates = (1..=RATE_STEPS).rev().map(|step| Leeway { rate: 0.25f64.powi(step), tolerance: 0 });
        let tolerances = (0..32).map(|step| Leeway { rate: PLAUSIBLE_RATE, tolerance: 1 << (2 * step) });
        // Too little leeway fails in a hundredth of the time that a solution takes, so bisecting would be slower.
        rates.chain(tolerances).find_map(|leeway| Self::with(graph, leeway))
    }

    /// Moves a node's curve by its shifts, smoothed through so many knots or else as they are.
    pub fn apply(&self, node: usize, curve: &mut Curve, knots: Option<usize>, life: &Range<i64>) {
        let points = self.graph.nodes[node].clone();
        let shift = |point: usize| (self.graph.points[point].time, self.shifts[point].0);
        let shifts: Vec<_> = points.clone().map(shift).collect();
        let rooms = self.shifts[points].iter().map(|(_, room)| *room);
        *curve = match if self.leeway.tolerance > 0 { Some(LINE) } else { knots } {
            Some(knots) => curve.moved(&smoothed(&shifts, &weights(rooms), knots, life)),
            None => curve.moved(&shifts),
        };
    }
}

/// A point counts for less the more room it has, beyond what the tighter ones have.
fn weights(rooms: impl Iterator<Item = Room>) -> Vec<f64> {
    let widths: Vec<f64> = rooms.map(|room| room.width().unwrap_or(i64::MAX).max(1) as f64).collect();
    let mut sorted = widths.clone();
    sorted.sort_unstable_by(f64::total_cmp);
    let usual = sorted.get(sorted.len() / 4).copied().unwrap_or(1.0);
    widths.iter().map(|width| (usual / (usual + width)).powi(2)).collect()
}

/// The centres of gravity of so many runs of shifts, and the ends that they point to. A line holds for the whole life.
fn smoothed(shifts: &[(i64, i64)], weights: &[f64], knots: usize, life: &Range<i64>) -> Vec<(i64, i64)> {
    let centre = |(shifts, weights): (&[(i64, i64)], &[f64])| {
        let mean = |value: fn(&(i64, i64)) -> i64| {
            // Counted from the first, as a float can't hold an offset of years to the nanosecond.
            let base = value(&shifts[0]);
            let terms =
                shifts.iter().zip(weights).map(|(shift, weight)| value(shift).saturating_sub(base) as f64 * weight);
            base.saturating_add((terms.sum::<f64>() / weights.iter().sum::<f64>()).round() as i64)
        };
        (mean(|shift| shift.0), mean(|shift| shift.1))
    };
    let run = shifts.len().div_ceil(knots).max(1);
    let centres: Vec<_> = shifts.chunks(run).zip(weights.chunks(run)).map(centre).collect();
    let (Some(&first), Some(&last)) = (centres.first_chunk(), centres.last_chunk()) else { return centres };
    let extended = |[from, to]: [(i64, i64); 2], time: i64| {
        let slope = to.1.saturating_sub(from.1) as f64 / (to.0 - from.0).max(1) as f64;
        (time, from.1.saturating_add((slope * (time - from.0) as f64).round() as i64))
    };
    let (start, end) = (shifts[0].0, shifts[shifts.len() - 1].0);
    match knots {
        LINE => vec![extended(first, start.min(life.start)), extended(last, end.max(life.end))],
        _ => [extended(first, start)].into_iter().chain(centres).chain([extended(last, end)]).collect(),
    }
}
