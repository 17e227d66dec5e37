//! The numbers of a `.prv`'s line. Reading them is most of the work of opening one, so it takes eight digits at once.

/// Text must end with this, so that a word can be read at any place in it.
pub const PADDING: [u8; 32] = [b'\n'; 32];

const EACH: u64 = u64::from_le_bytes([1; 8]);
const POWERS: [u64; 9] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

pub type Fault = &'static str;
pub const TOO_FEW: Fault = "it has too few fields";
const NO_NUMBER: Fault = "a field is not a whole number of up to 64 bits";

/// It is only passed to what is inlined, or by value, so that it stays in registers.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub rest: &'a [u8],
    /// Whether the last field read was followed by another.
    pub has_more: bool,
}

/// Up to eight digits, and how many they were.
#[inline(always)]
fn digits(bytes: &[u8]) -> (u64, usize) {
    let word = u64::from_le_bytes(*bytes.first_chunk().expect("text is padded")) ^ (0x30 * EACH);
    let count = ((word.wrapping_add(0x76 * EACH) | word) & (0x80 * EACH)).trailing_zeros() / 8;
    // Without any digit the number is of no use, so it does not matter that this shift wraps.
    let word = word.wrapping_shl(64 - 8 * count);
    // Each step joins neighbouring groups of digits.
    let twos = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32, count as usize)
}

impl Fields<'_> {
    /// The next field, if it is plain digits and no more than 16.
    #[inline(always)]
    fn plain(&mut self) -> Option<u64> {
        let window: &[u8; 17] = self.rest.first_chunk().expect("text is padded");
        let (mut number, mut count) = digits(window);
        if count == 8 && window[8].is_ascii_digit() {
            let (low, more) = digits(&window[8..]);
            (number, count) = (number * POWERS[more] + low, 8 + more);
        }
        let has_more = window[count] == b':';
        (count > 0 && (has_more || window[count] == b'\n')).then(|| {
            *self = Self { rest: &self.rest[count + 1..], has_more };
            number
        })
    }

    /// Any other: long, signed, or among blanks.
    #[cold]
    fn unusual(self) -> Result<(i128, Self), Fault> {
        let end = memchr::memchr2(b':', b'\n', self.rest).expect("text is padded");
        let number = str::from_utf8(self.rest[..end].trim_ascii()).ok().and_then(|text| text.parse().ok());
        let number = number.filter(|number| (i64::MIN.into()..=u64::MAX.into()).contains(number)).ok_or(NO_NUMBER)?;
        Ok((number, Self { rest: &self.rest[end + 1..], has_more: self.rest[end] == b':' }))
    }

    #[inline(always)]
    fn number(&mut self) -> Result<i128, Fault> {
        if !self.has_more {
            return Err(TOO_FEW);
        }
        if let Some(number) = self.plain() {
            return Ok(number.into());
        }
        let (number, after) = self.unusual()?;
        *self = after;
        Ok(number)
    }

    /// The next field's text, if it is eight bytes long and another field follows. Most event types are so.
    #[inline(always)]
    pub fn spelling(&self) -> Option<u64> {
        let [word @ .., b':'] = *self.rest.first_chunk::<9>()? else { return None };
        self.has_more.then_some(u64::from_le_bytes(word))
    }

    /// Passes over a field whose [`Self::spelling`] is known.
    #[inline(always)]
    pub fn skip_spelling(&mut self) {
        self.rest = &self.rest[9..];
    }

    /// A number from 0 to `largest`.
    #[inline(always)]
    pub fn up_to(&mut self, largest: u64, otherwise: Fault) -> Result<u64, Fault> {
        // Applications and threads mostly have one digit.
        if let (true, &[digit @ b'0'..=b'9', b':', ref rest @ ..]) = (self.has_more, self.rest) {
            self.rest = rest;
            return Some(u64::from(digit - b'0')).filter(|&number| number <= largest).ok_or(otherwise);
        }
        self.number()?.try_into().ok().filter(|&number| number <= largest).ok_or(otherwise)
    }

    /// Extrae's values are unsigned and Paraver's signed. Both spellings give the same bits.
    #[inline(always)]
    pub fn value(&mut self) -> Result<i64, Fault> {
        self.number().map(|number| number as i64)
    }

    /// A number that a table's 32-bit column can hold.
    #[inline(always)]
    pub fn small(&mut self) -> Result<u32, Fault> {
        self.up_to(i32::MAX as u64, "a CPU, an id, a state or a type is not between 0 and 2^31")
            .map(|small| small as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_the_standard_library_reads_them() {
        let around_powers = (0..20).flat_map(|power| [-1, 0, 1].map(|step| 10i128.pow(power) + step));
        for number in
            around_powers.chain((0..64).map(|bits| 0x1234_5678_9abc_def1 >> bits)).chain([-1, i64::MIN.into()])
        {
            let text = [format!("{number}:{number} \r\n").as_bytes(), &PADDING].concat();
            let mut fields = Fields { rest: &text, has_more: true };
            assert_eq!([(); 3].map(|()| fields.value()), [Ok(number as i64), Ok(number as i64), Err(TOO_FEW)]);
        }
    }
}
