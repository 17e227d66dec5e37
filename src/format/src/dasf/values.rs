//! Between a record's arguments and the typed ones of [`crate::general`].

use std::borrow::Cow;

use super::Event;
use super::arguments::entries;
use super::wire::{Cursor, Token, as_text, put};
use crate::general::Value;

/// Builds [`Event::arguments`] in a buffer that can be used again.
#[derive(Default)]
pub struct ArgumentMap(Vec<u8>, u32);

impl ArgumentMap {
    pub const fn new() -> Self {
        Self(Vec::new(), 0)
    }

    pub fn clear(&mut self) {
        self.0.clear();
        self.1 = 0;
    }

    pub fn push(&mut self, key: &[u8], value: &Value<'_>) {
        let Self(out, count) = self;
        if *count == 0 {
            // The longest form of a map, whose count can be set in place.
            out.extend([0xdf, 0, 0, 0, 0]);
        }
        *count += 1;
        out[1..5].copy_from_slice(&count.to_be_bytes());
        put(out, Token::Text(key));
        match value {
            Value::Integer(number) => put(out, Token::Signed(*number)),
            Value::Float(number) => put(out, Token::Float(*number)),
            Value::Boolean(truth) => put(out, Token::Boolean(*truth)),
            Value::Text(text) => put(out, Token::Text(text)),
            Value::Packed(bytes) => out.extend_from_slice(bytes),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

impl Event<'_> {
    /// Each argument's key and value. A value of no simpler type is [`Value::Packed`]; all values are borrowed.
    pub fn typed_arguments(&self) -> impl Iterator<Item = (Cow<'_, str>, Value<'_>)> {
        entries(&self.arguments).map(|(key, bytes)| {
            let value = match Cursor(bytes).token() {
                Ok(Token::Signed(number)) => Value::Integer(number),
                Ok(Token::Unsigned(number)) if number <= i64::MAX as u64 => Value::Integer(number as i64),
                Ok(Token::Float(number)) => Value::Float(number),
                Ok(Token::Boolean(truth)) => Value::Boolean(truth),
                Ok(Token::Text(text)) => Value::Text(text.into()),
                _ => Value::Packed(bytes.into()),
            };
            (as_text(key), value)
        })
    }
}
