//! Tells a change from noise, by Yuen's test on trimmed means: one disturbed run among five neither hides a change nor
//! feigns one. With fewer than five runs nothing is trimmed, and it is Welch's test.

use distrs::StudentsT;

/// One figure over repeated runs.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// Without the highest and the lowest fifth.
    pub mean: f64,
    /// How many runs are in the mean.
    kept: f64,
    /// The square of the mean's standard error, if there are several runs.
    variance: Option<f64>,
}

impl Estimate {
    /// There is at least one value.
    pub fn of(mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        let cut = values.len() / 5;
        let middle = &values[cut..values.len() - cut];
        let kept = middle.len() as f64;
        let winsorised = || values.iter().map(|value| value.clamp(middle[0], middle[middle.len() - 1]));
        let centre = winsorised().sum::<f64>() / values.len() as f64;
        let squares: f64 = winsorised().map(|value| (value - centre).powi(2)).sum();
        let variance = (kept > 1.0).then(|| squares / (kept * (kept - 1.0)));
        Self { mean: middle.iter().sum::<f64>() / kept, kept, variance }
    }

    /// How far the true difference of the means may lie from the one seen. It lies further with the chance `risk`.
    pub fn margin(&self, other: &Self, risk: f64) -> Option<f64> {
        let (variance, freedom) = match (self.variance, other.variance) {
            (None, None) => return None,
            (Some(own), Some(others)) => {
                let parts = own.powi(2) / (self.kept - 1.0) + others.powi(2) / (other.kept - 1.0);
                (own + others, (own + others).powi(2) / parts)
            }
            // A single run is taken to be as noisy as one of the repeated ones.
            (Some(variance), None) | (None, Some(variance)) => {
                let kept = self.kept.max(other.kept);
                (variance * (kept + 1.0), kept - 1.0)
            }
        };
        Some(if variance > 0.0 { StudentsT::ppf(1.0 - risk / 2.0, freedom.max(1.0)) * variance.sqrt() } else { 0.0 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn margins_are_those_of_the_t_distribution() {
        // Each mean has a variance of 1/3, there are 4 degrees of freedom, and t is 2.776.
        let margin = Estimate::of(vec![1.0, 2.0, 3.0]).margin(&Estimate::of(vec![11.0, 12.0, 13.0]), 0.05);
        assert!((margin.unwrap() - 2.776 * (2.0f64 / 3.0).sqrt()).abs() < 1e-3);
        assert_eq!(Estimate::of(vec![1.0]).margin(&Estimate::of(vec![2.0]), 0.05), None);
        assert_eq!(Estimate::of(vec![1.0; 2]).margin(&Estimate::of(vec![2.0]), 0.05), Some(0.0));
    }

    #[test]
    fn one_disturbed_run_among_five_changes_nothing() {
        let [calm, disturbed] = [104.0, 900.0].map(|last| Estimate::of(vec![100.0, 101.0, 102.0, 103.0, last]));
        assert_eq!((calm.mean, calm.variance), (disturbed.mean, disturbed.variance));
    }

    #[test]
    fn intervals_miss_as_often_as_they_may() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut runs = |count| Estimate::of((0..count).map(|_| (0..12).map(|_| random.f64()).sum()).collect());
        for (before, after) in [(1, 4), (3, 3), (5, 5), (10, 6)] {
            let pairs = (0..2000).map(|_| (runs(before), runs(after)));
            let misses = pairs.filter(|(one, other)| (one.mean - other.mean).abs() > one.margin(other, 0.05).unwrap());
            assert!((40..140).contains(&misses.count()), "{before} and {after} runs");
        }
    }
}
