//! The correction of one node's clock: a piecewise-linear map from its own time to the aligned one, which never falls.

use serde::{Deserialize, Serialize};

const RATE_SHIFT: u32 = 60;

/// Outside its knots a curve keeps its offset, and without any it changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    /// Own and aligned times. The first rise, and the second don't fall.
    knots: Vec<(i64, i64)>,
}

/// A stretch of a curve with one rate.
#[derive(Clone, Copy, Default)]
pub struct Stretch {
    from: i64,
    until: i64,
    knot: (i64, i64),
    rate: i64,
}

impl Curve {
    /// `knots` must be sorted. One that would make time run backwards is lifted.
    fn through(knots: impl Iterator<Item = (i64, i64)>) -> Self {
        let offset = |(own, aligned): (i64, i64)| aligned.saturating_sub(own);
        let mut kept: Vec<(i64, i64)> = Vec::new();
        for (own, aligned) in knots {
            let knot = (own, kept.last().map_or(aligned, |last| aligned.max(last.1)));
            match kept[..] {
                [.., last] if last.0 == own => continue,
                [.., before, last] if offset(before) == offset(knot) && offset(last) == offset(knot) => _ = kept.pop(),
                _ => {}
            }
            kept.push(knot);
        }
        Self { knots: kept }
    }

    /// Moved by so much at each of these own times, which must be sorted, and linearly in between.
    pub fn moved(&self, shifts: &[(i64, i64)]) -> Self {
        let change = Self::through(shifts.iter().map(|&(own, shift)| (own, own.saturating_add(shift))));
        let mut times: Vec<i64> = self.knots.iter().chain(&change.knots).map(|knot| knot.0).collect();
        times.sort();
        Self::through(times.into_iter().map(|own| (own, self.at(own).saturating_add(change.offset_at(own)))))
    }

    pub fn offset_at(&self, own: i64) -> i64 {
        self.at(own).saturating_sub(own)
    }

    pub fn at(&self, own: i64) -> i64 {
        self.near(&mut Stretch::default(), own)
    }

    /// Quick while the time stays within the stretch that `last` holds from the call before.
    #[inline]
    pub fn near(&self, last: &mut Stretch, own: i64) -> i64 {
        if !(last.from..last.until).contains(&own) {
            *last = self.stretch(own);
        }
        let elapsed = (i128::from(own.saturating_sub(last.knot.0)) * i128::from(last.rate)) >> RATE_SHIFT;
        last.knot.1.saturating_add(elapsed as i64)
    }

    fn stretch(&self, own: i64) -> Stretch {
        let (before, after) = self.knots.split_at(self.knots.partition_point(|knot| knot.0 <= own));
        let (before, after) = (before.last(), after.first());
        // Rounded down, so that a stretch never ends above the start of the next.
        let rate = before.zip(after).map_or(1 << RATE_SHIFT, |(from, to)| {
            (u128::from(to.1.abs_diff(from.1)) << RATE_SHIFT) / u128::from(to.0.abs_diff(from.0))
        });
        Stretch {
            from: before.map_or(i64::MIN, |knot| knot.0),
            until: after.map_or(i64::MAX, |knot| knot.0),
            knot: before.or(after).copied().unwrap_or_default(),
            rate: rate.try_into().unwrap_or(i64::MAX),
        }
    }
}
