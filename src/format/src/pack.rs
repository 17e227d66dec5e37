//! Packs ring words into a chunk. This loop is most of the flusher's time.
//!
//! A packed event is a little-endian `u16` (bits 0-1 the op, bit 2 "long", bits 3-15 the low 13 bits of the ticks
//! since the previous event), a varint of the other ticks if "long", and then: for a begin or an instant its name;
//! for the end of the chunk's innermost begin nothing; for an extended event its kind, field count and fields.

mod put;

use std::sync::atomic::Ordering::Relaxed;

use self::put::{put_extended, put_message, put_numbers, put_time, put_varint, window};
use crate::Malformed;
use crate::event::{Head, kind, op};
use crate::numbers::Shapes;
use crate::record::{Chunk, ClockPair, Record};
use crate::ring::{AtomicU64, Mark, Ring, prefetch};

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
/// A record with no more fields fits a window of 256 bytes.
const SHORT_FIELDS: usize = 16;
/// How far ahead words are prefetched.
const WORDS_AHEAD: usize = 256;

const NUMBERS: Head = Head::extended(kind::NUMBERS, 3);
const SENT: Head = Head::extended(kind::SENT, 1);
const RECEIVED: Head = Head::extended(kind::RECEIVED, 1);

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
    /// The heads that would end the regions begun in this chunk, over a window's worth that no head equals.
    open: Box<[u64]>,
    depth: usize,
    shapes: Shapes,
}

impl Default for Packer {
    fn default() -> Self {
        let words = CHUNK_WORDS as usize + MAX_FIELDS + 512;
        let mut open = vec![0; words];
        open[..=WINDOW_WORDS].fill(u64::MAX);
        Self {
            bytes: vec![0; words * MAX_BYTES_PER_WORD].into(),
            length: 0,
            open: open.into(),
            depth: 0,
            shapes: Shapes::default(),
        }
    }
}

impl Packer {
    /// Packs one chunk's worth of the words from `from` to `end`. Both must lie between records.
    pub fn pack(&mut self, ring: Ring<'_>, from: Mark, end: u64) -> Result<Packed<'_>, Malformed> {
        let words = end.checked_sub(from.position).filter(|&words| words <= ring.capacity());
        if words.and_then(|words| from.thread_position.checked_add(words)).is_none() {
            return Err(Malformed("a ring's positions contradict each other"));
        }
        (self.length, self.depth) = (0, WINDOW_WORDS);
        self.shapes.clear();
        let stop = end.min(from.position.saturating_add(CHUNK_WORDS));
        let mut mark = from;
        let (mut first_ticks, mut clock, mut count, mut kinds) = (None, None, 0, 0u64);
        while mark.position < stop {
            // The first event takes the general way, which sets the chunk's time. So do ticks that could wrap around.
            if first_ticks.is_some() && mark.last_ticks < u64::MAX - (CHUNK_WORDS << SHORT_BITS) {
                let packed = self.pack_common(ring.stretch(mark.position, stop), &mut mark);
                let packed = packed + self.pack_numbers(ring.stretch(mark.position, stop), &mut mark, &mut kinds);
                count += packed + self.pack_mixed(ring.stretch(mark.position, stop), &mut mark, &mut kinds);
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
                    count += u64::from(head.is_counted() || head == NUMBERS);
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
        let mut packed = 0;
        for window in words.chunks(WINDOW_WORDS) {
            // The words are in the writer's cache, too far off to wait for line by line.
            (0..8).for_each(|line| prefetch(window.as_ptr(), WORDS_AHEAD + 8 * line));
            let out = self::window(&mut self.bytes, self.length);
            // A window can't go further up or down the stack than it has words.
            let bottom = depth - WINDOW_WORDS;
            let open: &mut [u64; 256] = self.open[bottom..].first_chunk_mut().expect("sized for a whole chunk");
            let (mut used, mut level, mut rest) = (0u8, WINDOW_WORDS as u8, window);
            while let [word, tail @ ..] = rest {
                let word = word.load(Relaxed);
                let (head, delta) = (word as u32, (word >> 32).wrapping_sub(previous));
                if delta >> SHORT_BITS != 0 {
                    break;
                }
                let (at, time) = (usize::from(used), (delta as u32) << 3);
                if u64::from(head) == open[usize::from(level)] {
                    out[at..at + 2].copy_from_slice(&((time | op::END) as u16).to_le_bytes());
                    (used, level) = (used + 2, level - 1);
                } else {
                    let (varint, bytes) = if head & !(0x7f << 2) == op::BEGIN {
                        (Head(head).name(), 3)
                    } else if head & !(0x3fff << 2) == op::BEGIN {
                        (Head(head).name() & 0x7f | 0x80 | (Head(head).name() >> 7) << 8, 4)
                    } else {
                        break;
                    };
                    out[at..at + 4].copy_from_slice(&(time | varint << 16).to_le_bytes());
                    (used, level) = (used + bytes, level + 1);
                    open[usize::from(level)] = (head | op::END).into();
                }
                (previous, rest) = (word >> 32, tail);
            }
            depth = bottom + usize::from(level);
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

    /// Packs events with numbers, up to the first record that is anything else.
    #[inline(never)]
    fn pack_numbers(&mut self, words: &[AtomicU64], mark: &mut Mark, kinds: &mut u64) -> u64 {
        let (bytes, open, shapes, clock_ticks) =
            (&mut *self.bytes, &mut *self.open, &mut self.shapes, mark.clock_ticks);
        let (mut length, mut depth, mut last_ticks, mut count) = (self.length, self.depth, mark.last_ticks, 0);
        for record in words.as_chunks::<4>().0 {
            prefetch(record.as_ptr(), WORDS_AHEAD);
            let [word, shape, first, second] = record.each_ref().map(|word| word.load(Relaxed));
            if Head(word as u32) != NUMBERS {
                break;
            }
            let (ticks, out) = (clock_ticks.wrapping_add(word >> 32).max(last_ticks), window(bytes, length));
            length +=
                usize::from(put_numbers(out, ticks - last_ticks, [shape, first, second], shapes, open, &mut depth));
            (last_ticks, count) = (ticks, count + 1);
        }
        (self.length, self.depth, mark.last_ticks) = (length, depth, last_ticks);
        mark.position += 4 * count;
        *kinds |= u64::from(count > 0) << kind::NUMBERS;
        count
    }

    /// Packs short records of most kinds, up to one of another kind or to a stretch that another loop does better.
    #[inline(never)]
    fn pack_mixed(&mut self, words: &[AtomicU64], mark: &mut Mark, kinds: &mut u64) -> u64 {
        const BEGIN: Head = Head::extended(kind::BEGIN_WITH_PEER, 4);
        const ACCESS: Head = Head::extended(kind::MOVED, 4);
        let (bytes, open, clock_ticks) = (&mut *self.bytes, &mut *self.open, mark.clock_ticks);
        let (mut length, mut depth, mut last_ticks) = (self.length, self.depth, mark.last_ticks);
        let (mut rest, mut count, mut seen, mut plain_begins, mut numbers) = (words, 0, 0, 0, 0);
        while let [word, tail @ ..] = rest {
            prefetch(word, WORDS_AHEAD);
            let word = word.load(Relaxed);
            let head = Head(word as u32);
            let ticks = clock_ticks.wrapping_add(word >> 32).max(last_ticks);
            let out = window(bytes, length);
            // The usual shapes have arms of their own, in which the loop over their fields unrolls.
            let (used, fields) = if u64::from(head.0) == open[depth] {
                (depth, count) = (depth - 1, count + 1);
                (put_time(out, op::END, ticks - last_ticks), 0)
            } else if let (BEGIN, Some(call)) = (head, tail.first_chunk())
                && let Some((used, kind, end_ticks)) = put_message(out, call, [clock_ticks, last_ticks, ticks])
            {
                (count, seen) = (count + 2, seen | 1 << kind::BEGIN_WITH_PEER | 1 << kind);
                (length, last_ticks, rest) = (length + usize::from(used), end_ticks, &tail[call.len()..]);
                continue;
            } else if let (BEGIN, Some(fields)) = (head, tail.first_chunk::<4>()) {
                (depth, count, seen) = (depth + 1, count + 1, seen | 1 << kind::BEGIN_WITH_PEER);
                open[depth] = Head::named(op::END, fields[0].load(Relaxed) as u32).0.into();
                (put_extended(out, kind::BEGIN_WITH_PEER, ticks - last_ticks, fields), 4)
            } else if let (SENT | RECEIVED, Some(fields)) = (head, tail.first_chunk::<1>()) {
                let kind = if head == SENT { kind::SENT } else { kind::RECEIVED };
                seen |= 1 << kind;
                (put_extended(out, kind, ticks - last_ticks, fields), 1)
            } else if let (ACCESS, Some(fields)) = (head, tail.first_chunk::<4>()) {
                (seen, plain_begins) = (seen | 1 << kind::MOVED, 0);
                (put_extended(out, kind::MOVED, ticks - last_ticks, fields), 4)
            } else if let (NUMBERS, Some(fields)) = (head, tail.first_chunk::<3>()) {
                if numbers >= 8 && numbers + 2 >= count {
                    break;
                }
                (count, seen, plain_begins, numbers) = (count + 1, seen | 1 << kind::NUMBERS, 0, numbers + 1);
                let fields = fields.each_ref().map(|field| field.load(Relaxed));
                (put_numbers(out, ticks - last_ticks, fields, &mut self.shapes, open, &mut depth), 3)
            } else if let Some(kind @ kind::NAMED_END..=kind::MOVED) = head.kind()
                && let Some(fields @ [name, ..]) =
                    tail.get(..head.fields()).filter(|fields| fields.len() <= SHORT_FIELDS)
            {
                (count, seen, plain_begins) = (count + u64::from(head.is_counted()), seen | 1 << kind, 0);
                if head.is_begin() {
                    depth += 1;
                    open[depth] = Head::named(op::END, name.load(Relaxed) as u32).0.into();
                }
                (put_extended(out, kind, ticks - last_ticks, fields), fields.len())
            } else if head.op() == op::INSTANT || head.op() == op::BEGIN && plain_begins < 4 {
                if head.op() == op::BEGIN {
                    (depth, plain_begins) = (depth + 1, plain_begins + 1);
                    open[depth] = (head.0 | op::END).into();
                }
                count += 1;
                let used = put_time(out, head.op(), ticks - last_ticks);
                (put_varint(out, used, head.name().into()), 0)
            } else {
                break;
            };
            (length, last_ticks, rest) = (length + usize::from(used), ticks, &tail[fields..]);
        }
        (self.length, self.depth, mark.last_ticks) = (length, depth, last_ticks);
        mark.position += (words.len() - rest.len()) as u64;
        *kinds |= seen;
        count
    }

    fn pack_any(&mut self, head: Head, delta: u64, field: impl Fn(usize) -> u64) {
        let out = window(&mut self.bytes, self.length);
        if head == NUMBERS {
            let used = put_numbers(out, delta, [0, 1, 2].map(field), &mut self.shapes, &mut self.open, &mut self.depth);
            return self.length += usize::from(used);
        }
        let named_end = head.op() == op::END && u64::from(head.0) != self.open[self.depth];
        let op = if named_end { op::EXTENDED } else { head.op() };
        self.length += usize::from(put_time(out, op, delta));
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
            self.open[self.depth] = Head::named(op::END, if op == op::BEGIN { name } else { field(0) } as u32).0.into();
        }
    }

    fn put(&mut self, value: u64) {
        self.length += usize::from(put_varint(window(&mut self.bytes, self.length), 0, value));
    }
}
