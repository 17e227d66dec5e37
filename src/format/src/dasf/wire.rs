//! MessagePack, a token at a time. `rmp` has no way to pass over a value without building it.

use std::borrow::Cow;

use super::MAX_NESTING;
use crate::Malformed;

const SHORT: Malformed = Malformed("a record ends inside a value");

/// A scalar, or the start of a container with its number of entries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Nil,
    Boolean(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    Extension(i8, &'a [u8]),
    Array(u32),
    Map(u32),
}

impl Token<'_> {
    /// How many values follow as its content.
    #[inline(always)]
    pub fn children(self) -> Option<u64> {
        match self {
            Self::Array(count) => Some(count.into()),
            Self::Map(count) => Some(2 * u64::from(count)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline(always)]
    fn fixed<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or(SHORT)?;
        self.0 = rest;
        Ok(*bytes)
    }

    #[inline(always)]
    fn take(&mut self, length: u32) -> Result<&'a [u8], Malformed> {
        self.0.split_off(..length as usize).ok_or(SHORT)
    }

    /// Reads a length of 1, 2 or 4 bytes, for a `class` of 0, 1 or 2.
    #[inline(always)]
    fn length(&mut self, class: u8) -> Result<u32, Malformed> {
        Ok(match class {
            0 => u8::from_be_bytes(self.fixed()?).into(),
            1 => u16::from_be_bytes(self.fixed()?).into(),
            _ => u32::from_be_bytes(self.fixed()?),
        })
    }

    #[inline(always)]
    pub fn token(&mut self) -> Result<Token<'a>, Malformed> {
        let [marker] = self.fixed()?;
        // Keys make short text more than half of all tokens.
        if marker & 0xe0 == 0xa0 {
            return self.take((marker & 0x1f).into()).map(Token::Text);
        }
        Ok(match marker {
            0x00..=0x7f => Token::Unsigned(marker.into()),
            0x80..=0x8f => Token::Map((marker & 0xf).into()),
            0x90..=0x9f => Token::Array((marker & 0xf).into()),
            0xc0 => Token::Nil,
            0xc2 | 0xc3 => Token::Boolean(marker == 0xc3),
            0xc4..=0xc6 => Token::Bytes(self.length(marker - 0xc4).and_then(|length| self.take(length))?),
            0xc7..=0xc9 => {
                let length = self.length(marker - 0xc7)?;
                Token::Extension(i8::from_be_bytes(self.fixed()?), self.take(length)?)
            }
            0xca => Token::Float(f32::from_be_bytes(self.fixed()?).into()),
            0xcb => Token::Float(f64::from_be_bytes(self.fixed()?)),
            0xcc..=0xce => Token::Unsigned(self.length(marker - 0xcc)?.into()),
            0xcf => Token::Unsigned(u64::from_be_bytes(self.fixed()?)),
            0xd0 => Token::Signed(i8::from_be_bytes(self.fixed()?).into()),
            0xd1 => Token::Signed(i16::from_be_bytes(self.fixed()?).into()),
            0xd2 => Token::Signed(i32::from_be_bytes(self.fixed()?).into()),
            0xd3 => Token::Signed(i64::from_be_bytes(self.fixed()?)),
            0xd4..=0xd8 => Token::Extension(i8::from_be_bytes(self.fixed()?), self.take(1 << (marker - 0xd4))?),
            0xd9..=0xdb => Token::Text(self.length(marker - 0xd9).and_then(|length| self.take(length))?),
            0xdc | 0xdd => Token::Array(self.length(marker - 0xdb)?),
            0xde | 0xdf => Token::Map(self.length(marker - 0xdd)?),
            0xe0..=0xff => Token::Signed((marker as i8).into()),
            _ => return Err(Malformed("a record holds a byte that starts no MessagePack value")),
        })
    }

    /// Passes over one value, however deep, and gives its bytes and its number of containers.
    #[inline]
    pub fn skip(&mut self) -> Result<(&'a [u8], usize), Malformed> {
        let (start, mut cursor) = (self.0, *self);
        let (mut pending, mut containers) = (1u64, 0);
        while pending != 0 {
            pending -= 1;
            if let Some(children) = cursor.token()?.children() {
                (pending, containers) = (pending.saturating_add(children), containers + 1);
            }
        }
        *self = cursor;
        Ok((&start[..start.len() - cursor.0.len()], containers))
    }

    /// Passes over a value of a record's own map, and refuses one that nests too deeply.
    #[inline]
    pub fn value(&mut self) -> Result<&'a [u8], Malformed> {
        let (bytes, containers) = self.skip()?;
        if containers >= MAX_NESTING {
            Cursor(bytes).check_nesting(MAX_NESTING - 1)?;
        }
        Ok(bytes)
    }

    fn check_nesting(&mut self, levels: usize) -> Result<(), Malformed> {
        let Some(children) = self.token()?.children() else { return Ok(()) };
        let levels = levels.checked_sub(1).ok_or(Malformed("a record nests more than 128 levels deep"))?;
        (0..children).try_for_each(|_| self.check_nesting(levels))
    }
}

/// One whole value as text: itself if it is text, otherwise much as JSON would show it.
#[inline]
pub fn as_text(value: &[u8]) -> Cow<'_, str> {
    if let Ok(Token::Text(text)) = Cursor(value).token() {
        return lossy(text);
    }
    let mut text = String::new();
    match describe(&mut Cursor(value), MAX_NESTING, &mut text) {
        Some(()) => text.into(),
        None => hexadecimal(value).into(),
    }
}

/// It neither allocates nor recurses, as it may run on a signal handler's stack.
pub fn is_one_value(bytes: &[u8]) -> bool {
    Cursor(bytes).skip().is_ok_and(|(value, _)| value.len() == bytes.len())
}

#[inline]
pub fn lossy(text: &[u8]) -> Cow<'_, str> {
    // The strict check is the quicker one.
    str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Cow::Borrowed)
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn describe(cursor: &mut Cursor<'_>, levels: usize, out: &mut String) -> Option<()> {
    let token = cursor.token().ok()?;
    let (open, close) = match token {
        Token::Nil => ("null".into(), ""),
        Token::Boolean(truth) => (truth.to_string(), ""),
        Token::Unsigned(number) => (number.to_string(), ""),
        Token::Signed(number) => (number.to_string(), ""),
        Token::Float(number) => (format!("{number:?}"), ""),
        Token::Text(text) => (format!("{:?}", lossy(text)), ""),
        Token::Bytes(bytes) | Token::Extension(_, bytes) => (hexadecimal(bytes), ""),
        Token::Array(_) => ("[".into(), "]"),
        Token::Map(_) => ("{".into(), "}"),
    };
    out.push_str(&open);
    for child in 0..token.children().unwrap_or(0) {
        if child != 0 {
            out.push_str(if matches!(token, Token::Map(_)) && child % 2 == 1 { ": " } else { ", " });
        }
        describe(cursor, levels.checked_sub(1)?, out)?;
    }
    out.push_str(close);
    Some(())
}

/// Appends a token in its shortest form.
#[inline(always)]
pub fn put(out: &mut Vec<u8>, token: Token<'_>) {
    match token {
        Token::Text(text) if text.len() < 32 => {
            out.push(0xa0 | text.len() as u8);
            out.extend_from_slice(text);
        }
        _ => put_any(out, token),
    }
}

fn put_any(out: &mut Vec<u8>, token: Token<'_>) {
    use rmp::encode as write;
    let written = match token {
        Token::Nil => write::write_nil(out).is_ok(),
        Token::Boolean(truth) => write::write_bool(out, truth).is_ok(),
        Token::Unsigned(number) => write::write_uint(out, number).is_ok(),
        Token::Signed(number) => write::write_sint(out, number).is_ok(),
        Token::Float(number) => write::write_f64(out, number).is_ok(),
        Token::Text(text) => write::write_str_len(out, text.len() as u32).is_ok(),
        Token::Bytes(bytes) => write::write_bin_len(out, bytes.len() as u32).is_ok(),
        Token::Extension(kind, bytes) => write::write_ext_meta(out, bytes.len() as u32, kind).is_ok(),
        Token::Array(count) => write::write_array_len(out, count).is_ok(),
        Token::Map(count) => write::write_map_len(out, count).is_ok(),
    };
    debug_assert!(written, "a vector takes every write");
    if let Token::Text(bytes) | Token::Bytes(bytes) | Token::Extension(_, bytes) = token {
        out.extend_from_slice(bytes);
    }
}

#[inline(always)]
pub fn put_text(out: &mut Vec<u8>, text: &str) {
    put(out, Token::Text(text.as_bytes()));
}
