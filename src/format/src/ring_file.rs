//! The file that holds a process's rings: a first block about the process, then one block for each ring.
//!
//! All numbers are 64-bit words in the recorder's byte order, which the magic word shows.

use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::record::{ClockPair, Header, Record};
use crate::ring::{AtomicU64, CONTROL_WORDS, MARK_COUNT, Mark, Ring};
use crate::scan::{Bytes, Item, Scanner};
use crate::{Malformed, VERSION};

const MAGIC: u64 = u64::from_le_bytes(*b"kymoring");
/// The largest ring that a reader copies: 1 GiB.
const MAX_RING_WORDS: u64 = 1 << 27;
/// The words at the start of the file: magic, version, the three of [`Geometry`], and the [`Status`].
pub const PREAMBLE_WORDS: usize = 16;
const STATUS: usize = 8;
const PREAMBLE_BYTES: usize = PREAMBLE_WORDS * 8;
const MAX_FIRST_BLOCK_BYTES: u64 = 1 << 20;

/// Where the rings are. Blocks start on page boundaries, so that each can be mapped alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub first_ring: u64,
    pub ring_bytes: u64,
    /// The data words of each ring. They follow its control words.
    pub ring_words: u64,
}

impl Geometry {
    pub fn ring_offset(&self, index: u64) -> u64 {
        self.first_ring + index * self.ring_bytes
    }
}

/// The first block: the preamble, the database's header in its frame, and the database's path as a C string.
pub fn first_block(header: &Header, database: &[u8], ring_words: u64, page_bytes: u64) -> (Geometry, Vec<u8>) {
    let mut block = vec![0; PREAMBLE_BYTES];
    Record::Header(Box::new(header.clone())).encode(&mut block);
    block.extend(database);
    let geometry = Geometry {
        first_ring: (block.len() as u64 + 1).next_multiple_of(page_bytes),
        ring_bytes: ((CONTROL_WORDS as u64 + ring_words) * 8).next_multiple_of(page_bytes),
        ring_words,
    };
    block.resize(geometry.first_ring as usize, 0);
    let words = [MAGIC, VERSION.into(), geometry.first_ring, geometry.ring_bytes, ring_words];
    for (place, word) in block.chunks_exact_mut(8).zip(words) {
        place.copy_from_slice(&word.to_ne_bytes());
    }
    (geometry, block)
}

/// What a process can still say when its database can't be written, or when it has no time to.
#[derive(Clone, Copy)]
pub struct Status<'a>(pub &'a [AtomicU64; PREAMBLE_WORDS]);

impl Status<'_> {
    /// The `errno` of the failure that stopped recording, or 0.
    pub fn failure(&self) -> &AtomicU64 {
        &self.0[STATUS]
    }

    /// Lost events that no ring in the file counts.
    pub fn lost(&self) -> &AtomicU64 {
        &self.0[STATUS + 1]
    }

    /// Not 0 once the size budget is used up. The rings' events then belong in the totals, not in the timeline.
    pub fn over_budget(&self) -> &AtomicU64 {
        &self.0[STATUS + 2]
    }

    /// The events that were released to the totals alone. The totals file has fewer until it is next written.
    pub fn omitted(&self) -> &AtomicU64 {
        &self.0[STATUS + 6]
    }

    /// Marks a clean end, or takes the mark back.
    pub fn set_end(&self, end: Option<ClockPair>) {
        let end = end.unwrap_or_default();
        self.0[STATUS + 4].store(end.monotonic_ns, Relaxed);
        self.0[STATUS + 5].store(end.wall_ns, Relaxed);
        self.0[STATUS + 3].store(end.ticks, Release);
    }

    pub fn end(&self) -> Option<ClockPair> {
        let [ticks, monotonic_ns, wall_ns] = [3, 4, 5].map(|word| self.0[STATUS + word].load(Acquire));
        (ticks != 0).then_some(ClockPair { ticks, monotonic_ns, wall_ns })
    }
}

/// A ring file, open for reading while its process may still be writing it.
pub struct RingFile<'a, B: ?Sized> {
    source: &'a B,
    geometry: Geometry,
    length: u64,
    preamble: [AtomicU64; PREAMBLE_WORDS],
    pub header: Box<Header>,
    /// The path of the database when it was created.
    pub database: Vec<u8>,
}

/// A private copy of what one ring had not yet released.
pub struct RingCopy {
    control: [AtomicU64; CONTROL_WORDS],
    words: Vec<AtomicU64>,
    pub mark: Mark,
    pub lost: u64,
}

impl RingCopy {
    pub fn ring(&self) -> Ring<'_> {
        Ring::new(&self.control, &self.words)
    }
}

fn malformed(what: &'static str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, Malformed(what))
}

fn words_of(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks::<8>().0.iter().map(|word| u64::from_ne_bytes(*word))
}

fn read_words<const N: usize, B: Bytes + ?Sized>(source: &B, offset: u64) -> io::Result<[u64; N]> {
    let mut words = [[0; 8]; N];
    source.fill(words.as_flattened_mut(), offset)?;
    Ok(words.map(u64::from_ne_bytes))
}

impl<'a, B: Bytes + ?Sized> RingFile<'a, B> {
    /// Gives `None` for a file whose first block was never finished, which therefore holds no event.
    pub fn open(source: &'a B, length: u64) -> io::Result<Option<Self>> {
        if length < PREAMBLE_BYTES as u64 {
            return Ok(None);
        }
        let preamble: [u64; PREAMBLE_WORDS] = read_words(source, 0)?;
        let [magic, version, first_ring, ring_bytes, ring_words, ..] = preamble;
        if magic != MAGIC {
            return Err(malformed("it is not a ring file of this byte order"));
        }
        if version > VERSION.into() {
            return Err(malformed("it is from a newer kymo"));
        }
        if !(PREAMBLE_BYTES as u64..=MAX_FIRST_BLOCK_BYTES).contains(&first_ring)
            || !ring_words.is_power_of_two()
            || ring_words > MAX_RING_WORDS
            || ring_bytes < (CONTROL_WORDS as u64 + ring_words) * 8
        {
            return Err(malformed("its sizes are out of range"));
        }
        if length < first_ring {
            return Ok(None);
        }
        let mut block = vec![0; first_ring as usize - PREAMBLE_BYTES];
        source.fill(&mut block, PREAMBLE_BYTES as u64)?;
        let mut scanner = Scanner::new(&block[..], block.len() as u64);
        let record = match scanner.next_item()? {
            Some(Item::Frame { content, .. }) => Record::decode(content),
            _ => Ok(None),
        };
        let Ok(Some(Record::Header(header))) = record else { return Err(malformed("its header is damaged")) };
        let database = block[scanner.position() as usize..].iter().copied().take_while(|&byte| byte != 0).collect();
        Ok(Some(Self {
            source,
            geometry: Geometry { first_ring, ring_bytes, ring_words },
            length,
            preamble: preamble.map(AtomicU64::new),
            header,
            database,
        }))
    }

    /// The status when the file was opened.
    pub fn status(&self) -> Status<'_> {
        Status(&self.preamble)
    }

    /// Copies each ring in turn. Read the database afterwards: what is missing here was released, so it is there.
    pub fn copies(&self) -> impl Iterator<Item = io::Result<RingCopy>> {
        let whole = (self.length - self.geometry.first_ring) / self.geometry.ring_bytes;
        let cut = self.check_unused(self.geometry.ring_offset(whole)).err();
        (0..whole).map(|index| self.copy(self.geometry.ring_offset(index))).chain(cut.map(Err))
    }

    /// A part of a ring is normal while the file grows, but no thread has a ring before it is whole.
    fn check_unused(&self, offset: u64) -> io::Result<()> {
        let mut control = vec![0; (self.length - offset).min(CONTROL_WORDS as u64 * 8) as usize];
        // A file that is shorter by now has given up on the ring, and one that is longer has finished it.
        let is_used = self.source.fill(&mut control, offset).is_ok() && control.iter().any(|&byte| byte != 0);
        let has_grown = || self.source.fill(&mut [0], offset.saturating_add(self.geometry.ring_bytes - 1)).is_ok();
        if is_used && !has_grown() { Err(malformed("it is cut off")) } else { Ok(()) }
    }

    fn copy(&self, offset: u64) -> io::Result<RingCopy> {
        let control = self.steady_control(offset)?.map(AtomicU64::new);
        let no_words = [AtomicU64::new(0)];
        let positions = Ring::new(&control, &no_words);
        let words = self.copy_words(offset, positions.mark().position, positions.end_of_records())?;
        // The writer may have overwritten what was released during the copy, but nothing after the latest mark.
        let latest = self.steady_control(offset)?.map(AtomicU64::new);
        let (ring, latest) = (Ring::new(&control, &words), Ring::new(&latest, &words));
        let mark = latest.mark();
        ring.join_aside_in_copy();
        ring.publish(ring.head().max(mark.position));
        let lost = latest.lost().load(Relaxed);
        Ok(RingCopy { control, words, mark, lost })
    }

    /// The smallest ring that holds the words from `start` to `end`. Most rings are nearly empty.
    fn copy_words(&self, offset: u64, start: u64, end: u64) -> io::Result<Vec<AtomicU64>> {
        let ring_words = self.geometry.ring_words;
        let size = end.saturating_sub(start).min(ring_words).next_power_of_two();
        let place = |position: u64| offset + (CONTROL_WORDS as u64 + position % ring_words) * 8;
        let mut data = vec![0; size as usize * 8];
        let (wrapped, first) = data.split_at_mut((start % size) as usize * 8);
        self.source.fill(first, place(start))?;
        self.source.fill(wrapped, place(start.wrapping_add(first.len() as u64 / 8)))?;
        Ok(words_of(&data).map(AtomicU64::new).collect())
    }

    /// The control words, read while no mark was released.
    fn steady_control(&self, offset: u64) -> io::Result<[u64; CONTROL_WORDS]> {
        let mark_count = || read_words::<1, B>(self.source, offset + MARK_COUNT as u64 * 8);
        loop {
            let before = mark_count()?;
            let control = read_words(self.source, offset)?;
            if mark_count()? == before {
                return Ok(control);
            }
        }
    }
}
