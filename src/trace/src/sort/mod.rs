//! The external sort: rows of `N` numbers, ordered by their first `KEY`. Equal rows of one sorter keep their order.
//!
//! A run is stored as differences from row to row: a nibble for each column gives the length of its difference.

mod walk;

use std::ops::Range;
use std::sync::Arc;

use kymo_format::event::from_signed;

pub use self::walk::Walk;
use crate::crew::{Parcel, Portable};
use crate::scratch::{Block, Scratch};
use crate::{Result, Trace};

const RUN_BYTES: usize = 4 << 20;
const SHELVED_ROWS: usize = 256;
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

#[derive(Clone)]
struct Run<const N: usize> {
    first: [u64; N],
    /// How many rows follow the first, and the first column of the last.
    rest: usize,
    last: u64,
    place: Block,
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

    /// In their order.
    pub fn for_each_row(self, mut each: impl FnMut([u64; N]) -> Result<()>) -> Result<()> {
        let sorted = Sorted::from_iter([self]);
        let mut walk = sorted.walk();
        while let Some(row) = walk.take()? {
            each(row)?;
        }
        Ok(())
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        if let Some(mut run) = self.take_run() {
            if let Block::Memory(bytes) = &run.place {
                run.place = Block::Stored(self.scratch.append(bytes)?);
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
        let (rest, last) = (self.rows.len() - 1, self.rows.last()?[0]);
        self.rows.clear();
        Some(Run { first, rest, last, place: bytes.into() })
    }
}

/// The rows of some sorters, which can be walked in order any number of times.
#[derive(Clone, Default)]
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

/// Equal rows keep the order of the parts.
impl<const N: usize, const KEY: usize> FromIterator<Self> for Sorted<N, KEY> {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut all = Self::default();
        for mut part in parts.into_iter().filter(|part| !part.runs.is_empty()) {
            all.runs.append(&mut part.runs);
            all.scratch = part.scratch;
        }
        all
    }
}

impl<const N: usize, const KEY: usize> Portable for Sorted<N, KEY> {
    fn pack(self, parcel: &mut Parcel<'_>) {
        parcel.put(&Vec::from_iter(self.runs.iter().map(|run| (&run.first[..], run.rest, run.last))));
        self.runs.into_iter().for_each(|run| parcel.put_block(run.place));
    }

    fn unpack(&mut self, parcel: &mut Parcel<'_>) -> Result<()> {
        for (first, rest, last) in parcel.take::<Vec<(Vec<u64>, usize, u64)>>()? {
            let first = std::array::from_fn(|column| first[column]);
            self.runs.push(Run { first, rest, last, place: parcel.take_block() });
        }
        Ok(())
    }
}

impl<const N: usize, const KEY: usize> Portable for Sorter<N, KEY> {
    fn pack(self, parcel: &mut Parcel<'_>) {
        Sorted::from_iter([self]).pack(parcel);
    }

    fn unpack(&mut self, parcel: &mut Parcel<'_>) -> Result<()> {
        let mut sorted = Sorted::<N, KEY>::default();
        sorted.unpack(parcel).map(|()| self.runs = sorted.runs)
    }
}

impl<const N: usize, const KEY: usize> Sorted<N, KEY> {
    /// One without rows, to unpack into.
    pub fn new(trace: &Trace) -> Self {
        Self { scratch: trace.scratch.clone(), runs: Vec::new() }
    }

    /// For each run, the range of its first column and its number of rows.
    pub fn extents(&self) -> impl Iterator<Item = (Range<u64>, u64)> {
        self.runs.iter().map(|run| (run.first[0]..run.last.saturating_add(1), 1 + run.rest as u64))
    }

    /// Has all rows whose first column is in the range, and others of the same runs.
    pub fn around(&self, range: Range<u64>) -> Self {
        let runs =
            self.runs.iter().filter(|run| run.first[0].max(range.start) < run.last.saturating_add(1).min(range.end));
        Self { scratch: self.scratch.clone(), runs: runs.cloned().collect() }
    }

    /// By the first column, which is below `count`. Each part can be read alone.
    pub fn split(&self, count: usize) -> Result<Vec<Self>> {
        let mut rows = self.walk();
        let part = |number| {
            let mut own = Sorter::using(&self.scratch);
            while let Some(row) = rows.take_if(|row| row[0] == number)? {
                own.push(row)?;
            }
            own.shelve()
        };
        (0..count as u64).map(part).collect()
    }

    pub fn rows(&self) -> u64 {
        self.runs.iter().map(|run| 1 + run.rest as u64).sum()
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
