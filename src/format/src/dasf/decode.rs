//! Reads a body. It is more lenient than DASF's reader: foreign keys are passed over, and every phase is known.

use std::borrow::Cow;

use super::framing::TOO_LONG;
use super::wire::{Cursor, Token, as_text, lossy};
use super::{Event, Id, MAX_BODY_BYTES, arguments, is_region};
use crate::Malformed;
use crate::general::{Phase, Scope};

/// Up to this duration, some 18 hours, a float's own error is too small to tip the rounding of an end.
const EXACT_NS: i64 = 1_000_000_000 << 16;

impl<'a> Event<'a> {
    /// Borrows from `body`, unless text is not UTF-8 or the arguments follow reserved keys.
    pub fn decode(body: &'a [u8]) -> Result<Self, Malformed> {
        if body.len() > MAX_BODY_BYTES {
            return Err(TOO_LONG);
        }
        let mut cursor = Cursor(body);
        let Token::Map(count) = cursor.token()? else { return Err(Malformed("a record is not a map")) };
        let (mut name, mut time, mut duration, mut phase, mut scope, mut args) = (None, None, None, None, None, None);
        let (mut process, mut thread) = (Id::Number(0), Id::Number(0));
        for _ in 0..count {
            let Token::Text(key) = cursor.token()? else { return Err(Malformed("a record's key is not text")) };
            match key {
                b"name" => name = Some(text(&mut cursor)?),
                b"timestamp" => time = Some(nanoseconds(&mut cursor)?),
                b"duration" => duration = Some(nanoseconds(&mut cursor)?),
                b"phase" => phase = letter(&mut cursor)?.and_then(Phase::from_letter),
                b"scope" => scope = letter(&mut cursor)?.and_then(Scope::from_letter),
                b"process_id" => process = id(&mut cursor)?,
                b"thread_id" => thread = id(&mut cursor)?,
                b"args" => args = Some(cursor.value()?),
                _ => drop(cursor.value()?),
            }
        }
        if !cursor.0.is_empty() {
            return Err(Malformed("a record goes on after its map"));
        }
        let phase = phase.ok_or(Malformed("a record's phase is missing or unknown"))?;
        let duration = if phase == Phase::Complete { duration } else { Some((0, 0.0)) };
        let (duration, more) = duration.ok_or(Malformed("a complete event has no duration"))?;
        let (time_ns, later) = time.ok_or(Malformed("a record has no timestamp"))?;
        // It is the end that is rounded, so that regions that end together, or follow on one another, still do.
        let duration =
            if (1..EXACT_NS).contains(&duration) { duration + (more + later + 0.5).floor() as i64 } else { duration };
        let mut event = Self {
            name: name.ok_or(Malformed("a record has no name"))?,
            phase,
            scope: if is_region(phase) { Scope::Thread } else { scope.unwrap_or(Scope::Global) },
            id: None,
            time_ns,
            duration_ns: duration.try_into().map_err(|_| Malformed("a record's duration is negative"))?,
            value: 0.0,
            process,
            thread,
            arguments: Cow::Borrowed(&[]),
        };
        if let Some(args) = args {
            arguments::read(args, &mut event)?;
        }
        Ok(event)
    }
}

#[inline]
fn text<'a>(cursor: &mut Cursor<'a>) -> Result<Cow<'a, str>, Malformed> {
    let start = *cursor;
    if let Token::Text(text) = cursor.token()? {
        return Ok(lossy(text));
    }
    *cursor = start;
    cursor.value().map(as_text)
}

#[inline]
fn letter(cursor: &mut Cursor<'_>) -> Result<Option<u8>, Malformed> {
    if let [0xa1, letter, rest @ ..] = cursor.0 {
        cursor.0 = rest;
        return Ok(Some(*letter));
    }
    Ok(if let Token::Text(&[letter]) = Cursor(cursor.value()?).token()? { Some(letter) } else { None })
}

#[inline]
fn id<'a>(cursor: &mut Cursor<'a>) -> Result<Id<'a>, Malformed> {
    let start = *cursor;
    Ok(match cursor.token()? {
        Token::Nil => Id::Nil,
        Token::Signed(number) => Id::Number(number),
        Token::Unsigned(number) if number <= i64::MAX as u64 => Id::Number(number as i64),
        Token::Text(text) => Id::Text(lossy(text)),
        _ => {
            *cursor = start;
            Id::Text(as_text(cursor.value()?))
        }
    })
}

/// The nearest whole number, and what that leaves over.
#[inline]
fn nanoseconds(cursor: &mut Cursor<'_>) -> Result<(i64, f64), Malformed> {
    let seconds = match cursor.token()? {
        Token::Float(seconds) if !seconds.is_nan() => seconds,
        Token::Unsigned(seconds) => seconds as f64,
        Token::Signed(seconds) => seconds as f64,
        _ => return Err(Malformed("a record's time is not a number")),
    };
    // Scaling the fraction alone keeps all the precision that the file has.
    let whole = seconds as i64;
    let exact = (seconds - whole as f64) * 1e9;
    let fraction = (exact + 0.5f64.copysign(seconds)) as i64;
    let total = whole.checked_mul(1_000_000_000).and_then(|whole| whole.checked_add(fraction));
    total.map(|total| (total, exact - fraction as f64)).ok_or(Malformed("a record's time is more than 292 years"))
}
