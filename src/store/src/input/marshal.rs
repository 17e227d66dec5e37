//! As much of Python's `marshal` encoding as a `.prof` needs. Code objects and all else are refused, never run.
//!
//! No container is built: a tuple is recognised as it ends, so a value is small however much it refers to.

/// A profile nests four deep.
const DEEPEST: usize = 16;
/// Set in the type of a value that later ones may refer to.
const IS_REFERRED_TO: u8 = 0x80;
const END_OF_DICT: u8 = b'0';

type Result<T> = std::result::Result<T, String>;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Integer(i64),
    Float(f64),
    Text(&'a [u8]),
    /// `(file, line, function)`.
    Place(&'a [u8], i64, &'a [u8]),
    /// Of `(primitive calls, all calls, exclusive, inclusive, callers)`, the first, third and fourth.
    Figures(i64, f64, f64),
    Other,
}

impl Value<'_> {
    fn seconds(self) -> Option<f64> {
        match self {
            Self::Integer(number) => Some(number as f64),
            Self::Float(number) => number.is_finite().then_some(number),
            _ => None,
        }
    }
}

pub struct Parser<'a> {
    pub rest: &'a [u8],
    referred_to: Vec<Value<'a>>,
    /// Python 2 has these instead.
    interned: Vec<Value<'a>>,
}

/// Whether these bytes start a dict whose first key is a tuple, or an empty one.
pub fn starts_dict_of_tuples(bytes: &[u8]) -> bool {
    let kind = |at: usize| bytes.get(at).map(|byte| byte & !IS_REFERRED_TO);
    kind(0) == Some(b'{') && matches!(kind(1), Some(b'(' | b')' | END_OF_DICT))
}

impl<'a> Parser<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, referred_to: Vec::new(), interned: Vec::new() }
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..count).ok_or_else(|| "it is cut off".into())
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.take(N)?.as_chunks().0[0])
    }

    fn length(&mut self, is_short: bool) -> Result<usize> {
        Ok(if is_short { self.array::<1>()?[0].into() } else { u32::from_le_bytes(self.array()?) as usize })
    }

    fn text(&mut self, is_short: bool) -> Result<Value<'a>> {
        self.length(is_short).and_then(|length| self.take(length)).map(Value::Text)
    }

    fn large_integer(&mut self) -> Result<Value<'a>> {
        let count = i32::from_le_bytes(self.array()?);
        let digits = self.take(2 * count.unsigned_abs() as usize)?.as_chunks().0.iter().rev();
        let append =
            |size: i64, digit: &[u8; 2]| size.checked_mul(1 << 15)?.checked_add(u16::from_le_bytes(*digit).into());
        let size = { digits }.try_fold(0, append).ok_or("it has a number of more than 63 bits")?;
        Ok(Value::Integer(size * i64::from(count.signum())))
    }

    fn tuple(&mut self, is_short: bool, depth: usize) -> Result<Value<'a>> {
        let (count, mut items) = (self.length(is_short)?, [Value::Other; 5]);
        for index in 0..count {
            items[index.min(4)] = self.value(depth + 1)?;
        }
        Ok(match (count, items) {
            (3, [Value::Text(file), Value::Integer(line), Value::Text(function), ..]) => {
                Value::Place(file, line, function)
            }
            (5, [Value::Integer(calls), _, own, whole, _]) => own
                .seconds()
                .zip(whole.seconds())
                .map_or(Value::Other, |(own, whole)| Value::Figures(calls, own, whole)),
            _ => Value::Other,
        })
    }

    /// The next key and value of a dict.
    pub fn item(&mut self, depth: usize) -> Result<Option<(Value<'a>, Value<'a>)>> {
        if self.rest.first() == Some(&END_OF_DICT) {
            return self.take(1).map(|_| None);
        }
        Ok(Some((self.value(depth + 1)?, self.value(depth + 1)?)))
    }

    /// Reads a value's type, and keeps its place among those that are referred to.
    pub fn open(&mut self) -> Result<(u8, Option<usize>)> {
        let [kind] = self.array()?;
        let slot = (kind & IS_REFERRED_TO != 0).then_some(self.referred_to.len());
        self.referred_to.extend(slot.map(|_| Value::Other));
        Ok((kind & !IS_REFERRED_TO, slot))
    }

    fn value(&mut self, depth: usize) -> Result<Value<'a>> {
        if depth > DEEPEST {
            return Err(format!("it nests more than {DEEPEST} deep"));
        }
        let (kind, slot) = self.open()?;
        let value = match kind {
            b'i' => Value::Integer(i32::from_le_bytes(self.array()?).into()),
            b'I' => Value::Integer(i64::from_le_bytes(self.array()?)),
            b'l' => self.large_integer()?,
            b'g' => Value::Float(f64::from_le_bytes(self.array()?)),
            b'z' | b'Z' => self.text(true)?,
            b'a' | b'A' | b'u' | b's' => self.text(false)?,
            b't' => self.text(false).inspect(|&text| self.interned.push(text))?,
            b'(' | b')' => self.tuple(kind == b')', depth)?,
            b'{' => {
                while self.item(depth)?.is_some() {}
                Value::Other
            }
            b'r' | b'R' => {
                let index = self.length(false)?;
                let earlier = if kind == b'r' { &self.referred_to } else { &self.interned };
                *earlier.get(index).ok_or("it refers to a value that it does not have")?
            }
            b'c' => return Err("it holds code, as `python -m profile` leaves there; use cProfile".into()),
            _ => return Err(format!("it has a value of the type {:?}, which no profile has", char::from(kind))),
        };
        if let Some(slot) = slot {
            self.referred_to[slot] = value;
        }
        Ok(value)
    }
}
