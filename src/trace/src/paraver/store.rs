//! Many streams of timed entries, kept in the scratch file. Each can be read alone, in time order.

use std::ops::Range;
use std::sync::Arc;

use kymo_format::event::to_signed;
use kymo_format::scan::Bytes;
use rayon::prelude::*;

use super::segment::{AFRESH, HAS_CPU, MORE, Outline, ROOM, Segment, number};
use crate::Result;
use crate::crew::{Parcel, Portable};
use crate::scratch::Scratch;
use crate::sort::{Sorted, Sorter};

/// Shared by all streams, while they are written and again while they are read.
const BUFFER_BYTES: usize = 16 << 20;

#[derive(Default)]
struct Stream {
    stored: Vec<Range<u64>>,
    /// What follows them. Its outline is that of the whole stream.
    tail: Segment,
}

pub struct Store {
    scratch: Arc<Scratch>,
    streams: Vec<Stream>,
    /// How much memory one stream may take.
    share: usize,
}

impl Portable for Store {
    fn pack(mut self, parcel: &mut Parcel<'_>) {
        self.streams.iter_mut().for_each(|stream| stream.tail.bytes.truncate(stream.tail.used));
        let filled = Vec::from_iter(self.streams.into_iter().enumerate().filter(|(_, own)| own.tail.outline.pairs > 0));
        parcel.put(&Vec::from_iter(filled.iter().map(|(number, stream)| (number, stream.tail.outline))));
        for (_, Stream { stored, tail }) in filled {
            parcel.put_block(tail.bytes.into());
            parcel.put_stored(stored);
        }
    }

    fn unpack(&mut self, parcel: &mut Parcel<'_>) -> Result<()> {
        for (number, outline) in parcel.take::<Vec<(usize, Outline)>>()? {
            let bytes = parcel.take_bytes()?;
            let tail = Segment { used: bytes.len(), bytes, outline, ..Segment::default() };
            self.streams[number] = Stream { stored: parcel.take_stored()?, tail };
        }
        Ok(())
    }
}

impl Store {
    pub fn new(scratch: &Arc<Scratch>, streams: usize) -> Self {
        let share = (BUFFER_BYTES / streams.max(1)).clamp(256, 128 << 10);
        Self { scratch: scratch.clone(), streams: (0..streams).map(|_| Stream::default()).collect(), share }
    }

    #[inline(always)]
    pub fn add(&mut self, stream: usize, time: Range<u64>, cpu: u32, pairs: &[(u32, i64)]) -> Result<()> {
        let (Stream { stored, tail }, Some((last, others))) = (&mut self.streams[stream], pairs.split_last()) else {
            return Ok(());
        };
        tail.begin(time.start, time.end, cpu);
        others.iter().for_each(|&(kind, value)| tail.pair(kind, value, true));
        tail.pair(last.0, last.1, false);
        if tail.used >= self.share {
            stored.push(self.scratch.append(&tail.bytes[..std::mem::take(&mut tail.used)])?);
        }
        Ok(())
    }

    pub fn append(&mut self, stream: usize, segment: &Segment) -> Result<()> {
        let Stream { stored, tail } = &mut self.streams[stream];
        let (own, more, bytes) = (tail.outline, segment.outline, &segment.bytes[..segment.used]);
        let Some((first, _)) = more.first else { return Ok(()) };
        tail.outline = Outline {
            pairs: own.pairs + more.pairs,
            first: own.first.filter(|(own, _)| *own <= first).or(more.first),
            reach: own.reach.max(more.reach),
            last: more.last,
            is_unsorted: own.is_unsorted || more.is_unsorted || first < own.last,
        };
        tail.cpu = None;
        if tail.used > 0 && tail.used + bytes.len() > self.share {
            stored.push(self.scratch.append(&tail.bytes[..std::mem::take(&mut tail.used)])?);
        }
        if bytes.len() > self.share / 2 && tail.used == 0 {
            return self.scratch.append(bytes).map(|place| stored.push(place));
        }
        if tail.bytes.len() < tail.used + bytes.len() {
            tail.grow(bytes.len());
        }
        tail.bytes[tail.used..][..bytes.len()].copy_from_slice(bytes);
        tail.used += bytes.len();
        Ok(())
    }

    /// Takes in a store that was filled in other streams.
    pub fn join(&mut self, other: Self) {
        for (own, other) in self.streams.iter_mut().zip(other.streams) {
            if other.tail.outline.pairs > 0 {
                *own = other;
            }
        }
    }

    /// Puts each stream in time order. Entries of one time keep theirs.
    pub fn sort(&mut self) -> Result<()> {
        let unsorted = (0..self.streams.len()).into_par_iter().filter(|&stream| self.outline(stream).is_unsorted);
        let sorted = unsorted.map(|stream| Ok((stream, self.sorted(stream)?))).collect::<Result<Vec<_>>>()?;
        sorted.into_iter().for_each(|(stream, sorted)| self.streams[stream] = sorted);
        Ok(())
    }

    fn sorted(&self, stream: usize) -> Result<Stream> {
        let (mut entries, mut sorter) = (self.entries(stream), Sorter::<5, 1>::using(&self.scratch));
        while let Some(Entry { time, cpu, pairs }) = entries.take()? {
            for (left, &(kind, value)) in (0..pairs.len() as u64).rev().zip(pairs) {
                sorter.push([time, cpu.into(), kind.into(), value as u64, left])?;
            }
        }
        let (rows, mut pairs) = (Sorted::from_iter([sorter]), Vec::new());
        let (mut rows, mut store) = (rows.walk(), Self { share: self.share, ..Self::new(&self.scratch, 1) });
        while let Some([time, cpu, kind, value, left]) = rows.take()? {
            pairs.push((kind as u32, value as i64));
            if left == 0 {
                store.add(0, time..self.outline(stream).reach, cpu as u32, &pairs)?;
                pairs.clear();
            }
        }
        Ok(store.streams.remove(0))
    }

    pub fn outline(&self, stream: usize) -> Outline {
        self.streams[stream].tail.outline
    }

    pub fn entries(&self, stream: usize) -> Entries<'_> {
        let Stream { stored, tail } = &self.streams[stream];
        Entries {
            store: self,
            stored,
            tail: &tail.bytes[..tail.used],
            taken: 0,
            window: Vec::new(),
            at: 0,
            left: tail.outline.pairs,
            head: (0, 0),
            has_head: false,
            kind: 0,
            pairs: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    pub time: u64,
    pub cpu: u32,
    /// Never empty.
    pub pairs: &'a [(u32, i64)],
}

/// Reads one stream. It takes memory only from its first entry to its last.
pub struct Entries<'a> {
    store: &'a Store,
    /// What is not yet in the window: these but for the first `taken` bytes, and then the tail.
    stored: &'a [Range<u64>],
    taken: u64,
    tail: &'a [u8],
    window: Vec<u8>,
    at: usize,
    /// In pairs.
    left: u64,
    /// A time and a CPU: those of the next entry if `has_head`, else those of the last.
    head: (u64, u32),
    has_head: bool,
    kind: u32,
    pairs: Vec<(u32, i64)>,
}

impl Entries<'_> {
    #[inline(always)]
    fn room(&mut self) -> Result<&[u8; ROOM]> {
        if self.window.len() < self.at + ROOM {
            self.refill()?;
        }
        Ok(self.window[self.at..].first_chunk().expect("just refilled"))
    }

    #[cold]
    fn refill(&mut self) -> Result<()> {
        self.window.drain(..std::mem::take(&mut self.at));
        while self.window.len() < ROOM {
            let kept = self.window.len();
            if let [first, rest @ ..] = self.stored {
                let start = first.start + self.taken;
                let length = (first.end - start).min(self.store.share as u64);
                self.window.reserve_exact(length as usize);
                self.window.resize(kept + length as usize, 0);
                self.store.scratch.fill(&mut self.window[kept..], start).map_err(Scratch::failure)?;
                (self.stored, self.taken) =
                    if start + length == first.end { (rest, 0) } else { (self.stored, self.taken + length) };
            } else {
                self.window.reserve_exact(self.tail.len() + ROOM);
                self.window.extend_from_slice(std::mem::take(&mut self.tail));
                self.window.extend_from_slice(&[0; ROOM]);
            }
        }
        Ok(())
    }

    /// The time of the next entry.
    #[inline(always)]
    pub fn peek(&mut self) -> Result<Option<u64>> {
        if self.left == 0 {
            self.window = Vec::new();
            return Ok(None);
        }
        if !std::mem::replace(&mut self.has_head, true) {
            let bytes = self.room()?;
            let (flags, length) = (bytes[0], usize::from(bytes[0] & 15));
            let (step, cpu) = (to_signed(number(bytes, 1, length)), number(bytes, 1 + length, 4) as u32);
            if flags & AFRESH != 0 {
                (self.head.0, self.kind) = (0, 0);
            }
            self.head = (self.head.0.wrapping_add(step as u64), if flags & HAS_CPU == 0 { self.head.1 } else { cpu });
            self.at += 1 + length + if flags & HAS_CPU == 0 { 0 } else { 4 };
        }
        Ok(Some(self.head.0))
    }

    #[inline(always)]
    pub fn take(&mut self) -> Result<Option<Entry<'_>>> {
        if self.peek()?.is_none() {
            return Ok(None);
        }
        self.pairs.clear();
        let mut flags = MORE;
        while flags & MORE != 0 {
            self.room()?;
            let (mut rest, mut kind) = (&self.window[self.at..], self.kind);
            while flags & MORE != 0
                && let Some(bytes) = rest.first_chunk()
            {
                flags = bytes[0];
                let (first, second) = (usize::from(flags & 7), usize::from(flags >> 3 & 15));
                kind ^= number(bytes, 1, first) as u32;
                self.pairs.push((kind, to_signed(number(bytes, 1 + first, second))));
                rest = &rest[1 + first + second..];
            }
            (self.at, self.kind) = (self.window.len() - rest.len(), kind);
        }
        (self.has_head, self.left) = (false, self.left - self.pairs.len() as u64);
        Ok(Some(Entry { time: self.head.0, cpu: self.head.1, pairs: &self.pairs }))
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), cases: 64, failure_persistence: None, ..Default::default() })]

        #[test]
        fn entries_come_back_whole_and_in_time_order(
            groups in vec((any::<bool>(), vec((prop_oneof![0..9u64, 0..1u64 << 62], 0..3u32, vec((any::<u32>(), prop_oneof![-2..2i64, any::<i64>()]), 1..5)), 0..40)), 0..8),
        ) {
            let mut store = Store { share: 256, ..Store::new(&Arc::default(), 1) };
            for (as_segment, entries) in &groups {
                let mut segment = Segment::default();
                for (time, cpu, pairs) in entries {
                    if *as_segment {
                        segment.begin(*time, *time, *cpu);
                        let mut rest = pairs.iter();
                        segment.pairs(|| rest.next().map(|pair| (*pair, rest.len() > 0)).ok_or(())).unwrap();
                    } else {
                        store.add(0, *time..*time, *cpu, pairs).unwrap();
                    }
                }
                store.append(0, &segment).unwrap();
            }
            store.sort().unwrap();
            let mut expected: Vec<_> = groups.into_iter().flat_map(|(_, entries)| entries).collect();
            expected.sort_by_key(|(time, ..)| *time);
            let mut entries = store.entries(0);
            let read = std::iter::from_fn(|| entries.take().unwrap().map(|entry| (entry.time, entry.cpu, entry.pairs.to_vec())));
            prop_assert_eq!(read.collect::<Vec<_>>(), expected);
        }
    }
}
