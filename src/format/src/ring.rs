//! The protocol of a ring: one thread writes words and publishes them, one consumer at a time releases them.
//!
//! Positions count words and only grow, also when the ring passes to another thread. Each change of state is a
//! single store, so a ring is consistent wherever its process dies.

#[cfg(loom)]
pub use loom::sync::atomic::AtomicU64;
#[cfg(not(loom))]
pub use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

#[cfg(loom)]
use loom::sync::atomic::fence;
#[cfg(not(loom))]
use std::sync::atomic::fence;

use crate::event::{Head, kind};

/// The words in front of a ring's data.
pub const CONTROL_WORDS: usize = 32;
/// The longest record that a signal handler may interrupt.
pub const MAX_INTERRUPTIBLE_WORDS: u64 = 16;

// The writer's words come first. The consumer's start two cache lines on, since lines are fetched in pairs.
const HEAD: usize = 0;
const ASIDE_START: usize = 1;
const ASIDE_END: usize = 2;
const LOST: usize = 3;
pub(crate) const MARK_COUNT: usize = 16;
const MARKS: usize = 17;
const MARK_WORDS: usize = 5;
const _: () = assert!(MARKS + 2 * MARK_WORDS <= CONTROL_WORDS);

/// How far the consumer has come, with all that is needed to go on from there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mark {
    /// The thread that owns the words from here on; 0 before the first.
    pub thread: u32,
    pub position: u64,
    /// The same place, counted in words that this thread has written.
    pub thread_position: u64,
    /// The ticks of the last Clock record.
    pub clock_ticks: u64,
    /// The ticks of the last event.
    pub last_ticks: u64,
}

/// A view of a ring's memory.
#[derive(Clone, Copy)]
pub struct Ring<'a> {
    control: &'a [AtomicU64; CONTROL_WORDS],
    words: &'a [AtomicU64],
}

impl<'a> Ring<'a> {
    /// Zeroed memory is an empty ring. The number of `words` must be a power of two.
    pub fn new(control: &'a [AtomicU64; CONTROL_WORDS], words: &'a [AtomicU64]) -> Self {
        assert!(words.len().is_power_of_two());
        Self { control, words }
    }

    pub fn capacity(&self) -> u64 {
        self.words.len() as u64
    }

    #[inline(always)]
    fn slot(&self, position: u64) -> &AtomicU64 {
        &self.words[position as usize & (self.words.len() - 1)]
    }

    /// For the writer: where its next record goes.
    #[inline(always)]
    pub fn head(&self) -> u64 {
        self.control[HEAD].load(Relaxed)
    }

    /// For a writer that does without [`Self::head`] and [`Self::publish`]: the word that they load and store.
    pub fn head_word(&self) -> &'a AtomicU64 {
        &self.control[HEAD]
    }

    /// For the writer: the first position that it may not write yet.
    pub fn room_until(&self) -> u64 {
        self.mark().position + self.capacity()
    }

    /// For the writer: stores a record, which must end by [`Self::room_until`], and returns where it ends.
    #[inline(always)]
    pub fn write(&self, position: u64, first: u64, fields: &[u64]) -> u64 {
        self.slot(position).store(first, Relaxed);
        let mut next = position + 1;
        for &field in fields {
            self.slot(next).store(field, Relaxed);
            next += 1;
        }
        next
    }

    #[inline(always)]
    pub fn publish(&self, end: u64) {
        self.control[HEAD].store(end, Release);
    }

    /// For a signal handler that interrupted the writer: where its record goes, clear of the interrupted one.
    pub fn aside_head(&self) -> u64 {
        if self.has_aside() {
            return self.control[ASIDE_END].load(Relaxed);
        }
        let start = self.head() + MAX_INTERRUPTIBLE_WORDS + 1;
        self.control[ASIDE_START].store(start, Relaxed);
        start
    }

    pub fn publish_aside(&self, end: u64) {
        self.control[ASIDE_END].store(end, Release);
    }

    pub fn has_aside(&self) -> bool {
        self.control[ASIDE_END].load(Acquire) > self.head()
    }

    /// For the writer, between records: pads the gap before what handlers wrote aside, and publishes that.
    pub fn join_aside(&self) {
        if self.has_aside() {
            let head = self.head();
            let gap = self.control[ASIDE_START].load(Relaxed).wrapping_sub(head).wrapping_sub(1);
            self.slot(head).store(Head::extended(kind::SKIP, gap as usize).word(0), Relaxed);
            self.publish(self.control[ASIDE_END].load(Relaxed));
        }
    }

    /// The same for a reader's copy, which the database may have overtaken by the interrupted record.
    ///
    /// Each word of the gap is padded alone, so that packing can start or stop at any of them.
    pub(crate) fn join_aside_in_copy(&self) {
        let (head, start) = (self.head(), self.control[ASIDE_START].load(Relaxed));
        if self.has_aside() && start.wrapping_sub(head) <= MAX_INTERRUPTIBLE_WORDS + 1 {
            (head..start)
                .for_each(|position| self.slot(position).store(Head::extended(kind::SKIP, 0).word(0), Relaxed));
            self.publish(self.end_of_records());
        }
    }

    /// The end of all that is published, in line or aside.
    pub(crate) fn end_of_records(&self) -> u64 {
        self.head().max(self.control[ASIDE_END].load(Relaxed))
    }

    /// How many events the owning thread has lost in all.
    pub fn lost(&self) -> &AtomicU64 {
        &self.control[LOST]
    }

    /// For the consumer: the end of what it may read.
    pub fn published(&self) -> u64 {
        self.control[HEAD].load(Acquire)
    }

    /// For the consumer: one published word.
    #[inline(always)]
    pub fn read(&self, position: u64) -> u64 {
        self.slot(position).load(Relaxed)
    }

    /// The words from `position` up to `end` or to the end of the memory, whichever comes first.
    pub fn stretch(&self, position: u64, end: u64) -> &'a [AtomicU64] {
        let rest = &self.words[position as usize & (self.words.len() - 1)..];
        &rest[..rest.len().min((end - position) as usize)]
    }

    fn mark_words(&self, count: u64) -> &[AtomicU64] {
        &self.control[MARKS + (count & 1) as usize * MARK_WORDS..][..MARK_WORDS]
    }

    /// The last mark that was released.
    pub fn mark(&self) -> Mark {
        loop {
            let count = self.control[MARK_COUNT].load(Acquire);
            let words = self.mark_words(count);
            let [thread, position, thread_position, clock_ticks, last_ticks] =
                std::array::from_fn(|index| words[index].load(Relaxed));
            fence(Acquire);
            if self.control[MARK_COUNT].load(Relaxed) == count {
                return Mark { thread: thread as u32, position, thread_position, clock_ticks, last_ticks };
            }
        }
    }

    /// For the consumer, once the words before `mark` are safe elsewhere: hands their space back to the writer.
    ///
    /// Marks alternate between two places, so that a death in here leaves the previous one whole.
    pub fn release(&self, mark: Mark) {
        let count = self.control[MARK_COUNT].load(Relaxed) + 1;
        let values = [mark.thread.into(), mark.position, mark.thread_position, mark.clock_ticks, mark.last_ticks];
        // Whoever sees one of these words must also see the count that made their place the spare one.
        fence(Release);
        for (word, value) in self.mark_words(count).iter().zip(values) {
            word.store(value, Relaxed);
        }
        self.control[MARK_COUNT].store(count, Release);
    }
}

/// Asks for the word `ahead` words after `word`, which need not exist, so that it is in the cache when it is needed.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub fn prefetch(word: *const AtomicU64, ahead: usize) {
    // SAFETY: every x86-64 processor has the instruction, and it is only a hint, which may name any address.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(word.wrapping_add(ahead).cast());
    }
}
