//! Walks the frames of a database, past damage and up to a cut.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use crate::MAX_RECORD_BYTES;
use crate::record::{FRAME_PREFIX_BYTES, frame_prefix, starts_like_frame};

const READ_AHEAD: usize = 128 << 10;
const SEARCH_BYTES: usize = 4096;

/// Bytes that can be read at any offset.
pub trait Bytes {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
}

impl Bytes for File {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.read_exact_at(buffer, offset)
    }
}

impl Bytes for [u8] {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let rest = usize::try_from(offset).ok().and_then(|offset| self.get(offset..));
        io::Read::read_exact(&mut rest.unwrap_or_default(), buffer)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Item<'a> {
    /// The kind and body of a frame whose checksum holds.
    Frame { offset: u64, content: &'a [u8] },
    /// Bytes that are not a frame, or not the one that was written.
    Damage { offset: u64, length: u64 },
    /// The start of a frame whose writer did not finish it. Nothing follows.
    Cut { offset: u64 },
}

pub struct Scanner<'a, B: ?Sized> {
    source: &'a B,
    length: u64,
    next: u64,
    window: Vec<u8>,
    window_start: u64,
    /// The bytes that may yet be checksummed in vain. It keeps the search for a frame linear in the file's size.
    patience: u64,
}

impl<'a, B: Bytes + ?Sized> Scanner<'a, B> {
    /// Scans the first `length` bytes, so that a file that still grows reads the same each time.
    pub fn new(source: &'a B, length: u64) -> Self {
        let patience = length.saturating_mul(8).saturating_add(1 << 20);
        Self { source, length, next: 0, window: Vec::new(), window_start: 0, patience }
    }

    pub fn position(&self) -> u64 {
        self.next
    }

    pub fn seek(&mut self, offset: u64) {
        self.next = offset;
    }

    pub fn next_item(&mut self) -> io::Result<Option<Item<'_>>> {
        let offset = self.next;
        if offset >= self.length {
            return Ok(None);
        }
        if let Some(length) = self.sound_frame_at(offset)? {
            self.next += length as u64;
            return Ok(Some(Item::Frame { offset, content: &self.bytes(offset, length)?[FRAME_PREFIX_BYTES..] }));
        }
        self.next += 1;
        while self.next < self.length && self.sound_frame_at(self.next)?.is_none() {
            self.next += self.distance_to_candidate(self.next)?;
        }
        Ok(Some(match self.next == self.length && self.is_unfinished(offset)? {
            true => Item::Cut { offset },
            false => Item::Damage { offset, length: self.next - offset },
        }))
    }

    /// How far to go on from a place where no frame starts.
    fn distance_to_candidate(&mut self, offset: u64) -> io::Result<u64> {
        let near = self.bytes(offset, SEARCH_BYTES)?;
        Ok((1..near.len()).find(|&at| starts_like_frame(&near[at..])).unwrap_or(near.len()) as u64)
    }

    /// Whether the bytes from `offset` to the end are the first part of a frame.
    fn is_unfinished(&mut self, offset: u64) -> io::Result<bool> {
        let rest = self.length - offset;
        let prefix = self.bytes(offset, FRAME_PREFIX_BYTES)?;
        let Some((content_length, checksum)) = frame_prefix(prefix) else {
            return Ok(starts_like_frame(prefix));
        };
        // A whole frame whose length was damaged also runs past the end, but its checksum still holds.
        Ok(content_length <= MAX_RECORD_BYTES
            && (FRAME_PREFIX_BYTES + content_length) as u64 > rest
            && crc32fast::hash(&self.bytes(offset, rest as usize)?[FRAME_PREFIX_BYTES..]) != checksum)
    }

    /// The whole length of the frame at `offset`, if there is one and it is intact.
    fn sound_frame_at(&mut self, offset: u64) -> io::Result<Option<usize>> {
        let Some((content_length, checksum)) = frame_prefix(self.bytes(offset, FRAME_PREFIX_BYTES)?) else {
            return Ok(None);
        };
        let length = FRAME_PREFIX_BYTES + content_length;
        if !(1..=MAX_RECORD_BYTES).contains(&content_length) || length as u64 > self.patience.min(self.length - offset)
        {
            return Ok(None);
        }
        if crc32fast::hash(&self.bytes(offset, length)?[FRAME_PREFIX_BYTES..]) == checksum {
            return Ok(Some(length));
        }
        self.patience -= length as u64;
        Ok(None)
    }

    /// Up to `wanted` bytes; fewer at the end.
    fn bytes(&mut self, offset: u64, wanted: usize) -> io::Result<&[u8]> {
        let available = usize::try_from(self.length - offset).unwrap_or(usize::MAX);
        let wanted = wanted.min(available);
        let window_end = self.window_start + self.window.len() as u64;
        if offset < self.window_start || offset + wanted as u64 > window_end {
            // A little beyond a long frame, so that the next one's length is known before it is read.
            let length = if wanted > READ_AHEAD / 4 { wanted + 256 } else { READ_AHEAD };
            self.window.resize(length.min(available), 0);
            self.window_start = offset;
            self.source.fill(&mut self.window, offset).inspect_err(|_| self.window.clear())?;
        }
        Ok(&self.window[(offset - self.window_start) as usize..][..wanted])
    }
}
