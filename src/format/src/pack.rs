//! Packs ring words into a chunk. This loop is most of the flusher's time.
//!
//! A packed event is a little-endian `u16` (bits 0-1 the op, bit 2 "long", bits 3-15 the low 13 bits of the ticks
//! since the previous event), a varint of the other ticks if "long", and then: for a begin or an instant its name;
//! for the end of the chunk's innermost begin nothing; for an extended event its kind, field count and fields.

use std::sync::atomic::Ordering::Relaxed;

use crate::Malformed;
use crate::event::{Head, kind, op};
use crate::record::{Chunk, ClockPair, Record};
use crate::ring::{AtomicU64, Mark, Ring};

pub(crate) const LONG: u32 = 4;
pub(crate) const SHORT_BITS: u32 = 13;
/// A chunk ends with the record that reaches this many words. One damaged chunk loses no more.
const CHUNK_WORDS: u64 = 1 << 15;
/// The most fields that an extended event may have.
pub const MAX_FIELDS: usize = 1 << 12;
/// No word packs into more: a head, 8 bytes of ticks, and a named end's kind, count and name.
const MAX_BYTES_PER_WORD: usize = 17;
/// The quick loop works in windows of this many words, for which it can do without bounds checks.
const WINDOW_WORDS: usize = 63;
/// The most fields of a call's begin or of one of its details.
const CALL_FIELDS: usize = 6;

/// A chunk, and what goes with it.
pub struct Packed<'a> {
    pub chunk: Chunk<'a>,
    /// The last reading of the clocks among the packed words.
    pub clock: Option<ClockPair>,
    /// What to release once the chunk is stored.
    pub mark: Mark,
}

impl Packed<'_> {
    /// Appends the records that store this.
    pub fn encode(&self, out: &mut Vec<u8>) {
        if let Some(pair) = self.clock {
            Record::Clock(pair).encode(out);
        }
        Record::Chunk(self.chunk).encode(out);
    }
}

/// Holds all the memory that packing needs, so that packing never allocates.
pub struct Packer {
    bytes: Box<[u8]>,
    length: usize,
    /// The heads that would end the regions begun in this chunk, over a bottom entry that no end equals.
    open: Box<[u32]>,
    depth: usize,
}

impl Default for Packer {
    fn default() -> Self {
        let words = CHUNK_WORDS as usize + MAX_FIELDS + 256;
        Self { bytes: vec![0; words * MAX_BYTES_PER_WORD].into(), length: 0, open: vec![0; words].into(), depth: 0 }
    }
}

impl Packer {
    /// Packs one chunk's worth of the words from `from` to `end`. Both must lie between records.
    pub fn pack(&mut self, ring: Ring<'_>, from: Mark, end: u64) -> Result<Packed<'_>, Malformed> {
        let words = end.checked_sub(from.position).filter(|&words| words <= ring.capacity());
        if words.and_then(|words| from.thread_position.checked_add(words)).is_none() {
            return Err(Malformed("a ring's positions contradict each other"));
        }
        (self.length, self.depth) = (0, 0);
        let stop = end.min(from.position.saturating_add(CHUNK_WORDS));
        let mut mark = from;
        let (mut first_ticks, mut clock, mut count, mut kinds) = (None, None, 0, 0u64);
        while mark.position < stop {
            // The first event takes the general way, which sets the chunk's time. So do ticks that could wrap around.
            if first_ticks.is_some() && mark.last_ticks < u64::MAX - (CHUNK_WORDS << SHORT_BITS) {
                let packed = self.pack_common(ring.stretch(mark.position, stop), &mut mark);
                count += packed + self.pack_calls(ring.stretch(mark.position, stop), &mut mark, &mut kinds);
                if mark.position == stop {
                    break;
                }
            }
            let at = mark.position;
            let word = ring.read(at);
            let head = Head(word as u32);
            let fields = if head.kind().is_some() { head.fields() } else { 0 };
            if fields > MAX_FIELDS || fields as u64 >= end - at {
                return Err(Malformed("a ring's record runs past its end"));
            }
            mark.position += 1 + fields as u64;
            let field = |index: usize| if index < fields { ring.read(at + 1 + index as u64) } else { 0 };
            match head.kind() {
                Some(kind::SKIP) => {}
                Some(kind::CLOCK) => {
                    mark.clock_ticks = field(0);
                    clock = Some(ClockPair { ticks: field(0), monotonic_ns: field(1), wall_ns: field(2) });
                }
                extended => {
                    // Time never runs backwards, whatever the counter does. Details rely on it: they read no clock.
                    let ticks = mark.clock_ticks.wrapping_add(word >> 32).max(mark.last_ticks);
                    let previous = if first_ticks.is_some() { mark.last_ticks } else { *first_ticks.insert(ticks) };
                    mark.last_ticks = ticks;
                    self.pack_any(head, ticks - previous, field);
                    count += u64::from(head.is_counted());
                    kinds |= extended.map_or(0, |kind| 1 << (kind % 64));
                }
            }
        }
        mark.thread_position = from.thread_position + (mark.position - from.position);
        let chunk = Chunk {
            thread: from.thread,
            from: from.thread_position,
            to: mark.thread_position,
            first_ticks: first_ticks.unwrap_or(mark.last_ticks),
            last_ticks: mark.last_ticks,
            count,
            kinds,
            events: &self.bytes[..self.length],
        };
        Ok(Packed { chunk, clock, mark })
    }

    /// Packs begins and ends that follow closely on one another, up to the first word that is anything else.
    #[inline(never)]
    fn pack_common(&mut self, words: &[AtomicU64], mark: &mut Mark) -> u64 {
        let mut previous = mark.last_ticks.wrapping_sub(mark.clock_ticks);
        let mut depth = self.depth;
        let mut innermost = self.open[depth];
        let mut packed = 0;
        for window in words.chunks(WINDOW_WORDS) {
            let out: &mut [u8; 260] = self.bytes[self.length..].first_chunk_mut().expect("sized for a whole chunk");
            let mut used = 0u8;
            let mut rest = window;
            while let [word, tail @ ..] = rest {
                let word = word.load(Relaxed);
                let (head, delta) = (word as u32, (word >> 32).wrapping_sub(previous));
                if delta >> SHORT_BITS != 0 {
                    break;
                }
                let at = usize::from(used);
                let time = (delta as u32) << 3;
                if head == innermost && head != 0 {
                    out[at..at + 2].copy_from_slice(&((time | op::END) as u16).to_le_bytes());
                    used += 2;
                    depth -= 1;
                    innermost = self.open[depth];
                    previous = word >> 32;
                    rest = tail;
                    continue;
                }
                let name = Head(head).name();
                let (varint, bytes) = if head & !(0x7f << 2) == op::BEGIN {
                    (name, 3)
                } else if head & !(0x3fff << 2) == op::BEGIN {
                    (name & 0x7f | 0x80 | (name >> 7) << 8, 4)
                } else {
                    break;
                };
                out[at..at + 4].copy_from_slice(&(time | varint << 16).to_le_bytes());
                used += bytes;
                depth += 1;
                innermost = head | op::END;
                self.open[depth] = innermost;
                previous = word >> 32;
                rest = tail;
            }
            self.length += usize::from(used);
            packed += (window.len() - rest.len()) as u64;
            if !rest.is_empty() {
                break;
            }
        }
        self.depth = depth;
        mark.position += packed;
        mark.last_ticks = mark.clock_ticks.wrapping_add(previous);
        packed
    }

    /// Packs calls with a peer, their details and their ends, up to the first record that is anything else.
    #[inline(never)]
    fn pack_calls(&mut self, words: &[AtomicU64], mark: &mut Mark, kinds: &mut u64) -> u64 {
        let (mut length, mut depth, mut last_ticks) = (self.length, self.depth, mark.last_ticks);
        let (mut rest, mut count, mut seen) = (words, 0, 0);
        while let [word, tail @ ..] = rest {
            let word = word.load(Relaxed);
            let head = Head(word as u32);
            let (fields, after) = match head.kind() {
                None if head.0 == self.open[depth] && depth > 0 => (&[][..], tail),
                Some(kind::BEGIN_WITH_PEER..=kind::RECEIVED_PAUSED)
                    if (1..=CALL_FIELDS.min(tail.len())).contains(&head.fields()) =>
                {
                    tail.split_at(head.fields())
                }
                _ => break,
            };
            let ticks = mark.clock_ticks.wrapping_add(word >> 32).max(last_ticks);
            let delta = ticks - last_ticks;
            (last_ticks, rest) = (ticks, after);

            let out: &mut [u8; 256] = self.bytes[length..].first_chunk_mut().expect("sized for a whole chunk");
            let long = delta >> SHORT_BITS;
            let first = (delta as u32) << 3 | head.op() | if long == 0 { 0 } else { LONG };
            out[..2].copy_from_slice(&(first as u16).to_le_bytes());
            let mut used = if long == 0 { 2 } else { put_in_window(out, 2, long) };
            if let Some(kind) = head.kind() {
                used = put_in_window(out, used, kind.into());
                used = put_in_window(out, used, fields.len() as u64);
                used = fields.iter().fold(used, |used, field| put_in_window(out, used, field.load(Relaxed)));
                seen |= 1 << kind;
                if kind == kind::BEGIN_WITH_PEER {
                    (depth, count) = (depth + 1, count + 1);
                    self.open[depth] = Head::named(op::END, fields[0].load(Relaxed) as u32).0;
                }
            } else {
                (depth, count) = (depth - 1, count + 1);
            }
            length += usize::from(used);
        }
        (self.length, self.depth, mark.last_ticks) = (length, depth, last_ticks);
        mark.position += (words.len() - rest.len()) as u64;
        *kinds |= seen;
        count
    }

    fn pack_any(&mut self, head: Head, delta: u64, field: impl Fn(usize) -> u64) {
        let named_end = head.op() == op::END && head.0 != self.open[self.depth];
        let op = if named_end { op::EXTENDED } else { head.op() };
        let long = delta >> SHORT_BITS;
        let first = (delta as u32) << 3 | op | if long == 0 { 0 } else { LONG };
        self.bytes[self.length..][..2].copy_from_slice(&(first as u16).to_le_bytes());
        self.length += 2;
        if long != 0 {
            self.put(long);
        }
        let name = u64::from(head.name());
        match head.kind() {
            Some(kind) => {
                self.put(kind.into());
                self.put(head.fields() as u64);
                (0..head.fields()).for_each(|index| self.put(field(index)));
            }
            None if named_end => [kind::NAMED_END.into(), 1, name].into_iter().for_each(|value| self.put(value)),
            None if op == op::END => self.depth -= 1,
            None => self.put(name),
        }
        if head.is_begin() {
            self.depth += 1;
            self.open[self.depth] = Head::named(op::END, if op == op::BEGIN { name } else { field(0) } as u32).0;
        }
    }

    #[inline]
    fn put(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.bytes[self.length] = value as u8 | 0x80;
            self.length += 1;
            value >>= 7;
        }
        self.bytes[self.length] = value as u8;
        self.length += 1;
    }
}

/// [`Packer::put`] without bounds checks. Returns where the next value goes.
#[inline(always)]
fn put_in_window(out: &mut [u8; 256], mut at: u8, mut value: u64) -> u8 {
    while value >= 0x80 {
        std::hint::cold_path();
        out[usize::from(at)] = value as u8 | 0x80;
        (at, value) = (at + 1, value >> 7);
    }
    out[usize::from(at)] = value as u8;
    at + 1
}
