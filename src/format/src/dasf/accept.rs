//! What DASF's own reader accepts. It stops for good at the first record that it does not.

use super::wire::{Cursor, Token};
use super::{Event, KEYS};
use crate::Malformed;

/// Succeeds if both [`Event::decode`] and DASF would read `body`.
pub fn check(body: &[u8]) -> Result<(), Malformed> {
    // This also limits the depth of the recursion below.
    Event::decode(body)?;
    let mut cursor = Cursor(body);
    let (mut phase, mut has_duration, mut has_scope) = (&[][..], false, false);
    for _ in 0..cursor.token()?.children().unwrap_or(0) / 2 {
        match (cursor.token()?, check_value(&mut cursor)?) {
            (Token::Text(b"phase"), Token::Text(letter)) => phase = letter,
            (Token::Text(b"duration"), _) => has_duration = true,
            (Token::Text(b"scope"), Token::Text(b"t" | b"p" | b"g")) => has_scope = true,
            (Token::Text(b"scope"), _) => return Err(Malformed("a record's scope is not t, p or g")),
            (Token::Text(key), _) if KEYS.iter().any(|known| known.as_bytes() == key) => {}
            _ => return Err(Malformed("a record has a key that DASF does not know")),
        }
    }
    match (phase, has_duration, has_scope) {
        (b"X", _, false) | (b"I", false, _) | (b"B" | b"E", false, false) => Ok(()),
        (b"X" | b"I" | b"B" | b"E", ..) => Err(Malformed("a record has a duration or a scope that its phase lacks")),
        _ => Err(Malformed("a record's phase is not X, B, E or I")),
    }
}

/// Passes over a value, and gives its first token.
fn check_value<'a>(cursor: &mut Cursor<'a>) -> Result<Token<'a>, Malformed> {
    let token = cursor.token()?;
    match token {
        Token::Extension(..) => return Err(Malformed("a record holds an extension type")),
        Token::Text(text) if str::from_utf8(text).is_err() => return Err(Malformed("a record's text is not UTF-8")),
        _ => {}
    }
    for child in 0..token.children().unwrap_or(0) {
        let is_text = matches!(check_value(cursor)?, Token::Text(_));
        if matches!(token, Token::Map(_)) && child % 2 == 0 && !is_text {
            return Err(Malformed("a record holds a map with a key that is not text"));
        }
    }
    Ok(token)
}
