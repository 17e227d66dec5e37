//! The external sort: rows of `N` numbers, ordered by their first `KEY`. Equal rows of one sorter keep their order.
//!
//! A run is stored as differences from row to row: a nibble for each column gives the length of its difference.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::Arc;

use kymo_format::event::{from_signed, to_signed};
use kymo_format::scan::Bytes;

use crate::crew::{Crew, Helper, Portable};
use crate::scratch::Scratch;
use crate::{Result, Trace};

const RUN_BYTES: usize = 4 << 20;
const SHELVED_ROWS: usize = 256;
/// Shared by the runs that are being merged.
const MERGE_BYTES: usize = 16 << 20;
/// Room for the longest row, and for reading or writing eight bytes at its last column.
const ROW_ROOM: usize = 4 + 8 * 8 + 8;

/// Two numbers in one column, ordered by the first.
#[inline(always)]
pub fn join([high, low]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[inline(always)]
pub fn halves(both: u64) -> [u32; 2] {
    [(both >> 32) as u32, both as u32]
}

pub struct Sorter<const N: usize, const KEY: usize> {
    scratch: Arc<Scratch>,
    rows: Vec<[u64; N]>,
    rows_per_run: usize,
    runs: Vec<Run<N>>,
}

struct Run<const N: usize> {
    first: [u64; N],
    /// How many rows follow the first.
    rest: usize,
    place: Place,
}

enum Place {
    Memory(Vec<u8>),
    Scratch(Range<u64>),
}

#[inline(always)]
fn key<const N: usize, const KEY: usize>(row: &[u64; N]) -> &[u64; KEY] {
    row.first_chunk().expect("a key is part of its row")
}

/// The derived comparison of arrays goes through slices, which takes several times as long.
#[inline(always)]
fn compare<const N: usize, const KEY: usize>(a: &[u64; N], b: &[u64; KEY]) -> std::cmp::Ordering {
    (0..KEY).fold(std::cmp::Ordering::Equal, |order, column| order.then_with(|| a[column].cmp(&b[column])))
}

impl<const N: usize, const KEY: usize> Sorter<N, KEY> {
    pub fn new(trace: &Trace) -> Self {
        Self::using(&trace.scratch)
    }

    pub(crate) fn using(scratch: &Arc<Scratch>) -> Self {
        Self::with_runs_of(scratch.clone(), RUN_BYTES / size_of::<[u64; N]>())
    }

    pub(crate) fn with_runs_of(scratch: Arc<Scratch>, rows_per_run: usize) -> Self {
        const { assert!(KEY <= N && N <= 8) };
        Self { scratch, rows: Vec::new(), rows_per_run, runs: Vec::new() }
    }

    #[inline(always)]
    pub fn push(&mut self, row: [u64; N]) -> Result<()> {
        self.rows.push(row);
        if self.rows.len() < self.rows_per_run { Ok(()) } else { self.spill() }
    }

    /// For rows that are kept long, beside those of many other sorters: only a few stay in memory.
    pub fn shelve(mut self) -> Result<Sorted<N, KEY>> {
        if self.rows.len() > SHELVED_ROWS {
            self.spill()?;
        }
        Ok(Sorted::from_iter([self]))
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        if let Some(mut run) = self.take_run() {
            if let Place::Memory(bytes) = &run.place {
                run.place = Place::Scratch(self.scratch.append(bytes)?);
            }
            self.runs.push(run);
        }
        Ok(())
    }

    fn take_run(&mut self) -> Option<Run<N>> {
        self.rows.sort_by(|a, b| compare::<N, KEY>(a, key(b)));
        let first = *self.rows.first()?;
        let (mut bytes, mut used) = (Vec::new(), 0);
        for [previous, row] in self.rows.array_windows() {
            if bytes.len() < used + ROW_ROOM {
                bytes.resize(used + (used / 2).max(ROW_ROOM), 0);
            }
            let out: &mut [u8; ROW_ROOM] = bytes[used..].first_chunk_mut().expect("just made room");
            let (mut lengths, mut at) = (0u32, N.div_ceil(2));
            for column in 0..N {
                let difference = from_signed(row[column].wrapping_sub(previous[column]) as i64);
                let length = (71 - difference.leading_zeros()) / 8;
                out[at..at + 8].copy_from_slice(&difference.to_le_bytes());
                lengths |= length << (4 * column);
                at += length as usize;
            }
            out[..N.div_ceil(2)].copy_from_slice(&lengths.to_le_bytes()[..N.div_ceil(2)]);
            used += at;
        }
        bytes.truncate(used);
        let rest = self.rows.len() - 1;
        self.rows.clear();
        Some(Run { first, rest, place: Place::Memory(bytes) })
    }
}

impl<const N: usize, const KEY: usize> Portable for Sorter<N, KEY> {
    fn send(mut self, crew: &Crew) -> Result<()> {
        let last = self.take_run();
        self.runs.extend(last);
        crew.send(&Vec::from_iter(self.runs.iter().map(|run| (&run.first[..], run.rest))));
        for run in self.runs {
            crew.send_bytes(match run.place {
                Place::Memory(bytes) => bytes,
                Place::Scratch(stored) => self.scratch.read(&stored)?,
            });
        }
        Ok(())
    }

    fn receive(&mut self, from: Helper<'_>) -> Result<()> {
        for (first, rest) in from.receive::<Vec<(Vec<u64>, usize)>>()? {
            let place = Place::Scratch(self.scratch.append(&from.receive_bytes()?)?);
            self.runs.push(Run { first: std::array::from_fn(|column| first[column]), rest, place });
        }
        Ok(())
    }
}

/// The rows of some sorters, which can be walked in order any number of times.
#[derive(Default)]
pub struct Sorted<const N: usize, const KEY: usize> {
    scratch: Arc<Scratch>,
    runs: Vec<Run<N>>,
}

impl<const N: usize, const KEY: usize> FromIterator<Sorter<N, KEY>> for Sorted<N, KEY> {
    fn from_iter<I: IntoIterator<Item = Sorter<N, KEY>>>(sorters: I) -> Self {
        let mut sorted = Self::default();
        for mut sorter in sorters {
            sorted.runs.append(&mut sorter.runs);
            sorted.runs.extend(sorter.take_run());
            sorted.scratch = sorter.scratch;
        }
        sorted
    }
}

impl<const N: usize, const KEY: usize> Sorted<N, KEY> {
    pub fn rows(&self) -> u64 {
        self.runs.iter().map(|run| 1 + run.rest as u64).sum()
    }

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
            Place::Memory(bytes) => (&InMemory(bytes), 0..bytes.len() as u64),
            Place::Scratch(stored) => (&*self.sorted.scratch, stored.clone()),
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

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 48, failure_persistence: None, ..Default::default() })]

        #[test]
        fn it_equals_a_stable_sort_in_memory(
            rows in vec((prop_oneof![0..4u64, any::<u64>()], any::<u64>(), 0..300u64), 0..20_000),
            rows_per_run in prop_oneof![1..50usize, 15_000..25_000usize],
        ) {
            let mut rows: Vec<[u64; 3]> = rows.into_iter().map(Into::into).collect();
            let mut sorter = Sorter::<3, 1>::with_runs_of(Arc::default(), rows_per_run);
            rows.iter().for_each(|row| sorter.push(*row).unwrap());
            let sorted = Sorted::from_iter([sorter]);
            rows.sort_by_key(|row| row[0]);
            let mut walk = sorted.walk();
            prop_assert_eq!(sorted.rows(), rows.len() as u64);
            prop_assert!(std::iter::from_fn(|| walk.take().unwrap()).eq(rows));
        }
    }
}
