//! How calls, inclusive and exclusive time are summed: the same for a recorder past its size budget and for a reader.

use crate::nesting::Nesting;

/// The sums of one name, in any one unit of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sums {
    pub calls: u64,
    /// Of a recursion, only the outermost call counts.
    pub inclusive: u64,
    pub exclusive: u64,
}

impl Sums {
    /// One call with nothing inside it.
    pub fn leaf(duration: u64) -> Self {
        Self { calls: 1, inclusive: duration, exclusive: duration }
    }

    #[inline(always)]
    pub fn add(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.inclusive = self.inclusive.saturating_add(other.inclusive);
        self.exclusive = self.exclusive.saturating_add(other.exclusive);
    }
}

/// An open region that is being timed.
#[derive(Clone, Copy, Debug)]
pub struct Timer {
    pub start: u64,
    /// The time of the regions directly inside it.
    pub inside: u64,
}

impl Timer {
    #[inline(always)]
    pub fn at(start: u64) -> Self {
        Self { start, inside: 0 }
    }
}

impl Nesting<Timer> {
    /// Closes the innermost region at `time`, and gives its name and what it adds to that name's sums.
    #[inline(always)]
    pub fn stop(&mut self, time: u64) -> Option<(u32, Sums)> {
        let (name, timer) = self.close()?;
        let duration = time.saturating_sub(timer.start);
        if let Some(outer) = self.innermost_mut() {
            outer.inside = outer.inside.saturating_add(duration);
        }
        let inclusive = if self.is_open(name) { 0 } else { duration };
        Some((name, Sums { calls: 1, inclusive, exclusive: duration.saturating_sub(timer.inside) }))
    }
}
