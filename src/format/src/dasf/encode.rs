//! Writes a body as DASF would, byte for byte.

use super::wire::{Token, put, put_text};
use super::{Event, Id, KEYS, arguments, is_region};
use crate::general::Phase;

impl Event<'_> {
    /// Appends a body that DASF's reader accepts, whatever the phase and the arguments.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let is_region = is_region(self.phase);
        let (phase, scope) = ([if is_region { self.phase as u8 } else { b'I' }], [self.scope.letter() as u8]);
        let values = [
            Some(Token::Text(self.name.as_bytes())),
            Some(Token::Float(self.time_ns as f64 / 1e9)),
            (self.phase == Phase::Complete).then_some(Token::Float(self.duration_ns as f64 / 1e9)),
            Some(Token::Text(&phase)),
            (!is_region).then_some(Token::Text(&scope)),
            Some(self.process.token()),
            Some(self.thread.token()),
        ];
        put(out, Token::Map(values.iter().flatten().count() as u32 + 1));
        for (key, value) in KEYS.into_iter().zip(values) {
            if let Some(value) = value {
                put_text(out, key);
                put(out, value);
            }
        }
        put_text(out, "args");
        arguments::write(self, out);
    }
}

impl Id<'_> {
    fn token(&self) -> Token<'_> {
        match self {
            Self::Nil => Token::Nil,
            Self::Number(number) => Token::Signed(*number),
            Self::Text(text) => Token::Text(text.as_bytes()),
        }
    }
}
