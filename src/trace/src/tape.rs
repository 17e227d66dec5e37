//! Pairs of numbers that are written once and read in the same order. All but the last block are in the scratch file.
//!
//! A pair is a byte with the lengths of its numbers, and those without their leading zero bytes.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use kymo_format::scan::Bytes;

use crate::crew::{Parcel, Portable};
use crate::scratch::Scratch;
use crate::{Result, Trace};

/// Shared by the tapes of one purpose, of which each thread has one.
const BUFFER_BYTES: usize = 16 << 20;
/// Room for the longest pair.
const ROOM: usize = 17;

pub struct Tape {
    scratch: Arc<Scratch>,
    block_bytes: usize,
    stored: Vec<Range<u64>>,
    block: Vec<u8>,
}

impl Tape {
    pub fn new(trace: &Trace) -> Self {
        Self::with_blocks_of(trace.scratch.clone(), (BUFFER_BYTES / trace.threads.len().max(1)).clamp(512, 64 << 10))
    }

    fn with_blocks_of(scratch: Arc<Scratch>, block_bytes: usize) -> Self {
        Self { scratch, block_bytes, stored: Vec::new(), block: Vec::new() }
    }

    #[inline(always)]
    pub fn push(&mut self, pair: [u64; 2]) {
        let [first, second] = pair.map(|number| (71 - number.leading_zeros() as usize) / 8);
        let start = self.block.len();
        self.block.extend_from_slice(&[0; ROOM]);
        let bytes: &mut [u8; ROOM] = self.block.last_chunk_mut().expect("just added");
        bytes[0] = (first << 4 | second) as u8;
        bytes[1..9].copy_from_slice(&pair[0].to_le_bytes());
        bytes[1 + first..][..8].copy_from_slice(&pair[1].to_le_bytes());
        self.block.truncate(start + 1 + first + second);
    }

    /// Ends the block if it is full, and says whether it was.
    #[inline(always)]
    pub fn may_break(&mut self) -> Result<bool> {
        if self.block.len() + ROOM <= self.block_bytes { Ok(false) } else { self.store().map(|()| true) }
    }

    /// Only these blocks. The last is the one that has not ended.
    pub fn part(&self, blocks: RangeInclusive<usize>) -> Self {
        let block = if blocks.contains(&self.stored.len()) { self.block.clone() } else { Vec::new() };
        let stored = self.stored.iter().take(blocks.end() + 1).skip(*blocks.start()).cloned().collect();
        Self { scratch: self.scratch.clone(), block_bytes: self.block_bytes, stored, block }
    }

    #[cold]
    fn store(&mut self) -> Result<()> {
        self.stored.push(self.scratch.append(&self.block)?);
        self.block.clear();
        Ok(())
    }

    pub fn play(&self) -> Player<'_> {
        Player { tape: self, next_block: 0, block: Vec::new(), at: 0, end: 0 }
    }
}

impl Portable for Tape {
    fn pack(self, parcel: &mut Parcel<'_>) {
        parcel.put_block(self.block.into());
        parcel.put_stored(self.stored);
    }

    fn unpack(&mut self, parcel: &mut Parcel<'_>) -> Result<()> {
        (self.block, self.stored) = (parcel.take_bytes()?, parcel.take_stored()?);
        Ok(())
    }
}

pub struct Player<'a> {
    tape: &'a Tape,
    next_block: usize,
    /// With room to read past `end`.
    block: Vec<u8>,
    at: usize,
    end: usize,
}

impl Player<'_> {
    #[inline(always)]
    pub fn take(&mut self) -> Result<Option<[u64; 2]>> {
        if self.at == self.end && !self.refill()? {
            return Ok(None);
        }
        let bytes: &[u8; ROOM] = self.block[self.at..].first_chunk().expect("a block has room");
        let [first, second] = [bytes[0] >> 4, bytes[0] & 15].map(|length| usize::from(length.min(8)));
        let number = |at: usize, length: usize| {
            let word = u64::from_le_bytes(*bytes[at..].first_chunk().expect("a pair has room"));
            word & !u64::MAX.unbounded_shl(8 * length as u32)
        };
        self.at += 1 + first + second;
        Ok(Some([number(1, first), number(1 + first, second)]))
    }

    #[cold]
    fn refill(&mut self) -> Result<bool> {
        let Tape { scratch, stored, block, .. } = self.tape;
        self.block.clear();
        if let Some(place) = stored.get(self.next_block) {
            self.block.resize((place.end - place.start) as usize, 0);
            scratch.fill(&mut self.block, place.start).map_err(Scratch::failure)?;
        } else if self.next_block == stored.len() {
            self.block.extend_from_slice(block);
        }
        (self.next_block, self.at, self.end) = (self.next_block + 1, 0, self.block.len());
        self.block.reserve_exact(ROOM);
        self.block.resize(self.end + ROOM, 0);
        Ok(self.end > 0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), cases: 64, failure_persistence: None, ..Default::default() })]

        #[test]
        fn pairs_come_back_in_order(
            numbers in vec((any::<u64>(), 0..=64u32).prop_map(|(number, shift)| number.unbounded_shr(shift)), 0..2000),
            block_bytes in 1..600usize,
        ) {
            let mut tape = Tape::with_blocks_of(Arc::default(), block_bytes);
            let (pairs, _) = numbers.as_chunks::<2>();
            for &pair in pairs {
                tape.push(pair);
                tape.may_break().unwrap();
            }
            let mut player = tape.play();
            prop_assert_eq!(Vec::from_iter(std::iter::from_fn(|| player.take().unwrap())), pairs);
        }
    }
}
