//! A selection of ranks, such as `0-3,8,64-`.

use std::ops::RangeInclusive;

use kymo_format::members::Members;

/// Stands for the size of a job whose launcher does not give it.
const LARGEST_JOB: u32 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ranks(Vec<RangeInclusive<u32>>);

impl Ranks {
    pub fn parse(text: &str) -> Option<Self> {
        let number = |text: &str| text.parse().ok().filter(|&rank| rank <= i32::MAX as u32);
        let range = |part: &str| match part.split_once('-') {
            Some((first, "")) => Some(number(first)?..=u32::MAX),
            Some((first, last)) => Some(number(first)?..=number(last)?).filter(|range| !range.is_empty()),
            None => number(part).map(|rank| rank..=rank),
        };
        let parts = text.split([',', ' ']).filter(|part| !part.is_empty());
        let mut ranges: Vec<_> = parts.map(range).collect::<Option<_>>()?;
        ranges.sort_unstable_by_key(|range| *range.start());
        (!ranges.is_empty()).then_some(Self(ranges))
    }

    pub fn contains(&self, rank: u32) -> bool {
        self.0.iter().any(|range| range.contains(&rank))
    }

    /// Those that a job of `size` ranks has, where 0 is an unknown size.
    pub fn among(&self, size: u32) -> Members {
        let size = if size == 0 { LARGEST_JOB } else { size.min(i32::MAX as u32) };
        let mut next = 0;
        let without_overlap = |range: &RangeInclusive<u32>| {
            let ranks = next.max(*range.start())..size.min(range.end().saturating_add(1));
            next = next.max(ranks.end);
            ranks
        };
        self.0.iter().flat_map(without_overlap).map(|rank| rank as i32).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_may_overlap_and_be_open() {
        let ranks = Ranks::parse("7-, 2,0-3").unwrap();
        assert_eq!(ranks.among(9).iter().collect::<Vec<_>>(), [0, 1, 2, 3, 7, 8]);
        assert!(ranks.contains(100_000) && !ranks.contains(4));
        for text in ["", "3-1", "-1", "a", "1.5", "4000000000"] {
            assert_eq!(Ranks::parse(text), None, "{text}");
        }
    }
}
