//! The columns of a Paraver table: even steps from a minimum to a maximum.

use std::ops::Range;

use super::MAX_COLUMNS;

/// Paraver's numbers for a range that is taken from the data.
const MARGIN: f64 = 0.05;
const WIDEST_RANGE_OF_CODES: f64 = 10_000.0;
const COMPUTED_COLUMNS: f64 = 200.0;

#[derive(Clone, Copy, Debug)]
pub struct Bins {
    minimum: f64,
    maximum: f64,
    delta: f64,
    pub count: usize,
}

impl Bins {
    pub(super) fn new(minimum: f64, maximum: f64, delta: f64) -> Result<Self, String> {
        let steps = (maximum - minimum) / delta;
        let count = if delta == 1.0 { steps.floor() + 1.0 } else { steps.ceil().max(1.0) };
        if delta <= 0.0 {
            Err(format!("Analyzer2D.Delta is {delta}, but must be above 0"))
        } else if maximum < minimum {
            Err(format!("Analyzer2D.Maximum, {maximum}, is below Analyzer2D.Minimum, {minimum}"))
        } else if steps.is_finite() && count <= MAX_COLUMNS as f64 {
            Ok(Self { minimum, maximum, delta, count: count as usize })
        } else {
            Err(format!("its Minimum, Maximum and Delta are past the limit of {MAX_COLUMNS} columns"))
        }
    }

    /// For values from `least` to `most`. Codes, such as states, get a column each.
    pub(super) fn around(least: f64, most: f64, are_codes: bool) -> Result<Self, String> {
        let maximum = most + (most - least) * MARGIN;
        match most - least {
            0.0 => Self::new(least, most, 1.0),
            ..=WIDEST_RANGE_OF_CODES if are_codes => Self::new(least, maximum.floor().max(most), 1.0),
            _ => Self::new(least, maximum, (maximum - least) / COMPUTED_COLUMNS),
        }
    }

    #[inline]
    pub(super) fn place(&self, value: f64) -> Option<usize> {
        let is_inside = (self.minimum..=self.maximum).contains(&value);
        is_inside.then(|| (((value - self.minimum) / self.delta) as usize).min(self.count - 1))
    }

    /// The last column also holds its end.
    pub fn edges(&self, place: usize) -> Range<f64> {
        let start = self.minimum + place as f64 * self.delta;
        start..if place + 1 == self.count { self.maximum } else { start + self.delta }
    }

    /// The integer that a column stands for, if that is what the columns are.
    pub(super) fn code(&self, place: usize) -> Option<i64> {
        (self.delta == 1.0 && self.minimum.fract() == 0.0).then(|| self.edges(place).start as i64)
    }

    /// Such as `[1,000.00..1,500.00)`.
    pub(super) fn heading(&self, place: usize) -> String {
        let (Range { start, end }, bracket) = (self.edges(place), if place + 1 == self.count { ']' } else { ')' });
        format!("[{}..{}{bracket}", with_commas(&format!("{start:.2}")), with_commas(&format!("{end:.2}")))
    }
}

pub(super) fn with_commas(number: &str) -> String {
    let (mut text, first_digit) = (number.to_string(), usize::from(number.starts_with('-')));
    let point = number.find('.').unwrap_or(number.len());
    (first_digit + 1..=point).rev().step_by(3).skip(1).for_each(|place| text.insert(place, ','));
    text
}
