//! A stretch of a queue: framed records in a mapped file, which outlives a killed process.
//!
//! The header is updated a word at a time, in an order that leaves it true wherever the process dies.

use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, Release};

use super::queue_files::QueueFile;
use crate::boundary::clock::monotonic_ns;
use crate::boundary::profiler_api::memory::Memory;

const MAGIC: u64 = u64::from_le_bytes(*b"kymoque1");

#[derive(Clone, Copy)]
enum Word {
    Magic,
    PrefixBytes,
    /// When its first record was queued, on `CLOCK_MONOTONIC`. It orders a process's segments.
    Started,
    /// The records from `Done` to `End` are not known to be in the database.
    Done,
    End,
    /// One more than the database's size before a write whose outcome is not yet noted; else 0.
    AttemptAt,
    AttemptFrom,
    AttemptTo,
}

/// A write that may have stored none, some or all of `records`, at or after the offset `at`.
pub struct Attempt {
    pub at: u64,
    pub records: Range<usize>,
}

pub struct Segment {
    /// It comes first, as the file may only be left to others once it is unmapped.
    memory: Memory,
    file: Option<QueueFile>,
    /// Up to where a commit was asked for.
    due: usize,
    /// Whether another profiler filled it. If its node crashed, it may have gaps.
    pub is_adopted: bool,
}

impl Segment {
    /// `memory` is all zeros.
    pub fn new(memory: Memory, file: Option<QueueFile>, prefix_bytes: usize) -> Self {
        let segment = Self { memory, file, due: 0, is_adopted: false };
        segment.set(Word::PrefixBytes, prefix_bytes as u64);
        segment.set(Word::Magic, MAGIC);
        segment
    }

    /// Takes over what a dead owner left, all of it due. What is not ours to commit is left again.
    pub fn adopt(memory: Memory, file: QueueFile, prefix_bytes: usize) -> Option<Self> {
        let mut segment = Self { memory, file: Some(file), due: 0, is_adopted: true };
        segment.make_due();
        (segment.get(Word::Magic) == MAGIC && segment.get(Word::PrefixBytes) == prefix_bytes as u64).then_some(segment)
    }

    fn get(&self, word: Word) -> u64 {
        self.memory.header()[word as usize].load(Relaxed)
    }

    fn set(&self, word: Word, value: u64) {
        self.memory.header()[word as usize].store(value, Release);
    }

    fn range(&self, from: Word, to: usize) -> Range<usize> {
        let to = to.min(self.capacity());
        (self.get(from) as usize).min(to)..to
    }

    fn end(&self) -> usize {
        self.get(Word::End) as usize
    }

    pub fn capacity(&self) -> usize {
        self.memory.bytes().len()
    }

    pub fn started(&self) -> u64 {
        self.get(Word::Started)
    }

    pub fn is_done(&self) -> bool {
        self.range(Word::Done, self.end()).is_empty()
    }

    pub fn has_room(&self, bytes: usize) -> bool {
        !self.is_adopted && self.end() + bytes <= self.capacity()
    }

    pub fn push(&mut self, record: &[u8]) {
        let end = self.end();
        if end == 0 {
            self.set(Word::Started, monotonic_ns());
        }
        self.memory.bytes_mut()[end..][..record.len()].copy_from_slice(record);
        self.set(Word::End, (end + record.len()) as u64);
    }

    pub fn make_due(&mut self) {
        self.due = self.end();
    }

    pub fn due(&self) -> Range<usize> {
        self.range(Word::Done, self.due)
    }

    pub fn bytes(&self, range: Range<usize>) -> &[u8] {
        &self.memory.bytes()[range]
    }

    pub fn begin(&self, attempt: &Attempt) {
        self.set(Word::AttemptFrom, attempt.records.start as u64);
        self.set(Word::AttemptTo, attempt.records.end as u64);
        self.set(Word::AttemptAt, attempt.at + 1);
    }

    pub fn attempt(&self) -> Option<Attempt> {
        let records = self.range(Word::AttemptFrom, self.get(Word::AttemptTo) as usize);
        Some(Attempt { at: self.get(Word::AttemptAt).checked_sub(1)?, records })
    }

    /// Notes that the database has the first `stored` bytes of the attempt.
    pub fn settle(&self, attempt: &Attempt, stored: usize) {
        self.set(Word::Done, (attempt.records.start + stored) as u64);
        self.set(Word::AttemptAt, 0);
    }

    /// Forgets its records.
    pub fn clear(&mut self) {
        self.set(Word::End, 0);
        self.set(Word::Done, 0);
        self.due = 0;
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        let is_wanted = !self.is_done();
        if let Some(file) = &mut self.file {
            file.is_wanted = is_wanted;
        }
    }
}
