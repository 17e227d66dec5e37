//! Turns ticks into time.
//!
//! All processes of a node share one conversion, so their events keep the order that their ticks have. It runs
//! through the recorded readings of the monotonic clock. That is put on the wall clock of the start, and
//! with several nodes then corrected.

use kymo_format::record::ClockPair;

use super::align::{Curve, Stretch};
use crate::LAST_TIME;

/// Readings closer than this would add more of their own error than they correct.
const LEAST_SPACING_NS: u64 = 10_000_000;
const MOST_READINGS: usize = 4096;
const RATE_SHIFT: u32 = 48;

/// A bounded selection of (ticks, monotonic ns), rising in both. The first and the latest are always in it.
#[derive(Default)]
pub struct Readings {
    kept: Vec<(u64, u64)>,
    thinnings: u32,
}

impl Readings {
    pub fn add(&mut self, ticks: u64, ns: u64) {
        if self.kept.last().is_some_and(|&(last_ticks, last_ns)| ticks <= last_ticks || ns <= last_ns) {
            return;
        }
        if let [.., (_, before), (_, last)] = self.kept[..]
            && (last - before).unbounded_shr(self.thinnings) < LEAST_SPACING_NS
        {
            self.kept.pop();
        }
        if self.kept.len() >= MOST_READINGS {
            self.kept = self.kept.iter().copied().step_by(2).collect();
            self.thinnings += 1;
        }
        self.kept.push((ticks, ns));
    }

    pub fn merged<'a>(all: impl Iterator<Item = &'a Self>) -> Self {
        let mut readings: Vec<(u64, u64)> = all.flat_map(|readings| &readings.kept).copied().collect();
        readings.sort_unstable();
        let mut merged = Self::default();
        readings.into_iter().for_each(|(ticks, ns)| merged.add(ticks, ns));
        merged
    }
}

/// A stretch of ticks with one rate.
#[derive(Clone, Copy, Default)]
struct TickSpan {
    first_ticks: u64,
    ticks: u64,
    first_time: u64,
    rate: u64,
}

/// Where the last conversion was, which is usually where the next one is.
#[derive(Default)]
pub struct Segment {
    span: TickSpan,
    stretch: Stretch,
}

pub struct Clock {
    spans: Vec<TickSpan>,
    /// What makes the node's own time out of one on the monotonic clock.
    offset: i128,
    /// What makes a time of the trace out of that, if they differ.
    correction: Option<Curve>,
}

/// What the wall clock is ahead of the monotonic one.
pub fn wall_offset(pair: ClockPair) -> i128 {
    i128::from(pair.wall_ns) - i128::from(pair.monotonic_ns)
}

fn rate((from_ticks, from_ns): (u64, u64), (to_ticks, to_ns): (u64, u64)) -> u64 {
    let rate = (u128::from(to_ns - from_ns) << RATE_SHIFT).checked_div((to_ticks - from_ticks).into());
    rate.map_or(1 << RATE_SHIFT, |rate| rate.try_into().unwrap_or(u64::MAX))
}

impl Clock {
    pub fn new(readings: &Readings, offset: i128) -> Self {
        let mut clock = Self { spans: Vec::new(), offset, correction: None };
        let kept = &readings.kept;
        for (index, &from) in kept.iter().enumerate() {
            // After the last reading, the mean rate is the best that is known.
            let (ticks, rate) =
                kept.get(index + 1).map_or((u64::MAX, rate(kept[0], from)), |&to| (to.0 - from.0, rate(from, to)));
            clock.spans.push(TickSpan { first_ticks: from.0, ticks, first_time: clock.own_monotonic(from.1), rate });
        }
        clock
    }

    pub fn corrected_by(&self, curve: Curve) -> Self {
        Self { spans: self.spans.clone(), offset: self.offset, correction: Some(curve) }
    }

    pub fn monotonic(&self, ns: u64) -> u64 {
        self.span_from(ns, 0).0
    }

    /// The start and the duration of what began at `ns` on the monotonic clock, and took `duration` on it.
    pub fn span_from(&self, ns: u64, duration: u64) -> (u64, u64) {
        self.corrected_span(self.own_monotonic(ns), duration)
    }

    /// The same for what ended at `ticks`.
    pub fn span_until(&self, ticks: u64, duration: u64) -> (u64, u64) {
        self.corrected_span(self.own_time(&mut TickSpan::default(), ticks).saturating_sub(duration), duration)
    }

    /// Scales a sum of durations from between these ticks, by the mean rate there.
    pub fn stretcher(&self, ticks: [u64; 2]) -> impl Fn(u64) -> u64 {
        let [from, until] = ticks.map(|ticks| self.own_time(&mut TickSpan::default(), ticks));
        let own = until.saturating_sub(from);
        let corrected = u128::from(self.corrected_span(from, own).1);
        move |sum| {
            (u128::from(sum) * corrected).checked_div(own.into()).map_or(sum, |sum| sum.min(u64::MAX.into()) as u64)
        }
    }

    pub fn time(&self, ticks: u64) -> u64 {
        self.time_near(&mut Segment::default(), ticks)
    }

    /// Quick while the ticks stay within the segment that `last` holds from the call before.
    #[inline(always)]
    pub fn time_near(&self, last: &mut Segment, ticks: u64) -> u64 {
        let own = self.own_time(&mut last.span, ticks);
        self.correction.as_ref().map_or(own, |curve| corrected(curve, &mut last.stretch, own))
    }

    fn corrected_span(&self, own_start: u64, duration: u64) -> (u64, u64) {
        let Some(curve) = &self.correction else { return (own_start, duration) };
        let (mut stretch, own_end) = (Stretch::default(), own_start.saturating_add(duration).min(LAST_TIME));
        let [start, end] = [own_start, own_end].map(|own| corrected(curve, &mut stretch, own));
        (start, end - start)
    }

    fn own_monotonic(&self, ns: u64) -> u64 {
        (i128::from(ns) + self.offset).clamp(0, LAST_TIME.into()) as u64
    }

    #[inline(always)]
    fn own_time(&self, last: &mut TickSpan, ticks: u64) -> u64 {
        if ticks < last.first_ticks || ticks - last.first_ticks >= last.ticks {
            *last = self.span(ticks);
        }
        let elapsed = (u128::from(ticks.saturating_sub(last.first_ticks)) * u128::from(last.rate)) >> RATE_SHIFT;
        (u128::from(last.first_time) + elapsed).min(LAST_TIME.into()) as u64
    }

    #[cold]
    fn span(&self, ticks: u64) -> TickSpan {
        let after = self.spans.partition_point(|span| span.first_ticks <= ticks);
        self.spans.get(after.saturating_sub(1)).copied().unwrap_or_default()
    }
}

/// Out of line, to keep the decoder's loop short for a trace of one node.
#[inline(never)]
fn corrected(curve: &Curve, last: &mut Stretch, own: u64) -> u64 {
    curve.near(last, own as i64).clamp(0, LAST_TIME as i64) as u64
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_long_run_keeps_few_readings_and_its_rate() {
        let mut readings = Readings::default();
        (0..1_000_000).for_each(|second| readings.add(second * 2_600_000_000, second * 1_000_000_000));
        assert!(readings.kept.len() <= MOST_READINGS);
        let clock = Clock::new(&readings, 5);
        for second in [0, 77, 999_999, 1_000_100] {
            assert!(clock.time(second * 2_600_000_000).abs_diff(second * 1_000_000_000 + 5) <= 1);
        }
    }

    #[test]
    fn every_kind_of_time_follows_the_correction() {
        let mut readings = Readings::default();
        [(0, 0), (1 << 31, 1 << 30)].into_iter().for_each(|(ticks, ns)| readings.add(ticks, ns));
        let a_quarter_faster = Curve::default().moved(&[(0, 100), (4000, 1100)]);
        let clock = Clock::new(&readings, 0).corrected_by(a_quarter_faster);
        assert_eq!((clock.time(800), clock.monotonic(400)), (600, 600));
        assert_eq!([clock.span_from(400, 80), clock.span_until(960, 80)], [(600, 100); 2]);
        assert_eq!(clock.stretcher([0, 8000])(40), 50);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

        #[test]
        fn time_never_runs_backwards(pairs in vec((0..1u64 << 40, 0..1u64 << 40), 1..30), mut ticks in vec(0..1u64 << 41, 50)) {
            let mut readings = Readings::default();
            pairs.iter().for_each(|&(ticks, ns)| readings.add(ticks, ns));
            ticks.extend(pairs.iter().flat_map(|&(ticks, _)| [ticks.saturating_sub(1), ticks]));
            ticks.sort_unstable();
            let (clock, mut last) = (Clock::new(&readings, 0), Segment::default());
            let times: Vec<u64> = ticks.iter().map(|&ticks| clock.time_near(&mut last, ticks)).collect();
            prop_assert!(times.is_sorted());
        }
    }
}
