//! The shortest and the longest of some calls, and their deviation.

use crate::profile::Zone;

#[derive(Clone, Copy, Default)]
pub struct Spread {
    pub calls: u64,
    least: u64,
    most: u64,
    /// Whole numbers, so that the deviation of long and nearly equal calls is not lost to rounding.
    pub sum: u128,
    squares: u128,
}

impl Spread {
    #[inline]
    pub fn add(&mut self, ns: u64) {
        self.merge(&Self { calls: 1, least: ns, most: ns, sum: ns.into(), squares: u128::from(ns).pow(2) });
    }

    #[inline]
    pub fn merge(&mut self, other: &Self) {
        if other.calls > 0 {
            self.least = if self.calls > 0 { self.least.min(other.least) } else { other.least };
            self.most = self.most.max(other.most);
            self.calls += other.calls;
            self.sum += other.sum;
            self.squares = self.squares.saturating_add(other.squares);
        }
    }

    /// The sample deviation, which is 0 for one call.
    fn deviation(&self) -> Option<f64> {
        let calls = u128::from(self.calls);
        let (mean, rest) = (self.sum / calls, self.sum % calls);
        let around_whole_mean = self.squares.checked_sub(mean.checked_mul(self.sum + rest)?)?;
        let around_mean = around_whole_mean as f64 - (rest as f64).powi(2) / calls as f64;
        (self.squares < u128::MAX).then(|| (around_mean.max(0.0) / (calls - 1).max(1) as f64).sqrt())
    }

    /// There is at least one call.
    pub fn describe(&self, zone: &mut Zone) {
        (zone.min_ns, zone.max_ns) = (self.least.try_into().ok(), self.most.try_into().ok());
        zone.std_ns = self.deviation();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_calls_keep_their_small_deviation() {
        let (mut spread, mut zone) = (Spread::default(), Zone::default());
        [1, 2, 4].into_iter().for_each(|ns| spread.add((1 << 50) + ns));
        spread.describe(&mut zone);
        assert_eq!((zone.min_ns, zone.max_ns), (Some((1 << 50) + 1), Some((1 << 50) + 4)));
        assert!((zone.std_ns.unwrap() - (7.0f64 / 3.0).sqrt()).abs() < 1e-12);
    }
}
