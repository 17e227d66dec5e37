//! The short form of a begin, an end or an instant that has one or two numbers as its arguments.
//!
//! All that repeats from one such event to the next is its *shape*, which takes one word in a ring and mostly one byte
//! in a chunk. Readers see none of this: unpacking gives the event's ordinary form.

use crate::Malformed;
use crate::event::{kind, op};
use crate::general::Phase;

const NAME_BITS: u32 = 18;
/// `key << 3 | type`, as in the ordinary form.
const TAG_BITS: u32 = NAME_BITS + 3;
const SLOTS: usize = 256;

/// In a chunk these stand where an extended event has its kind. No chunk holds the kinds that have these numbers.
pub(crate) const KNOWN_SHAPE: u8 = kind::SKIP;
pub(crate) const NEW_SHAPE: u8 = kind::CLOCK;

/// From the lowest bits: the op, the name, the first tag, and the second or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape(pub u64);

impl Shape {
    /// `None` if a name is too large for it.
    #[inline(always)]
    pub fn new(op: u32, name: u32, [first, second]: [u64; 2]) -> Option<Self> {
        let fits = (u64::from(name) << 3 | first | second) >> TAG_BITS == 0;
        fits.then(|| Self(u64::from(op) | u64::from(name) << 2 | (first | second << TAG_BITS) << (2 + NAME_BITS)))
    }

    #[inline(always)]
    pub fn op(self) -> u32 {
        self.0 as u32 & 3
    }

    #[inline(always)]
    pub fn name(self) -> u32 {
        self.0 as u32 >> 2 & ((1 << NAME_BITS) - 1)
    }

    /// Appends the fields of the ordinary form, and gives its kind.
    pub fn expand(self, values: [u64; 2], fields: &mut Vec<u64>) -> u8 {
        fields.push(self.name().into());
        let kind = match self.op() {
            op::BEGIN => kind::BEGIN_WITH_ARGUMENTS,
            op::END => kind::NAMED_END,
            _ => kind::GENERAL,
        };
        fields.extend((kind == kind::GENERAL).then_some(Phase::Instant as u64));
        let [first, second] = [0, TAG_BITS].map(|shift| self.0 >> (2 + NAME_BITS + shift) & ((1 << TAG_BITS) - 1));
        fields.extend([first, values[0]]);
        fields.extend([second, values[1]].into_iter().filter(|_| second != 0));
        kind
    }
}

/// The shapes that a chunk has defined so far.
pub(crate) struct Shapes(Box<[u64; SLOTS]>);

impl Default for Shapes {
    fn default() -> Self {
        Self(Box::new([0; SLOTS]))
    }
}

#[inline(always)]
fn length(value: u64) -> u8 {
    // One byte for 0 spares the instruction that finds the highest bit a case of its own.
    (value | 1).ilog2() as u8 / 8 + 1
}

impl Shapes {
    pub fn clear(&mut self) {
        self.0.fill(0);
    }

    /// Writes all that follows the event's time from `at` on, and gives where that ends.
    #[inline(always)]
    pub fn pack(&mut self, out: &mut [u8; 264], mut at: u8, shape: Shape, values: [u64; 2]) -> u8 {
        let mut put = |at: &mut u8, word: u64, length: u8| {
            out[usize::from(*at)..][..8].copy_from_slice(&word.to_le_bytes());
            *at += length;
        };
        let (slot, lengths) = (shape.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56, values.map(length));
        let start = slot << 8 | u64::from(lengths[0] | lengths[1] << 4) << 16;
        if self.0[slot as usize] == shape.0 {
            put(&mut at, start | u64::from(KNOWN_SHAPE), 3);
        } else {
            self.0[slot as usize] = shape.0;
            put(&mut at, start | u64::from(NEW_SHAPE), 3);
            put(&mut at, shape.0, 8);
        }
        put(&mut at, values[0], lengths[0]);
        put(&mut at, values[1], lengths[1]);
        at
    }

    /// Reads what follows the byte `form`.
    pub fn unpack(&mut self, form: u8, bytes: &mut &[u8]) -> Result<(Shape, [u64; 2]), Malformed> {
        let mut take = |length: u8| {
            let number = bytes.split_off(..usize::from(length)).filter(|_| length <= 8);
            let number = number.ok_or(Malformed("an event's number is cut off, or longer than 64 bits"))?;
            Ok(number.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)))
        };
        let (slot, lengths) = (take(1)? as usize, take(1)? as u8);
        if form == NEW_SHAPE {
            self.0[slot] = take(8)?;
        }
        Ok((Shape(self.0[slot]), [take(lengths & 15)?, take(lengths >> 4)?]))
    }
}
