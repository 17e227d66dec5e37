//! A record's `args`: made acceptable to DASF's reader, and carrying what DASF has no key for.
//!
//! What DASF can't store comes first, under `kymo.phase`, `kymo.id` and `kymo.value`. `kymo.phase` leads whenever
//! there is any of it, so a reader looks at one key only. A caller's own key that starts with `kymo.` gets a second.

use std::borrow::Cow;

use super::wire::{Cursor, Token, as_text, lossy, put, put_text};
use super::{Event, MAX_NESTING, is_region};
use crate::Malformed;
use crate::general::Phase;

const RESERVED: &str = "kymo.";
const PHASE: &str = "kymo.phase";
const ID: &str = "kymo.id";
const VALUE: &str = "kymo.value";
/// The key for arguments that are not a map.
const WHOLE: &str = "args";

/// The keys and values of a map, as MessagePack. Stops at a fault.
pub fn entries(map: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut cursor = Cursor(map);
    let count = if let Ok(Token::Map(count)) = cursor.token() { count } else { 0 };
    (0..count).map_while(move |_| Some((cursor.skip().ok()?.0, cursor.skip().ok()?.0)))
}

pub fn is_whole_map(bytes: &[u8]) -> bool {
    matches!(Cursor(bytes).token(), Ok(Token::Map(_)))
        && Cursor(bytes).skip().is_ok_and(|(map, _)| map.len() == bytes.len())
}

/// What one pass over a map finds.
struct Survey<'a> {
    count: u32,
    entries: &'a [u8],
    /// Whether the entries can be copied as they are: scalars that DASF reads, under keys that are not reserved.
    is_plain: bool,
}

/// `None` unless `map` is empty or one whole map.
fn survey(map: &[u8]) -> Option<Survey<'_>> {
    let mut cursor = Cursor(map);
    let Token::Map(count) = (if map.is_empty() { Token::Map(0) } else { cursor.token().ok()? }) else { return None };
    let entries = cursor.0;
    let is_valid = |text: &[u8]| text.is_ascii() || str::from_utf8(text).is_ok();
    let is_plain = (0..count).all(|_| {
        matches!(cursor.token(), Ok(Token::Text(key)) if is_valid(key) && !key.starts_with(RESERVED.as_bytes()))
            && match cursor.token() {
                Ok(Token::Text(text)) => is_valid(text),
                Ok(Token::Array(_) | Token::Map(_) | Token::Extension(..)) | Err(_) => false,
                Ok(_) => true,
            }
    });
    (if is_plain { cursor.0.is_empty() } else { is_whole_map(map) }).then_some(Survey { count, entries, is_plain })
}

pub fn write(event: &Event<'_>, out: &mut Vec<u8>) {
    let own = &*event.arguments;
    let Some(Survey { count, entries: as_given, is_plain }) = survey(own) else {
        return write(&Event { arguments: wrap(|out| put(out, Token::Bytes(own))).into(), ..event.clone() }, out);
    };
    let collides = !is_plain && entries(own).any(|(key, _)| as_text(key).starts_with(RESERVED));
    let is_native = is_region(event.phase) || event.phase == Phase::Instant;
    let letter = [event.phase as u8];
    let reserved = [
        (!is_native || event.id.is_some() || collides).then_some((PHASE, Token::Text(&letter))),
        event.id.map(|id| (ID, Token::Unsigned(id))),
        (event.phase == Phase::Counter).then_some((VALUE, Token::Float(event.value))),
    ];
    put(out, Token::Map(count + reserved.iter().flatten().count() as u32));
    for (key, value) in reserved.into_iter().flatten() {
        put_text(out, key);
        put(out, value);
    }
    if is_plain {
        return out.extend_from_slice(as_given);
    }
    for (key, value) in entries(own) {
        let key = as_text(key);
        put_text(out, &if key.starts_with(RESERVED) { format!("{RESERVED}{key}").into() } else { key });
        copy_acceptably(&mut Cursor(value), MAX_NESTING - 2, out).expect("the map was found to be whole");
    }
}

fn wrap(put_value: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut map = Vec::new();
    put(&mut map, Token::Map(1));
    put_text(&mut map, WHOLE);
    put_value(&mut map);
    map
}

/// Keys become text, and text valid. An extension, or a container deeper than `levels`, becomes its own bytes.
fn copy_acceptably(cursor: &mut Cursor<'_>, levels: usize, out: &mut Vec<u8>) -> Result<(), Malformed> {
    let start = *cursor;
    let token = cursor.token()?;
    match token {
        Token::Array(count) | Token::Map(count) if levels > 0 => {
            put(out, token);
            for _ in 0..count {
                if matches!(token, Token::Map(_)) {
                    put_text(out, &as_text(cursor.skip()?.0));
                }
                copy_acceptably(cursor, levels - 1, out)?;
            }
        }
        Token::Array(_) | Token::Map(_) | Token::Extension(..) => {
            *cursor = start;
            put(out, Token::Bytes(cursor.skip()?.0));
        }
        Token::Text(text) => put_text(out, &lossy(text)),
        _ => out.extend_from_slice(&start.0[..start.0.len() - cursor.0.len()]),
    }
    Ok(())
}

/// Gives `event` the arguments in `args`, one whole value, and whatever their reserved keys hold.
#[inline]
pub fn read<'a>(args: &'a [u8], event: &mut Event<'a>) -> Result<(), Malformed> {
    let mut cursor = Cursor(args);
    match cursor.token()? {
        Token::Nil | Token::Map(0) => {}
        Token::Map(_) => match (cursor.token()? == Token::Text(PHASE.as_bytes())).then(|| cursor.token()) {
            Some(Ok(Token::Text(&[letter]))) if Phase::from_letter(letter).is_some() => restore(args, event)?,
            _ => event.arguments = Cow::Borrowed(args),
        },
        _ => event.arguments = wrap(|out| out.extend_from_slice(args)).into(),
    }
    Ok(())
}

fn restore(args: &[u8], event: &mut Event<'_>) -> Result<(), Malformed> {
    let (mut own, mut count) = (Vec::new(), 0);
    for (key, value) in entries(args) {
        let key = as_text(key);
        match (&*key, Cursor(value).token()?) {
            (PHASE, Token::Text(&[letter])) => event.phase = Phase::from_letter(letter).unwrap_or(event.phase),
            (ID, Token::Unsigned(id)) => event.id = Some(id),
            (VALUE, Token::Float(value)) => event.value = value,
            (key, _) => {
                put_text(&mut own, key.strip_prefix(RESERVED).filter(|key| key.starts_with(RESERVED)).unwrap_or(key));
                own.extend_from_slice(value);
                count += 1;
            }
        }
    }
    if count != 0 {
        let entries = own.len();
        put(&mut own, Token::Map(count));
        own.rotate_left(entries);
        event.arguments = own.into();
    }
    Ok(())
}
