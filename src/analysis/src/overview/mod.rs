//! A trace summarised to a bounded size, for showing. What fits its [`Budget`] is kept exactly.
//!
//! A first reading counts what there is, which settles what the second keeps. Long lists are flat rows of numbers.

mod counters;
pub mod flame;
pub mod matrix;
mod messages;
mod rows;
mod steps;
mod survey;
mod timeline;
pub mod vocabulary;
mod walk;

pub use self::timeline::Timeline;

/// A share of the most that is ever kept.
#[derive(Clone, Copy, Debug)]
pub struct Budget(pub f64);

impl Budget {
    pub const WHOLE: Self = Self(1.0);

    /// At least one.
    pub fn of(self, most: usize) -> usize {
        ((most as f64 * self.0) as usize).max(1)
    }
}
