//! Turns ticks into time.
//!
//! All processes of a node share one conversion, so their events keep the order that their ticks have. It runs
//! through the recorded readings of the monotonic clock. Nodes are aligned once, by their wall clocks.

use kymo_format::record::ClockPair;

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
pub struct Segment {
    first_ticks: u64,
    ticks: u64,
    first_time: u64,
    rate: u64,
}

pub struct Clock {
    segments: Vec<Segment>,
    /// What makes a time of the trace out of one on the monotonic clock.
    offset: i128,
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
        let mut clock = Self { segments: Vec::new(), offset };
        let kept = &readings.kept;
        for (index, &from) in kept.iter().enumerate() {
            // After the last reading, the mean rate is the best that is known.
            let (ticks, rate) =
                kept.get(index + 1).map_or((u64::MAX, rate(kept[0], from)), |&to| (to.0 - from.0, rate(from, to)));
            clock.segments.push(Segment { first_ticks: from.0, ticks, first_time: clock.monotonic(from.1), rate });
        }
        clock
    }

    pub fn monotonic(&self, ns: u64) -> u64 {
        (i128::from(ns) + self.offset).clamp(0, LAST_TIME.into()) as u64
    }

    pub fn time(&self, ticks: u64) -> u64 {
        self.time_near(&mut Segment::default(), ticks)
    }

    /// Quick while the ticks stay within the segment that `last` holds from the call before.
    #[inline(always)]
    pub fn time_near(&self, last: &mut Segment, ticks: u64) -> u64 {
        if ticks < last.first_ticks || ticks - last.first_ticks >= last.ticks {
            *last = self.segment(ticks);
        }
        let elapsed = (u128::from(ticks.saturating_sub(last.first_ticks)) * u128::from(last.rate)) >> RATE_SHIFT;
        (u128::from(last.first_time) + elapsed).min(LAST_TIME.into()) as u64
    }

    #[cold]
    fn segment(&self, ticks: u64) -> Segment {
        let after = self.segments.partition_point(|segment| segment.first_ticks <= ticks);
        self.segments.get(after.saturating_sub(1)).copied().unwrap_or_default()
    }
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
