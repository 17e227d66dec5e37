//! The length before each body, and how to tell where a record starts.

use super::arguments::is_whole_map;
use super::{DEFAULT_PREFIX_BYTES, KEYS, MAX_BODY_BYTES, MAX_PREFIX_BYTES, START_BYTES};
use crate::Malformed;

pub const TOO_LONG: Malformed = Malformed("a record is longer than 16 MiB");
/// The most that [`head`] looks at after the prefix: a map's marker and count, and a key.
pub const HEAD_BYTES: usize = 16;

/// Appends `body` with its length. After an error `out` is unchanged.
pub fn frame(body: &[u8], prefix_bytes: usize, out: &mut Vec<u8>) -> Result<(), Malformed> {
    if !(1..=MAX_PREFIX_BYTES).contains(&prefix_bytes) {
        return Err(Malformed("a length prefix must have 1 to 16 bytes"));
    }
    if body.len() > MAX_BODY_BYTES {
        return Err(TOO_LONG);
    }
    let length = (body.len() as u128).to_be_bytes();
    let (beyond, prefix) = length.split_at(MAX_PREFIX_BYTES - prefix_bytes);
    if beyond.iter().any(|&byte| byte != 0) {
        return Err(Malformed("a record's length does not fit its prefix"));
    }
    out.extend_from_slice(prefix);
    out.extend_from_slice(body);
    Ok(())
}

/// What the first bytes of a supposed record say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Head {
    /// A possible length, which is given here, then a map, then one of DASF's keys.
    Likely(usize),
    /// The bytes end before that is known.
    Short,
    Wrong,
}

/// The length in a prefix, if a body may have it.
#[inline]
pub fn stated_length(prefix: &[u8]) -> Option<usize> {
    let push = |length: usize, &byte: &u8| Some(length << 8 | usize::from(byte)).filter(|&sum| sum <= MAX_BODY_BYTES);
    prefix.iter().try_fold(0, push)
}

#[inline]
pub fn head(bytes: &[u8], width: usize) -> Head {
    let (prefix, body) = bytes.split_at(width.min(bytes.len()));
    let key = match body {
        [] => body,
        // Three keys are required.
        [0x83..=0x8f, key @ ..] => key,
        [0xde, rest @ ..] => rest.get(2..).unwrap_or_default(),
        [0xdf, rest @ ..] => rest.get(4..).unwrap_or_default(),
        _ => return Head::Wrong,
    };
    let Some(length) = stated_length(prefix) else { return Head::Wrong };
    let [marker, text @ ..] = key else { return Head::Short };
    for known in KEYS.iter().map(|key| key.as_bytes()).filter(|key| usize::from(*marker) == 0xa0 + key.len()) {
        if text.starts_with(known) {
            return if length > known.len() { Head::Likely(length) } else { Head::Wrong };
        } else if known.starts_with(text) {
            return Head::Short;
        }
    }
    Head::Wrong
}

/// The width of the lengths in the file that begins with `start`, or `None` if the file is not DASF's.
///
/// `start` is the first [`START_BYTES`] or the whole file. An empty file is DASF's, with the default width.
pub fn prefix_bytes(start: &[u8]) -> Option<usize> {
    let start = &start[..start.len().min(START_BYTES)];
    let widths = || [DEFAULT_PREFIX_BYTES].into_iter().chain(1..=MAX_PREFIX_BYTES);
    let after_record = |at: usize, width: usize| {
        let Head::Likely(length) = head(&start[at..], width) else { return None };
        let (body, rest) = start[at + width..].split_at_checked(length)?;
        is_whole_map(body).then_some(rest)
    };
    let has_successor =
        |at, width| after_record(at, width).is_some_and(|rest| matches!(head(rest, width), Head::Likely(_)));
    let by_first_two = |&width: &usize| has_successor(0, width);
    if start.first().is_some_and(|&byte| byte != 0)
        && !widths().any(|width| matches!(head(start, width), Head::Likely(_)))
    {
        return None;
    }
    // If the first record was cut inside its prefix, only the distance between two others tells the width.
    let by_later_two = |&width: &usize| (1..start.len()).any(|at| has_successor(at, width));
    let by_first_alone = |&width: &usize| match head(start, width) {
        // It reaches beyond what we see, or is whole, or was cut and has a whole one after it.
        Head::Likely(length) => {
            width + length > start.len() || (0..start.len()).any(|at| after_record(at, width).is_some())
        }
        _ => false,
    };
    let by_default = |&width: &usize| head(start, width) == Head::Short;
    let signs: [&dyn Fn(&usize) -> bool; 4] = [&by_first_two, &by_later_two, &by_first_alone, &by_default];
    signs.into_iter().find_map(|sign| widths().find(sign))
}
