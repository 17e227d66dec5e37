//! Checks a set of corrections against all of the evidence, and picks a bounded number of the tightest ties.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::curve::{Curve, Stretch};
use super::evidence::{Attendance, Evidence, Moment, Tie};
use crate::Result;

/// How many ties one review aims to pick, and into how many slices it may cut the run for that.
const TIES: usize = 1 << 15;
const SLICES: (usize, usize) = (4, 256);
/// The same for curves with many knots.
const FINE_TIES: usize = 1 << 18;
const SLICES_PER_KNOT: usize = 2;
/// In a collective a node is tied in this many ways.
const MEETING_ROUTES: usize = 4;

/// Keeps the tie with the least slack for each route and slice of time. Those whose hashes collide share a place.
pub struct Tightest {
    places: Vec<Option<(i64, Tie)>>,
    slice_shift: u32,
}

impl Tightest {
    fn new(keys: usize, slice: u64) -> Self {
        Self { places: vec![None; (2 * keys).next_power_of_two()], slice_shift: slice.max(1).ilog2() }
    }

    #[inline]
    fn offer(&mut self, route: (usize, usize), time: i64, slack: i64, tie: Tie) {
        let key = (route, time >> self.slice_shift);
        let place = FixedState::default().hash_one(key) as usize & (self.places.len() - 1);
        if self.places[place].is_none_or(|(least, _)| slack < least) {
            self.places[place] = Some((slack, tie));
        }
    }

    pub fn ties(&self) -> impl Iterator<Item = Tie> {
        self.places.iter().flatten().map(|(_, tie)| *tie)
    }
}

/// By how much the corrections miss the evidence.
#[derive(Clone, Copy, Debug, Default)]
pub struct Misfit {
    pub worst: u64,
    pub total: u64,
    /// The messages that arrive before they are sent.
    pub messages: u64,
}

pub struct Review {
    pub misfit: Misfit,
    pub tightest: Tightest,
    /// In shorter slices, if the knots call for them.
    finer: Option<Tightest>,
    /// As many as there is room for.
    pub broken: Tightest,
}

struct Aligner<'a>(&'a [Curve], Vec<Stretch>);

impl Aligner<'_> {
    #[inline]
    fn time(&mut self, Moment { node, time }: Moment) -> i64 {
        self.0[node].near(&mut self.1[node], time)
    }
}

impl Review {
    pub fn of(evidence: &Evidence, curves: &[Curve], knots: usize) -> Result<Self> {
        let routes = evidence.routes + if evidence.has_meetings() { MEETING_ROUTES * curves.len() } else { 0 };
        let slices = (TIES / routes.max(1)).clamp(SLICES.0, SLICES.1);
        let fine_slices = (FINE_TIES / routes.max(1)).min(SLICES_PER_KNOT * knots);
        // A slice's length is rounded down to a power of two, which may double their number.
        let sliced =
            |slices: usize, most| Tightest::new((2 * routes * slices).min(most), evidence.length / slices as u64);
        let mut review = Self {
            misfit: Misfit::default(),
            tightest: sliced(slices, TIES),
            finer: (fine_slices > slices).then(|| sliced(fine_slices, FINE_TIES)),
            broken: Tightest::new(evidence.rows().min(TIES as u64) as usize, 1),
        };
        let mut aligner = Aligner(curves, vec![Stretch::default(); curves.len()]);
        evidence.for_each_message(|mut tie, doubt| {
            let sent = aligner.time(tie.before);
            review.misfit.messages += u64::from(aligner.time(tie.after) < sent);
            tie.after.time += doubt;
            review.add((tie.before.node, tie.after.node), aligner.time(tie.after).saturating_sub(sent), tie);
        })?;
        let (mut entries, mut exits) = (Vec::new(), Vec::new());
        evidence.for_each_meeting(|meeting| {
            for &Attendance { node, entered, left } in meeting {
                let mut aligned = |time| (aligner.time(Moment { node, time }), Moment { node, time });
                entries.extend(entered.map(&mut aligned));
                exits.extend(left.map(aligned));
            }
            review.add_meeting(&entries, &exits);
            entries.clear();
            exits.clear();
        })?;
        Ok(review)
    }

    pub fn finest(&self) -> Vec<Tie> {
        self.finer.as_ref().unwrap_or(&self.tightest).ties().collect()
    }

    /// All entries precede all exits. The ties of the last entry and of the first exit show whether they do, and
    /// those of the first node bound every other from both sides, however far apart the clocks still are.
    fn add_meeting(&mut self, entries: &[(i64, Moment)], exits: &[(i64, Moment)]) {
        let mut add = |route, &(entered, before): &(i64, Moment), &(left, after): &(i64, Moment)| {
            if before.node != after.node {
                self.add(route, left.saturating_sub(entered), Tie { before, after });
            }
        };
        for (way, entry) in entries.iter().max().into_iter().chain(entries.first()).enumerate() {
            exits.iter().for_each(|exit| add((!way, exit.1.node), entry, exit));
        }
        for (way, exit) in exits.iter().min().into_iter().chain(exits.first()).enumerate() {
            entries.iter().for_each(|entry| add((entry.1.node, !way), entry, exit));
        }
    }

    #[inline]
    fn add(&mut self, route: (usize, usize), slack: i64, tie: Tie) {
        // The slices are those of the node that the route names.
        let time = if route.1 == tie.after.node { tie.after.time } else { tie.before.time };
        self.tightest.offer(route, time, slack, tie);
        self.finer.iter_mut().for_each(|finer| finer.offer(route, time, slack, tie));
        if slack < 0 {
            self.misfit.worst = self.misfit.worst.max(slack.unsigned_abs());
            self.misfit.total = self.misfit.total.saturating_add(slack.unsigned_abs());
            self.broken.offer(route, time, slack, tie);
        }
    }
}
