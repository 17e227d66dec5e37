//! Fits simulated runs, whose true times are known.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::curve::Curve;
use super::error;
use super::evidence::{Attendance, Collector, Moment, Tie};
use super::fit::{Fit, fit};
use crate::Silent;

const SECOND: i64 = 1_000_000_000;
const HOUR: i64 = 3600 * SECOND;
const LATENCY: i64 = 1000;

#[derive(Clone, Copy, Debug, Default)]
struct Skew {
    offset: i64,
    drift: f64,
    /// By how much the drift swings, twice in the run.
    wander: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Pattern {
    Neighbours,
    Ring,
    Pipeline,
    Random,
    Barriers,
}

struct Run {
    skews: Vec<Skew>,
    length: i64,
    ties: Vec<Tie>,
    meetings: Vec<Vec<Attendance>>,
}

impl Run {
    fn new(skews: Vec<Skew>, pattern: Pattern, length: i64, steps: i64) -> Self {
        let (nodes, mut state) = (skews.len(), steps as u64);
        let mut run = Self { skews, length, ties: Vec::new(), meetings: Vec::new() };
        let mut below = |limit: i64| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 16) as i64 % limit
        };
        for now in (0..steps).map(|step| length / steps * step) {
            let mut meeting = Vec::new();
            for node in 0..nodes {
                let peers = match pattern {
                    Pattern::Neighbours => vec![node + 1, node.wrapping_sub(1)],
                    Pattern::Ring => vec![(node + 1) % nodes],
                    Pattern::Pipeline => vec![node + 1],
                    Pattern::Random => vec![below(nodes as i64) as usize],
                    Pattern::Barriers => {
                        let times = [now - below(20 * LATENCY), now + LATENCY + below(LATENCY)];
                        let [entered, left] = times.map(|time| Some(run.moment(node, time).time));
                        meeting.push(Attendance { node, entered, left });
                        continue;
                    }
                };
                for peer in peers.into_iter().filter(|&peer| peer < nodes && peer != node) {
                    let (sent, wait) = (now + below(5 * LATENCY), LATENCY << below(8));
                    let after = run.moment(peer, sent + LATENCY + below(wait));
                    run.ties.push(Tie { before: run.moment(node, sent), after });
                }
            }
            run.meetings.push(meeting);
        }
        run
    }

    fn moment(&self, node: usize, time: i64) -> Moment {
        let Skew { offset, drift, wander } = self.skews[node];
        let radian = self.length as f64 / (4.0 * std::f64::consts::PI);
        let gained = drift * time as f64 + wander * radian * (time as f64 / radian).sin();
        Moment { node, time: 100 * HOUR + time + offset + gained as i64 }
    }

    /// Also checks what every fit promises: it counts its violations, and time does not run backwards.
    fn fit(&self) -> Fit {
        let mut collector = Collector::new(&Arc::default(), self.skews.len());
        self.ties.iter().for_each(|&tie| collector.add_message(tie, 0).unwrap());
        self.meetings.iter().for_each(|meeting| collector.add_meeting(meeting).unwrap());
        let life = |node| self.moment(node, 0).time..self.moment(node, self.length).time;
        let lives: Vec<_> = (0..self.skews.len()).map(life).collect();
        let fit = fit(&collector.finish(), &lives, &Silent).unwrap();

        let at = |moment: Moment| fit.curves[moment.node].at(moment.time);
        assert_eq!(self.ties.iter().filter(|tie| at(tie.after) < at(tie.before)).count() as u64, fit.misfit.messages);
        for meeting in &self.meetings {
            let entries = meeting.iter().map(|one| fit.curves[one.node].at(one.entered.unwrap()));
            assert!(entries.max() <= meeting.iter().map(|one| fit.curves[one.node].at(one.left.unwrap())).min());
        }
        let mut moments: Vec<_> = self.ties.iter().flat_map(|tie| [tie.before, tie.after]).collect();
        moments.sort_unstable();
        assert!(moments.into_iter().is_sorted_by_key(|moment| (moment.node, at(moment))));
        fit
    }

    /// How far the aligned clocks are apart at worst, while there is traffic.
    fn true_error(&self, fit: &Fit) -> i64 {
        let spread = |time: i64| {
            let times = fit.curves.iter().enumerate().map(|(node, curve)| curve.at(self.moment(node, time).time));
            times.clone().max().unwrap() - times.min().unwrap()
        };
        (0..95).map(|step| spread(self.length / 100 * step)).max().unwrap()
    }

    fn stated_error(&self, fit: &Fit) -> Option<u64> {
        error::remaining(fit, &Vec::from_iter(0..self.skews.len()))
    }
}

fn skews(wander: f64) -> impl Strategy<Value = Vec<Skew>> {
    let offset = prop_oneof![-5 * LATENCY..5 * LATENCY, -SECOND..SECOND, -50 * HOUR..50 * HOUR];
    let skew = (offset, prop_oneof![Just(0.0), -1e-6..1e-6, -1e-3..1e-3], -1.0..1.0);
    let skew = skew.prop_map(move |(offset, drift, swing)| Skew { offset, drift, wander: swing * wander });
    proptest::collection::vec(skew, 2..6)
}

fn two_way_patterns() -> impl Strategy<Value = Pattern> {
    proptest::sample::select(&[Pattern::Neighbours, Pattern::Ring, Pattern::Random, Pattern::Barriers][..])
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), cases: 16, max_shrink_iters: 0, failure_persistence: None, ..Default::default() })]

    #[test]
    fn offsets_and_drifts_are_found(skews in skews(0.0), pattern in two_way_patterns(), steps in 200..600i64) {
        let run = Run::new(skews, pattern, 10 * SECOND, steps);
        let fit = run.fit();
        let (error, stated) = (run.true_error(&fit), run.stated_error(&fit).unwrap() as i64);
        prop_assert_eq!(fit.misfit.worst, 0);
        prop_assert!(error <= 2 * stated && stated < 40 * LATENCY, "{error} is stated as {stated}");
    }

    #[test]
    fn a_changing_drift_is_followed(skews in skews(1e-6), pattern in two_way_patterns(), steps in 400..800i64) {
        let run = Run::new(skews, pattern, HOUR, steps);
        let fit = run.fit();
        prop_assert_eq!(fit.misfit.worst, 0);
        let (error, stated) = (run.true_error(&fit), run.stated_error(&fit).unwrap() as i64);
        prop_assert!(error < 100 * LATENCY && error <= 2 * stated, "{error} is stated as {stated}");
    }

    #[test]
    fn few_messages_are_put_in_order(skews in skews(1e-4), pattern in two_way_patterns(), steps in 1..10i64) {
        prop_assert_eq!(Run::new(skews, pattern, SECOND, steps).fit().misfit.worst, 0);
    }

    #[test]
    fn one_way_traffic_is_put_in_order_but_bounds_nothing(skews in skews(1e-6), steps in 1..200i64) {
        let run = Run::new(skews, Pattern::Pipeline, SECOND, steps);
        let fit = run.fit();
        prop_assert_eq!((fit.misfit.worst, run.stated_error(&fit)), (0, None));
    }

    #[test]
    fn clocks_that_agree_stay(offsets in proptest::collection::vec(0..LATENCY, 2..6), pattern in two_way_patterns()) {
        let skews = offsets.into_iter().map(|offset| Skew { offset, ..Skew::default() }).collect();
        prop_assert!(Run::new(skews, pattern, SECOND, 50).fit().curves.iter().all(|curve| *curve == Curve::default()));
    }

    #[test]
    fn any_evidence_gives_a_fit(ends in proptest::collection::vec((0..4usize, 1..4usize, 0..1i64 << 62, 0..1i64 << 62, 0..62), 0..30)) {
        let mut run = Run::new(vec![Skew::default(); 4], Pattern::Ring, SECOND, 0);
        run.ties.extend(ends.into_iter().map(|(node, step, sent, received, scale)| Tie {
            before: Moment { node, time: sent >> scale },
            after: Moment { node: (node + step) % 4, time: received >> scale },
        }));
        let fit = run.fit();
        prop_assert!(run.stated_error(&fit).is_none_or(|error| error >= fit.misfit.worst));
    }
}

fn scattered(nodes: i64) -> Vec<Skew> {
    let skew =
        |node: i64| Skew { offset: node * 7919 % 101 * SECOND, drift: (node * 31 % 17) as f64 * 1e-5, wander: 0.0 };
    (0..nodes).map(skew).collect()
}

#[test]
fn hundreds_of_nodes_are_aligned() {
    for pattern in [Pattern::Neighbours, Pattern::Ring, Pattern::Pipeline, Pattern::Random, Pattern::Barriers] {
        assert_eq!(Run::new(scattered(200), pattern, SECOND, 12).fit().misfit.worst, 0, "{pattern:?}");
    }
}

#[test]
fn curves_that_are_bent_to_few_ties_do_not_seem_exact() {
    let run = Run::new(scattered(64), Pattern::Random, 10 * SECOND, 20);
    let fit = run.fit();
    assert!(fit.bend > 0.0 && run.true_error(&fit) as u64 <= 2 * run.stated_error(&fit).unwrap());
}

#[test]
fn a_silent_node_stays_and_leaves_the_error_open() {
    let mut run = Run::new(scattered(2), Pattern::Neighbours, SECOND, 100);
    run.skews.push(Skew::default());
    let fit = run.fit();
    assert_eq!((fit.curves[2].offset_at(100 * HOUR), run.stated_error(&fit)), (0, None));
}

#[test]
fn a_clock_that_jumps_is_followed() {
    let mut run = Run::new(scattered(3), Pattern::Neighbours, SECOND, 2000);
    let jump = run.moment(1, SECOND / 2);
    for moment in run.ties.iter_mut().flat_map(|tie| [&mut tie.before, &mut tie.after]) {
        moment.time += if moment.node == jump.node && *moment > jump { 50 * LATENCY } else { 0 };
    }
    assert_eq!(run.fit().misfit.worst, 0);
}

#[test]
fn a_contradiction_is_counted_and_the_clocks_still_come_close() {
    let mut run = Run::new(scattered(2), Pattern::Neighbours, SECOND, 100);
    run.ties.push(Tie { before: run.moment(0, SECOND / 2 + 100 * LATENCY), after: run.moment(1, SECOND / 2) });
    run.ties.push(Tie { before: run.moment(1, SECOND / 2), after: run.moment(0, SECOND / 2 + LATENCY) });
    let fit = run.fit();
    assert!(fit.misfit.messages > 0 && run.true_error(&fit) < 1000 * LATENCY, "{}", run.true_error(&fit));
}
