//! Finds the plainest corrections that agree with the evidence: none, offsets, lines, or ever more pieces.
//!
//! Each round reviews all of the evidence, and solves its tightest ties with the least bending of the clocks. The
//! solution is then smoothed, and less so once smooth ones have stopped getting better.

use std::ops::Range;

use super::curve::Curve;
use super::evidence::{Evidence, Moment, Tie};
use super::graph::{Graph, Leeway};
use super::review::{Misfit, Review};
use super::solution::{LINE, Solution};
use super::tree;
use crate::{Progress, Result};

/// Through how many knots a solution is smoothed, stage by stage. After the last it is taken as it is.
const KNOTS: [usize; 7] = [LINE, LINE, 8, 32, 128, 512, 2048];
/// This stage gives lines a second chance, with the ties that a tree leaves out.
const WITHOUT_TREE: usize = 1;
const MOST_ROUNDS: u64 = 40;
/// Ties are kept from round to round, so that none is broken twice. Past this many, the looser half is let go.
const MOST_TIES: usize = 1 << 18;

pub struct Fit {
    pub curves: Vec<Curve>,
    pub misfit: Misfit,
    /// The tightest under these curves.
    pub ties: Vec<Tie>,
    /// The greatest change of rate that the clocks were given beyond their lines. 0 if lines were enough.
    pub bend: f64,
}

struct Rounds<'a> {
    lives: &'a [Range<i64>],
    curves: Vec<Curve>,
    kept: Vec<Tie>,
    stage: usize,
}

/// `lives` has each node's first and last time.
pub fn fit(evidence: &Evidence, lives: &[Range<i64>], progress: &dyn Progress) -> Result<Fit> {
    progress.begin("aligning clocks", MOST_ROUNDS);
    let mut rounds = Rounds { lives, curves: vec![Curve::default(); lives.len()], kept: Vec::new(), stage: 0 };
    let mut review = Review::of(evidence, &rounds.curves, LINE)?;
    let mut best = Fit::new(&rounds.curves, &review, 0.0);
    let mut bend = 0f64;
    for _ in 0..MOST_ROUNDS {
        if review.misfit.worst == 0 {
            break;
        }
        let before = review.misfit;
        let Some(leeway) = rounds.improve(review) else { break };
        if rounds.knots() != Some(LINE) {
            bend = bend.max(leeway.rate);
        }
        // The stage may be about to change, and then its ties must be at hand.
        review = Review::of(evidence, &rounds.curves, KNOTS.get(rounds.stage + 1).copied().unwrap_or(LINE))?;
        if review.misfit.total < best.misfit.total {
            best = Fit::new(&rounds.curves, &review, bend);
        }
        if review.misfit.worst > before.worst / 4 {
            if leeway.tolerance > 0 {
                break;
            }
            rounds.stage += 1;
        }
        progress.advance(1);
    }
    Ok(best)
}

impl Rounds<'_> {
    fn knots(&self) -> Option<usize> {
        KNOTS.get(self.stage).copied()
    }

    /// Moves the curves, and returns the leeway that this took.
    fn improve(&mut self, review: Review) -> Option<Leeway> {
        let knots = self.knots();
        self.keep(review.tightest.ties().chain(review.broken.ties().filter(|_| knots.is_none())));
        let graph = Graph::new(&self.kept, &self.curves);
        let by_offsets = Solution::of_offsets(&graph);
        if let (None, Some(knots)) = (&by_offsets, knots)
            && self.stage != WITHOUT_TREE
            && let Some(rate) = tree::fit(review.finest(), &graph.references, &mut self.curves, knots, self.lives)
        {
            self.kept.clear();
            return Some(Leeway { rate, tolerance: 0 });
        }
        let solution = by_offsets.or_else(|| Solution::bent(&graph))?;
        for (node, (curve, life)) in self.curves.iter_mut().zip(self.lives).enumerate() {
            solution.apply(node, curve, knots, life);
        }
        Some(solution.leeway)
    }

    fn keep(&mut self, ties: impl Iterator<Item = Tie>) {
        if self.kept.len() > MOST_TIES {
            let at = |moment: Moment| self.curves[moment.node].at(moment.time);
            self.kept.sort_by_cached_key(|tie| at(tie.after).saturating_sub(at(tie.before)));
            self.kept.truncate(MOST_TIES / 2);
        }
        self.kept.extend(ties);
        self.kept.sort_unstable();
        self.kept.dedup();
    }
}

impl Fit {
    fn new(curves: &[Curve], review: &Review, bend: f64) -> Self {
        Self { curves: curves.to_vec(), misfit: review.misfit, ties: review.tightest.ties().collect(), bend }
    }
}
