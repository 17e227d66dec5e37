//! The bytes of timed entries.
//!
//! An entry is a time, a CPU and pairs of numbers. Every number takes as few bytes as it needs, and a byte before it
//! says how many, so that neither side branches on its size.

use kymo_format::event::from_signed;
use serde::{Deserialize, Serialize};

/// More than the head of an entry or a pair takes, with its last number as a whole word.
pub(super) const ROOM: usize = 32;

// In an entry's first byte, beside the length of its time.
pub(super) const HAS_CPU: u8 = 0x10;
/// Nothing in the entry is relative to the one before.
pub(super) const AFRESH: u8 = 0x20;
/// In a pair's first byte, beside its two lengths.
pub(super) const MORE: u8 = 0x80;

/// One byte for 0 spares the instruction that finds the highest bit a case of its own.
#[inline(always)]
fn length(number: u64) -> usize {
    (number | 1).ilog2() as usize / 8 + 1
}

#[inline(always)]
pub(super) fn number(bytes: &[u8; ROOM], at: usize, length: usize) -> u64 {
    static MASKS: [u64; 16] = {
        let (mut masks, mut length) = ([u64::MAX; 16], 0);
        while length < 8 {
            masks[length] = (1 << (8 * length)) - 1;
            length += 1;
        }
        masks
    };
    u64::from_le_bytes(*bytes[at..].first_chunk().expect("within the room")) & MASKS[length]
}

/// `change` has the bits in which the type differs from the one before. Gives the bytes used.
#[inline(always)]
fn put_pair(out: &mut [u8; ROOM], change: u32, value: i64, more_follow: bool) -> usize {
    let value = from_signed(value);
    let (first, second) = (length(change.into()), length(value));
    out[0] = first as u8 | (second as u8) << 3 | if more_follow { MORE } else { 0 };
    out[1..5].copy_from_slice(&change.to_le_bytes());
    out[1 + first..][..8].copy_from_slice(&value.to_le_bytes());
    1 + first + second
}

/// What is known of a stream without reading it.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Outline {
    pub pairs: u64,
    /// The time and the CPU of the earliest entry.
    pub first: Option<(u64, u32)>,
    /// The latest moment that an entry covers.
    pub reach: u64,
    pub(super) last: u64,
    pub(super) is_unsorted: bool,
}

/// Entries of one stream, in memory.
#[derive(Default)]
pub struct Segment {
    pub(super) bytes: Vec<u8>,
    pub(super) used: usize,
    /// The CPU of the entry before, unless the next must start afresh.
    pub(super) cpu: Option<u32>,
    pub(super) kind: u32,
    pub(super) outline: Outline,
}

impl Segment {
    #[inline(always)]
    fn room(&mut self) -> &mut [u8; ROOM] {
        if self.bytes.len() < self.used + ROOM {
            self.grow(ROOM);
        }
        self.bytes[self.used..].first_chunk_mut().expect("just made room")
    }

    #[cold]
    pub(super) fn grow(&mut self, least: usize) {
        let wanted = self.used + least.max(self.used / 2);
        self.bytes.reserve_exact(wanted.saturating_sub(self.bytes.len()));
        self.bytes.resize(wanted, 0);
    }

    /// Starts an entry that covers the time up to `reach`. At least one pair must follow.
    #[inline(always)]
    pub fn begin(&mut self, time: u64, reach: u64, cpu: u32) {
        let outline = &mut self.outline;
        if time < outline.last || outline.first.is_none() {
            outline.is_unsorted |= time < outline.last;
            outline.first = outline.first.filter(|(first, _)| *first <= time).or(Some((time, cpu)));
        }
        let (flags, previous) = match self.cpu.replace(cpu) {
            Some(same) if same == cpu => (0, outline.last),
            Some(_) => (HAS_CPU, outline.last),
            None => (HAS_CPU | AFRESH, 0),
        };
        (outline.last, outline.reach) = (time, reach.max(outline.reach));
        self.kind = if flags & AFRESH == 0 { self.kind } else { 0 };
        let step = from_signed(time.wrapping_sub(previous) as i64);
        let (out, after) = (self.room(), 1 + length(step));
        out[0] = flags | length(step) as u8;
        out[1..9].copy_from_slice(&step.to_le_bytes());
        out[after..after + 4].copy_from_slice(&cpu.to_le_bytes());
        self.used += after + if flags == 0 { 0 } else { 4 };
    }

    #[inline(always)]
    pub fn pair(&mut self, kind: u32, value: i64, more_follow: bool) {
        let change = kind ^ std::mem::replace(&mut self.kind, kind);
        self.used += put_pair(self.room(), change, value, more_follow);
        self.outline.pairs += 1;
    }

    /// Adds all pairs of an entry. `next` gives each, and whether more follow.
    #[inline(always)]
    pub fn pairs<E>(
        &mut self,
        mut next: impl FnMut() -> std::result::Result<((u32, i64), bool), E>,
    ) -> std::result::Result<(), E> {
        let mut more_follow = true;
        while more_follow {
            self.room();
            // Held apart from `self`, these stay in registers.
            let (mut free, mut previous, mut count) = (&mut self.bytes[self.used..], self.kind, 0);
            while more_follow && let Some(out) = free.first_chunk_mut() {
                let ((kind, value), more) = next()?;
                let used = put_pair(out, kind ^ previous, value, more);
                (free, previous, count, more_follow) = (&mut free[used..], kind, count + 1, more);
            }
            let free = free.len();
            (self.used, self.kind) = (self.bytes.len() - free, previous);
            self.outline.pairs += count;
        }
        Ok(())
    }

    pub fn outline(&self) -> Outline {
        self.outline
    }
}
