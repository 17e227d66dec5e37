//! Appends the pieces of a line to a block, at a fraction of the cost of `write!`.

use std::borrow::Cow;

use jiff::Timestamp;

pub trait Piece {
    fn append_to(self, block: &mut Vec<u8>);
}

impl Piece for &str {
    #[inline(always)]
    fn append_to(self, block: &mut Vec<u8>) {
        block.extend_from_slice(self.as_bytes());
    }
}

impl Piece for char {
    #[inline(always)]
    fn append_to(self, block: &mut Vec<u8>) {
        self.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| block.push(byte));
    }
}

/// A few bytes that many lines share. A copy of fixed size needs no call to `memcpy`.
#[derive(Clone, Copy)]
pub struct Short([u8; 48], usize);

impl Short {
    pub fn new(text: &str) -> Self {
        let mut bytes = [0; 48];
        bytes[..text.len()].copy_from_slice(text.as_bytes());
        Self(bytes, text.len())
    }
}

impl Piece for &Short {
    #[inline(always)]
    fn append_to(self, block: &mut Vec<u8>) {
        let end = block.len() + self.1;
        block.extend_from_slice(&self.0);
        block.truncate(end);
    }
}

const EIGHT_DIGITS: u64 = 100_000_000;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);

/// The digits of a number below 10^8, one to a byte and the first lowest. Each step halves every lane at once.
#[inline(always)]
fn digits(number: u64) -> u64 {
    let fours = (number / 10_000) | (number % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x0000_007f_0000_007f;
    let twos = hundreds | (fours - hundreds * 100) << 16;
    let tens = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    tens | (twos - tens * 10) << 8
}

#[inline(always)]
fn append_up_to_eight_digits(number: u64, block: &mut Vec<u8>) {
    let digits = digits(number);
    let leading_zeros = (digits.trailing_zeros() / 8).min(7);
    let end = block.len() + 8 - leading_zeros as usize;
    block.extend_from_slice(&((digits | ZEROS) >> (8 * leading_zeros)).to_le_bytes());
    block.truncate(end);
}

/// Numbers are most of every output. The `itoa` crate's copies of varying length took half of Paraver's time.
impl Piece for u64 {
    #[inline(always)]
    fn append_to(self, block: &mut Vec<u8>) {
        match (self / EIGHT_DIGITS, self % EIGHT_DIGITS) {
            (0, low @ ..10) => block.push(b'0' + low as u8),
            (0, low) => append_up_to_eight_digits(low, block),
            (high @ ..EIGHT_DIGITS, low) => {
                append_up_to_eight_digits(high, block);
                block.extend_from_slice(&(digits(low) | ZEROS).to_le_bytes());
            }
            _ => self.to_string().append_to(block),
        }
    }
}

impl Piece for i64 {
    #[inline(always)]
    fn append_to(self, block: &mut Vec<u8>) {
        if self < 0 {
            block.push(b'-');
        }
        self.unsigned_abs().append_to(block);
    }
}

macro_rules! widened_pieces {
    ($($narrow:ty => $wide:ty),*) => {$(
        impl Piece for $narrow {
            #[inline(always)]
            fn append_to(self, block: &mut Vec<u8>) {
                (self as $wide).append_to(block);
            }
        }
    )*};
}
widened_pieces!(i32 => i64, u32 => u64, usize => u64);

/// The shortest form that reads back the same; `NaN`, `inf` and `-inf` for what is not finite.
impl Piece for f64 {
    fn append_to(self, block: &mut Vec<u8>) {
        format!("{self:?}").append_to(block);
    }
}

/// Appends each piece in turn.
macro_rules! put {
    ($block:expr, $($piece:expr),+ $(,)?) => {{
        let block: &mut Vec<u8> = $block;
        $($crate::text::Piece::append_to($piece, block);)+
    }};
}
pub(crate) use put;

/// Text that a spreadsheet would take for a formula gets an apostrophe in front. So does text that starts with one.
pub fn spreadsheet_safe(text: &str) -> Cow<'_, str> {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r', '\'']);
    if is_formula { format!("'{text}").into() } else { text.into() }
}

/// A time on the wall clock, in UTC.
pub fn date(wall_ns: u64, format: &str) -> String {
    Timestamp::from_nanosecond(wall_ns.into()).unwrap_or_default().strftime(format).to_string()
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_read_as_the_standard_library_writes_them() {
        let around_powers = (0..19).flat_map(|power| [-1, 0, 1].map(|step| 10i64.pow(power) + step));
        // Every group of four digits, in every place.
        let groups = (0..10_000).flat_map(|group| [group, group * 10_001, group * 1_000_100_010_001]);
        for number in around_powers.chain(groups).chain([i64::MAX]).flat_map(|number| [number, !number]) {
            let mut block = Vec::new();
            put!(&mut block, number, ",", number as u64);
            assert_eq!(String::from_utf8(block).unwrap(), format!("{number},{}", number as u64));
        }
    }
}
