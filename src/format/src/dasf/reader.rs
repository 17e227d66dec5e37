//! Streams the records of a file, and finds the next one after damage.

use std::io::{self, Read};

use super::arguments::is_whole_map;
use super::framing::{HEAD_BYTES, Head, head, prefix_bytes, stated_length};
use super::{MAX_BODY_BYTES, MAX_PREFIX_BYTES, START_BYTES};

const READ_BYTES: usize = 64 << 10;
/// False starts can overlap, so examining them all would take quadratic time. They may cost this much in all,
/// and [`WASTE_PER_BYTE`] more for each byte passed. Beyond that, only bodies up to [`CHEAP_BYTES`] are examined.
const WASTE_ALLOWED: u64 = 2 * MAX_BODY_BYTES as u64;
const WASTE_PER_BYTE: u64 = 4;
const CHEAP_BYTES: usize = 1024;

/// A part of a file. An offset is that of a record's prefix, from where the reader started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item<'a> {
    /// A map that ends exactly at its stated length.
    Record { offset: u64, body: &'a [u8] },
    /// Bytes that are no record: a cut one that was appended to, one over the limit, or anything else.
    Damage { offset: u64, length: u64 },
    /// The file ends inside the record that starts here.
    Cut { offset: u64 },
}

/// Does its own buffering, which grows with the bytes that arrive and never with a stated length.
pub struct Reader<R> {
    source: R,
    width: usize,
    buffer: Vec<u8>,
    /// The first byte of `buffer` that has not been given out, and its offset.
    start: usize,
    offset: u64,
    is_exhausted: bool,
    wasted: u64,
}

impl<R: Read> Reader<R> {
    /// Fails with [`io::ErrorKind::InvalidData`] if the source is not DASF's.
    pub fn new(source: R) -> io::Result<Self> {
        let mut reader = Self::with_width(source, 1);
        let width = prefix_bytes(reader.peek(0, START_BYTES)?);
        reader.width = width.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "not a DASF file"))?;
        Ok(reader)
    }

    /// # Panics
    /// If `width` is not from 1 to [`MAX_PREFIX_BYTES`].
    pub fn with_width(source: R, width: usize) -> Self {
        assert!((1..=MAX_PREFIX_BYTES).contains(&width));
        Self { source, width, buffer: Vec::new(), start: 0, offset: 0, is_exhausted: false, wasted: 0 }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn next_item(&mut self) -> io::Result<Option<Item<'_>>> {
        let (offset, width) = (self.offset, self.width);
        let length = match self.peek(0, width)? {
            [] => return Ok(None),
            prefix => stated_length(prefix),
        };
        let Some(length) = length else { return self.pass_damage().map(Some) };
        if !self.is_whole(0, length)? || self.ends_inside_another(width + length)? {
            return self.pass_damage().map(Some);
        }
        self.advance(width + length);
        Ok(Some(Item::Record { offset, body: &self.buffer[self.start - length..self.start] }))
    }

    #[cold]
    fn pass_damage(&mut self) -> io::Result<Item<'static>> {
        let (offset, first) = (self.offset, self.head_at(0)?);
        loop {
            self.advance(1);
            let length = self.offset - offset;
            if self.peek(0, 1)?.is_empty() {
                return Ok(match first {
                    Head::Short => Item::Cut { offset },
                    Head::Likely(stated) if (self.width + stated) as u64 > length => Item::Cut { offset },
                    _ => Item::Damage { offset, length },
                });
            }
            if self.is_record(0)? {
                return Ok(Item::Damage { offset, length });
            }
        }
    }

    /// A record that was cut in its last value looks whole, with the start of the next for its missing bytes.
    fn ends_inside_another(&mut self, end: usize) -> io::Result<bool> {
        if matches!(self.head_at(end)?, Head::Likely(_)) || self.peek(end, 1)?.is_empty() {
            return Ok(false);
        }
        for at in 1..end {
            if matches!(self.head_at(at)?, Head::Likely(length) if at + self.width + length > end)
                && self.is_record(at)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn head_at(&mut self, at: usize) -> io::Result<Head> {
        let width = self.width;
        Ok(head(self.peek(at, width + HEAD_BYTES)?, width))
    }

    /// Whether a whole record starts `at` bytes ahead.
    fn is_record(&mut self, at: usize) -> io::Result<bool> {
        let Head::Likely(length) = self.head_at(at)? else { return Ok(false) };
        self.is_whole(at, length)
    }

    fn is_whole(&mut self, at: usize, length: usize) -> io::Result<bool> {
        if length > CHEAP_BYTES && self.wasted > WASTE_ALLOWED + WASTE_PER_BYTE * self.offset {
            return Ok(false);
        }
        let body = self.peek(at + self.width, length)?;
        if body.len() < length {
            return Ok(false);
        }
        let is_whole = is_whole_map(body);
        self.wasted += if is_whole { 0 } else { length as u64 };
        Ok(is_whole)
    }

    fn advance(&mut self, bytes: usize) {
        self.start += bytes;
        self.offset += bytes as u64;
    }

    /// The `length` bytes that start `at` bytes ahead, or fewer at the end of the source.
    #[inline]
    fn peek(&mut self, at: usize, length: usize) -> io::Result<&[u8]> {
        if self.buffer.len() - self.start < at + length && !self.is_exhausted {
            self.fill(at + length)?;
        }
        let rest = self.buffer.get(self.start + at..).unwrap_or_default();
        Ok(&rest[..length.min(rest.len())])
    }

    #[cold]
    fn fill(&mut self, wanted: usize) -> io::Result<()> {
        // Moving no more bytes than are dropped keeps the time linear.
        if self.start >= self.buffer.len() - self.start {
            self.buffer.drain(..self.start);
            self.start = 0;
        }
        let missing = (self.start + wanted - self.buffer.len()).max(READ_BYTES);
        self.buffer.reserve(READ_BYTES);
        self.is_exhausted = self.source.by_ref().take(missing as u64).read_to_end(&mut self.buffer)? < missing;
        Ok(())
    }
}
