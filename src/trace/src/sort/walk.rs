//! Merges the runs of a sort.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use kymo_format::event::to_signed;
use kymo_format::scan::Bytes;

use super::{ROW_ROOM, Sorted, compare, key};
use crate::Result;
use crate::scratch::{Block, Scratch};

/// Shared by the runs that are being merged.
const MERGE_BYTES: usize = 16 << 20;

impl<const N: usize, const KEY: usize> Sorted<N, KEY> {
    pub fn walk(&self) -> Walk<'_, N, KEY> {
        let mut walk = Walk {
            sorted: self,
            cursors: self.runs.iter().map(|run| Cursor { row: run.first, left: run.rest, ..Cursor::IDLE }).collect(),
            waiting: self.runs.iter().enumerate().map(|(index, run)| Reverse((*key(&run.first), index))).collect(),
            current: None,
        };
        walk.take_least();
        walk
    }
}

struct Cursor<const N: usize> {
    row: [u64; N],
    left: usize,
    /// It takes memory only from the run's first row to its last.
    window: Vec<u8>,
    at: usize,
    /// Where in its run the window starts.
    window_start: u64,
}

impl<const N: usize> Cursor<N> {
    const IDLE: Self = Self { row: [0; N], left: 0, window: Vec::new(), at: 0, window_start: 0 };
}

pub struct Walk<'a, const N: usize, const KEY: usize> {
    sorted: &'a Sorted<N, KEY>,
    cursors: Vec<Cursor<N>>,
    waiting: BinaryHeap<Reverse<([u64; KEY], usize)>>,
    /// The run with the least row. It stays out of the heap, since it usually has the next row too.
    current: Option<usize>,
}

impl<const N: usize, const KEY: usize> Walk<'_, N, KEY> {
    #[inline(always)]
    pub fn peek(&self) -> Option<&[u64; N]> {
        self.current.map(|index| &self.cursors[index].row)
    }

    #[inline(always)]
    pub fn take(&mut self) -> Result<Option<[u64; N]>> {
        let Some(index) = self.current else { return Ok(None) };
        let row = self.cursors[index].row;
        if self.cursors[index].left == 0 {
            self.cursors[index] = Cursor::IDLE;
            self.take_least();
            return Ok(Some(row));
        }
        if self.cursors[index].window.len() < self.cursors[index].at + ROW_ROOM {
            self.refill(index)?;
        }
        let cursor = &mut self.cursors[index];
        let bytes: &[u8; ROW_ROOM] = cursor.window[cursor.at..].first_chunk().expect("just refilled");
        let lengths = u32::from_le_bytes(*bytes.first_chunk().expect("a row has room"));
        let mut at = N.div_ceil(2);
        for column in 0..N {
            let length = (lengths >> (4 * column) & 15).min(8);
            let word = u64::from_le_bytes(*bytes[at..].first_chunk().expect("a row has room"));
            let difference = word & !u64::MAX.unbounded_shl(8 * length);
            cursor.row[column] = cursor.row[column].wrapping_add(to_signed(difference) as u64);
            at += length as usize;
        }
        cursor.at += at;
        cursor.left -= 1;
        if let Some(Reverse((least, other))) = self.waiting.peek()
            && compare(&cursor.row, least).then(index.cmp(other)).is_gt()
        {
            self.current = Some(*other);
            *self.waiting.peek_mut().expect("just seen") = Reverse((*key(&cursor.row), index));
        }
        Ok(Some(row))
    }

    /// The next row, if it passes `test`.
    #[inline(always)]
    pub fn take_if(&mut self, test: impl FnOnce(&[u64; N]) -> bool) -> Result<Option<[u64; N]>> {
        if self.peek().is_some_and(test) { self.take() } else { Ok(None) }
    }

    fn take_least(&mut self) {
        self.current = self.waiting.pop().map(|Reverse((_, index))| index);
    }

    #[cold]
    fn refill(&mut self, index: usize) -> Result<()> {
        let share = (MERGE_BYTES / self.cursors.len()).clamp(2 << 10, 128 << 10);
        let cursor = &mut self.cursors[index];
        cursor.window_start += std::mem::take(&mut cursor.at) as u64;
        let (source, stored): (&dyn Bytes, _) = match &self.sorted.runs[index].place {
            Block::Memory(bytes) => (&InMemory(bytes), 0..bytes.len() as u64),
            Block::Stored(stored) => (&*self.sorted.scratch, stored.clone()),
        };
        let start = stored.start + cursor.window_start;
        let length = share.min((stored.end - start) as usize);
        // Only after the run's last row may a read go on into padding.
        cursor.window.resize(length + if start + length as u64 == stored.end { ROW_ROOM } else { 0 }, 0);
        source.fill(&mut cursor.window[..length], start).map_err(Scratch::failure)
    }
}

struct InMemory<'a>(&'a [u8]);

impl Bytes for InMemory<'_> {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> std::io::Result<()> {
        self.0.fill(buffer, offset)
    }
}
