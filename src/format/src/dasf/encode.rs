//! Writes a body as DASF would, byte for byte.

use super::wire::{Token, put, put_text};
use super::{Event, Id, arguments, is_region};
use crate::general::Phase;

impl Event<'_> {
    /// Appends a body that DASF's reader accepts, whatever the phase and the arguments.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let is_region = is_region(self.phase);
        let is_complete = self.phase == Phase::Complete;
        put(out, Token::Map(6 + u32::from(is_complete || !is_region)));
        entry(out, "name", Token::Text(self.name.as_bytes()));
        entry(out, "timestamp", Token::Float(self.time_ns as f64 / 1e9));
        if is_complete {
            entry(out, "duration", Token::Float(self.duration_ns as f64 / 1e9));
        }
        entry(out, "phase", Token::Text(&[if is_region { self.phase as u8 } else { b'I' }]));
        if !is_region {
            entry(out, "scope", Token::Text(&[self.scope.letter() as u8]));
        }
        entry(out, "process_id", self.process.token());
        entry(out, "thread_id", self.thread.token());
        put_text(out, "args");
        arguments::write(self, out);
    }
}

#[inline(always)]
fn entry(out: &mut Vec<u8>, key: &str, value: Token<'_>) {
    put_text(out, key);
    put(out, value);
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
